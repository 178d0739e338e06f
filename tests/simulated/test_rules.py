"""Design rules, on graphs whose causes were planted."""
import csv
import random
import unittest
from pathlib import Path

import harness
from documents import cpu, exchange, gpu, graph, machine, messages, op, overlap, schedule, swap
from test_rewrites import ASYNC, pipeline

HALO = Path(__file__).parents[2] / "examples/graphs/gpu-halo.json"
BYSTANDERS = [cpu("x", 0.1), cpu("y", 0.2), cpu("z", 0.1, "x")]
FREE_LAUNCHES = machine(gpu={"launch_us": 0})
LAUNCH_FIRST = graph([cpu("host", 100), gpu("kernel", 100), *BYSTANDERS], 1)


def causes(rule):
    """Each condition as a tuple: its kind, its op, and its other op or its pieces."""
    return {tuple(value for key, value in condition.items() if key not in ("text", "cost"))
            for condition in rule["conditions"]}


class Rules(harness.Case):
    def rules(self, step, on=FREE_LAUNCHES, flags="", search=""):
        self.folder.search(step, on, f"--evaluations 200 --jobs 1 -o out {search}")
        return self.folder.result("rules", "out", "--json", "--evaluations", 400, "--jobs", 1,
                                  *flags.split())

    def assert_causes(self, result, fast, slow):
        self.assertEqual([(rule["class"], causes(rule)) for rule in result["rules"]],
                         [(0, {fast}), (1, {slow})])
        self.assertEqual([rule["precision"] for rule in result["rules"]], [1, 1])
        self.assertEqual(result["accuracy"], 1)


