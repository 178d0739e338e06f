"""Noise, and the intervals of predictions."""
import math
import statistics
import unittest
from random import Random

from documents import cpu, gpu, graph, machine, op, overlap, schedule, swap
from harness import Case

FREE = {"latency_us": 0, "bandwidth_bytes_per_s": 1e30}


def predictions_in(value):
    if isinstance(value, dict) and "predicted_us" in value:
        yield value
    for inner in value.values() if isinstance(value, dict) else value:
        if isinstance(inner, (dict, list)):
            yield from predictions_in(inner)


class Noise(Case):
    def predict(self, step, computer, *flags):
        return self.folder.result("simulate", *self.folder.inputs(step, computer), "--json", *flags)

    def test_a_barrier_waits_for_the_slowest_of_its_ranks(self):
        random = Random(1)
        for work in (cpu, gpu):
            for ranks in (1, 8, 64):
                step = graph([work("work", 1000, noise=0.1),
                              op("meet", "collective", "work", call="barrier")], ranks)
                computer = machine(FREE, {"launch_us": 0}, nodes=64)
                expected_us = statistics.fmean(
                    1000 * math.exp(max(random.gauss(0, 0.1) for _ in range(ranks)))
                    for _ in range(2000))
                predicted = self.predict(step, computer, "--steps", 4)
                self.assertEqual(predicted["noiseless_us"], 1000)
                self.assertAlmostEqual(predicted["predicted_us"] / expected_us, 1, delta=0.02)

    def test_every_schedule_meets_the_same_draws(self):
        step = graph([cpu("a", 100), cpu("b", 300)], 16)
        times_us = {self.folder.simulate(step, machine(noise=0.2), schedule(order))
                    for order in ("a b", "b a")}
        self.assertEqual(len(times_us), 1)
        self.assertGreater(times_us.pop(), 450)

    def test_an_ops_own_noise_holds_in_place_of_the_machines(self):
        step = graph([cpu("a", 100, noise=0)], 16)
        self.assertEqual(self.folder.simulate(step, machine(noise=0.2)), 100)

    def test_a_search_gives_the_times_of_simulate_in_order_and_each_with_an_interval(self):
        step, computer = overlap(swap(100000), pieces=2), machine(noise=0.05)
        found = self.folder.search(step, computer, "-o out")
        times_us = [each["predicted_us"] for each in found["top"]]
        self.assertEqual(times_us, sorted(times_us))
        self.assertGreaterEqual(times_us[0], found["lower_bound_us"])
        for each in (found["best"], found["baseline"]):
            self.assertEqual(self.folder.simulate(step, computer, each["schedule"]),
                             each["predicted_us"])
        everywhere = [*predictions_in(found), *predictions_in(self.folder.read("out/sample.json"))]
        self.assertGreater(len(everywhere), 20)
        for each in everywhere:
            low_us, high_us = each["predicted_interval_us"]
            self.assertTrue(low_us < each["predicted_us"] < high_us)

    def test_the_interval_widens_with_noise_with_exposed_messages_and_with_the_nodes(self):
        def width(step, **keys):
            predicted = self.predict(step, machine({"progress": "async"}, **keys))
            low_us, high_us = predicted["predicted_interval_us"]
            return (high_us - low_us) / predicted["predicted_us"]
        ring = {"periodic": True, "bytes": 100000}
        self.assertLess(width(overlap(swap(8))), width(overlap(swap(100000))))
        self.assertLess(width(overlap(swap(8))), width(overlap(swap(8)), noise=0.1))
        self.assertLess(width(overlap(ring | {"grid": [4]}, 4)),
                        width(overlap(ring | {"grid": [256]}, 256), nodes=256))


if __name__ == "__main__":
    unittest.main()
