"""A link's curves follow an edit, or a sweep, of its latency and bandwidth."""
import copy
import json
import random
import unittest

from documents import exchange, graph, machine, messages, op
from harness import ROOT, Case

LATENCY, BANDWIDTH = "latency_us", "bandwidth_bytes_per_s"
SHIPPED = {path.stem: json.loads(path.read_text()) for path in (ROOT / "platforms").glob("*.json")}


def send(size_bytes, to=1, **keys):
    return graph(exchange(**keys), to + 1, halo=messages(size_bytes, (0, to)))


def edited(document, link, **factors):
    document = copy.deepcopy(document)
    figures = document
    for key in link.split("."):
        figures = figures[key]
    for key, factor in factors.items():
        figures[key] *= factor
    return document


def without_curves_at(document):
    return {key: {k: v for k, v in value.items() if not k.endswith("curves_at")}
            if isinstance(value, dict) else value for key, value in document.items()}


# The curves of the paper machine's link: 4 us, thrice with a handshake, and 2,000 bytes a us.
PLAIN_CURVES = {"one_way": [{"from_bytes": 0, "fixed_us": 4, "us_per_byte": 0.0005},
                            {"from_bytes": 32769, "fixed_us": 12, "us_per_byte": 0.0005}],
                "gap": [{"from_bytes": 0, "fixed_us": 0, "us_per_byte": 0.0005}]}
SAMPLES = {"network.one_way": {"bytes": [0, 2000, 40000, 80000], "time_us": [4, 5, 32, 52]}}


class Edits(Case):
    def test_curves_of_a_plain_link_change_as_the_plain_link_does(self):
        draw = random.Random(1)
        marked = machine({**PLAIN_CURVES, "curves_at": {"us": 4, "bytes_per_s": 2e9}})
        for fitted in (marked, machine(PLAIN_CURVES, samples=SAMPLES)):
            for _ in range(4):
                factors = {key: draw.choice([0.01, 0.5, 1, 100]) for key in (LATENCY, BANDWIDTH)}
                step = graph(exchange(), halo=messages(draw.choice([8, 20000, 10**6]),
                                                       *[(0, 1)] * draw.randint(1, 3)))
                self.assertAlmostEqual(
                    self.folder.simulate(step, edited(fitted, "network", **factors)),
                    self.folder.simulate(step, edited(machine(), "network", **factors)), 2, factors)

    def test_every_shipped_curve_follows_with_or_without_its_mark(self):
        size = 2**22
        for name, link, step in (("ethernet-cloud", "network", send(size)),
                                 ("workstation", "intra_node", send(size)),
                                 ("dragonfly", "network", send(size, 4, memory="device")),
                                 ("dragonfly", "network.device", send(size, 4, memory="device")),
                                 ("dragonfly", "intra_node", send(size, memory="device"))):
            time_us = self.folder.simulate(step, SHIPPED[name])
            for document in (SHIPPED[name], without_curves_at(SHIPPED[name])):
                with self.subTest(name=name, link=link, marked=document is SHIPPED[name]):
                    self.assertEqual(self.folder.simulate(step, document), time_us)
                    slow = edited(document, link, **{BANDWIDTH: 0.01})
                    self.assertTrue(85 < self.folder.simulate(step, slow) / time_us <= 100.1)
                    far = figures = copy.deepcopy(document)
                    for key in link.split("."):
                        figures = figures[key]
                    figures[LATENCY] += 1000
                    # A sender whose message is copied hears of the end a latency later.
                    self.assertAlmostEqual(self.folder.simulate(step, far) - time_us,
                                           4000 if name == "workstation" else 3000, 1)

    def test_an_imported_machine_follows(self):
        rows = "".join(f"{2**n} {2 + 2**n / 1000:.2f}\n" for n in range(21))
        table = self.folder.write("t.txt", b"# OSU MPI Latency Test v7.5\n" + rows.encode())
        imported = self.folder.result("calibrate", "--import", table, "--json")
        for document in (imported, without_curves_at(imported)):
            slow = edited(document, "network", **{LATENCY: 10, BANDWIDTH: 0.5})
            self.assertAlmostEqual(self.folder.simulate(send(4000), slow), 20 + 8, delta=0.1)

    def test_a_sweep_is_an_edit_and_the_own_value_changes_nothing(self):
        step, own = send(10**6), SHIPPED["ethernet-cloud"]
        for key in (LATENCY, BANDWIDTH):
            value = own["network"][key]
            points = self.folder.search(step, own, f"--sweep network.{key}={value},{value * 8}")
            self.assertEqual([point["baseline"]["predicted_us"] for point in points["points"]],
                             [self.folder.simulate(step, edited(own, "network", **{key: factor}))
                              for factor in (1, 8)])

    def test_typed_curves_hold_as_typed_and_follow_a_sweep(self):
        typed = machine({"one_way": [{"fixed_us": 30, "us_per_byte": 0.01}]})
        found = self.folder.search(send(1000), typed, "--sweep network.latency_us=4,14")
        self.assertEqual([point["best"]["predicted_us"] for point in found["points"]], [40, 50])

    def test_copies_in_each_direction_follow_a_sweep_of_their_bandwidth(self):
        own = {LATENCY: 2, BANDWIDTH: 8e9}
        found = self.folder.search(
            graph([op("get", "copy", to="host", bytes=80000)], 1),
            machine(gpu={"copy_to_host": own, "copy_to_device": own}),
            "--sweep gpu.copy_bandwidth_bytes_per_s=8e9,4e9")
        self.assertEqual([point["best"]["predicted_us"] for point in found["points"]], [15, 25])

    def test_measured_copies_follow_an_edit_of_the_common_bandwidth(self):
        step = graph([op("put", "copy", to="device", bytes=160000)], 1)
        for common, expected_us in ((8e9, 15), (2e9, 45)):
            gpu = {"copy_to_host": {BANDWIDTH: 8e9}, "copies_at_bytes_per_s": 8e9,
                   "copy_to_device": {LATENCY: 2, BANDWIDTH: 16e9}, "copy_" + BANDWIDTH: common}
            self.assertEqual(self.folder.simulate(step, machine(gpu=gpu)), expected_us)

    def test_an_edit_is_kept_in_the_results_and_is_among_their_assumptions(self):
        step, slow = send(10**6), edited(SHIPPED["ethernet-cloud"], "network", **{BANDWIDTH: 0.25})
        found = self.folder.search(step, slow, "-o out")
        self.assertIn("0.25 times the measured bandwidth", " ".join(found["assumptions"]))
        self.assertEqual(self.folder.simulate(step, self.folder.read("out/machine.json")),
                         found["baseline"]["predicted_us"])


if __name__ == "__main__":
    unittest.main()
