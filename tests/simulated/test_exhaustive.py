"""The exhaustive search and the legality check against brute force, on random small graphs."""
import collections
import itertools
import math
import os
import tempfile
import unittest
from concurrent.futures import ProcessPoolExecutor
from random import Random

import reference
from documents import cpu, gpu, graph
from harness import Case, Folder
from random_inputs import as_measured, random_graph, random_machine

GRAPH_COUNT = int(os.environ.get("REHEARSE_TEST_GRAPHS", 500))
MOST_OPS, MOST_SCHEDULES = 10, 600


def all_schedules(steps, streams):
    for step in steps:
        for order in step.orders():
            for schedule in step.schedules(order, streams):
                for high in step.priorities(schedule):
                    yield (schedule, high), step, order


class Trial:
    """One graph, with what brute force and what the search make of it. A schedule is a pair: its
    entries, and the ops on its high-priority streams."""

    def __init__(self, seed):
        self.seed = seed
        steps, everything = self.draw(Random(seed))
        stuck = {order: step.deadlocks(order) for order, step in
                 {order: step for _, step, order in everything}.items()}
        self.ways = {frozenset(step.ops): step for step in steps}
        self.kernels_compete, copies_compete = reference.rivalry(steps, self.machine, self.streams)
        swaps_launches = self.free_launches and not self.kernels_compete and not copies_compete
        self.legal = {schedule: self.distinct(step, *schedule)
                      for schedule, step, order in everything if not stuck[order]}
        self.equivalents = {}
        for schedule, step, _ in everything:
            if schedule in self.legal and self.legal[schedule] not in self.equivalents:
                entries, high = self.legal[schedule]
                forms = frozenset((one, high) for one in step.equivalents(entries, swaps_launches))
                self.equivalents.update(dict.fromkeys(forms, forms))
        self.baseline = next((order for order in steps[0].orders() if not stuck[order]), None)
        self.features = {op["kind"] for step in steps for op in step.ops.values()}
        self.features |= {feature for feature, present in (
            ("choice", len(steps) > 1), ("some orders deadlock", len(set(stuck.values())) > 1),
            ("staging", any("/" in name for name in steps[0].ops)),
            ("cuts", any(entry[2] > 1 for form, _ in self.legal.values() for entry in form)),
            ("priorities", any(high for _, high in self.legal.values())),
            ("swaps", any(len(forms) > 1 for forms in self.equivalents.values())),
            ("no baseline", not self.baseline)) if present}
        self.ask([schedule for schedule, _, _ in everything])

    def distinct(self, step, entries, high):
        return (step.distinct_form(entries),
                step.distinct_priorities(high if self.kernels_compete else frozenset()))

    def read(self, document):
        entries = reference.from_document(document)
        step = self.ways[frozenset(name for name, _, _ in entries)]
        return entries, step.distinct_priorities(reference.high_priority_ops(document, step))

    def draw(self, random):
        while True:
            self.graph = random_graph(random, random.randint(2, 4))
            if self.seed % 3 == 0:
                as_measured(random, self.graph["ops"])
            self.machine = random_machine(random)
            self.free_launches = "stream_wait_us" not in self.machine["gpu"] and self.seed % 2
            if self.free_launches:
                self.machine["gpu"]["launch_us"] = 0
            self.streams, self.step_count = random.choice([1, 2, 2, 3]), random.choice([1, 1, 3])
            steps = reference.steps_of(self.graph, self.machine)
            if not 4 <= max(len(step.ops) for step in steps) <= MOST_OPS:
                continue
            found = list(itertools.islice(all_schedules(steps, self.streams), MOST_SCHEDULES + 1))
            if len(found) <= MOST_SCHEDULES:
                return steps, found

    def ask(self, schedules):
        with tempfile.TemporaryDirectory(prefix="rehearse-test-") as path:
            folder = Folder(path)
            self.answers = dict(zip(schedules, folder.examine(
                "times", self.graph, self.machine,
                [reference.to_document(*schedule) for schedule in schedules], self.step_count)))
            self.times_us = {form: self.answers[schedule] for schedule, form in self.legal.items()}
            if self.baseline:
                self.search = folder.search(
                    self.graph, self.machine, f"--strategy exhaustive --top {MOST_SCHEDULES} "
                    f"--no-rewrites --jobs 1 --streams {self.streams} --steps {self.step_count}")
            else:
                self.refusal = folder.run("search", *folder.inputs(self.graph, self.machine))

    def best_us(self):
        return min(self.answers[schedule] for schedule in self.legal)


