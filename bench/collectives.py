"""The default collectives: against their bounds, their own smaller sizes, and recorded tables."""
import json
import os
import statistics
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from random import Random

import product
from collective_sweep import CALLS, PLATFORMS, Document, Setting, falls, random_setting
from product import rehearse, write_json

RECORDED = product.RECORDED / "collectives"
SETTINGS = int(os.environ.get("REHEARSE_BENCH_SETTINGS", 300))
RANK_COUNTS = [2, 3, 4, 5, 7, 8, 12, 16, 17, 24, 31, 32, 48, 64, 100, 129]
PLAINEST = {"allreduce": "recursive_doubling", "bcast": "binomial"}


def simulate(folder: Path, graph: Document, machine: Document) -> float:
    return float(rehearse("simulate", write_json(folder / "graph.json", graph), "--machine",
                          write_json(folder / "machine.json", machine))["predicted_us"])


def with_plainest(machine: Document, call: str) -> Document:
    return machine | {"collectives": {call: {"blocking": [{"algorithm": PLAINEST[call]}]}}}


def large_allreduce(folder: Path, dragonfly: Document) -> None:
    between, within = (dragonfly[link]["device"]["bandwidth_bytes_per_s"] / 1e6
                       for link in ("network", "intra_node"))
    graph = Setting(dragonfly, "allreduce", 512, "device", True).graph(10 ** 8)
    time_us = simulate(folder, graph, dragonfly)
    print(f"An allreduce of 100 MB on 512 ranks of dragonfly takes {time_us:.0f} us. That is")
    for name, other_us in (
            ("the bandwidth bound, at a rank's rate on the network", 2e8 * 511 / 512 / between),
            ("the least bytes between nodes and within them, at those links' rates",
             2e8 * (127 / 128 / 4 / between + 0.75 / within)),
            ("recursive doubling", simulate(folder, graph, with_plainest(dragonfly, "allreduce")))):
        print(f"  {time_us / other_us:5.2f} times {name} ({other_us:.0f} us)", flush=True)


def falls_of_setting(scratch: Path, seed: int) -> list[tuple[float, int, int, str]]:
    sizes = sorted({size for power in range(3, 25) for size in (2 ** power, 2 ** power + 1)})
    folder = scratch / str(seed)
    folder.mkdir()
    setting = random_setting(Random(seed), CALLS[seed % len(CALLS)], RANK_COUNTS)
    return [(*fall, str(setting)) for fall in falls(setting, sizes, partial(simulate, folder))]


def sweep(folder: Path) -> None:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        found = [fall for own in pool.map(partial(falls_of_setting, folder), range(SETTINGS))
                 for fall in own]
    slower = sorted((fall for fall in found if fall[0] > 1.01), reverse=True)
    print(f"\nOf {len(found)} neighbouring sizes in {SETTINGS} settings, the smaller is over 1% "
          f"slower in {len(slower)}, beyond the link's own fall.")
    for factor, smaller, larger, where in slower[:20]:
        print(f"  {factor:.3f} times from {larger} to {smaller} bytes: {where}")


def read_table(path: Path, column: int) -> dict[int, float]:
    rows = (line.split() for line in path.read_text().splitlines())
    return {int(row[0]): float(row[column]) for row in rows
            if len(row) > column and row[0].isdigit()}


def compare(folder: Path, title: str, setting: Setting, measured: dict[int, float],
            sizes: list[int]) -> None:
    cells = []
    for machine in (setting.machine, with_plainest(setting.machine, setting.call)):
        ratios = [simulate(folder, setting.graph(size), machine) / measured[size] for size in sizes]
        cells.append(f"{statistics.median(ratios):6.2f} ({min(ratios):.2f} to {max(ratios):.2f})")
    print(f"{title:26} {setting.ranks:5} {cells[0]:24} {cells[1]}", flush=True)


def recorded(folder: Path, dragonfly: Document) -> None:
    print("\nPredicted over measured time, with nothing fitted to a collective: the median and the "
          f"range over the sizes.\n{'table':26} ranks   {'default':24} plainest algorithm")
    for ranks in (16, 128, 512):
        path = RECORDED / f"alps_nccl/job-n-{ranks:05}-N-{ranks // 4:04}.txt"
        compare(folder, "Alps, NCCL", Setting(dragonfly, "allreduce", ranks, "device", True),
                read_table(path, 5), [2 ** power for power in (24, 26, 28, 30)])
    abci = RECORDED / "abci_vnode"
    rehearse("calibrate", "--import", *sorted(abci.glob("pt2pt/inter/job01*.prc.*")),
             "--ranks", "2", "-o", folder / "abci.json")
    # ABCI's tables have no link within a node.
    machine = json.loads((folder / "abci.json").read_text()) | {
        "nodes": "any", "ranks_per_node": 4,
        "intra_node": json.loads((PLATFORMS / "infiniband.json").read_text())["intra_node"]}
    for call in PLAINEST:
        for nodes in (2, 8, 32):
            path = next(abci.glob(f"{call}/inter/job{nodes:02}.*.mpi-cpu"))
            compare(folder, f"ABCI, MPI {call}", Setting(machine, call, 4 * nodes, "host", True),
                    read_table(path, 1), [2 ** power for power in range(3, 24, 4)])


def run() -> None:
    dragonfly = json.loads((PLATFORMS / "dragonfly.json").read_text())
    with tempfile.TemporaryDirectory() as scratch:
        large_allreduce(Path(scratch), dragonfly)
        if RECORDED.is_dir():
            recorded(Path(scratch), dragonfly)
        else:
            print(f"{RECORDED} is missing, so nothing is compared with recorded times")
        sweep(Path(scratch))
