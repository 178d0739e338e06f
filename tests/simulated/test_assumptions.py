"""A prediction says what it assumed, and is refused where bytes would move in no time."""
import unittest

from documents import cpu, exchange, gpu, graph, machine, messages, op, swap
from harness import Case

LINK = {"latency_us": 1, "bandwidth_bytes_per_s": 1e9, "eager_limit_bytes": 100}
HOST, DEVICE = graph(exchange(), halo=swap(5000)), graph(exchange(memory="device"), halo=swap(5000))
KERNEL = graph([gpu("work", 10)])


def bare(**keys):
    return {"format": "rehearse-machine/1", "nodes": 2, **keys}


class Assumptions(Case):
    def of(self, step, on):
        found = self.folder.result("simulate", *self.folder.inputs(step, on), "--json")
        return " ".join(found["assumptions"])

    def test_each_is_listed_only_for_a_graph_that_it_bears_on(self):
        samples = {"network.one_way": {"bytes": [8, 1000], "time_us": [4, 4.5]}}
        for words, on, bearing, other in (
                ("gpu.event_record_us", machine(), KERNEL, HOST),
                ("take turns", machine(ranks_per_node=2), KERNEL, graph([gpu("work", 10)], 1)),
                ("needs MPS", machine(gpu={"mps": True}, ranks_per_node=2), KERNEL,
                 graph([cpu("work", 10)])),
                ("emulated", machine(measured={"device": "emulated"}), KERNEL, HOST),
                ("network.device", machine(gpu={"aware_mpi": True}), DEVICE, HOST),
                ("copies no latency", machine(), DEVICE, KERNEL),
                ("network.latency_us", machine({"latency_us": 0}), HOST, KERNEL),
                ("only up to 1000", machine(samples=samples), HOST,
                 graph(exchange(), halo=swap(2000))),
                ("message to itself", machine(), graph(exchange(), halo=messages(8, (0, 0))), HOST),
                ("a guess", machine(notes=["network: a guess"]), HOST, KERNEL),
                ("a guess", machine(notes=["bcast: a guess"]),
                 graph([op("all", "collective", call="bcast", bytes=8)]), HOST)):
            with self.subTest(words):
                self.assertIn(words, self.of(bearing, on))
                self.assertNotIn(words, self.of(other, on))

    def test_a_complete_machine_and_its_credits_give_none(self):
        self.assertEqual(self.of(HOST, machine(notes=["about: x", "network, source: y"])), "")

    def test_they_are_stored_merged_and_printed(self):
        inputs = self.folder.inputs(HOST, machine(notes=['the "machine" was <busy>']))
        wanted = ['the "machine" was <busy>.']
        for shard in (0, 1):
            self.folder.result("search", *inputs, "--shard", f"{shard}/2", "-o", shard, "--json")
        self.folder.result("merge", 0, 1, "-o", "out", "--json")
        self.assertEqual(self.folder.read("out/search.json")["assumptions"], wanted)
        sweep = ("--sweep", "network.latency_us=1,2")
        self.assertEqual(self.folder.result("search", *inputs, *sweep, "--json")["assumptions"],
                         wanted)
        for words in (["simulate"], ["search"], ["search", *sweep]):
            self.assertEqual(self.folder.run(*words, *inputs).stdout.count(wanted[0]), 1)


class MissingCosts(Case):
    def test_the_missing_figure_is_named(self):
        aware = {"aware_mpi": True}
        one_way = {"copy_to_host": {"bandwidth_bytes_per_s": 1e9}}
        for step, on, figure in (
                (HOST, bare(), '"network"'),
                (graph([op("all", "collective", call="barrier")]), bare(), '"network"'),
                (HOST, bare(network=LINK, ranks_per_node=2), '"intra_node"'),
                (HOST, bare(network={"latency_us": 2}), "network.bandwidth_bytes_per_s"),
                (HOST, bare(intra_node={}, ranks_per_node=2), "intra_node.bandwidth_bytes_per_s"),
                (DEVICE, bare(network={**LINK, "device": {"latency_us": 2}}, gpu=aware),
                 "network.device.bandwidth_bytes_per_s"),
                (DEVICE, bare(network=LINK, gpu={}), "gpu.copy_bandwidth_bytes_per_s"),
                (DEVICE, bare(network=LINK, gpu=one_way), "gpu.copy_bandwidth_bytes_per_s")):
            for command in ("simulate", "search"):
                with self.subTest(figure=figure, command=command):
                    done = self.folder.run(command, *self.folder.inputs(step, on))
                    self.assertEqual((done.returncode, done.stdout), (2, ""))
                    self.assertIn(f"m.json: has no {figure}", done.stderr)

    def test_figures_that_no_bytes_need_may_be_left_out(self):
        self.assertEqual(self.folder.simulate(KERNEL, bare(gpu={})), 10)
        aware = bare(network=LINK, gpu={"aware_mpi": True})
        self.assertEqual(self.folder.simulate(DEVICE, aware), 3 * 1 + 5)
        self.assertEqual(self.folder.simulate(graph(exchange(), halo=swap(0)),
                                              bare(network={"latency_us": 2})), 2)

    def test_a_calibration_of_one_node_is_not_stretched_to_two(self):
        step = graph([op("sum", "collective", call="allreduce", bytes=4096)], 4)
        table = [{"bytes": 8, "algorithm": "recursive_doubling", "round_us": 1}]
        one_node = bare(nodes=1, ranks_per_node=2, intra_node=LINK, measured={"mpi": "MPICH"},
                        collectives={"allreduce": {"blocking": table}})
        done = self.folder.run("simulate", *self.folder.inputs(step, one_node), "--nodes", 2)
        self.assertIn('has no "network"', done.stderr)

    def test_a_collectives_table_stands_for_links_only_where_it_was_measured(self):
        typed = bare(collectives={"allreduce": {"blocking": [{"round_us": 3}]}})
        samples = {"collectives.allreduce.blocking": {"bytes": [8, 1024], "time_us": [3, 3]}}
        for on, size_bytes, status in ((typed, 8, 2), (typed | {"samples": samples}, 1024, 0),
                                       (typed | {"samples": samples}, 10**8, 2)):
            step = graph([op("sum", "collective", call="allreduce", bytes=size_bytes)])
            done = self.folder.run("simulate", *self.folder.inputs(step, on))
            self.assertEqual((done.returncode, 'has no "network"' in done.stderr),
                             (status, status == 2))

    def test_the_page_of_an_earlier_search_says_where_the_model_has_changed(self):
        for step, has_changed in ((KERNEL, True), (HOST, False)):
            found = self.folder.search(step, machine(), "-o out")
            for is_earlier in (False, True):
                if is_earlier:
                    del found["assumptions"]
                    self.folder.write("out/search.json", found)
                self.assertEqual(self.folder.run("report", "out").returncode, 0)
                page = (self.folder.path / "out/report.html").read_text()
                self.assertEqual("An earlier release" in page, is_earlier and has_changed)

    def test_what_predicts_nothing_new_still_works(self):
        self.folder.search(HOST, bare(network=LINK), "-o out")
        self.folder.write("out/machine.json", bare())
        for words in (["report", "out"], ["show", "out"],
                      ["emit", "g.json", "--machine", "out/machine.json"]):
            self.assertEqual(self.folder.run(*words).returncode, 0, words)


if __name__ == "__main__":
    unittest.main()