class Planted(Rules):
    def test_order_is_named_with_its_cost(self):
        result = self.rules(LAUNCH_FIRST)
        self.assert_causes(result, ("before", "kernel", "host"), ("before", "host", "kernel"))
        fastest = result["rules"][0]
        self.assertEqual(fastest["text"], "Fastest (100 us): launch kernel before host.")
        self.assertAlmostEqual(fastest["conditions"][0]["cost"], 1, delta=0.01)
        self.assertEqual(self.folder.read("out/rules.json"), result)

    def test_two_streams_are_named(self):
        step = graph([gpu("a", 100, share=0.5), gpu("b", 100, share=0.5),
                      gpu("c", 0.2, share=0.1), *BYSTANDERS], 1)
        self.assert_causes(self.rules(step), ("different_streams", "a", "b"),
                           ("same_stream", "a", "b"))

    def test_priority_is_named(self):
        step = graph([gpu("interior", 600), cpu("prepare", 50, "begin"), cpu("begin", 0),
                      gpu("pack", 20, "prepare", share=0.25), cpu("use", 500, "pack")], 1)
        fastest = self.rules(step, search="--evaluations 400")["rules"][0]
        self.assertIn("put pack on a high-priority stream",
                      [condition["text"] for condition in fastest["conditions"]])
        # The priority gains nothing if the interior has it too.
        self.assertLessEqual({("high_priority", "pack"), ("normal_priority", "interior")},
                             causes(fastest))
        self.assertEqual(fastest["precision"], 1)

    def test_no_rule_names_ops_that_exclude_each_other(self):
        """Either way to pack is as fast, so the fastest class has a condition on each."""
        ways = [op("by_axis", "group", ops=[gpu("x", 10), gpu("y", 10)]), gpu("all", 20)]
        step = graph([op("packing", "choice", of=ways), cpu("host", 100)], 1)
        for seed in range(4):
            found = self.rules(step, flags=f"--seed {seed}")["rules"]
            self.assertEqual(found[0]["class"], 0)
            for rule in found:
                named = {word for cause in causes(rule) for word in cause[1:]}
                self.assertFalse(named & {"by_axis", "x", "y"} and "all" in named, rule["text"])

    def test_one_stream_is_named(self):
        step = graph([gpu("a", 5), gpu("b", 5, "a"), cpu("x", 0.01), cpu("y", 0.01)], 1)
        dear_events = machine(gpu={"launch_us": 0, "stream_wait_us": 40})
        self.assert_causes(self.rules(step, dear_events, search="--streams 4"),
                           ("same_stream", "a", "b"), ("different_streams", "a", "b"))

    def test_choice_is_named(self):
        step = graph([op("solve", "choice", of=[cpu("slow", 90), cpu("quick", 60)]),
                      op("other", "choice", of=[cpu("p", 5), cpu("q", 5)]), *BYSTANDERS], 1)
        self.assert_causes(self.rules(step), ("chosen", "quick"), ("chosen", "slow"))

    def test_polls_are_named_and_the_forced_order_is_not(self):
        """Three pieces answer the request and act on the answer in time; two do not."""
        ops = [op("recv", "recv", channel="halo"), op("send", "send", "recv", channel="halo"),
               cpu("local", 300, "send", pieces=3),
               op("recv_done", "wait", "local", **{"for": "recv"}),
               op("send_done", "wait", "local", **{"for": "send"}), *BYSTANDERS]
        result = self.rules(graph(ops, halo=swap(180000)))
        self.assert_causes(result, ("pieces_at_least", "local", 3), ("pieces_at_most", "local", 2))

    def test_two_causes_come_dearest_first(self):
        step = graph([*LAUNCH_FIRST["ops"],
                      op("last", "choice", "host", "kernel", of=[cpu("p", 30), cpu("q", 0)])], 1)
        fastest = self.rules(step)["rules"][0]
        self.assertEqual([c["text"] for c in fastest["conditions"]],
                         ["launch kernel before host", "choose q for last"])
        self.assertAlmostEqual(fastest["conditions"][1]["cost"], 0.3, delta=0.01)

    def test_fastest_class_is_found_though_one_in_a_thousand(self):
        step = graph([op(f"c{i}", "choice", of=[cpu(f"slow{i}", 100), cpu(f"quick{i}", 1)])
                      for i in range(10)], 1)
        fastest = self.rules(step, search="--evaluations 3000")["rules"][0]
        self.assertEqual(causes(fastest), {("chosen", f"quick{i}") for i in range(10)})

    def test_overlap_is_explained(self):
        fastest = self.rules(overlap(swap(30000), local_us=20), machine())["rules"][0]
        self.assertEqual(causes(fastest),
                         {("before", "send", "local"), ("before", "local", "recv_done")})

    def test_examples_keep_the_rule_and_take_its_time(self):
        examples = self.rules(LAUNCH_FIRST)["rules"][0]["examples"]
        self.assertGreater(len({str(example) for example in examples}), 10)
        for time_us in self.folder.examine("times", LAUNCH_FIRST, FREE_LAUNCHES, examples):
            self.assertAlmostEqual(time_us, 100, delta=0.5)

    def test_nothing_matters(self):
        result = self.rules(graph([cpu("a", 10), cpu("b", 20), *BYSTANDERS], 1))
        self.assertEqual((result["rules"], len(result["classes"])), ([], 1))
        self.assertIn("Nothing matters", self.folder.run("rules", "out").stdout)

    def test_pipeline_is_drawn_without_deadlock(self):
        step = graph([*exchange(), cpu("work", 50)], 3, halo=messages(99000, (0, 1), (1, 2)))
        self.assertEqual(self.rules(step, machine())["rules"][0]["precision"], 1)


class Rewritten(Rules):
    def assert_short_and_right(self, result, rewrite):
        self.assertIn(rewrite, result["summary"])
        fastest = result["rules"][0]
        self.assertEqual(fastest["class"], 0)
        self.assertLess(len(fastest["conditions"]), 15)
        self.assertGreater(fastest["precision"], 0.95)
        return fastest

    def test_chunks_take_turns(self):
        found = self.rules(pipeline(use_us=100), ASYNC, search="--evaluations 6000")
        fastest = self.assert_short_and_right(found, "pipe in 8 chunks")
        self.assertIn(("before", "send#*", "make#*", "in_turn"), causes(fastest))
        self.assertIn("post each send#* before the next make#*", fastest["text"])
        for example in fastest["examples"]:
            place = example["order"].index
            self.assertTrue(all(place(f"send#{i}") < place(f"make#{i + 1}") for i in range(7)))

    def test_a_class_that_no_rule_reaches_does_not_end_the_learning(self):
        """A rule that contradicts itself has no exceptions, but nothing can be drawn under it."""
        make = op("make", "choice", of=[cpu("on_host", 700), gpu("on_device", 650)])
        ops = [make, *exchange("make"), cpu("use", 600, "recv_done")]
        step = self.folder.write("step.json", graph([op("pipe", "group", chunks=6, ops=ops)],
                                                    halo=swap(16e6)))
        self.folder.run("search", step, "--machine", "infiniband", "--ranks-per-node", 1,
                        "--evaluations", 10000, "-o", "out")
        for seed in range(4):
            found = self.folder.result("rules", "out", "--json", "--evaluations", 400,
                                       "--seed", seed)
            self.assertEqual(len(found["times_us"]), 400)

    def test_the_parts_of_a_split_channel_are_named_together(self):
        self.folder.run("search", HALO, "--machine", "infiniband", "--evaluations", 30000,
                        "-o", "out")
        found = self.folder.result("rules", "out", "--json", "--evaluations", 2000)
        fastest = self.assert_short_and_right(found, "split in 6")
        self.assertIn("wait for every recv_done#* after interior", fastest["text"])
        for example in fastest["examples"]:
            names = [entry if isinstance(entry, str) else entry["op"] for entry in example["order"]]
            self.assertNotIn("recv_done", " ".join(names[:names.index("interior")]))


