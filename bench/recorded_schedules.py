"""Tenzing's table of all the schedules of a sparse product on Perlmutter, from a few of them."""
import csv
import json
import os
import statistics
import tempfile
from collections import defaultdict
from pathlib import Path
from random import Random
from typing import Any

from intervals import Coverage, quantile
from product import RECORDED, rehearse, write_json

Json = dict[str, Any]
Order = tuple[tuple[str, int], ...]  # the ops, with streams numbered as they first appear
KERNELS = ("Scatter", "yl", "yr", "y")
FITTED, STEPS = 16, 8
DRAWS = int(os.environ.get("REHEARSE_BENCH_DRAWS", 7))

# No kernel's time was recorded, so these are guesses. "y" launches nothing.
GRAPH = {"format": "rehearse-graph/1", "name": "spmv", "ranks": 4,
         "channels": {"halo": {"grid": [4], "bytes": 124000}},
         "ops": [{"name": "Scatter", "kind": "gpu", "time_us": 5},
                 {"name": "yl", "kind": "gpu", "time_us": 10},
                 {"name": "PostRecv", "kind": "recv", "channel": "halo", "memory": "device"},
                 {"name": "PostSend", "kind": "send", "channel": "halo", "memory": "device",
                  "after": ["Scatter"]},
                 {"name": "WaitRecv", "kind": "wait", "for": "PostRecv", "after": ["PostSend"]},
                 {"name": "WaitSend", "kind": "wait", "for": "PostSend", "after": ["PostRecv"]},
                 {"name": "yr", "kind": "gpu", "time_us": 10, "after": ["WaitRecv"]},
                 {"name": "y", "kind": "gpu", "time_us": 0, "host_us": 0, "after": ["yl", "yr"]}]}


def perlmutter() -> Json:
    """One node, from the published figures. An event's record and wait, and the eager limit and the
    bandwidth of device memory, are round ones."""
    with (RECORDED / "costs/doe_systems_pmbs23.csv").open() as file:
        row = next(row for row in csv.DictReader(file) if row["machine"] == "Perlmutter")
    return {"format": "rehearse-machine/1", "name": "perlmutter", "nodes": 1, "ranks_per_node": 4,
            "intra_node": {"latency_us": float(row["mpi_host_latency_us"]),
                           "bandwidth_bytes_per_s": 2e10, "eager_limit_bytes": 1e6,
                           "device": {"latency_us": float(row["mpi_device_latency_us"]),
                                      "bandwidth_bytes_per_s": 1e11}},
            "gpu": {"per_node": 4, "aware_mpi": True, "launch_us": float(row["launch_us"]),
                    "host_sync_us": float(row["empty_wait_us"]), "event_record_us": 1,
                    "stream_wait_us": 1}}


def order_of(ops: list[tuple[str, int]]) -> Order:
    streams: dict[int, int] = {}
    return tuple((name, streams.setdefault(stream, len(streams)) if name in KERNELS else 0)
                 for name, stream in ops)


def waits_as_rehearse(ops: list[Json]) -> bool:
    """Whether the host waits for the pack alone, and only once it has launched what comes before
    the send."""
    names = [op["name"] for op in ops]
    pack, wait = names.index("Scatter"), names.index("CES-anon")
    record = max(i for i in range(wait) if names[i] == "CER-anon"
                 and ops[i]["event"] == ops[wait]["event"])
    return ("yl" not in names[wait:names.index("PostSend")]
            and not any(op["name"] == "yl" and op["stream"] == ops[pack]["stream"]
                        for op in ops[pack:record]))


def read_times() -> dict[Order, float]:
    times_us = defaultdict(list)
    for path in sorted((RECORDED / "schedules").glob("*.csv")):
        for line in path.read_text().splitlines():
            cells = line.split("|")
            ops = [json.loads(cell) for cell in cells[8:-1]]
            if waits_as_rehearse(ops):
                order = order_of([(op["name"], op.get("stream", 0)) for op in ops
                                  if "kind" not in op])
                times_us[order].append(1e6 * float(cells[3]))
    return {order: statistics.median(times) for order, times in times_us.items()}


def schedule_of(order: Order) -> Json:
    return {"format": "rehearse-schedule/1",
            "order": [{"op": name, "stream": stream} if stream else name for name, stream in order]}


def order_in(schedule: Json) -> Order:
    return order_of([(entry, 0) if isinstance(entry, str) else (entry["op"], entry["stream"])
                     for entry in schedule["order"]])


