"""Steps are found in traces, runs are predicted and scaled, and changes are priced as on paper.

On the machine of these tests a message takes 10 us and 1 ns a byte.
"""
import itertools
import math
import os
import re
import subprocess
import unittest
from collections import Counter
from pathlib import Path

from commands import GRAPH, ROOT, WRONG_INPUT
from tracing import MPIRUN, TracingTest
from written import OTHER, write

MPICC = os.environ.get("MPICC", "mpicc")


def halo(rank, _):
    rank.exchange(10, [1 - rank.rank], 50000, waits=7)
    rank.work(100)


def neighbours(sizes, wraps, number, has_corners=False):
    """Each one's rank, and along how many axes it lies off."""
    places = list(itertools.product(*map(range, sizes)))
    for offset in itertools.product((-1, 0, 1), repeat=len(sizes)):
        there = tuple(a + b for a, b in zip(places[number], offset))
        if wraps:
            there = tuple(a % size for a, size in zip(there, sizes))
        axes = sum(map(abs, offset))
        if there in places and (axes == 1 or axes > 1 and has_corners):
            yield places.index(there), axes


class AdviceTest(TracingTest):
    def written(self, step, ranks=2, steps=10, name="run"):
        return write(self.folder / name, ranks, step, steps)

    def advise(self, step, *words, **keys):
        return self.result("advise", self.written(step, **keys), "--machine",
                           self.machine(nodes="any"), *words)

    def first(self, step, **keys):
        item = self.advise(step, **keys)["advice"][0]
        return item["kind"], round(item["gain"], 2), {int(s.split(":")[1]) for s in item["sites"]}

    def messages(self, folder):
        channels = self.read(f"{folder}/graph.json")["channels"].values()
        return Counter((m["from"], m["to"], m["bytes"]) for channel in channels for m in channel)


