"""Files are read however they were saved, and what is written reads back."""
import unittest
from random import Random

import reference
from documents import cpu, exchange, graph, machine, op, overlap, schedule, swap
from harness import Case
from random_inputs import random_graph, random_machine

STEP = overlap(swap(24000))
ORDER = schedule("pack send recv local recv_done send_done remote")
RESULTS = ("graph.json", "machine.json", "sample.json", "search.json", "winner.json")


class RoundTrips(Case):
    def test_every_key_of_a_machine_is_kept(self):
        cost = {"latency_us": 0.1 + 0.2, "bandwidth_bytes_per_s": 1e10 / 3}
        link = {**cost, "eager_limit_bytes": 0, "progress": "async", "poll_us": 0.7, "device": cost}
        full = machine(link, {"per_node": 3, "aware_mpi": True, "event_record_us": 1,
                              "stream_wait_us": 2, "host_sync_us": 4, "copy_to_host": cost,
                              "copy_to_device": {**cost, "latency_us": 8}, "copies_overlap": False,
                              "copies_overlap_kernels": False, "mps": True,
                              "copies_keep_stream": True},
                       intra_node={**link, "progress": "in_calls"}, ranks_per_node=2,
                       measured={"launcher": 'srun "a\\b"', "mpi": "one\ttwo", "host": "é"})
        self.folder.search(STEP, full, "-o out")
        self.assertEqual(self.folder.read("out/machine.json"), full)

    def test_every_key_of_a_graph_is_kept(self):
        full = graph([op("work", "choice", of=[cpu('a "b" \\', [1 / 3, 2e-7], pieces=2),
                                               op("all", "group", ops=[cpu("c", 1)])]),
                      op("kernel", "gpu", "work", time_us=1, share=0.1, host_us=0, wave_us=0.5,
                         bandwidth_share=0.25),
                      op("copy", "copy", bytes=[1, 10 ** 13], to="device"),
                      op("gather", "collective", call="gather", bytes=8, root=1, memory="device"),
                      *exchange()],
                     halo=swap(8), line={"grid": [2, 1], "periodic": True, "bytes": [1, 2]})
        self.folder.search(full, flags="-o out --evaluations 1")
        self.assertEqual(self.folder.read("out/graph.json"), full)

    def test_saved_results_simulate_to_the_time_that_was_found(self):
        for seed in range(15):
            random = Random(seed)
            step, on = random_graph(random, 5, "cpu gpu copy collective"), random_machine(random)
            best = self.folder.search(step, on, "--evaluations 60 --jobs 1 -o out")["best"]
            again = self.folder.result("simulate", "out/graph.json", "--machine=out/machine.json",
                                       "--schedule=out/winner.json", "--json")
            self.assertEqual({key: again[key] for key in best}, best)
            self.assertEqual(
                [way.needs for way in reference.steps_of(self.folder.read("out/graph.json"), on)],
                [way.needs for way in reference.steps_of(step, on)])


class ResultsFolder(Case):
    def contents(self, folder):
        return {path.name: path.read_bytes() for path in (self.folder.path / folder).iterdir()
                if path.is_file()}

    def test_it_is_made_and_holds_what_was_printed(self):
        found = self.folder.search(STEP, flags="-o deep/out")
        self.assertEqual(sorted(self.contents("deep/out")), list(RESULTS))
        self.assertEqual(self.folder.read("deep/out/search.json"), found)

    def test_earlier_results_move_to_previous_and_other_files_stay(self):
        self.folder.search(STEP, flags="-o out")
        self.folder.write("out/validate.json", {})
        earlier = self.contents("out")
        self.folder.write("out/notes.txt", b"mine")
        self.folder.search(overlap(swap(8)), flags="-o out")
        self.assertEqual(self.contents("out/previous"), earlier)
        self.assertEqual(set(self.contents("out")), {*RESULTS, "notes.txt"})

    def test_its_own_files_can_be_searched_again(self):
        self.folder.search(STEP, flags="-o out")
        found = self.folder.result("search", "out/graph.json", "--machine", "out/machine.json",
                                   "-o", "out", "--json")
        self.assertEqual(found["best"]["predicted_us"], 15 + 80 + 25)

    def test_a_refused_search_leaves_it_alone(self):
        self.folder.search(STEP, flags="-o out")
        earlier = self.contents("out")
        done = self.folder.run("search", *self.folder.inputs(STEP, machine(nodes=1)), "-o", "out")
        self.assertEqual((done.returncode, self.contents("out")), (2, earlier))


class Simulate(Case):
    def test_the_prediction_can_be_saved(self):
        printed_us = self.folder.simulate(STEP, schedule=ORDER, flags="-o time.json")
        self.assertEqual((printed_us, self.folder.read("time.json")["predicted_us"]), (120, 120))

    def test_a_schedule_must_keep_to_the_streams_that_are_given(self):
        words = self.folder.inputs(graph([op("k", "gpu", time_us=1)]), schedule=schedule("k@1"))
        self.assertEqual(self.folder.run("simulate", *words, "--streams", 2).returncode, 0)
        refused = self.folder.run("simulate", *words, "--streams", 1)
        self.assertEqual(refused.returncode, 2)
        self.assertIn("s.json: uses 2 streams, but --streams is 1", refused.stderr)


if __name__ == "__main__":
    unittest.main()
