"""Each workload on two hosts, tuned, against the step in plain MPI in hand_written/steps.c.

REHEARSE_BENCH_WORKLOADS, REHEARSE_BENCH_RATES and REHEARSE_BENCH_SIZES (0 to 2) take lists with
commas. With REHEARSE_BENCH_KEEP, that folder keeps the calibrations and the results, and cases
that it already holds are not run again.
"""
import json
import math
import os
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from product import BUILD, ROOT, rehearse, write_json

TWO_HOSTS = ROOT / "tests/tools/two-hosts"
RATES = ["100mbit", "200mbit"]
# Each default, with about a half and about twice its work.
SIZES = {
    "spmv": ["rows=200000 half_width=3750", "", "rows=800000 half_width=15000"],
    "halo": ["side=48", "", "side=80"],
    "cg": ["rows=200000 width=3750", "", "rows=800000 width=15000"],
    "fft": ["nz=8", "", "nz=32"],
    "sweep": ["nz=8", "", "nz=32"],
    "train": ["samples=32", "", "samples=128"],
}
TUNING = ("--seconds", 3, "--top", 4, "--refits", 0)
ROUNDS = 21
SIGNIFICANT = 1.02  # as in a verdict: the 99% interval of the median ratio lies beyond it


def chosen(variable: str, everything: list[str]) -> list[str]:
    return os.environ.get(f"REHEARSE_BENCH_{variable}", ",".join(everything)).split(",")


def launcher(rate: str) -> tuple[str, str]:
    return "--launcher", f"'{TWO_HOSTS}' --rate {rate}"


def median_interval(values: list[float]) -> tuple[float, float]:
    """At least 99%, by the sign test."""
    count = len(values)
    skipped = max(k for k in range(count // 2)
                  if 2 * sum(math.comb(count, i) for i in range(k + 1)) <= 0.01 * 2 ** count)
    return sorted(values)[skipped], sorted(values)[-1 - skipped]


def compare(workload: str, settings: str, rate: str, machine: Path, folder: Path) -> Any:
    flags = [word for setting in settings.split() for word in ("--set", setting)]
    rehearse("tune", workload, *flags, "--device", "none", "--machine", machine, "-o", folder,
             *TUNING, *launcher(rate))
    lines = subprocess.run(
        [TWO_HOSTS, "--rate", rate, BUILD / "tests/by-hand",
         BUILD / f"lib/rehearse/workloads/{workload}.so", folder, str(ROUNDS)],
        check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()
    return {"rounds": [[float(word) for word in line.split()] for line in lines],
            "rewrites": json.loads((folder / "winner.json").read_text()).get("rewrites", [])}


def bound_us(folder: Path, rate: str) -> float:
    """Each rank must send its fused sums once, at the link's true rate."""
    found = rehearse("search", folder / "graph.json", "--machine", folder / "machine.json",
                     "--steps", 12, "--evaluations", 200)
    ops = json.loads((folder / "graph.json").read_text())["ops"]
    summed_bits = 8 * sum(op["bytes"] for op in ops if "fuse" in op)
    return float(max(found["lower_bound_us"], summed_bits / int(rate.removesuffix("mbit"))))


def describe(rewrites: list[dict[str, Any]]) -> str:
    buckets = sum("fuse" in rewrite for rewrite in rewrites)
    words = [f"{rewrite['chunks']} chunks" for rewrite in rewrites if "chunk" in rewrite]
    words += [f"{buckets} fused"] if buckets else []
    return ", ".join(words + ["rotated"] * any("rotate" in rewrite for rewrite in rewrites))


def report(case: str, result: Any, least_us: float) -> tuple[float, bool]:
    """Returns the gain, and whether the tuned step is significantly behind."""
    ratios = [by_hand / tuned for by_hand, tuned in result["rounds"]]
    low, high = median_interval(ratios)
    times_us = [statistics.median(times) for times in zip(*result["rounds"])]
    standing = "ahead" if low > SIGNIFICANT else "behind" if high < 1 / SIGNIFICANT else "level"
    print(f"{case:44}", *(f"{time:8.0f}" for time in (*times_us, least_us)),
          f"{statistics.median(ratios):5.2f} ({low:.2f} to {high:.2f}) {standing:6}",
          describe(result["rewrites"]), flush=True)
    return statistics.median(ratios), standing == "behind"


def run_in(kept: Path) -> None:
    print(f"Microseconds a step, median of {ROUNDS} alternating rounds. The bound is simulated.")
    print("Targets: never significantly behind, and 1.15 times as fast in the geometric mean.")
    print(f"{'case':44}  by hand    tuned    bound  gain (99% interval)")
    gains: dict[str, list[float]] = {}
    behind = 0
    for rate in chosen("RATES", RATES):
        machine = kept / f"{rate}.json"
        if not machine.exists():
            rehearse("calibrate", "--device", "none", "-o", machine, *launcher(rate))
        for workload in chosen("WORKLOADS", list(SIZES)):
            for size in chosen("SIZES", ["0", "1", "2"]):
                settings, folder = SIZES[workload][int(size)], kept / f"{workload}-{size}-{rate}"
                path = folder / "by_hand.json"
                if not path.exists():
                    write_json(path, compare(workload, settings, rate, machine, folder))
                gain, is_behind = report(f"{workload:5} {rate} {settings or 'default'}",
                                         json.loads(path.read_text()), bound_us(folder, rate))
                gains.setdefault(workload, []).append(gain)
                behind += is_behind
    everything = [gain for own in gains.values() for gain in own]
    for name, own in (*gains.items(), ("all", everything)):
        print(f"{name:5} {statistics.geometric_mean(own):.3f} in the geometric mean")
    print(f"Significantly behind in {behind} of {len(everything)} cases.")


def run() -> None:
    if os.geteuid() != 0:
        print("two-hosts needs root, so this is left out.")
        return
    with tempfile.TemporaryDirectory() as scratch:
        kept = Path(os.environ.get("REHEARSE_BENCH_KEEP", scratch)).resolve()
        kept.mkdir(exist_ok=True)
        run_in(kept)
