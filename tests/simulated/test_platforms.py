"""The machines that come with Rehearse."""
import json
import unittest

from documents import exchange, graph, messages, overlap
from harness import ROOT, Case

PATHS = sorted((ROOT / "platforms").glob("*.json"))


class Platforms(Case):
    def predict(self, step, name, *flags):
        return self.folder.run("simulate", self.folder.write("g.json", step), "--machine", name,
                               "--json", *flags)

    def test_each_takes_any_number_of_ranks_by_name_and_says_where_its_figures_come_from(self):
        self.assertEqual(len(PATHS), 5)
        for path in PATHS:
            for side in (2, 9):
                with self.subTest(name=path.stem, side=side):
                    halo = {"grid": [side] * 3, "periodic": True, "bytes": 30000}
                    done = self.predict(overlap(halo, side**3), path.stem)
                    self.assertEqual((done.returncode, done.stderr), (0, ""))
                    self.assertGreater(json.loads(done.stdout)["predicted_us"], 15 + 80 + 25)
            machine = json.loads(path.read_text())
            for key in {"network", "intra_node", "gpu", "topology"} & set(machine):
                self.assertRegex("\n".join(machine["notes"]), rf"(?m)^{key}\b.*(measured|from)")

    def test_nodes_can_be_limited(self):
        done = self.predict(overlap([], 64), "infiniband", "--nodes", 15)
        self.assertEqual(done.returncode, 2)
        self.assertIn("need 16 nodes", done.stderr)

    def test_the_dragonfly_has_hops_between_switches_and_between_groups(self):
        """A switch has 16 ranks, and a group 128. A hop takes 0.35 us."""
        times_us = [json.loads(self.predict(graph(exchange(), 512, halo=messages(8, (32, rank))),
                                            "dragonfly").stdout)["predicted_us"]
                    for rank in (36, 0, 160)]
        self.assertAlmostEqual(times_us[1] - times_us[0], 0.35, 3)
        self.assertAlmostEqual(times_us[2] - times_us[0], 3 * 0.35, 3)


if __name__ == "__main__":
    unittest.main()
