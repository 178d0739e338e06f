"""How well inferred steps replay and scale, and what inferring a large trace costs."""
import contextlib
import json
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from product import BUILD, RECORDED, rehearse, write_json
from unchanged import MPIRUN, lammps, trace

EVENTS, KINETO_BYTES = 10_000_000, 1_000_000_000


def longest(op: Any) -> float:
    return float(max(op["time_us"]) if isinstance(op["time_us"], list) else op["time_us"])


def replays() -> None:
    """The longest kernel is halved on all ranks. A step cannot gain more than that takes off."""
    print(f"{'profile':26} {'ranks':>5} {'step, us':>12} {'replay':>7} {'halved, us':>11}"
          f" {'step gains':>11}")
    for path in sorted([*RECORDED.glob("nsight/*"), *RECORDED.glob("kineto/*")]):
        result = rehearse("infer", path, "-o", "step")
        graph = json.loads(Path("step/graph.json").read_text())
        kernel = max((op for op in graph["ops"] if op["kind"] == "gpu"), key=longest)
        before = rehearse("simulate", "step/graph.json", "--machine", "step/machine.json")
        cut, times = longest(kernel) / 2, kernel["time_us"]
        kernel["time_us"] = [us / 2 for us in times] if isinstance(times, list) else times / 2
        after = rehearse("simulate", write_json(Path("halved.json"), graph), "--machine",
                         "step/machine.json")
        print(f"{path.name.split('.')[0]:26} {result['ranks']:5} {result['measured_us']:12.1f}"
              f" {result['replayed_us'] / result['measured_us'] - 1:+7.1%} {cut:11.1f}"
              f" {before['predicted_us'] - after['predicted_us']:11.1f}", flush=True)


def scaling() -> None:
    """Each rank has 864 atoms. The two kinds of step are those with and without new lists."""
    for side in 3, 4, 5:
        trace(f"lammps-{side}", [*MPIRUN, str(side ** 3), "--mca", "mpi_yield_when_idle", "1",
                                 *lammps(6 * side, 61)])
    print(f"\n{'LAMMPS from 27 ranks':24} {'messages':>9} {'traced':>9} {'bytes':>7}")
    for side in 4, 5:
        flags = "--ranks", side ** 3
        scaled, real = (rehearse("infer", f"lammps-{of}", *flags)["kinds"] for of in (3, side))
        whole = rehearse("advise", "lammps-3", *flags)
        rows = [*zip(("a plain step", "a step with new lists"), scaled, real),
                ("the run", whole, rehearse("report", f"lammps-{side}")["communication"])]
        for name, ours, theirs in rows:
            print(f"{side ** 3:3} {name:21}{ours['messages']:9} {theirs['messages']:9}"
                  f" {ours['bytes'] / theirs['bytes'] - 1:+7.1%}", flush=True)


def write_kineto(path: Path) -> None:
    """Steps of 500 operators, each with a launch and a kernel, as PyTorch lays them out."""
    def event(category: str, name: str, start: int, length: int, arguments: str) -> str:
        return (f'  {{\n    "ph": "X", "cat": "{category}", "name": "{name}", "pid": 1, "tid": 7,\n'
                f'    "ts": {1_700_000_000_000_000 + start}, "dur": {length},\n'
                f'    "args": {{\n      "External id": {start}{arguments}\n    }}\n  }},\n')

    with path.open("w") as file:
        file.write('{"schemaVersion": 1, "traceEvents": [\n')
        now = 0
        while file.tell() < KINETO_BYTES:
            file.write(event("user_annotation", f"ProfilerStep#{now}", now, 10_000, ""))
            for index in range(500):
                joined = f', "correlation": {now + 1}'
                file.write(event("cpu_op", "aten::mul", now + 1, 12, "")
                           + event("cuda_runtime", "cudaLaunchKernel", now + 3, 5, joined)
                           + event("kernel", f"kernel_{index % 50}", now + 9, 15,
                                   f'{joined}, "stream": 7, "grid": [864, 1, 1]'))
                now += 20
        file.write("{}]}\n")


def cost(name: str, path: str) -> None:
    start = time.monotonic()
    child = subprocess.Popen([BUILD / "bin/rehearse", "infer", path], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    print(f"{name:34} {time.monotonic() - start:5.1f} s {usage.ru_maxrss / 2 ** 20:5.2f} GiB"
          f" ({usage.ru_utime + usage.ru_stime:.1f} s of a core)"
          f"{' and failed' if status else ''}", flush=True)


def costs() -> None:
    print()
    for ranks in 2, 512:
        subprocess.run([BUILD / "tests/synthetic-trace", "large", str(ranks), str(EVENTS)],
                       check=True)
        cost(f"10 million events on {ranks} ranks", "large")
        shutil.rmtree("large")
    write_kineto(Path("large.json"))
    cost("a Kineto file of 1 GB", "large.json")


def run() -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        replays()
        if shutil.which("lmp"):
            scaling()
        costs()
