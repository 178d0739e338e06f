"""What overlap gains in a CG solver on up to 8 A100s, predicted from its runs without overlap."""
import csv
import json
import statistics
import tempfile
from pathlib import Path
from typing import Any

from intervals import Coverage
from product import RECORDED, ROOT, rehearse, write_json

Json = dict[str, Any]
STEPS = 8

# The bytes that each kernel moves for a row, by which an iteration on one GPU is shared out. The
# product reads 7 values, a row's start and the vector, and writes the result.
BYTES = {"product": 76, "dot": 16, "axpy_x": 24, "axpy_r": 24, "norm": 8, "axpby": 24}


def reduction(name: str) -> list[Json]:
    return [{"name": f"{name}_copy", "kind": "copy", "to": "host", "bytes": 8, "after": [name]},
            {"name": f"{name}_sum", "kind": "collective", "call": "allreduce", "bytes": 8,
             "after": [f"{name}_copy"]}]


def iteration(side: int, gpus: int, one_gpu_us: float) -> Json:
    """Slabs, whose faces are staged through the host, as in the profiles of the 2-D solver."""
    def kernel(name: str, kind: str, part: float, *after: str) -> Json:
        return {"name": name, "kind": "gpu", "after": list(after),
                "time_us": part * one_gpu_us / gpus * BYTES[kind] / sum(BYTES.values())}
    rim = 2 * gpus / side
    halo = {"channel": "halo", "memory": "device"}
    return {"format": "rehearse-graph/1", "name": "cg", "ranks": gpus,
            "channels": {"halo": {"grid": [gpus], "bytes": 8 * side ** 2}},
            "ops": [{"name": "recv", "kind": "recv", **halo},
                    {"name": "send", "kind": "send", **halo},
                    {"name": "received", "kind": "wait", "for": "recv"},
                    {"name": "sent", "kind": "wait", "for": "send"},
                    {"name": "product", "kind": "choice", "of": [
                        kernel("whole", "product", 1, "received"),
                        {"name": "split", "kind": "group", "ops": [
                            kernel("interior", "product", 1 - rim),
                            kernel("lower", "product", rim / 2, "received"),
                            kernel("upper", "product", rim / 2, "received")]}]},
                    kernel("dot", "dot", 1, "product"), *reduction("dot"),
                    kernel("axpy_x", "axpy_x", 1, "dot_sum"),
                    kernel("axpy_r", "axpy_r", 1, "dot_sum"),
                    kernel("norm", "norm", 1, "axpy_r"), *reduction("norm"),
                    kernel("axpby", "axpby", 1, "norm_sum")]}


def overlapped(plain: Json) -> Json:
    """The interior goes first, and the copies of the faces on a stream of their own."""
    order: list[Any] = ["interior"]
    for name in plain["order"]:
        order += (["lower", "upper"] if name == "whole"
                  else [{"op": name, "stream": 1} if "/" in name else name])
    return {"format": "rehearse-schedule/1", "order": order}


def predict(folder: Path, graph: Json, plain_us: float) -> tuple[float, Json]:
    """The machine starts as a node of `infiniband`, and only its figures are refitted."""
    machine = json.loads((ROOT / "platforms/infiniband.json").read_text()) | {"ranks_per_node": 8}
    machine["gpu"]["per_node"] = 8
    machine["intra_node"]["rendezvous"] = "copied"
    problem = (write_json(folder / "cg.json", graph), "--machine",
               write_json(folder / "node.json", machine))
    plain = rehearse("simulate", *problem)["schedule"]
    timed = {"steps": STEPS, "candidates": [{"schedule": plain, "measured_us": plain_us}]}
    rehearse("refit", *problem, "--measured", write_json(folder / "timed.json", timed),
             "--only", "machine", "--seconds", 2, "-o", folder / "out")
    simulate = ("simulate", folder / "out/graph.json", "--machine", folder / "out/machine.json",
                "--steps", STEPS)
    fast = rehearse(*simulate, "--schedule", write_json(folder / "fast.json", overlapped(plain)))
    return rehearse(*simulate)["predicted_us"] / fast["predicted_us"], fast


def run() -> None:
    with (RECORDED / "overlap/cg3d_7point.csv").open() as file:
        runs = {(int(row["side"]), int(row["gpus"])):
                [1e3 * float(row[key]) / int(row["iterations"])
                 for key in ("sync_ms", "overlap_ms")] for row in csv.DictReader(file)}
    print("The gain of overlap, from the runs without it on one GPU and on as many.\n"
          "  side  GPUs  measured  predicted")
    errors, coverage = [], Coverage()
    for (side, gpus), (plain_us, fast_us) in runs.items():
        if gpus == 1:
            continue
        with tempfile.TemporaryDirectory() as scratch:
            gain, fast = predict(Path(scratch), iteration(side, gpus, runs[side, 1][0]), plain_us)
        errors.append(abs(gain - plain_us / fast_us))
        coverage.add(fast, fast_us)
        slowdown = "" if plain_us >= fast_us else f"   a slowdown, {'not ' * (gain >= 1)}foreseen"
        print(f"  {side:4} {gpus:5} {plain_us / fast_us:9.2f} {gain:10.2f}{slowdown}", flush=True)
    print(f"  The median error is {statistics.median(errors):.3f} (target 0.08); {coverage}.")
