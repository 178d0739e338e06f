"""The exhaustive search against brute force over the reference model, on random small graphs with
NCCL, CUDA Graphs, ranks' own ops, a baseline's own streams and steps that run ahead."""
import collections
import itertools
import os
import tempfile
import unittest
from concurrent.futures import ProcessPoolExecutor
from random import Random

import reference
from harness import Folder
from random_inputs import KEYS, features, random_graph, random_machine, without_overheads
from reference_timing import Simulation, can_time
from test_exhaustive import all_schedules

GRAPH_COUNT = int(os.environ.get("REHEARSE_TEST_GRAPHS", 200)) // 2
MOST_OPS, MOST_SCHEDULES = 8, 150
KINDS = "cpu gpu gpu gpu copy collective send send"


def ways_to_run(graph, machine, streams):
    """Each (entries, high-priority ops, "cuda_graph"), with its step and its order."""
    has_graphs = "graph_launch_us" in machine["gpu"] or graph.get("baseline", {}).get("cuda_graph")
    for (entries, high), step, order in all_schedules(reference.steps_of(graph, machine), streams):
        yield (entries, high, False), step, order
        if has_graphs and any(map(step.is_capturable, order)):
            yield (entries, high, True), step, order


class Trial:
    def __init__(self, seed):
        self.seed = seed
        ways = self.draw(Random(seed))
        first = reference.steps_of(self.graph, self.machine)[0]
        order = next((order for order in first.orders() if not first.deadlocks(order)), None)
        self.baseline = order and first.baseline(order)
        ways += [(self.baseline, first, order)] if order else []
        self.features = set().union(*(features(step) for _, step, _ in ways))
        self.stuck = [step.deadlocks(order) for _, step, order in ways]
        with tempfile.TemporaryDirectory(prefix="rehearse-test-") as path:
            folder = Folder(path)
            self.answers = folder.examine("lean-times", self.graph, self.machine,
                                          [reference.to_document(*way) for way, _, _ in ways],
                                          self.step_count)
            self.search = order and folder.search(
                self.graph, self.machine, f"--strategy exhaustive --no-rewrites --jobs 1 "
                f"--streams {self.streams} --steps {self.step_count}")
        self.times_us = [self.reference_us(way, step) if can_time(step) else answer
                         for (way, step, _), stuck, answer in zip(ways, self.stuck, self.answers)
                         if not stuck]
        self.is_independent = all(can_time(step) for _, step, _ in ways)

    def draw(self, random):
        while True:
            self.graph = random_graph(random, random.randint(2, 4), KINDS, KEYS)
            self.machine = without_overheads(random_machine(random, KEYS))
            self.streams, self.step_count = random.choice([1, 2, 2]), random.choice([1, 2, 3])
            steps = reference.steps_of(self.graph, self.machine)
            if not 3 <= max(len(step.ops) for step in steps) <= MOST_OPS:
                continue
            ways = list(itertools.islice(ways_to_run(self.graph, self.machine, self.streams),
                                         MOST_SCHEDULES + 1))
            if len(ways) <= MOST_SCHEDULES:
                return ways

    def reference_us(self, way, step):
        entries, high, cuda_graph = way
        streams = reference.to_document(entries, high)["high_priority_streams"]
        return float(Simulation(step, self.machine, entries, self.step_count, streams,
                                cuda_graph).time_us)


class RandomGraphs(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        with ProcessPoolExecutor(2) as pool:
            cls.trials = list(pool.map(Trial, range(GRAPH_COUNT), chunksize=5))
        cls.searched = [trial for trial in cls.trials if trial.baseline]

    def test_the_graphs_have_every_key_and_the_reference_times_most(self):
        counts = collections.Counter(name for trial in self.searched for name in trial.features)
        for name in ("on", "stream", "capturable", "drain", "after_previous", "nccl collective",
                     "nccl exchange"):
            self.assertGreaterEqual(counts[name], GRAPH_COUNT // 25, name)
        self.assertGreater(sum(trial.is_independent for trial in self.searched), GRAPH_COUNT / 2)

    def test_a_schedule_is_refused_exactly_when_it_can_deadlock(self):
        for trial in self.trials:
            self.assertEqual(["deadlock" in str(answer) for answer in trial.answers], trial.stuck,
                             trial.seed)

    def test_the_best_time_is_that_of_brute_force(self):
        for trial in self.searched:
            with self.subTest(seed=trial.seed):
                self.assertTrue(trial.search["exhaustive"])
                self.assertAlmostEqual(trial.search["best"]["predicted_us"], min(trial.times_us),
                                       delta=0.01)

    def test_the_baseline_has_the_streams_and_the_time_of_the_description(self):
        for trial in self.searched:
            found = trial.search["baseline"]
            self.assertEqual(reference.from_document(found["schedule"]), trial.baseline[0])
            self.assertAlmostEqual(found["predicted_us"], trial.times_us[-1], delta=0.01,
                                   msg=trial.seed)

    def test_no_schedule_beats_the_lower_bound(self):
        for trial in self.searched:
            with self.subTest(seed=trial.seed):
                self.assertLessEqual(trial.search["lower_bound_us"], min(trial.times_us) + 0.001)


if __name__ == "__main__":
    unittest.main()