def predict_all(folder: Path) -> dict[Order, Json]:
    found = rehearse("search", folder / "graph.json", "--machine", folder / "machine.json",
                     "--strategy", "exhaustive", "--streams", 2, "--steps", STEPS, "--top", 3000,
                     "-o", folder / "search")
    return {order_in(each["schedule"]): each
            for each in found["top"] if not each["schedule"].get("high_priority_streams")}


def judge(predicted: dict[Order, Json], measured: dict[Order, float], seen: list[Order],
          coverage: Coverage) -> list[float]:
    pairs = [(predicted[order]["predicted_us"], time_us) for order, time_us in measured.items()
             if order not in seen]
    for order in measured.keys() - set(seen):
        coverage.add(predicted[order], measured[order])
    errors = [abs(guess / time_us - 1) for guess, time_us in pairs]
    ordered = [a[0] < b[0] for a in pairs for b in pairs if a[1] * 1.05 < b[1]]
    favourites = [time_us for guess, time_us in pairs if guess == min(pairs)[0]]
    return [statistics.median(errors), quantile(errors, 0.9), statistics.fmean(ordered),
            statistics.fmean(favourites) / min(measured.values()) - 1]


def refit(folder: Path, measured: dict[Order, float], seen: list[Order]) -> Json:
    timed = {"steps": STEPS, "candidates": [
        {"schedule": schedule_of(order), "measured_us": measured[order]} for order in seen]}
    result: Json = rehearse("refit", write_json(folder / "spmv.json", GRAPH),
                            "--machine", write_json(folder / "perlmutter.json", perlmutter()),
                            "--measured", write_json(folder / "timed.json", timed),
                            "-o", folder / "refitted")
    return result


def show(name: str, figures: list[float], more: str = "") -> None:
    print(f"  {name:10}", *(f"{figure:8.1%}" for figure in figures), more, flush=True)


def teaching(folder: Path, orders: list[Order]) -> list[Order]:
    """Those that `validate --teach` picks. Its run on the emulated device is thrown away."""
    files = [write_json(folder / f"order-{i}.json", schedule_of(order))
             for i, order in enumerate(orders)]
    picked = rehearse("validate", write_json(folder / "spmv.json", GRAPH),
                      "--machine", write_json(folder / "perlmutter.json", perlmutter()),
                      "--device", "emulated", "--rounds", 8, "--teach", FITTED,
                      "--schedule", *files)
    return [order_in(each["schedule"]) for each in picked["candidates"]]


def try_orders(name: str, folder: Path, measured: dict[Order, float], seen: list[Order],
               coverage: Coverage) -> list[float]:
    changed = refit(folder, measured, seen)["changed"]
    calls = [moved["to"] / moved["from"] for moved in changed if moved["key"].startswith("gpu.")]
    launches = [moved["to"] / perlmutter()["gpu"]["launch_us"] for moved in changed
                if moved["key"] == "host_us"]
    factors = [max(factor, 1 / factor) for factor in calls + launches if factor]
    figures = judge(predict_all(folder / "refitted"), measured, seen, coverage)
    show(name, figures, f" {max(factors, default=1):.2f}")
    return figures


def run() -> None:
    measured, coverage = read_times(), Coverage()
    print(f"Refitted to {FITTED} of {len(measured)} orders. Of the others:\n"
          "  chosen       median     90th  ordered   regret  the CUDA calls' largest factor")
    show("target", [0.025, 0.06, 0.95, 0.02], " 3")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        try_orders("to teach", folder, measured, teaching(folder, sorted(measured)), coverage)
        rules = rehearse("rules", folder / "refitted/search")["rules"]
        rows = [try_orders(f"draw {draw}", folder, measured,
                           Random(draw).sample(sorted(measured), FITTED), coverage)
                for draw in range(DRAWS)]
    if rows:
        show("median", [statistics.median(column) for column in zip(*rows)])
    print(f"  Over them all, {coverage}.\nThe rules after the first refit:")
    for rule in rules:
        if rule["class"] == 0:
            print(f"  {rule['text']}")
    print("The published ones: Scatter before yl; the two on different streams; yl before the host "
          "waits for Scatter, which here is just before PostSend. With the first and the third, "
          "the median time is")
    for same in (False, True):
        times_us = [time_us for order, time_us in measured.items()
                    if [name for name, _ in order if name in ("Scatter", "yl", "PostSend")]
                    == ["Scatter", "yl", "PostSend"]
                    and (dict(order)["Scatter"] == dict(order)["yl"]) == same]
        print(f"  {statistics.median(times_us):.1f} us on "
              f"{'one stream' if same else 'two streams'}")
