"""rehearse tune: the whole loop."""
import shutil
import unittest

from commands import GRAPH, SHORT_TUNING, SMALL_SPMV, CommandTest


class Tune(CommandTest):
    def gpu_machine(self, aware_mpi):
        return self.machine(gpu={"per_node": 1, "launch_us": 5, "aware_mpi": aware_mpi,
                                 "copy_bandwidth_bytes_per_s": 1e10})

    def test_whole_loop_fills_the_results_folder(self):
        result = self.result("tune", *SMALL_SPMV, "--device", "none", *SHORT_TUNING, "-o", "out")
        self.assertLessEqual(
            {"machine.json", "graph.json", "search.json", "sample.json", "validate.json",
             "timelines.json", "winner.json"},
            {path.name for path in (self.folder / "out").iterdir()})
        search, validation = result["search"], result["validate"]
        self.assertEqual(self.read("out/search.json"), search)
        self.assertEqual(self.read("out/validate.json"), validation)
        candidates = validation["candidates"]
        self.assertEqual([c["correct"] for c in candidates], [True] * 3)
        self.assertEqual(candidates[0]["schedule"], search["baseline"]["schedule"])
        self.assertEqual(self.read("out/winner.json"), candidates[validation["winner"]]["schedule"])
        self.assertFalse(validation["times_meaningless"])
        again = self.result("simulate", "out/graph.json", "--machine", "out/machine.json",
                            "--steps", search["steps"])
        self.assertAlmostEqual(again["predicted_us"], search["baseline"]["predicted_us"], places=2)

    def test_a_large_error_is_refitted_and_the_first_results_are_kept(self):
        """The typed link is a hundred times too slow for any shared memory. Times that scatter
        widely are rightly not fitted, so a busy machine gets more tries."""
        slow = self.machine(network={"latency_us": 1000, "bandwidth_bytes_per_s": 1e9})
        for _ in range(5):
            shutil.rmtree(self.folder / "out", ignore_errors=True)
            result = self.result("tune", self.write("graph.json", GRAPH), "--machine", slow,
                                 "--top", 4, "--rounds", 31, "--seconds", 1, "--refits", 1,
                                 "-o", "out")
            if result["refits"]:
                break
        (refit,) = result["refits"]
        self.assertIn("network.latency_us", [moved["key"] for moved in refit["changed"]])
        self.assertEqual(self.read("out/before-refit/machine.json")["network"]["latency_us"], 1000)
        self.assertLess(self.read("out/machine.json")["network"]["latency_us"], 1000)
        self.assertEqual(self.read("out/validate.json"), result["validate"])
        first = self.read("out/before-refit/validate.json")
        self.assertIn(first["candidates"][first["winner"]]["schedule"],
                      [each["schedule"] for each in result["validate"]["candidates"]])

    def test_the_search_is_for_a_loop_unless_each_step_is_timed_alone(self):
        inputs = [self.write("graph.json", GRAPH), "--machine", self.machine(), *SHORT_TUNING]
        for flags, steps in (([], 12), (["--steps", 3], 3), (["--timer", "barrier"], 1)):
            self.assertEqual(self.result("tune", *inputs, *flags)["search"]["steps"], steps)

    def test_given_machine_is_not_calibrated_and_the_text_ends_in_a_verdict(self):
        run = self.rehearse("tune", self.write("graph.json", GRAPH), "--machine", self.machine(),
                            *SHORT_TUNING)
        self.assertNotIn("calibrating", run.stderr)
        self.assertRegex(run.stdout, "predicted +measured +95% interval +gain +verdict")
        self.assertIn("Verdict: ", run.stdout)

    def test_emulated_device_runs_the_loop_and_calls_its_times_meaningless(self):
        for aware_mpi in (False, True):
            with self.subTest(aware_mpi=aware_mpi):
                run = self.rehearse("tune", *SMALL_SPMV, "--device", "emulated", "--machine",
                                    self.gpu_machine(aware_mpi), *SHORT_TUNING, "-o", "out")
                self.assertIn("meaningless", run.stdout)
                validation = self.read("out/validate.json")
                self.assertTrue(validation["times_meaningless"])
                self.assertFalse(validation["significant"])
                self.assertEqual([c["correct"] for c in validation["candidates"]], [True] * 3)
                self.assertEqual("/to_host" in str(self.read("out/winner.json")), not aware_mpi)
                again = self.rehearse("simulate", "out/graph.json", "--machine", "out/machine.json")
                self.assertIn("meaningless", again.stderr)

    def test_halo_gives_the_same_sum_on_any_ranks_and_device(self):
        sums = [self.result("tune", "halo", "--set", "side=6", "--ranks", ranks, "--device", device,
                            "--machine", self.gpu_machine(False), *SHORT_TUNING, "--steps", 2)
                ["validate"]["checks"]["sum"] for ranks, device in ((1, "none"), (3, "emulated"))]
        self.assertNotEqual(sums[0], 0)
        self.assertAlmostEqual(sums[0], sums[1], places=8)


if __name__ == "__main__":
    unittest.main()
