"""The analysis finds what was planted in runs that were worked out on paper, and nothing else."""
import random
import subprocess
import tempfile
import unittest
from pathlib import Path

from caliper import allreduce, save, shift, world
from commands import BUILD, CommandTest

CAUSES = {"slow_rank", "slow_phase", "late_sender", "late_receiver"}


def stencil(force_us, size=8, iterations=40, reduces=True, **keys):
    """`force_us(rank, iteration)` and 200 us of other work, then a halo exchange."""
    ranks = world(size, **keys)
    allreduce(ranks)
    for iteration in range(iterations):
        for rank in ranks:
            rank.work("force", force_us(rank.rank, iteration))
            rank.work("update", 200)
        shift(ranks, 1)
        shift(ranks, -1)
        if reduces:
            allreduce(ranks)
    return ranks


class Analysis(CommandTest):
    def analyse(self, ranks):
        return self.result("report", save(ranks, Path(tempfile.mkdtemp(dir=self.folder))))

    def causes(self, result):
        return [(f["kind"], f["ranks"]) for f in result["findings"] if f["kind"] in CAUSES]

    def test_balanced_noisy_runs_have_no_cause_and_no_outlier(self):
        for seed, size in enumerate([1, 2, 3, 4, 4, 8, 16]):
            noise = random.Random(seed)
            result = self.analyse(stencil(
                lambda *_: noise.gauss(800, 80) + 2000 * (noise.random() < 0.01), size, 60))
            self.assertEqual((self.causes(result), result["outlier_ranks"]), ([], []), size)
            self.assertEqual([len(group["ranks"]) for group in result["groups"]], [size])

    def test_busy_machine_gives_no_cause_and_hides_no_slow_rank(self):
        for seed in range(6):
            for planted_us, ranks in (0, []), (2000, [[1]]):
                noise = random.Random(seed)
                result = self.analyse(stencil(
                    lambda rank, _: 800 + noise.expovariate(1 / 800) + planted_us * (rank == 1),
                    size=3 + seed % 2))
                self.assertEqual([blamed for _, blamed in self.causes(result)], ranks, seed)

    def test_rank_that_sleeps_long_in_a_few_iterations_is_slow(self):
        result = self.analyse(stencil(lambda rank, i: 800 + 1e5 * (rank in (3, 6) and i % 8 == 7)))
        self.assertEqual((self.causes(result), result["outlier_ranks"]),
                         ([("slow_rank", [3, 6])], [3, 6]))

    def test_one_stall_makes_an_outlier_only_if_no_system_would_cause_it(self):
        for work_us, outliers in (1e3, []), (1e5, [2]):
            ranks = stencil(lambda rank, i: work_us * (8 if (rank, i) == (2, 9) else 1), size=4)
            self.assertEqual(self.analyse(ranks)["outlier_ranks"], outliers)

    def test_slow_ranks_are_the_first_finding_the_outliers_a_group_and_the_critical_path(self):
        result = self.analyse(stencil(lambda rank, _: {3: 1300, 6: 1250}.get(rank, 800)))
        first = result["findings"][0]
        self.assertEqual(self.causes(result), [("slow_rank", [3, 6])])
        self.assertEqual((first["kind"], first["region"]), ("slow_rank", "force"))
        self.assertAlmostEqual(first["stake_us"], 40 * 500, delta=1)
        self.assertEqual(result["outlier_ranks"], [3, 6])
        self.assertEqual([g["ranks"] for g in result["groups"]], [[0, 1, 2, 4, 5, 7], [3, 6]])
        self.assertGreater(result["by_rank"][3]["critical_us"], 0.98 * result["duration_us"])
        self.assertEqual(result["iterations"], 40)
        for piece in result["slices"][1:-1]:
            self.assertAlmostEqual(piece["lost_us"], 500 - 950 / 8, delta=0.1)
            self.assertEqual(piece["blamed_ranks"], [3, 6])

    def test_slow_ranks_are_found_when_they_are_half_of_all_and_without_collectives(self):
        for size, slow in (2, [0]), (4, [1, 2]), (12, [5]):
            ranks = stencil(lambda rank, _: 1000 if rank in slow else 800, size, reduces=False)
            result = self.analyse(ranks)
            self.assertEqual((result["outlier_ranks"], result["findings"][0]["ranks"]),
                             (slow, slow))

    def test_rank_whose_file_alone_was_stretched_is_the_outlier(self):
        ranks = stencil(lambda *_: 800)
        ranks[5] = stencil(lambda *_: 1200)[5]
        result = self.analyse(ranks)
        self.assertEqual((result["outlier_ranks"], result["findings"][0]["ranks"]), ([5], [5]))

    def test_idle_rank_is_an_outlier_and_the_others_are_not_slow(self):
        result = self.analyse(stencil(lambda rank, _: 800 if rank else 1))
        self.assertEqual(result["outlier_ranks"], [0])
        self.assertEqual([f["text"][-21:] for f in result["findings"]], ["Rank 0 has less work."])

    def test_slow_phase_is_found_with_its_iterations_region_and_ranks(self):
        for slow in range(8), [4]:
            result = self.analyse(stencil(
                lambda rank, i: 2800 if 10 <= i < 20 and rank in slow else 800))
            first = result["findings"][0]
            self.assertEqual(self.causes(result), [("slow_phase", slow if slow == [4] else [])])
            self.assertEqual((first["kind"], first["region"]), ("slow_phase", "force"))
            self.assertAlmostEqual(first["stake_us"], 10 * 2000, delta=100)
            self.assertAlmostEqual(first["start_us"], 10 * 1016, delta=100)
            self.assertIn("iterations 10 to 19", first["text"])

    def test_late_sender_is_found_though_all_work_alike(self):
        ranks = world(4)
        for _ in range(20):
            ranks[1].work("solve", 1000)
            shift(ranks, 1)
            for rank in ranks[0], ranks[2], ranks[3]:
                rank.work("solve", 1000)
            allreduce(ranks)
        result = self.analyse(ranks)
        self.assertEqual(self.causes(result), [("late_sender", [1])])
        self.assertEqual((result["findings"][0]["kind"], result["outlier_ranks"]),
                         ("late_sender", []))
        self.assertAlmostEqual(result["communication"]["late_sender_us"], 20 * 999, delta=1)
        self.assertEqual(result["communication"]["bytes"], 20 * 4 * 800)

    def test_rank_that_is_only_slow_to_leave_a_collective_is_no_late_sender(self):
        """So it is when a rank loses its processor there."""
        ranks = world(4)
        allreduce(ranks)
        for _ in range(20):
            end = max(rank.now for rank in ranks) + 10
            for rank in ranks:
                rank.call("MPI_Reduce", end + 900 * (rank.rank == 1))
                rank.work("solve", 1000)
            shift(ranks, 1)
            ranks[2].work("MPI_Test", 900)
        self.assertEqual(self.causes(self.analyse(ranks)), [])

    def test_slow_phase_in_mpi_is_found_unless_it_is_as_erratic_as_a_busy_machine(self):
        for delays_us, expected in ([4000] * 10, [("slow_phase", [])]), ([1000, 7000] * 5, []):
            ranks = world(4)
            for delay_us in [10] * 15 + delays_us + [10] * 15:
                for rank in ranks:
                    rank.work("solve", 1000)
                    rank.work("MPI_Allreduce", delay_us)
            self.assertEqual(self.causes(self.analyse(ranks)), expected)

    def test_late_receiver_is_found(self):
        sender, receiver = ranks = world(2)
        for _ in range(20):
            sent = sender.send(1, time_us=1002)
            sender.work("solve", 1000)
            receiver.work("solve", 1000)
            receiver.receive(0, sent)
            allreduce(ranks)
        result = self.analyse(ranks)
        self.assertEqual(self.causes(result), [("late_receiver", [1])])
        self.assertAlmostEqual(result["communication"]["late_receiver_us"], 20 * 1000, delta=1)

    def test_communication_is_hidden_while_the_receiver_works(self):
        sender, receiver = ranks = world(2)
        allreduce(ranks)
        sender.send(1)
        receiver.work("MPI_Irecv", 0)
        receiver.work("solve", 300)
        receiver.receive(0, receiver.now + 98, "MPI_Wait")
        communication = self.analyse(ranks)["communication"]
        self.assertEqual((communication["under_way_us"], communication["hidden_us"]),
                         (2 * 10 + 400, 300))

    def test_clocks_that_drift_apart_are_aligned(self):
        ranks = world(2)
        ranks[1].drift = 1e-4
        for _ in range(100):
            for rank in ranks:
                rank.work("solve", 1e5)
            allreduce(ranks)
        self.assertLess(self.analyse(ranks)["communication"]["collective_wait_us"], 1)

    def test_region_inside_itself_counts_once_and_self_time_leaves_out_what_it_calls(self):
        rank, = ranks = world(1)
        rank.event("begin", "solve")
        rank.work("solve", 30)
        rank.work("smooth", 50)
        rank.now += 20
        rank.event("end", "solve")
        regions = [(r["name"], r["calls"], r["total_us"], r["self_us"])
                   for r in self.analyse(ranks)["regions"]]
        self.assertEqual(regions, [("solve", 2, 100, 50), ("smooth", 1, 50, 50)])

    def test_loop_is_found_when_its_only_call_comes_three_times_an_iteration(self):
        rank, = ranks = world(1)
        rank.work("MPI_Init", 1)
        for _ in range(1200):
            rank.now += 500
            for _ in range(3):
                rank.work("MPI_Wait", 5)
        result = self.analyse(ranks)
        self.assertEqual((result["iterations"], len(result["slices"])), (1200, 400))

    def test_synthetic_stencil_shows_both_of_its_faults(self):
        subprocess.run([BUILD / "tests/synthetic-trace", self.folder / "big", "90", "45000"],
                       check=True)
        result = self.result("report", "big")
        self.assertEqual(self.causes(result), [("slow_rank", [30]), ("slow_phase", [])])
        self.assertEqual(result["communication"]["messages"], 90 * 50 * 2)


if __name__ == "__main__":
    unittest.main()
