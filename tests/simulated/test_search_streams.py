"""How a search uses streams and priorities, and what it claims. Times are worked out on paper, with
launches of 3 us."""
import unittest

import reference
from documents import cpu, gpu, graph, machine, op
from harness import ROOT, Case

STRATEGIES = ("exhaustive", "local", "mcts", "random")
# The bulk fills the GPU, and the host has long work that needs a small kernel.
LATE_EDGE = graph([gpu("bulk", 400), cpu("prepare", 40), gpu("edge", 10, "prepare", share=0.5),
                   cpu("use", 300, "edge")], 1)


def streams_of(document):
    return {name: stream for name, stream, _ in reference.from_document(document)}


def has_priority(document, name):
    return streams_of(document)[name] in document.get("high_priority_streams", [])


def small_kernels(count, share):
    return graph([gpu(f"k{number}", 1000, share=share) for number in range(count)], 1)


class Priorities(Case):
    def test_each_strategy_lets_a_late_kernel_overtake(self):
        for strategy in STRATEGIES:
            with self.subTest(strategy):
                best = self.folder.search(
                    LATE_EDGE, flags=f"--strategy {strategy} --evaluations 300")["best"]
                # The bulk starts at 3, and yields half of the GPU for 10 us.
                self.assertEqual(best["predicted_us"], 3 + 400 + 5)
                self.assertTrue(has_priority(best["schedule"], "edge"))
                self.assertFalse(has_priority(best["schedule"], "bulk"))

    def test_the_winner_file_keeps_its_priorities(self):
        self.folder.search(LATE_EDGE, flags="-o out")
        winner = self.folder.read("out/winner.json")
        self.assertEqual(self.folder.simulate(LATE_EDGE, schedule=winner), 408)

    def test_no_priority_is_given_that_gains_nothing(self):
        best = self.folder.search(graph([gpu("a", 100), gpu("b", 100), cpu("c", 50)], 1))["best"]
        self.assertEqual(set(streams_of(best["schedule"]).values()), {0})
        self.assertNotIn("high_priority_streams", best["schedule"])

    def test_a_halo_is_packed_before_or_above_its_interior(self):
        for name in ("dragonfly", "infiniband"):
            found = self.folder.result("search", ROOT / "examples/graphs/gpu-halo.json",
                                       "--machine", name, "--evaluations", 60, "--json")
            best = found["best"]["schedule"]
            order = list(streams_of(best))
            for pack in (one for one in order if one.startswith("pack_")):
                self.assertTrue(order.index(pack) < order.index("interior") or
                                has_priority(best, pack) and not has_priority(best, "interior"))
            self.assertLess(found["best"]["predicted_us"], 0.9 * found["baseline"]["predicted_us"])

    def test_priorities_that_name_no_stream_of_the_order_are_refused(self):
        order = ["bulk", "prepare", {"op": "edge", "stream": 1}, "use"]
        for listed, message in (([2], "no op in \"order\" is on stream 2"), ([1, 1], "twice"),
                                (1, "must be a list"), (["1"], "high_priority_streams[0]")):
            done = self.folder.run("simulate", *self.folder.inputs(LATE_EDGE, schedule={
                "format": "rehearse-schedule/1", "order": order, "high_priority_streams": listed}))
            self.assertEqual(done.returncode, 2)
            self.assertIn(message, done.stderr)


class Races(Case):
    """Two copies end 1 us apart, in opposite directions. The first feeds a small kernel that the
    host waits for, and the second the bulk. So the small kernel goes first with or without
    priority. The bulk ends in time only if it starts beside that, on another stream."""
    STEP = graph([op("down", "copy", bytes=800000, to="host"),
                  op("up", "copy", bytes=808000, to="device"),
                  gpu("edge", 10, "down", share=0.5), gpu("bulk", 404, "up"),
                  cpu("use", 400, "edge")], 1)
    FREE_LAUNCHES = machine(gpu={"launch_us": 0})

    def time_with_the_race_lost_us(self, schedule):
        down, *others = self.STEP["ops"]
        later = graph([{**down, "bytes": 816000}, *others], 1)
        return self.folder.simulate(later, self.FREE_LAUNCHES, schedule)

    def assert_needs_no_luck(self, best):
        self.assertEqual(best["predicted_us"], 100 + 10 + 400)
        self.assertEqual(self.time_with_the_race_lost_us(best["schedule"]), 102 + 10 + 400)

    def test_of_equally_fast_schedules_the_best_survives_a_lost_race(self):
        for flags in ("", "--strategy local --evaluations 200", "--top 1"):
            with self.subTest(flags):
                self.assert_needs_no_luck(
                    self.folder.search(self.STEP, self.FREE_LAUNCHES, flags)["best"])

    def test_a_shard_alone_takes_the_simplest_which_does_not(self):
        best = self.folder.search(self.STEP, self.FREE_LAUNCHES, "--shard 0/1")["best"]
        self.assertEqual(best["predicted_us"], 510)
        self.assertGreater(self.time_with_the_race_lost_us(best["schedule"]), 900)

    def test_the_best_of_merged_shards_survives(self):
        for shard in range(2):
            self.folder.search(self.STEP, self.FREE_LAUNCHES, f"--shard {shard}/2 -o out/{shard}")
        self.assert_needs_no_luck(self.folder.result("merge", "out", "--json")["best"])


