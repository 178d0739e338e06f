"""How well a machine calibrated by microbenchmarks predicts schedules that are timed afterwards."""
import os
import statistics
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from intervals import Coverage
from product import ROOT, rehearse, write_json
from random_steps import Json, random_graph

WORKLOADS = ["spmv", "halo", "cg", "fft", "sweep"]
GRAPH_COUNT = int(os.environ.get("REHEARSE_BENCH_GRAPHS", 20))
SCHEDULE_COUNT, ROUNDS = 6, 9
SAMPLE_US = 12e3
TWO_HOSTS = f"'{ROOT}/tests/tools/two-hosts' --rate "
PLAIN_KEYS = ("latency_us", "bandwidth_bytes_per_s", "eager_limit_bytes", "progress")

# The launcher, and the targets for the median error, the 90th percentile, the pairs in the wrong
# order and the regret.
PLACES = {
    "shared memory": ("mpirun --allow-run-as-root -np 2", (0.05, 0.15, 0.05, 0.03)),
    **{f"two-hosts, {rate} Mbit/s": (f"{TWO_HOSTS}{rate}mbit", (0.03, 0.07, 0.03, 0.02))
       for rate in (200, 100, 150)},
}


@dataclass
class Score:
    """Errors and pairs are pooled over the graphs; the regret is their mean."""
    errors: list[float] = field(default_factory=list)
    misordered: list[bool] = field(default_factory=list)
    regrets: list[float] = field(default_factory=list)
    coverage: Coverage = field(default_factory=Coverage)

    def add(self, predicted_us: list[float], candidates: list[Json]) -> None:
        measured_us = [each["measured_us"] for each in candidates]
        self.errors += [abs(p / m - 1) for p, m in zip(predicted_us, measured_us, strict=True)]
        self.misordered += [predicted_us[i] >= predicted_us[k]
                            for i, fast in enumerate(candidates)
                            for k, slow in enumerate(candidates)
                            if fast["interval_us"][1] < slow["interval_us"][0]]
        favourite = predicted_us.index(min(predicted_us))
        self.regrets.append(measured_us[favourite] / min(measured_us) - 1)

    def figures(self) -> list[float]:
        return [statistics.median(self.errors), statistics.quantiles(self.errors, n=10)[-1],
                statistics.fmean(self.misordered), statistics.fmean(self.regrets)]


def show(name: str, figures: list[float]) -> None:
    median, ninetieth, misordered, regret = figures
    print(f"  {name:26} {median:8.1%} {ninetieth:8.1%} {1 - misordered:14.1%} {regret:8.1%}")


def compare(graph: Path, launcher: str, scores: dict[str, Score]) -> None:
    """The same schedules are timed in two launches, and predicted by both machines."""
    folder = graph.parent
    validate = ("validate", graph, "--machine", folder / "machine.json", "--launcher", launcher,
                "--rounds", ROUNDS)
    step_us = rehearse("simulate", graph, "--machine", folder / "machine.json")["predicted_us"]
    steps = ("--steps", min(200, max(2, round(SAMPLE_US / step_us))))
    timed = rehearse(*validate, *steps, "--sample", SCHEDULE_COUNT)["candidates"]
    files = [write_json(folder / f"{i}.json", each["schedule"]) for i, each in enumerate(timed)]
    again = rehearse(*validate, *steps, "--schedule", *files)["candidates"]
    plain = [rehearse("simulate", graph, "--machine", folder / "plain.json", *steps,
                      "--schedule", file) for file in files]
    for each in timed:
        scores["calibrated"].coverage.add(each, each["measured_us"])
    scores["calibrated"].add([each["predicted_us"] for each in timed], timed)
    scores["latency + size / bandwidth"].add([each["predicted_us"] for each in plain], timed)
    scores["a second measurement"].add([each["measured_us"] for each in again], timed)
    errors = " ".join(f"{each['predicted_us'] / each['measured_us'] - 1:+6.1%}" for each in timed)
    print(f"  {graph.stem:10} {timed[0]['measured_us']:9.0f} us  {errors}", flush=True)


def try_place(launcher: str, folder: Path, first_seed: int) -> dict[str, Score]:
    launch = ("--launcher", launcher, "--device", "none")
    machine = rehearse("calibrate", *launch, "-o", folder / "machine.json")
    key = "network" if "network" in machine else "intra_node"
    link = machine[key]
    write_json(folder / "plain.json",
               {name: machine[name] for name in ("format", "nodes", "ranks_per_node")}
               | {key: {name: link[name] for name in PLAIN_KEYS}})
    for note in machine.get("notes", []):
        print(f"  {note}")
    scores = {name: Score()
              for name in ("calibrated", "latency + size / bandwidth", "a second measurement")}
    for workload in WORKLOADS:
        rehearse("measure", workload, *launch, "-o", folder / f"{workload}.json")
        compare(folder / f"{workload}.json", launcher, scores)
    for seed in range(first_seed, first_seed + GRAPH_COUNT):
        graph = write_json(folder / f"seed-{seed}.json", random_graph(seed, link))
        compare(graph, launcher, scores)
    return scores


def run() -> None:
    """REHEARSE_BENCH_SEED draws other graphs; REHEARSE_BENCH_PLACE keeps to places so named."""
    first_seed = int(os.environ.get("REHEARSE_BENCH_SEED", 0))
    for place, (launcher, targets) in PLACES.items():
        if os.environ.get("REHEARSE_BENCH_PLACE", "") not in place:
            continue
        print(f"{place}: each graph's predicted best, and the error of each schedule")
        with tempfile.TemporaryDirectory() as folder:
            scores = try_place(launcher, Path(folder), first_seed)
        print(f"  {len(scores['calibrated'].misordered):4} pairs told apart      "
              "  median     90th  pairs ordered   regret")
        for name, score in scores.items():
            show(name, score.figures())
        print(f"  Calibrated, {scores['calibrated'].coverage}.")
        floor = scores["a second measurement"].figures()
        show("target", list(targets))
        show("or 1.5 times the floor", [max(t, 1.5 * f) for t, f in zip(targets, floor)])
