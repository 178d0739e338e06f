"""How well the rules of the fastest class hold, in simulation and once in real runs."""
import os
import statistics
import tempfile
from pathlib import Path
from typing import Any

from product import ROOT, rehearse, write_json

TWO_HOSTS = ("--launcher", f"'{ROOT}/tests/tools/two-hosts'")
WORKLOADS = ("spmv", "halo", "cg", "fft")
SAMPLE = 400
USUAL_SAMPLE = 2000
SEEDS = range(5)
SLOW_EXAMPLES = 4
SLOW_LINK = {"format": "rehearse-machine/1", "nodes": 2,
             "network": {"latency_us": 20, "bandwidth_bytes_per_s": 25e6,
                         "eager_limit_bytes": 65480}}


def learn(folder: Path, seed: int, sample: int = SAMPLE) -> Any:
    return rehearse("rules", folder, "--evaluations", sample, "--seed", seed)


def explain(name: str, graph: object, machine: object, folder: Path, sample: int = SAMPLE) -> None:
    """A seed that finds no rule shows as a dash; so does one where nothing matters."""
    rehearse("search", graph, "--machine", machine, "--seconds", 2, "-o", folder)
    results = [learn(folder, seed, sample) for seed in SEEDS]
    fastest = [result["rules"][0] if result["rules"] else None for result in results]
    print(f"{name:9} {len(results[0]['classes']):7}",
          f"{len(fastest[0]['conditions']) if fastest[0] else 0:10}",
          f"{results[0]['accuracy']:9.0%} ",
          *(f"{rule['precision']:6.1%}" if rule else "     -" for rule in fastest), flush=True)


def show_trial(rule: Any, candidates: list[Any], fastest_to_us: float) -> None:
    """A rule's times are of one step, and those of a validation are of a loop of steps."""
    predicted_us, measured_us = (statistics.median(each[key] for each in candidates)
                                 for key in ("predicted_us", "measured_us"))
    inside = sum(each["measured_us"] <= fastest_to_us for each in candidates)
    print(f"{rule['text']}\n  {inside} of {len(candidates)} in the fastest measured class;",
          f"in a loop, {predicted_us:.0f} us predicted and {measured_us:.0f} us measured")


def confirm(folder: Path) -> None:
    """Times fresh schedules of every rule in the same rounds, and classes the measured times."""
    rules = learn(folder, 0)["rules"]
    if not rules:
        print("spmv has no rules to confirm")
        return
    drawn = [(rule, each) for rule in rules if rule is rules[0] or rule["class"]
             for each in rule["examples"][:SLOW_EXAMPLES if rule["class"] else None]]
    paths = [write_json(folder / f"{i}.json", each) for i, (_, each) in enumerate(drawn)]
    timed = rehearse("validate", folder, "--seconds", 15, *TWO_HOSTS, "--schedule", *paths)
    classes = rehearse("rules", folder, "--times", "measured")["classes"]
    if len(classes) == 1:
        print("The noise hides every difference, so nothing is confirmed.")
        return
    print(f"spmv on two hosts. The fastest of {len(classes)} measured classes takes",
          f"{classes[0]['from_us']:.0f}-{classes[0]['to_us']:.0f} us.")
    for rule in rules:
        own = [each for (under, _), each in zip(drawn, timed["candidates"]) if under is rule]
        if own:
            show_trial(rule, own, classes[0]["to_us"])


def run() -> None:
    has_two_hosts = os.geteuid() == 0
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        machine = write_json(folder / "machine.json", SLOW_LINK)
        if has_two_hosts:
            rehearse("calibrate", "-o", machine, "--device", "none", *TWO_HOSTS)
        print(f"Rules from {SAMPLE} schedules, tried on {SAMPLE} fresh ones. Target: 95%.")
        print("graph     classes conditions  accuracy  precision of the fastest rule, by seed")
        for workload in WORKLOADS:
            graph = folder / f"{workload}.json"
            rehearse("measure", workload, "--device", "none", "-o", graph)
            explain(workload, graph, machine, folder / workload)
        for name, sample in (("gpu-halo", SAMPLE), (f"from {USUAL_SAMPLE}", USUAL_SAMPLE)):
            explain(name, ROOT / "examples/graphs/gpu-halo.json", "infiniband",
                    folder / str(sample), sample)
        if has_two_hosts:
            confirm(folder / "spmv")
        else:
            print("Two hosts need root, so the link was typed and no rule is confirmed for real.")
