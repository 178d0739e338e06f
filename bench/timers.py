"""How often each timer picks the transpose of an FFT that is fastest over a long run.

This repeats the experiment of Benkert and Gabriel (EuroMPI 2010). An odd number of planes gives one
of the two ranks more work.
"""
import os
import statistics
import tempfile
from pathlib import Path
from typing import Any

from product import ROOT, rehearse, write_json

TIMERS = ["nobarrier", "barrier", "region", "window", "multistep"]
PLACES = {"shared memory": (), "two-hosts": ("--launcher", f"'{ROOT}/tests/tools/two-hosts'")}
PLANES = [5, 9]
TRIALS = 12
ROUNDS_A_TRIAL = 5
STEPS_A_ROUND = 4
LONG_RUN_US = 150e3
AS_GOOD = 1.01

MACHINE = {"format": "rehearse-machine/1", "nodes": 2,
           "network": {"latency_us": 1, "bandwidth_bytes_per_s": 1e9}}
PACKED = ["evolve", "planes", "pack"]
PIPED = [f"{op}_piped" for op in PACKED]
VARIANTS = {
    "alltoall": [*PACKED, "alltoall", "lines"],
    "ialltoall": [*PACKED, "ialltoall", "ialltoall_done", "lines"],
    "messages": [*PIPED, "recv", "send", "recv_done", "send_done", "lines"],
    "pipelined": ["recv#0", "recv#1", *(f"{op}#{k}" for k in (0, 1) for op in (*PIPED, "send")),
                  "recv_done#0", "send_done#0", "recv_done#1", "send_done#1", "lines"],
}
REWRITES = {"pipelined": [{"chunk": "pipelined", "chunks": 2}]}


def picks(candidates: Any) -> list[int]:
    """The variant with the best median in each short run of rounds."""
    def best(rounds: slice) -> int:
        times = [statistics.median(each["samples_us"][rounds]) for each in candidates]
        return times.index(min(times))
    return [best(slice(k * ROUNDS_A_TRIAL, (k + 1) * ROUNDS_A_TRIAL)) for k in range(TRIALS)]


def try_timers(place: str, planes: int, folder: Path) -> dict[str, list[float]]:
    """For each timer, how much slower each of its picks is in the long run than the fastest."""
    graph = folder / "graph.json"
    rehearse("measure", "fft", "--set", f"nz={planes}", "--set", "chunks=2",
             "--device", "none", "-o", graph, *PLACES[place])
    schedules = [write_json(folder / f"{name}.json",
                            {"format": "rehearse-schedule/1", "order": order,
                             "rewrites": REWRITES.get(name, [])})
                 for name, order in VARIANTS.items()]
    machine = write_json(folder / "machine.json", MACHINE)

    def validate(*words: object) -> Any:
        return rehearse("validate", graph, "--machine", machine, *PLACES[place], *words,
                        "--schedule", *schedules)["candidates"]

    timed = {timer: validate("--timer", timer, "--rounds", TRIALS * ROUNDS_A_TRIAL,
                             "--steps", STEPS_A_ROUND) for timer in TIMERS}
    long_steps = round(LONG_RUN_US / timed["multistep"][0]["measured_us"])
    truth = [each["measured_us"] for each in validate("--rounds", 8, "--steps", long_steps)]
    losses = {timer: [truth[pick] / min(truth) for pick in picks(timed[timer])] for timer in TIMERS}
    print(f"{place:13} {planes:6}", *(f"{time:9.0f}" for time in truth), " ",
          *(f"{share_right(losses[timer]):9.0%}" for timer in TIMERS), flush=True)
    return losses


def share_right(losses: list[float]) -> float:
    return sum(loss <= AS_GOOD for loss in losses) / len(losses)


def run() -> None:
    print(f"Microseconds a step in long runs; then how often, in {TRIALS} trials of "
          f"{ROUNDS_A_TRIAL * STEPS_A_ROUND} steps,\neach timer picked a variant within "
          f"{AS_GOOD - 1:.0%} of the fastest.")
    print("where         planes", *(f"{name:>9}" for name in VARIANTS), " ",
          *(f"{timer:>9}" for timer in TIMERS))
    losses: dict[str, list[float]] = {timer: [] for timer in TIMERS}
    for place in PLACES:
        if PLACES[place] and os.geteuid() != 0:
            print(f"{place} needs root, and is left out.")
            continue
        for planes in PLANES:
            with tempfile.TemporaryDirectory() as folder:
                for timer, own in try_timers(place, planes, Path(folder)).items():
                    losses[timer] += own
    print(f"{'all':62}", *(f"{share_right(losses[timer]):9.0%}" for timer in TIMERS))
    print(f"{'mean loss':62}", *(f"{statistics.mean(losses[timer]) - 1:9.1%}" for timer in TIMERS))