class Streams(Case):
    def test_small_kernels_get_as_many_streams_as_fill_the_gpu(self):
        for count in (3, 4, 6, 8):
            found = self.folder.search(small_kernels(count, 1 / count), flags="--evaluations 400")
            self.assertEqual(found["streams"], count)
            self.assertEqual(found["best"]["predicted_us"], 3 * count + 1000)

    def test_kernels_that_overtake_get_streams_beside_the_one_that_they_hold_up(self):
        step = graph([gpu("bulk", 600), cpu("prepare", 100), gpu("x", 100, "prepare", share=0.5),
                      gpu("y", 100, "prepare", share=0.5), cpu("use", 500, "x", "y")], 1)
        best = self.folder.search(step)["best"]
        self.assertEqual(best["predicted_us"], 3 + 100 + 2 * 3 + 100 + 500)
        self.assertEqual(len(set(streams_of(best["schedule"]).values())), 3)

    def test_a_copy_each_way_gets_a_stream_beside_the_kernels(self):
        step = graph([gpu("work", 100), op("down", "copy", bytes=800000, to="host"),
                      op("up", "copy", bytes=800000, to="device")], 1)
        self.assertEqual(self.folder.search(step)["best"]["predicted_us"], 3 * 3 + 100)

    def test_a_chain_is_not_searched_on_more_streams(self):
        chain = [gpu(f"k{number}", 10, *[f"k{number - 1}"][:number], share=0.1)
                 for number in range(8)]
        self.assertEqual(self.folder.search(graph(chain, 1))["streams"], 2)

    def test_the_default_stays_within_the_work_queues_of_cuda(self):
        step = small_kernels(12, 1 / 12)
        self.assertEqual(self.folder.search(step, flags="--evaluations 50")["streams"], 8)
        found = self.folder.search(step, flags="--evaluations 200 --streams 12")
        self.assertEqual(found["best"]["predicted_us"], 3 * 12 + 1000)


class Claims(Case):
    def test_the_bound_counts_turns_copies_and_memory_traffic(self):
        shared = machine(ranks_per_node=4)
        with_mps = machine(gpu={"mps": True}, ranks_per_node=4)
        kernel = graph([gpu("a", 100, share=0.5)], 4)
        copies = graph([op(name, "copy", bytes=800000, to="host") for name in "abc"], 1)
        traffic = graph([gpu(name, 100, share=0.1, bandwidth_share=0.9) for name in "abcd"], 1)
        for step, on, bound_us in ((kernel, shared, 400), (kernel, with_mps, 200),
                                   (copies, machine(), 300), (traffic, machine(), 360)):
            self.assertAlmostEqual(self.folder.search(step, on)["lower_bound_us"], bound_us, 3)

    def test_a_claim_names_its_steps_and_streams(self):
        for step, flags, claim in (
                (small_kernels(4, 0.25), "--streams 2",
                 "no schedule is faster for one step on up to 2 streams"),
                (small_kernels(2, 0.5), "--streams 1 --steps 5",
                 "no schedule is faster for 5 steps in a row on one stream"),
                (small_kernels(2, 0.5), "--evaluations 1",
                 "at most 50% is left to gain for one step on up to 2 streams"),
                (graph([cpu("a", 5)], 1), "", "no schedule is faster for one step")):
            self.assertEqual(self.folder.search(step, flags=flags)["claim"], claim)
            self.assertIn(claim + "\n", self.folder.run("search", *self.folder.inputs(step),
                                                        *flags.split()).stdout)


if __name__ == "__main__":
    unittest.main()
