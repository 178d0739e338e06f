"""rehearse refit, on times that were simulated with figures that it is not told."""
import itertools
import unittest

from documents import cpu, exchange, gpu, graph, machine, overlap, schedule, swap
from harness import Case

STEP = overlap(swap(100000))
ORDERS = [f"{first} {middle} remote send_done".split()
          for first in ("pack send recv", "recv pack send", "local pack send recv",
                        "pack recv send local", "pack send local recv")
          for middle in ("local recv_done", "recv_done local")]
SCHEDULES = [schedule(" ".join(order))
             for order in sorted({tuple(dict.fromkeys(order)) for order in ORDERS})]


class Refit(Case):
    def timed(self, step, computer, schedules=SCHEDULES, **keys):
        times_us = self.folder.examine("lean-times", step, computer, schedules, 2)
        return self.folder.write("timed.json", {"steps": 2, **keys, "candidates": [
            {"schedule": each, "measured_us": us} for each, us in zip(schedules, times_us)]})

    def refit(self, timed, step=STEP, *flags):
        return self.folder.result("refit", *self.folder.inputs(step), "--measured", timed,
                                  "--seconds", 0.5, "-o", "out", "--json", *flags)

    def predict(self, each):
        return self.folder.result("simulate", "out/graph.json", "--machine", "out/machine.json",
                                  "--schedule", self.folder.write("s.json", each), "--steps", 2,
                                  "--json")

    def test_a_slow_op_is_named_and_the_saved_figures_give_the_measured_times(self):
        truth = overlap(swap(100000), local_us=200)
        result = self.refit(self.timed(truth, machine(network={"progress": "in_calls"})))
        self.assertGreater(result["before"]["median_error"], 0.3)
        self.assertLess(result["after"]["median_error"], 0.02)
        first = result["changed"][0]
        self.assertEqual((first["op"], first["key"], first["from"]), ("local", "time_us", 80))
        self.assertAlmostEqual(first["to"], 200, delta=12)
        for each in self.folder.read("timed.json")["candidates"]:
            low_us, high_us = self.predict(each["schedule"])["predicted_interval_us"]
            self.assertTrue(low_us < each["measured_us"] < high_us < 1.1 * low_us)

    def test_only_the_machine_moves_if_that_is_asked_for(self):
        timed = self.timed(STEP, machine(network={"bandwidth_bytes_per_s": 5e8}))
        changed = self.refit(timed, STEP, "--only", "machine")["changed"]
        self.assertEqual({moved["in"] for moved in changed}, {"machine"})
        self.assertAlmostEqual(
            self.folder.read("out/machine.json")["network"]["bandwidth_bytes_per_s"] / 5e8, 1,
            delta=0.15)

    def test_a_protocol_that_was_only_assumed_is_corrected(self):
        changed = self.refit(self.timed(STEP, machine(network={"progress": "async"})))["changed"]
        self.assertIn({"in": "machine", "key": "network.progress", "from": "in_calls",
                       "to": "async"}, changed)

    def test_right_figures_stay(self):
        result = self.refit(self.timed(STEP, machine()))
        self.assertEqual(result["changed"], [])
        self.assertEqual(self.folder.read("out/graph.json")["ops"][0]["time_us"], 15)

    def test_kernels_that_overlap_get_their_shares_and_no_call_an_unphysical_cost(self):
        def kernels(**keys):
            return graph([gpu("a", 100, **keys), gpu("b", 60, **keys), gpu("c", 30, **keys)], 1)
        schedules = [schedule(" ".join(f"{name}@{stream}" for name, stream in zip(order, streams)))
                     for order in itertools.permutations("abc")
                     for streams in ((0, 0, 0), (0, 1, 0), (0, 0, 1))]
        result = self.refit(self.timed(kernels(share=0.3), machine(), schedules), kernels())
        self.assertLess(result["after"]["p90_error"], 0.03)
        self.assertTrue(1.2 <= self.folder.read("out/machine.json")["gpu"]["launch_us"] <= 7.5)

    def test_a_folder_is_refitted_in_place_once_and_keeps_what_it_had(self):
        self.folder.result("search", *self.folder.inputs(STEP), "-o", "run", "--json")
        self.timed(overlap(swap(100000), local_us=200), machine())
        self.folder.write("run/validate.json", self.folder.read("timed.json"))
        before, winner = self.folder.read("run/graph.json"), self.folder.read("run/winner.json")
        self.assertTrue(self.folder.result("refit", "run", "--seconds", 0.3, "--json")["changed"])
        after = self.folder.read("run/graph.json")
        self.assertNotEqual(after, before)
        self.assertEqual(self.folder.read("run/previous/graph.json"), before)
        self.assertEqual(self.folder.read("run/winner.json"), winner)
        self.assertIn("already", self.folder.run("refit", "run").stdout)
        self.assertEqual(self.folder.read("run/graph.json"), after)

    def test_an_edit_after_a_refit_widens_the_interval_again(self):
        self.refit(self.timed(STEP, machine()))
        narrow = self.predict(SCHEDULES[0])["predicted_interval_us"]
        fitted = self.folder.read("out/machine.json")
        for edit in ({"latency_us": 4.01}, {"poll_us": 0.01}, {"eager_limit_bytes": 77}):
            self.folder.write("out/machine.json", fitted | {"network": fitted["network"] | edit})
            wide = self.predict(SCHEDULES[0])["predicted_interval_us"]
            self.assertGreater(wide[1] - wide[0], 3 * (narrow[1] - narrow[0]), edit)

    def test_a_schedule_that_is_listed_again_counts_once(self):
        result = self.refit(self.timed(STEP, machine(), SCHEDULES[:1] * 6))
        self.assertEqual((result["schedules"], result["after"]["median_error"]), (1, None))

    def test_unusable_times_are_refused_with_their_place(self):
        one = {"schedule": SCHEDULES[0], "measured_us": 100}
        for timed, message in (
                ({"candidates": [one]}, '"steps"'),
                ({"steps": 1, "candidates": [one, one | {"measured_us": 0}]}, r"candidates\[1\]"),
                ({"steps": 1, "candidates": [one | {"correct": False}]}, "ran correctly"),
                ({"steps": 1, "candidates": [one], "ranks": 5}, "timed on 5 ranks"),
                ({"steps": 1, "candidates": [one | {"interval_us": [20, 900]}]}, "scatter"),
                ({"steps": 1, "candidates": [{"schedule": each, "measured_us": 0.002}
                                             for each in SCHEDULES]}, "microseconds a step"),
                ({"steps": 1, "candidates": [one], "timer": "barrier"}, "whole ones"),
                ({"steps": 1, "candidates": [one], "times_meaningless": True}, "emulated"),
                ({"steps": 1, "candidates": [one | {"schedule": schedule("pack")}]},
                 r"candidates\[0\]")):
            with self.subTest(message):
                done = self.folder.run("refit", *self.folder.inputs(
                    graph([cpu("pack", 15), *exchange("pack"), cpu("local", 80),
                           cpu("remote", 25, "recv_done")], halo=swap(8))),
                    "--measured", self.folder.write("timed.json", timed))
                self.assertEqual(done.returncode, 2)
                self.assertRegex(done.stderr, f"timed.json: .*{message}")


if __name__ == "__main__":
    unittest.main()
