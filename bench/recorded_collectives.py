"""Collectives on larger jobs, predicted from the links and the tables of smaller ones."""
import math
import statistics
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from intervals import Coverage
from product import RECORDED, rehearse, write_json

TABLES = RECORDED / "collectives"
PER_NODE = 4
WAYS: dict[str, dict[str, str]] = {"host": {}, "device": {"memory": "device"},
                                   "NCCL": {"memory": "device", "via": "nccl"}}
ABCI_ENDINGS = {"host": "mpi-cpu", "device": "mpi", "NCCL": "nccl"}


@dataclass
class Series:
    call: str
    way: str
    paths: dict[int, Path]  # by nodes

    def times_us(self, nodes: int) -> dict[int, float]:
        """Of nccl-tests, the time out of place."""
        rows = (line.split() for line in self.paths[nodes].read_text().splitlines())
        return {int(row[0]): float(row[-8 if self.way == "NCCL" else 1]) for row in rows
                if len(row) > 1 and row[0].isdigit()}


def abci() -> list[Series]:
    folder = TABLES / "abci_vnode"
    return [Series(call, way, {1: next(folder.glob(f"{call}/intra/*.{ending}"))}
                   | {int(path.name[3:5]): path
                      for path in folder.glob(f"{call}/inter/*.{ending}")})
            for way, ending in ABCI_ENDINGS.items() for call in ("allreduce", "bcast")]


def polaris() -> list[Series]:
    names = {"allreduce": "all_reduce", "allgather": "all_gather", "alltoall": "alltoall"}
    return [Series(call, way, {nodes: TABLES / f"polaris/n{nodes}.g4/{name}_output.dat.{ending}"
                               for nodes in (2, 8, 16)})
            for ending, way in enumerate(("host", "device")) for call, name in names.items()]


def alps() -> list[Series]:
    return [Series("allreduce", "NCCL", {int(path.stem[-4:]): path
                                         for path in (TABLES / "alps_nccl").glob("*.txt")})]


def import_tables(machine: Path, links: list[Path], all_series: list[Series], most: int) -> None:
    if links:
        rehearse("calibrate", "--import", *links, "--ranks-per-node", PER_NODE, "-o", machine)
    for series in all_series:
        for nodes, path in sorted(series.paths.items()):
            if nodes <= most:
                rehearse("calibrate", "--import", *[machine] * machine.exists(), path,
                         "--memory", "host" if series.way == "host" else "device",
                         "--ranks", PER_NODE * nodes, "--ranks-per-node", PER_NODE, "-o", machine)


def predict(machine: Path, series: Series, nodes: int, size: int) -> Any:
    op: dict[str, object] = {"name": "call", "kind": "collective", "call": series.call,
                             "bytes": size}
    graph = {"format": "rehearse-graph/1", "name": "lone", "ranks": PER_NODE * nodes,
             "ops": [op | WAYS[series.way]]}
    return rehearse("simulate", write_json(machine.with_name(f"{size}.json"), graph),
                    "--machine", machine, "--nodes", nodes)


def line_errors(tables: dict[int, dict[int, float]], nodes: int, measured: dict[int, float]
                ) -> list[float]:
    """The least-squares line through the times of each size, over the logarithm of the nodes."""
    errors = []
    for size, time_us in measured.items():
        slope, start = statistics.linear_regression(
            [math.log2(known) for known in tables], [table[size] for table in tables.values()])
        errors.append(abs((start + slope * math.log2(nodes)) / time_us - 1))
    return errors


def compare(name: str, machine: Path, all_series: list[Series], most: int,
            targets: list[int]) -> None:
    for way in WAYS:
        coverage, by_call = Coverage(), []
        lines: list[list[float]] = [[], []]
        for series in (each for each in all_series if each.way == way):
            known = {nodes: series.times_us(nodes) for nodes in series.paths if nodes <= most}
            first = len(coverage.errors)
            for nodes in targets:
                measured = {size: time_us for size, time_us in series.times_us(nodes).items()
                            if all(size in table for table in known.values())}
                with ThreadPoolExecutor(2) as pool:
                    predictions = pool.map(partial(predict, machine, series, nodes), measured)
                    for time_us, prediction in zip(measured.values(), predictions):
                        coverage.add(prediction, time_us)
                lines[0] += line_errors(known, nodes, measured)
                lines[1] += line_errors({n: known[n] for n in known if n > 1}, nodes, measured)
            by_call.append(f"{series.call} {statistics.median(coverage.errors[first:]):.1%}")
        if by_call:
            print(f"{name:24} {way:7}", *(f"{statistics.median(errors):6.1%}"
                                          for errors in (coverage.errors, *lines)),
                  f"  {', '.join(by_call)}; {coverage}", flush=True)


def run() -> None:
    print("The median error over the sizes, and that of a line through the smaller jobs, with and "
          f"without the one node.\n{'nodes':32}  model   line   line")
    links = sorted((TABLES / "abci_vnode/pt2pt/inter").iterdir())
    machines: list[tuple[str, list[Path], list[Series], int, list[list[int]]]] = [
        ("ABCI", links, abci(), 4, [[8, 16], [32]]), ("Polaris", [], polaris(), 8, [[16]]),
        ("Alps", [], alps(), 4, [[8, 16], [64]])]
    for name, own_links, series, most, groups in machines:
        with tempfile.TemporaryDirectory() as scratch:
            machine = Path(scratch) / "machine.json"
            import_tables(machine, own_links, series, most)
            for targets in groups:
                compare(f"{name}, {most} to {' and '.join(map(str, targets))}", machine, series,
                        most, targets)
