"""rehearse validate."""
import copy
import math
import os
import shutil
import statistics
import unittest

from commands import FAILED, FAULTY, FEW_ROUNDS, GRAPH, HERE, MACHINE, WRONG_INPUT, CommandTest

BASELINE = ["pack", "send", "recv", "recv_done", "send_done", "local", "remote"]
OVERLAPPED = ["recv", "pack", "send", "local", "recv_done", "remote", "send_done"]
MATRIX = HERE / "data/rectangular.mtx"


class Validate(CommandTest):
    def validate_graph(self, machine, *words, status=0):
        return self.rehearse("validate", self.write("graph.json", GRAPH), "--machine", machine,
                             *FEW_ROUNDS, *words, status=status)

    def assert_checks_of_the_rectangular_matrix(self, checks):
        # With x = 1 to 7, y is (1.5 - 8 + 1.75, 0, 4 - 2 + 30 + 15 - 3.5).
        self.assertEqual((checks["rows"], checks["columns"], checks["entries"]), (3, 7, 8))
        self.assertEqual(checks["sum_y"], -4.75 + 43.5)
        self.assertAlmostEqual(checks["norm_y"], math.hypot(4.75, 43.5), places=12)

    def test_candidates_come_back_in_the_order_given(self):
        orders = [OVERLAPPED, BASELINE, OVERLAPPED]
        files = [self.schedule(f"{i}.json", order) for i, order in enumerate(orders)]
        result = self.result("validate", self.write("graph.json", GRAPH), "--machine",
                             self.machine(), "--schedule", *files, *FEW_ROUNDS)
        candidates = result["candidates"]
        self.assertEqual([c["schedule"]["order"] for c in candidates], orders)
        # 20 + 100 + 30 us of work, and a message of 60 us that is hidden or not.
        self.assertEqual([round(c["predicted_us"], 1) for c in candidates], [150, 210, 150])
        for candidate in candidates:
            self.assertTrue(candidate["correct"])
            self.assertEqual(len(candidate["samples_us"]), 8)
            low, high = candidate["interval_us"]
            self.assertTrue(0 < low <= candidate["measured_us"] <= high)
        self.assertEqual(result["baseline"], 1)
        self.assertIn(result["winner"], range(3))
        self.assertIsInstance(result["significant"], bool)

    def sample(self, *words):
        return self.result("validate", self.write("graph.json", GRAPH), "--machine",
                           self.machine(), *FEW_ROUNDS, *words)

    def test_sample_is_distinct_repeatable_and_spans_the_predicted_range(self):
        result = self.sample("--sample", 6, "--seed", 3)
        orders = [c["schedule"]["order"] for c in result["candidates"]]
        self.assertEqual(len({tuple(order) for order in orders}), 6)
        self.assertEqual(orders[result["baseline"]], BASELINE)
        predicted = [round(c["predicted_us"], 1) for c in result["candidates"]]
        self.assertEqual((predicted[0], predicted[-1]), (150, 210))
        errors = [abs(c["predicted_us"] / c["measured_us"] - 1) for c in result["candidates"]]
        self.assertAlmostEqual(result["accuracy"]["median_error"], statistics.median(errors),
                               places=3)
        again = self.sample("--sample", 6, "--seed", 3)
        self.assertEqual([c["schedule"]["order"] for c in again["candidates"]], orders)

    def test_launches_add_their_rounds(self):
        launcher = f"sh -c 'echo >> launched; exec \"$@\"' sh {HERE / 'on-ranks'} 2"
        result = self.sample("--launches", 3, "--launcher", launcher)
        self.assertEqual((self.folder / "launched").read_text(), "\n" * 3)
        self.assertEqual(result["launch_rounds"], [8, 8, 8])
        self.assertEqual(len(result["candidates"][0]["samples_us"]), 24)
        self.assertIsNone(result["accuracy"]["pairs_ordered"])

    def test_each_timer_is_predicted_for_what_it_measures(self):
        graph = copy.deepcopy(GRAPH)
        graph["ops"][0]["time_us"] = [20, 520]
        words = ["validate", self.write("late.json", graph), "--machine", self.machine(),
                 "--rounds", 8, "--steps", 2]
        # Rank 1 ends a step after 520 + 130 us. Rank 0 gets its message 60 us after the 520,
        # having waited 560, and ends at 710. It begins the second step 60 us later than rank 1,
        # so it waits 500 us and ends at 1360.
        expected = {"multistep": 680, "region": 710, "window": 710, "barrier": 60, "nobarrier": 530}
        for timer, predicted_us in expected.items():
            result = self.result(*words, "--timer", timer)
            candidate = result["candidates"][0]
            self.assertEqual((result["timer"], round(candidate["predicted_us"], 1)),
                             (timer, predicted_us))
            self.assertGreater(candidate["measured_us"], 0)

    def test_large_error_names_the_op_and_the_timeline_is_saved(self):
        slow = {**MACHINE["network"], "latency_us": 1e7}
        result = self.result("validate", self.write("graph.json", GRAPH), "--machine",
                             self.machine(network=slow), *FEW_ROUNDS, "-o", "out")
        worst = result["mispredicted"][0]
        self.assertEqual((worst["op"], worst["predicted_us"]), ("recv_done", 1e7))
        recording, = self.read("out/timelines.json")["candidates"]
        self.assertCountEqual([rank["rank"] for rank in recording["ranks"]], [0, 1])
        for rank in recording["ranks"]:
            self.assertEqual([i["op"] for i in rank["intervals"]], BASELINE)
            self.assertEqual([i["op"] for i in rank["intervals"] if i.get("waiting")],
                             ["recv_done", "send_done"])
            self.assertLessEqual(rank["end_us"], recording["ranks"][0]["end_us"])

    def test_ranks_that_share_a_core_are_warned_of(self):
        core = min(os.sched_getaffinity(0))
        run = self.rehearse("validate", self.write("graph.json", GRAPH), "--machine",
                            self.machine(), *FEW_ROUNDS, "--launcher",
                            f"mpirun -np 2 taskset -c {core}")
        self.assertIn("oversubscribed, with 2 ranks a core: validate", run.stderr)

    def test_checks_come_from_the_distributed_run(self):
        result = self.result("validate", "spmv", "--set", f"matrix={MATRIX}", "--ranks", 4,
                             "--machine", self.machine(), *FEW_ROUNDS)
        self.assert_checks_of_the_rectangular_matrix(result["checks"])

    def test_results_folder_can_be_validated_elsewhere(self):
        self.rehearse("search", "spmv", "--set", f"matrix={MATRIX}", "--machine", self.machine(),
                      "--evaluations", 20, "--top", 2, "-o", "out")
        (self.folder / "typed.json").unlink()
        (self.folder / "other place").mkdir()
        shutil.move(self.folder / "out", self.folder / "other place/moved")
        result = self.result("validate", "other place/moved", "--top", 2, *FEW_ROUNDS)
        self.assertEqual([c["correct"] for c in result["candidates"]], [True] * 3)
        self.assert_checks_of_the_rectangular_matrix(result["checks"])
        self.assertEqual(self.read("other place/moved/validate.json"), result)
        self.assertFalse((self.folder / "out").exists())

    def test_wrong_result_on_one_rank_fails_the_run_and_cannot_win(self):
        files = [self.schedule(f"{op}.json", [op, "sum"], choices={"compute": op})
                 for op in ("other", "usual")]
        words = ["validate", FAULTY, "--set", "fault=wrong", "--machine", self.machine(),
                 *FEW_ROUNDS, "--schedule"]
        result = self.result(*words, *files, status=FAILED)
        self.assertEqual([c["correct"] for c in result["candidates"]], [False, True])
        self.assertEqual(result["winner"], 1)
        run = self.rehearse(*words, files[0], "-o", "out", status=FAILED)
        self.assertIn("WRONG RESULT", run.stdout)
        self.assertRegex(run.stderr, "candidate 0 gave a wrong result: .*sum")
        self.assertIsNone(self.read("out/validate.json")["winner"])
        self.assertFalse((self.folder / "out/winner.json").exists())

    def test_machine_from_another_setup_gives_a_warning_that_says_what_differs(self):
        then = {"launcher": "srun -N 2", "mpi": "Other MPI 1.0", "binding": "999 cores a rank"}
        warnings = self.validate_graph(self.machine(measured=then)).stderr
        self.assertIn('another launcher ("srun -N 2", now "mpirun")', warnings)
        self.assertIn('another MPI library ("Other MPI 1.0", now "', warnings)
        self.assertIn('another binding ("999 cores a rank", now "', warnings)

    def test_too_few_nodes_are_refused(self):
        run = self.validate_graph(self.machine(nodes=1), status=WRONG_INPUT)
        self.assertRegex(run.stderr, "typed.json.*node")

    def test_schedule_that_could_deadlock_is_not_run(self):
        order = ["pack", "send", "send_done", "recv", "recv_done", "local", "remote"]
        run = self.validate_graph(self.machine(), "--schedule", self.schedule("s.json", order),
                                  "--launcher", "touch launched", status=WRONG_INPUT)
        self.assertIn("deadlock", run.stderr)
        self.assertFalse((self.folder / "launched").exists())

    def test_graph_with_kernels_needs_a_device(self):
        machine = self.machine(gpu={"per_node": 1, "copy_bandwidth_bytes_per_s": 1e10})
        words = ["validate", HERE / "data/diamonds.graph.json", "--machine", machine, *FEW_ROUNDS]
        self.assertIn("--device emulated",
                      self.message(*words, "--device", "none", status=WRONG_INPUT))
        result = self.result(*words, "--device", "emulated", "-o", "out")
        self.assertTrue(result["candidates"][0]["correct"])
        self.assertIsNone(result["accuracy"]["median_error"])
        intervals = self.read("out/timelines.json")["candidates"][0]["ranks"][0]["intervals"]
        kernels = {op["name"] for op in self.read("out/graph.json")["ops"] if op["kind"] == "gpu"}
        self.assertLessEqual(kernels, {i["op"] for i in intervals if "stream" in i})


if __name__ == "__main__":
    unittest.main()
