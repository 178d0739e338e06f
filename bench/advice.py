"""Whether a trace from shared memory foretells a run on two-hosts, and what a change gains there.

REHEARSE_BENCH_ONLY names the programs to run, with commas.
"""
import contextlib
import os
import statistics
import tempfile

from product import ROOT, rehearse
from unchanged import SHARED_MEMORY, applications, calibrated, compiled, trace, two_hosts

RATES = ["200mbit", "100mbit"]
ROUNDS = int(os.environ.get("REHEARSE_BENCH_PAIRS", 3))
PLANTED = ["halo", "messages", "sums", "load", "barrier", "receive"]
SOURCE = ROOT / "bench/planted.c"


def is_wanted(name: str) -> bool:
    return name in os.environ.get("REHEARSE_BENCH_ONLY", name).split(",")


def run_us(command: list[str]) -> float:
    return float(trace("real", command)["duration_us"])


def predictions() -> None:
    """Traces and real runs take turns, since the machine's speed drifts."""
    print(f"{'program':18} {'rate':8} {'traced':>8} {'predicted':>10} {'measured':>9} {'error':>7}"
          "  each round's")
    for name, command in applications().items():
        if not is_wanted(name):
            continue
        traced = []
        times: dict[str, list[tuple[float, float]]] = {rate: [] for rate in RATES}
        for _ in range(ROUNDS):
            traced.append(trace("shared", [*SHARED_MEMORY, *command])["duration_us"])
            for rate in RATES:
                measured = run_us([*two_hosts(rate), *command])
                advice = rehearse("advise", "shared", "--machine", calibrated(rate))
                times[rate].append((advice["predicted_run_us"], measured))
        for rate, pairs in times.items():
            predicted, measured = (statistics.median(side) / 1e6 for side in zip(*pairs))
            print(f"{name:18} {rate:8} {statistics.median(traced) / 1e6:7.2f}s {predicted:9.2f}s"
                  f" {measured:8.2f}s {predicted / measured - 1:+7.1%} ",
                  *(f"{ours / real - 1:+.1%}" for ours, real in pairs), flush=True)


def gains() -> None:
    program, machine = compiled(SOURCE), calibrated(RATES[0])
    print(f"\n{'planted':9} {'first advice':18} {'line':5} {'gain':>5} {'by hand':>8} {'error':>7}"
          "  advice once it is mended")
    for name in filter(is_wanted, PLANTED):
        line = next(number for number, text in enumerate(SOURCE.read_text().splitlines(), 1)
                    if text.endswith(f"/* {name} */"))
        advice = []
        for words in [name], [name, "mended"]:
            trace("shared", [*SHARED_MEMORY, program, *words])
            advice.append(rehearse("advise", "shared", "--machine", machine)["advice"])
        command = [*two_hosts(RATES[0]), program, name]
        real = statistics.median(run_us(command) / run_us([*command, "mended"])
                                 for _ in range(ROUNDS))
        first = advice[0][0]
        is_named = any(site.endswith(f"planted.c:{line}") for site in first["sites"])
        left = ", ".join(f"{item['kind']} {item['gain']:.2f}" for item in advice[1])
        print(f"{name:9} {first['kind']:18} {'right' if is_named else 'wrong':5}"
              f" {first['gain']:5.2f} {real:8.2f} {first['gain'] / real - 1:+7.1%}"
              f"  {left or 'nothing'}", flush=True)


def run() -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        predictions()
        gains()