class Inference(AdviceTest):
    def test_step_is_found_and_named_by_its_lines(self):
        result = self.result("infer", self.written(halo), "-o", "out")
        self.assertEqual((result["ranks"], result["measured_us"]), (2, 107))
        self.assertAlmostEqual(result["replayed_us"], 107, delta=0.1)
        self.assertEqual([op["name"] for op in self.read("out/graph.json")["ops"]],
                         ["recv at a.c:10", "send at a.c:11", "received at a.c:12",
                          "sent at a.c:12", "work from a.c:12 to a.c:10"])
        self.assertEqual(self.result("report", "run")["work"][0],
                         {"name": "work from a.c:12 to a.c:10", "count": 18, "total_us": 1800})

    def test_search_of_an_inferred_graph_moves_no_work(self):
        self.result("infer", self.written(halo), "-o", "out")
        result = self.result("search", "out/graph.json", "--machine", self.machine())
        self.assertEqual(result["best"]["predicted_us"], 160)

    def test_rarer_kind_of_step_gets_its_own_graph_and_inner_loops_are_no_steps(self):
        def step(rank, index):
            for _ in range(3):
                rank.exchange(20 if index % 10 == 9 else 10, [1 - rank.rank], 800)
                rank.work(5)
            rank.work(1000 if index % 10 == 9 else 200)
            rank.collective(30)
        kinds = self.result("infer", self.written(step, steps=51))["kinds"]
        self.assertEqual([(kind["count"], kind["measured_us"]) for kind in kinds],
                         [(45, 215), (5, 1015)])

    def test_steps_on_shared_cores_all_count_in_the_mean(self):
        def step(rank, index):
            rank.exchange(10, [1 - rank.rank], 1000 * index)
            rank.work(100)
            rank.lose_core(100 * (index + 1) ** 2 % 700 + 100)
        result = self.result("infer", self.written(step, steps=6))
        self.assertEqual((result["steps"], result["bytes"]), (5, 2 * 2000))

    def test_scatter_from_shared_cores_makes_no_rank_wait_but_true_scatter_does(self):
        for lost, step_us in (50, 1010), (0, 1110):
            def step(rank, index, lost=lost):
                rank.collective(10)
                rank.work(1100 if (rank.rank + index) % 2 else 900)
                if lost:
                    rank.lose_core(lost)
            result = self.advise(step, steps=41, name=f"lost-{lost}")
            self.assertAlmostEqual(result["predicted_run_us"] / 41, step_us, delta=5)

    def test_spinning_of_crowded_ranks_while_they_make_a_communicator_is_no_work(self):
        for lost, work_us in (50, 1000), (0, 4000):
            def step(rank, index, lost=lost):
                if index == 0:
                    rank.call("MPI_Comm_split", OTHER, 5, waits=2000)
                    rank.call("MPI_Cart_create", OTHER, 6, waits=1000)
                halo(rank, index)
                if lost:
                    rank.lose_core(lost)
            self.assertAlmostEqual(self.advise(step, name=f"lost-{lost}")["work_us"], work_us,
                                   delta=1)

    def test_waiting_is_simulated_and_not_copied(self):
        def step(rank, _):
            rank.work(300 if rank.rank else 100)
            rank.collective(10, waits=5000 if rank.rank else 5200)
        self.assertAlmostEqual(self.advise(step)["predicted_run_us"], 10 * 300 + 10, delta=1)

    def test_request_that_a_poll_found_done_is_not_waited_for_there(self):
        def step(rank, _):
            requests = [rank.post(10 + sends, sends, 1 - rank.rank, 50000) for sends in (0, 1)]
            for piece in range(20):
                rank.work(5)
                rank.complete(12, [] if piece else requests, "MPI_Testall")
            rank.complete(13, [])
        result = self.advise(step)
        self.assertAlmostEqual(result["predicted_run_us"], 1000, delta=1)
        self.assertEqual(result["advice"], [])
        self.assertIn("Nothing is worth doing",
                      self.rehearse("advise", "run", "--machine", "typed.json").stdout)

    def test_sends_that_count_on_buffering_give_a_legal_graph(self):
        def step(rank, _):
            rank.send(10, 1 - rank.rank, 8)
            rank.work(50)
            rank.receive(11, 1 - rank.rank)
            rank.work(50)
        result = self.result("infer", self.written(step), "-o", "out")
        self.assertIn("buffer", result["assumptions"][0])
        self.assertEqual(self.result("simulate", "out/graph.json", "--machine",
                                     self.machine())["predicted_us"], 100)

    def crossing_sends(self, name):
        def step(rank, _):
            rank.send(10, 1 - rank.rank, 100000, name)
            rank.receive(11, 1 - rank.rank)
            rank.work(1000)
        result = self.advise(step)
        self.assertAlmostEqual(result["predicted_run_us"], 10 * 1120, delta=150)
        self.assertEqual(self.result("infer", "run")["measured_us"], 1000)
        return result["warnings"]

    def test_nothing_waits_for_a_buffered_send(self):
        self.assertEqual(self.crossing_sends("MPI_Bsend"), [])

    def test_sends_that_would_deadlock_there_are_warned_of(self):
        self.assertIn("would deadlock", self.crossing_sends("MPI_Send")[0])

    def test_waiting_of_a_synchronous_send_is_warned_of(self):
        def step(rank, _):
            if not rank.rank:
                rank.send(10, 1, 8, "MPI_Ssend", waits=100)
            rank.work(100)
            if rank.rank:
                rank.receive(11, 0)
            rank.collective(12, waits=100 * rank.rank)
        self.assertIn("in 25% of the traced run a synchronous", self.advise(step)["warnings"][0])

    def test_time_in_calls_that_are_not_simulated_forbids_an_all_clear(self):
        def step(rank, _):
            rank.call("MPI_Win_fence", OTHER, 10, waits=300)
            rank.work(100)
        self.assertRegex(self.advise(step)["warnings"][0], "^75% .* MPI_Win_fence;")
        done = self.rehearse("advise", "run")
        self.assertIn("MPI_Win_fence", done.stderr)
        self.assertNotIn("Nothing is worth doing", done.stdout)

    def test_advice_says_that_its_trace_is_cut_off(self):
        path = self.folder / self.written(halo) / "rank-1.trace"
        path.write_bytes(path.read_bytes()[:2000])
        self.assertRegex(" ".join(self.result("advise", "run")["warnings"]), "rank 1")

    def test_job_that_fits_on_a_node_is_told_that_it_has_no_network(self):
        for ranks, is_told in (2, True), (64, False):
            result = self.result("advise", self.written(halo, name=f"r{ranks}"), "--machine",
                                 "infiniband", "--ranks", ranks)
            self.assertEqual("fit on one node" in " ".join(result["assumptions"]), is_told)

    def test_long_run_is_sampled_without_bias(self):
        def step(rank, index):
            rank.exchange(10, [1 - rank.rank], 50000 if index < 500 else 1000)
            rank.work(100)
        result = self.advise(step, "--ranks", 1024, steps=2000)
        self.assertIn("a sample", " ".join(result["assumptions"]))
        self.assertAlmostEqual(result["predicted_run_us"] / (500 * 210 + 1500 * 112), 1, delta=0.02)

    def test_command_without_its_dashes_gets_them_suggested(self):
        self.assertIn("advise -- mpirun", self.message("advise", "mpirun", "-np", 2, "./app",
                                                       status=WRONG_INPUT))

    def test_graph_of_another_kind_is_not_written_over(self):
        (self.folder / "out").mkdir()
        self.write("out/graph.json", GRAPH)
        self.assertIn("another kind", self.message("infer", self.written(halo), "-o", "out",
                                                   status=WRONG_INPUT))


