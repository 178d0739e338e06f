"""Predicted times against a second simulator, on random graphs and schedules."""
import unittest
from random import Random

import documents
import reference
from harness import Case
from random_inputs import (as_measured, random_graph, random_machine, random_priorities,
                           random_schedule)
from reference_timing import Simulation

GRAPH_COUNT, SCHEDULES_EACH = 100, 6


class Timing(Case):
    def compare(self, seed, kinds, measured):
        random = Random(seed)
        graph = random_graph(random, random.randint(3, 6), kinds)
        if measured:
            as_measured(random, graph["ops"])
        machine = random_machine(random)
        machine["gpu"] = documents.machine(
            gpu={key: machine["gpu"][key] for key in ("aware_mpi", "per_node", "mps")})["gpu"]
        step, step_count = random.choice(reference.steps_of(graph, machine)), random.choice([1, 3])
        drawn = [random_schedule(random, step, 3) for _ in range(SCHEDULES_EACH)]
        legal = [one for one in drawn if not step.deadlocks([name for name, _, _ in one])]
        urgent = [random_priorities(random, step, one) for one in legal]
        files = [{**reference.to_document(one), "high_priority_streams": streams}
                 for one, streams in zip(legal, urgent)]
        times_us = self.folder.examine("times", graph, machine, files, step_count)
        for schedule, streams, time_us in zip(legal, urgent, times_us):
            expected_us = float(Simulation(step, machine, schedule, step_count, streams).time_us)
            self.assertAlmostEqual(time_us, expected_us, delta=0.01, msg=schedule)
        return len(legal)

    def compare_many(self, count, kinds, measured=False):
        compared = 0
        for seed in range(count):
            with self.subTest(seed=seed):
                compared += self.compare(seed, kinds, measured)
        self.assertGreater(compared, 3 * count)

    def test_every_time_follows_the_rules_of_the_machine_format(self):
        self.compare_many(GRAPH_COUNT, "cpu cpu gpu gpu copy send send")

    def test_so_do_those_of_kernels_with_waves_and_memory_traffic(self):
        self.compare_many(GRAPH_COUNT // 2, "cpu gpu gpu gpu gpu gpu copy", measured=True)


if __name__ == "__main__":
    unittest.main()