class Output(Rules):
    def test_csv_has_a_line_a_schedule_and_no_forced_order(self):
        result = self.rules(LAUNCH_FIRST, flags="--csv table.csv")
        with open(self.folder.path / "table.csv", newline="") as file:
            rows = list(csv.DictReader(file))
        self.assertEqual([float(row["time_us"]) for row in rows], result["times_us"])
        self.assertEqual(len(rows), 400)
        self.assertNotIn("run x before z", rows[0])
        for row in rows:
            self.assertEqual(row["class"], row["run host before kernel"])

    def test_same_seed_gives_the_same_rules_with_any_jobs(self):
        step = overlap(swap(99000), pieces=8)
        self.assertEqual(self.rules(step, machine()), self.rules(step, machine(), "--jobs 2"))

    def test_wrong_calls_are_refused(self):
        self.rules(LAUNCH_FIRST)
        for words, message in (("nowhere", "no search.json"), ("out --times real", "--times"),
                               ("out --times measured", "--sample"),
                               ("out --csv no/table.csv", "no/table.csv")):
            done = self.folder.run("rules", *words.split())
            self.assertEqual(done.returncode, 2, done.stderr)
            self.assertIn(message, done.stderr)


class Measured(Rules):
    def measured(self, count, penalty, claimed_noise=0.05):
        """Times with 5% of noise, and a penalty where y is before x, which no model knows of."""
        self.folder.search(LAUNCH_FIRST, FREE_LAUNCHES, "--evaluations 20 --jobs 1 -o out")
        draws = random.Random(1)
        candidates = []
        for _ in range(count):
            order = draws.sample(["host", "kernel", "x", "y"], 4)
            time_us = draws.uniform(95, 105) * (1 + penalty * (order.index("y") < order.index("x")))
            candidates.append({"schedule": schedule(" ".join(order) + " z"), "correct": True,
                               "measured_us": time_us,
                               "interval_us": [time_us * (1 - claimed_noise),
                                               time_us * (1 + claimed_noise)]})
        self.folder.write("out/validate.json", {"format": "rehearse-validation/1",
                                                "candidates": candidates})

    def test_cause_is_found_in_noise(self):
        self.measured(36, 0.4)
        result = self.folder.result("rules", "out", "--json")
        self.assert_causes(result, ("before", "x", "y"), ("before", "y", "x"))
        self.assertEqual((result["times"], result["fresh"]), ("measured", 12))

    def test_noise_alone_gives_no_rule(self):
        for claimed_noise, summary in ((0.05, "Nothing matters"), (0, "No rule explains")):
            self.measured(60, 0, claimed_noise)
            result = self.folder.result("rules", "out", "--json")
            self.assertEqual(result["rules"], [])
            self.assertIn(summary, result["summary"])

    def test_too_few_times_are_refused_or_passed_over(self):
        self.measured(5, 0.4)
        self.assertEqual(self.folder.run("rules", "out", "--times", "measured").returncode, 2)
        self.assertEqual(self.folder.result("rules", "out", "--json")["times"], "predicted")


if __name__ == "__main__":
    unittest.main()