class Scaling(AdviceTest):
    def stencil(self, sizes, wraps, has_corners):
        def step(rank, _):
            peers = list(neighbours(sizes, wraps, rank.rank, has_corners))
            rank.complete(12, [rank.post(10 + sends, sends, peer, 100000 // 10 ** axes)
                               for sends in (0, 1) for peer, axes in peers])
            rank.work(100)
            rank.collective(13)
        return self.written(step, math.prod(sizes), 5, f"grid-{math.prod(sizes)}")

    def test_grid_is_continued_as_the_program_would(self):
        for small, large, wraps, has_corners in [((3,), (7,), False, False),
                                                 ((2, 2), (4, 4), False, False),
                                                 ((3, 3, 3), (4, 4, 4), True, False),
                                                 ((2, 2, 2), (5, 5, 5), False, True),
                                                 ((2, 3), (6, 9), False, True)]:
            with self.subTest(small):
                self.result("infer", self.stencil(small, wraps, has_corners), "--ranks",
                            math.prod(large), "-o", "scaled")
                self.result("infer", self.stencil(large, wraps, has_corners), "-o", "real")
                self.assertEqual(self.messages("scaled"), self.messages("real"))

    def test_strong_scaling_divides_work_by_volume_and_messages_by_surface(self):
        traced = self.stencil((3, 3), True, False)
        self.result("infer", traced, "--ranks", 36, "--strong", "-o", "o")
        self.assertEqual({size for _, _, size in self.messages("o")}, {5000})
        self.assertIn(25, [op.get("time_us") for op in self.read("o/graph.json")["ops"]])

    def test_pipeline_gets_deeper(self):
        def step(rank, _):
            if rank.rank:
                rank.receive(10, rank.rank - 1)
            rank.work(100)
            if rank.rank < 3:
                rank.send(11, rank.rank + 1, 1000)
            rank.collective(12, "MPI_Barrier")
        times = [self.advise(step, "--ranks", ranks, ranks=4, name=f"r{ranks}")["predicted_run_us"]
                 for ranks in (4, 16)]
        self.assertAlmostEqual(times[1] - times[0], 10 * (12 * 111 + 20), delta=250)

    def test_pattern_that_is_no_grid_is_refused(self):
        def step(rank, _):
            rank.exchange(10, [peer for peer in range(8) if peer != rank.rank], 1000)
            rank.work(100)
        self.assertIn("cannot be continued", self.message("infer", self.written(step, 8),
                                                          "--ranks", 64, status=WRONG_INPUT))

    def test_graph_file_scales_as_if_typed_at_that_size(self):
        def graph(side):
            ops = [*GRAPH["ops"], {"name": "sum", "kind": "collective", "call": "allreduce",
                                   "bytes": 8, "after": ["remote"]}]
            channel = {"grid": [side, side], "periodic": True, "bytes": 9000}
            return self.write(f"{side}.json", {**GRAPH, "ranks": side * side, "ops": ops,
                                               "channels": {"halo": channel}})
        machine = self.machine(nodes="any")
        self.assertEqual(self.result("simulate", graph(3), "--ranks", 36, "--machine", machine),
                         self.result("simulate", graph(6), "--machine", machine))


class Changes(AdviceTest):
    def test_exposed_exchange_is_overlapped(self):
        result = self.advise(halo, "-o", "out")
        first = result["advice"][0]
        self.assertEqual((result["measured_run_us"], result["predicted_run_us"]), (1070, 1600))
        self.assertEqual((first["kind"], first["gain"]), ("overlap_exchange", 1.6))
        self.assertEqual(first["sites"][2], "MPI_Waitall in solve at a.c:12")
        self.assertAlmostEqual(first["independent_for_most"], 0.54, delta=0.04)
        self.assertLess(first["gain_interval"][0], 1.6)
        self.assertEqual([round(item["gain"], 3) for item in result["what_if"]],
                         [round(160 / 155, 3), round(160 / 135, 3)])

    def test_skeleton_compiles(self):
        self.advise(halo, "-o", "out")
        subprocess.run([MPICC, "-Wall", "-Wextra", "-Werror", "-fsyntax-only",
                        f"-I{ROOT}/include", "out/step-1.c"], cwd=self.folder, check=True)
        self.assertIn("rh_step_pieces(step, 32)", (self.folder / "out/step-1.c").read_text())

    def test_skeleton_overlaps_nothing_but_lets_the_search(self):
        self.advise(halo, "-o", "out")
        described = (self.folder / "out/step-1.c").read_text().split("rh_step_create")[1]
        before, after = described.split("rh_step_pieces(step, 32);")
        self.assertEqual((before.count("rh_step_wait"), after.count("rh_step_wait")), (2, 0))
        self.assertNotIn("rh_step_after", after.split("rh_step_cpu")[0])

    def test_skeleton_names_its_collectives_and_a_balance_has_none(self):
        def step(rank, _):
            rank.collective(10)
            rank.work(30 if rank.rank else 10)
            rank.collective(11, "MPI_Barrier")
        kinds = [item["kind"] for item in self.advise(step, "-o", "out")["advice"]]
        paths = {kind: self.folder / f"out/step-{i}.c" for i, kind in enumerate(kinds, 1)}
        self.assertFalse(paths["balance"].exists())
        self.assertIn(".call = RH_ALLREDUCE;", paths["drop_barrier"].read_text())

    def test_small_messages_are_merged(self):
        def step(rank, _):
            for _ in range(20):
                rank.exchange(10, [1 - rank.rank], 0)
            rank.work(10)
            rank.collective(20, "MPI_Barrier")
        self.assertEqual(self.first(step), ("merge_messages", round(220 / 30, 2), {10, 11, 12}))

    def test_reductions_are_merged(self):
        def step(rank, _):
            for line in 10, 11, 12, 13:
                rank.collective(line)
            rank.work(1)
            rank.exchange(20, [1 - rank.rank], 0)
            rank.work(3)
        self.assertEqual(self.first(step),
                         ("merge_collectives", round(54 / 24, 2), {10, 11, 12, 13}))

    def test_barrier_between_opposite_phases_is_dropped(self):
        def step(rank, _):
            for line, slow in (10, 0), (11, 1):
                rank.work(300 if rank.rank == slow else 100)
                rank.collective(line, "MPI_Barrier" if line == 10 else "MPI_Allreduce")
        self.assertEqual(self.first(step), ("drop_barrier", round(620 / 410, 2), {10}))

    def test_uneven_work_is_balanced(self):
        def step(rank, _):
            rank.collective(10)
            rank.work(3000 if rank.rank else 1000)
        self.assertEqual(self.first(step), ("balance", round(3000 / 2010, 2), {10}))

    def test_load_that_moves_to_another_rank_is_balanced(self):
        def step(rank, index):
            rank.collective(10)
            rank.work(3000 if rank.rank == index // 10 else 1000)
        self.assertEqual(self.first(step, steps=20), ("balance", round(3000 / 2010, 2), {10}))

    def test_load_that_changes_with_every_step_is_left_alone(self):
        def step(rank, index):
            rank.collective(10)
            rank.work(3000 if rank.rank == index % 2 else 1000)
        advice = self.advise(step, steps=20)["advice"]
        self.assertNotIn("balance", [item["kind"] for item in advice])

    def test_burst_of_load_is_balanced_and_shown_in_a_step_that_has_it(self):
        def step(rank, index):
            rank.collective(10)
            rank.work(10100 if rank.rank and 50 <= index < 60 else 100)
        first = self.advise(step, "-o", "out", steps=100)["advice"][0]
        self.assertEqual(first["kind"], "balance")
        self.assertAlmostEqual(first["gain"], 111 / 61, delta=0.01)
        ends = re.findall(r'"end_us": *([\d.]+)', (self.folder / "out/advice.html").read_text())
        self.assertEqual([round(float(end)) for end in ends[:2]], [10110, 5110])

    def test_polls_are_added_on_all_ranks_whichever_line_their_work_follows(self):
        def step(rank, _):
            order = (1, 0) if rank.rank else (0, 1)
            requests = []
            for sends in order:
                requests.append(rank.post(10 + sends, sends, 1 - rank.rank, 500000))
                rank.work(5)
            rank.work(1000)
            rank.complete(12, requests)
        kind, gain, _ = self.first(step)
        self.assertEqual(kind, "poll")
        self.assertAlmostEqual(gain, 1530 / 1010, delta=0.03)

    def test_exchange_that_is_hidden_gets_no_advice_from_jitter(self):
        def step(rank, index):
            requests = [rank.post(10 + sends, sends, 1 - rank.rank, 50000) for sends in (0, 1)]
            for _ in range(20):
                rank.work(100 if rank.rank == index % 2 else 30)
                rank.complete(12, [], "MPI_Testall")
            rank.complete(13, requests)
            rank.work(5)
        result = self.advise(step, steps=20)
        self.assertEqual(result["advice"], [])
        kinds = {item["kind"] for item in result["not_worth_it"]}
        self.assertFalse(kinds & {"post_together", "overlap_exchange"})

    def test_blocking_calls_are_not_told_to_poll(self):
        def step(rank, _):
            if rank.rank:
                rank.work(100)
                rank.receive(11, 0)
            else:
                rank.send(10, 1, 8)
                rank.work(100)
            rank.collective(12)
        self.assertNotIn("poll", [item["kind"] for item in self.advise(step)["not_worth_it"]])

    def test_short_run_after_a_long_start_is_not_told_that_nothing_pays(self):
        def step(rank, index):
            rank.work(0 if index else 200000)
            halo(rank, index)
        result = self.advise(step)
        later = [(item["kind"], round(item["step_gain"], 2)) for item in result["not_worth_it"]
                 if item.get("pays_in_longer_run")]
        self.assertEqual((result["advice"], later), ([], [("overlap_exchange", 1.6)]))
        self.assertIn("some would in a longer one",
                      self.rehearse("advise", "run", "--machine", "typed.json").stdout)

    def test_receive_is_posted_earlier(self):
        def step(rank, _):
            if rank.rank:
                rank.work(1000)
                rank.receive(11, 0)
            else:
                rank.send(10, 1, 100000)
                rank.work(800)
            rank.collective(12)
        kind, gain, lines = self.first(step)
        self.assertEqual((kind, lines), ("receive_earlier", {11}))
        self.assertAlmostEqual(gain, 1.9, delta=0.1)


class Traced(AdviceTest):
    def setUp(self):
        super().setUp()
        subprocess.run([MPICC, "-g", "-O1", ROOT / "tests/trace/stepper.c", "-o", "stepper"],
                       cwd=self.folder, check=True)
        self.core = min(os.sched_getaffinity(0))

    def test_other_processes_on_a_ranks_core_add_nothing_to_its_work(self):
        """Beside three others, its 20 ms take about 80."""
        figures = Path("/proc/self/schedstat")
        if not figures.exists() or figures.read_text().split()[2] == "0":
            self.skipTest("the scheduler keeps no figures")
        script = ('for i in 1 2 3; do while :; do :; done & busy="$busy $!"; done; '
                  './stepper; kill $busy; wait')
        self.rehearse("advise", "-o", "out", "--", "taskset", "-c", self.core, MPIRUN, "-np", 1,
                      "sh", "-c", script)
        result = self.read("out/advice.json")
        self.assertGreater(result["measured_run_us"], 40000)
        self.assertGreater(result["work_us"], 10 * 2000 / 2)
        self.assertLess(result["work_us"], result["measured_run_us"] / 2)
        self.assertIn("other processes", result["assumptions"][0])

    def test_command_is_traced_with_its_lines_sizes_and_true_work(self):
        """Eight ranks share one core, and each uses it for 2 ms a step."""
        self.rehearse("advise", "--machine", self.machine(nodes="any"), "-o", "out", "--",
                      "taskset", "-c", self.core, MPIRUN, "-np", 8, "./stepper")
        self.assertAlmostEqual(self.read("out/advice.json")["work_us"], 10 * 2000, delta=10000)
        self.result("infer", "out", "-o", "step")
        ops = self.read("step/graph.json")["ops"]
        calls = {op["call"]: op for op in ops if op["kind"] == "collective"}
        self.assertEqual([calls["bcast"][key] for key in ("bytes", "root", "team")],
                         [24, 1, [0, 1] * 4])
        self.assertEqual((calls["allgather"]["bytes"], calls["alltoall"]["bytes"]), (4, 16))
        self.assertGreater(next(op for op in ops if op["kind"] == "send")["packing_bytes_per_s"], 0)
        self.assertRegex(calls["bcast"]["name"], r"bcast at stepper(\.c:\d+|\b)|bcast at main")
        self.assertEqual(Counter(size for _, _, size in self.messages("step").elements()),
                         {800: 8, 40: 16})


if __name__ == "__main__":
    unittest.main()