class RandomGraphs(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        with ProcessPoolExecutor(2) as pool:
            cls.trials = list(pool.map(Trial, range(GRAPH_COUNT), chunksize=10))
        cls.searched = [trial for trial in cls.trials if trial.baseline]

    def test_the_graphs_have_every_feature(self):
        counts = collections.Counter(name for trial in self.trials for name in trial.features)
        for name in ("cpu", "gpu", "copy", "send", "recv", "collective", "wait", "choice", "cuts",
                     "staging", "some orders deadlock", "swaps", "priorities", "no baseline"):
            self.assertGreaterEqual(counts[name], GRAPH_COUNT // 50, name)

    def test_a_schedule_is_refused_exactly_when_it_can_deadlock(self):
        for trial in self.trials:
            for schedule, answer in trial.answers.items():
                if schedule in trial.legal:
                    self.assertNotIsInstance(answer, str, (trial.seed, schedule))
                else:
                    self.assertIn("deadlock", str(answer), (trial.seed, schedule))

    def test_a_graph_without_a_baseline_is_refused(self):
        for trial in self.trials:
            if not trial.baseline:
                self.assertEqual(trial.refusal.returncode, 2, trial.seed)
                self.assertIn("every order deadlocks", trial.refusal.stderr, trial.seed)

    def test_the_best_time_is_that_of_brute_force(self):
        for trial in self.searched:
            self.assertTrue(trial.search["exhaustive"], trial.seed)
            self.assertEqual(trial.search["best"]["predicted_us"], trial.best_us(), trial.seed)

    def test_each_distinct_schedule_is_simulated_once(self):
        for trial in self.searched:
            found = {trial.read(item["schedule"]): item["predicted_us"]
                     for item in trial.search["top"]}
            self.assertEqual(found, {form: trial.times_us[form] for form in found}, trial.seed)
            classes = set(trial.equivalents.values())
            self.assertEqual({trial.equivalents[form] for form in found}, classes, trial.seed)
            self.assertEqual(trial.search["evaluated"], trial.search["space"]["schedules"])
            # A swap is passed up where an alternative that is not chosen would forbid it.
            if "choice" not in trial.features:
                self.assertEqual(trial.search["evaluated"], len(classes), trial.seed)

    def test_harmless_swaps_change_no_time(self):
        for trial in self.searched:
            for forms in set(trial.equivalents.values()):
                self.assertEqual(len({trial.times_us[form] for form in forms}), 1, trial.seed)

    def test_renamed_streams_idle_cuts_and_idle_priorities_change_no_time(self):
        for trial in self.trials:
            for schedule, form in trial.legal.items():
                self.assertEqual(trial.answers[schedule], trial.times_us[form], (trial.seed, form))

    def test_the_baseline_is_the_first_legal_order(self):
        for trial in self.searched:
            self.assertEqual(trial.search["baseline"]["schedule"]["order"], list(trial.baseline),
                             trial.seed)

    def test_no_schedule_beats_the_lower_bound(self):
        for trial in self.searched:
            self.assertLessEqual(trial.search["lower_bound_us"], trial.best_us(), trial.seed)


class Counting(Case):
    def test_renaming_streams_makes_no_new_schedule(self):
        kernels = graph([gpu(name, 10, share=0.25) for name in "abcd"], 1)
        # 4! orders, times the partitions of 4 things into at most so many sets.
        for streams, partitions in ((1, 1), (2, 1 + 7), (3, 1 + 7 + 6), (32, 1 + 7 + 6 + 1)):
            found = self.folder.search(kernels, flags=f"--streams {streams}")
            self.assertEqual(found["evaluated"], 24 * partitions)

    def test_kernels_that_compete_have_each_choice_of_priorities_once(self):
        kernels = graph([gpu(name, 10) for name in "abcd"], 1)
        # k streams have 2^k sets, of which the empty and the whole one are alike.
        for streams, ways in ((1, 1), (2, 1 + 7 * 3), (3, 1 + 7 * 3 + 6 * 7)):
            found = self.folder.search(kernels, flags=f"--streams {streams}")
            self.assertEqual(found["evaluated"], 24 * ways)

    def test_work_whose_order_cannot_matter_is_one_schedule(self):
        work = [cpu(f"part{number}", number) for number in range(60)]
        found = self.folder.search(graph([*work, gpu("last", 1, *(op["name"] for op in work))], 1))
        self.assertEqual((found["evaluated"], found["exhaustive"]), (1, True))

    def test_a_space_too_large_to_count_is_estimated(self):
        kernels = graph([gpu(f"kernel{number}", 10) for number in range(30)], 1)
        space = self.folder.search(kernels, flags="--evaluations 1")["space"]
        self.assertFalse(space["counted"])
        self.assertAlmostEqual(space["log10"], math.log10(math.factorial(30) * 2 ** 29 * 3), 3)


if __name__ == "__main__":
    unittest.main()
