"""Which algorithm a collective gets, and what each sends, worked out on paper.

The plain costs are documents.machine()'s: a message takes 4 us, and 1 us for 2,000 bytes.
"""
import json
import re
import sys
import unittest
from random import Random

from documents import graph, machine, op, wait
from harness import ROOT, Case

sys.path.append(str(ROOT / "bench"))
from collective_sweep import CALLS, PLATFORMS, falls, random_setting  # noqa: E402

ALGORITHMS = {
    "barrier": "dissemination tree",
    "bcast": "binomial linear node_binomial scatter_allgather segmented_tree segmented_chain "
             "scatter_ring",
    "reduce": "binomial linear reduce_scatter_gather halving_gather segmented_tree segmented_chain",
    "allreduce": "recursive_doubling node_leaders halving_doubling reduce_bcast "
                 "node_halving_doubling ring node_ring",
    "scan": "recursive_doubling chain", "exscan": "recursive_doubling chain",
    "reduce_scatter": "recursive_halving all_pairs pairwise reduce_then_scatter ring",
    "gather": "linear binomial", "scatter": "linear binomial",
    "allgather": "bruck recursive_doubling ring all_pairs", "alltoall": "all_pairs pairwise bruck"}
ALL_EAGER = {"eager_limit_bytes": 1e9}
WITHIN_NODES = {"latency_us": 1, "bandwidth_bytes_per_s": 8e9, **ALL_EAGER}


def library(call, *sizes, **keys):
    """Each size is its bytes, its algorithm and what a round costs."""
    table = [dict(zip(("bytes", "algorithm", "round_us"), size), **keys) for size in sizes]
    return {call: {"blocking": table, "nonblocking": table}}


def lone(call, size_bytes, ranks, **keys):
    return graph([op("call", "collective", call=call, bytes=size_bytes, **keys)], ranks)


def cluster(per_node=1, network=ALL_EAGER, **keys):
    return machine(network, nodes="any", ranks_per_node=per_node, intra_node=WITHIN_NODES, **keys)


class Predicting(Case):
    def predict(self, step, on):
        return self.folder.result("simulate", *self.folder.inputs(step, on), "--json")

    def assumed(self, step, on):
        """The algorithm that the result says it assumed, by the number of ranks."""
        found = re.findall(r"among (\d+) ranks is taken to use (\w+)",
                           " ".join(self.predict(step, on)["assumptions"]))
        return {int(ranks): algorithm for ranks, algorithm in found}

    def assert_time(self, step, on, time_us):
        self.assertAlmostEqual(self.folder.simulate(step, on), time_us, delta=0.01)


class Typed(Predicting):
    def time_us(self, call, *sizes):
        step = graph([op("call", "collective", call=call, bytes=24000)], 4)
        on = machine({"eager_limit_bytes": 1e9}, collectives=library(call, *sizes))
        return round(self.folder.simulate(step, on), 3)

    def test_each_algorithm_sends_its_own_messages(self):
        for call, algorithm, time_us in (
                ("allreduce", "recursive_doubling", 2 * 16),
                ("allreduce", "halving_doubling", 2 * (6 + 4) + 2 * (3 + 4)),
                ("allreduce", "reduce_bcast", 2 * 16 + 2 * 16),
                ("bcast", "linear", 3 * 12 + 4), ("scan", "chain", 3 * 16),
                ("gather", "binomial", 16 + 28), ("scatter", "binomial", 28 + 16),
                ("allgather", "ring", 3 * 16), ("alltoall", "pairwise", 3 * 16),
                ("alltoall", "bruck", 2 * 28)):
            with self.subTest(call=call, algorithm=algorithm):
                self.assertEqual(self.time_us(call, (0, algorithm, 0)), time_us)

    def test_a_round_costs_what_the_nearest_sizes_with_its_algorithm_do(self):
        usual = "recursive_doubling"
        self.assertEqual(self.time_us("allreduce", (4000, usual, 1), (44000, usual, 9)),
                         2 * (16 + 5))
        self.assertEqual(self.time_us("allreduce", (4000, "reduce_bcast", 99), (32000, usual, 9)),
                         2 * (16 + 9))
        self.assertEqual(self.time_us("allreduce", (8, usual, 2)), 2 * (16 + 2))

    def test_rings_segments_and_nodes(self):
        segment_us = 65536 / 2000 + 4
        for call, algorithm, size_bytes, ranks, per_node, time_us in (
                ("allreduce", "ring", 24000, 4, 1, 6 * (3 + 4)),
                ("reduce_scatter", "ring", 24000, 5, 1, 4 * 16),
                # Rank 0 takes all of rank 1 and half of rank 2 at once, and answers each.
                ("reduce_scatter", "recursive_halving", 24000, 3, 1, 36 + 18 + 4 + 18 + 16),
                ("reduce", "halving_gather", 24000, 4, 1, 2 * (6 + 4) + 2 * (3 + 4)),
                ("allgather", "recursive_doubling", 24000, 4, 1, 16 + 28),
                ("bcast", "scatter_ring", 24000, 4, 1, 10 + 7 + 3 * 7),
                # The last segment leaves the root after all four, and is passed on twice.
                ("bcast", "segmented_chain", 4 * 65536, 4, 1, 3 * 32.768 + 3 * segment_us),
                ("reduce", "segmented_chain", 4 * 65536, 4, 1, 3 * 32.768 + 3 * segment_us),
                ("bcast", "segmented_tree", 2 * 65536, 3, 1, 4 * 32.768 + 4),
                ("bcast", "node_binomial", 24000, 8, 2, 2 * 16 + 4),
                ("allreduce", "node_leaders", 24000, 8, 2, 4 + 2 * 16 + 4),
                # Both ranks of a node send their parts over its one link.
                ("allreduce", "node_halving_doubling", 32000, 8, 2, 2 * (3 + 12 + 8)),
                ("allreduce", "node_ring", 24000, 6, 2, 2 * (2.5 + 2 * 4 + 4))):
            with self.subTest(call=call, algorithm=algorithm):
                on = cluster(per_node, collectives=library(call, (0, algorithm)))
                self.assert_time(lone(call, size_bytes, ranks), on, time_us)

    def test_a_long_ring_costs_each_of_its_turns(self):
        ring = library("allgather", (40000, "ring", 1))
        self.assert_time(lone("allgather", 40000, 100), cluster(collectives=ring), 99 * (24 + 1))
        self.assert_time(lone("allgather", 40000, 100), cluster(network={}, collectives=ring),
                         99 * (3 * 4 + 20 + 1))

    def test_the_largest_block_holds_up_every_turn_of_a_ring(self):
        on = cluster(collectives=library("allgather", (0, "ring")))
        self.assert_time(lone("allgather", [24000] + [0] * 39, 40), on, 39 * 16)

    def test_every_algorithm_ends_at_any_number_of_ranks(self):
        for ranks, per_node in ((1, 1), (3, 2), (6, 1), (19, 4)):
            for index in range(7):
                on = cluster(per_node, {}, collectives={})
                ops = []
                for call, names in ALGORITHMS.items():
                    name = names.split()[index % len(names.split())]
                    on["collectives"] |= library(call, (0, name, 1))
                    ops += [op(call, "collective", call=call, bytes=150000, root=ranks // 2),
                            wait(call)]
                found = self.folder.search(graph(ops, ranks), on, "--evaluations 2 --jobs 1")
                time_us = found["best"]["predicted_us"]
                self.assertEqual(time_us > 0, ranks > 1)
                self.assertLessEqual(found["lower_bound_us"], time_us)

    def test_a_call_in_device_memory_may_be_emulated(self):
        step = lone("allreduce", 8000, 2, memory="device", emulate=True)
        # A launch and a copy each way, round one message each way.
        self.assert_time(step, cluster(), 2 * (3 + 1) + 4 + 4)


class Defaults(Predicting):
    def test_small_blocks_take_few_rounds_and_large_ones_few_bytes(self):
        for call, small, large in (("allreduce", "recursive_doubling", "halving_doubling"),
                                   ("reduce", "binomial", "halving_gather"),
                                   ("bcast", "binomial", "scatter_allgather"),
                                   ("alltoall", "bruck", "all_pairs")):
            with self.subTest(call):
                on = cluster(network={"send_overhead": [{"fixed_us": 1}]})
                self.assertEqual(self.assumed(lone(call, 8, 64), on), {64: small})
                self.assertEqual(self.assumed(lone(call, 500000, 64), on), {64: large})

    def test_each_team_chooses_for_itself(self):
        step = lone("allreduce", [8] * 4 + [480000] * 6, 10, team=[0] * 4 + [1] * 6)
        self.assertEqual(self.assumed(step, cluster()), {4: "recursive_doubling", 6: "ring"})
        self.assert_time(step, cluster(), 10 * (40 + 4))

    def test_each_call_of_a_step_chooses_as_it_would_alone(self):
        sizes = (480000, 6, 300000, 7)
        step = graph([op(f"sum{size}", "collective", call="allreduce", bytes=size)
                      for size in sizes], 4)
        self.assert_time(step, cluster(), (360 + 16) + (225 + 16) + 2 * 8 + 13 / 1000)

    def test_uneven_blocks_get_an_algorithm_that_takes_them(self):
        sizes = [1000000 + 1000 * rank for rank in range(16)]
        self.assertEqual(self.assumed(lone("allgather", sizes, 16), cluster(4)), {16: "ring"})
        self.assertEqual(self.assumed(lone("gather", sizes, 16), cluster(4)), {16: "linear"})

    def test_only_a_blocking_allreduce_goes_through_the_nodes_leaders(self):
        step = lone("allreduce", 8000, 32)
        self.assertEqual(self.assumed(step, cluster(8)), {32: "node_leaders"})
        step["ops"].append(wait("call"))
        self.assertEqual(self.assumed(step, cluster(8)), {32: "halving_doubling"})

    def test_a_size_without_an_algorithm_gives_only_the_cost_of_a_round(self):
        on = cluster(collectives={"allreduce": {"blocking": [{"bytes": 480000, "round_us": 1}]}})
        self.assert_time(lone("allreduce", 480000, 6), on, 10 * (40 + 4 + 1))

    def test_a_large_allreduce_comes_near_its_bandwidth_bound(self):
        on = json.loads((PLATFORMS / "dragonfly.json").read_text())
        rates = [on[link]["device"]["bandwidth_bytes_per_s"] for link in ("network", "intra_node")]
        time_us = self.folder.simulate(lone("allreduce", 1e8, 512, memory="device"), on)
        self.assertLess(time_us, 1.5 * 2e6 * 511 / 512 * 1e8 / rates[0])
        # It cannot beat a rank's least bytes between nodes and within one, with no latency.
        floor_us = 2e6 * (127 / 128 * 1e8 / 4 / rates[0] + 0.75e8 / rates[1])
        self.assertTrue(floor_us < time_us < 2 * floor_us, time_us)

    def test_no_call_gets_slower_as_its_block_shrinks(self):
        sizes = [size for power in range(8, 21) for size in (2 ** power, 2 ** power + 1)]
        for seed, call in enumerate(CALLS):
            setting = random_setting(Random(seed), call, [5, 8, 12, 17, 24])
            with self.subTest(str(setting)):
                fall, *where = max(falls(setting, sizes, self.folder.simulate))
                self.assertLess(fall, 1.01, where)


class Fits(Predicting):
    SIZES = ((8, "binomial", 0.3), (256, "scatter_allgather", 0), (2048, "linear", 0.1))

    def test_a_fit_holds_among_as_many_ranks_as_it_was_measured_on(self):
        on = cluster(collectives=library("bcast", (24000, "linear", 1), ranks=4))
        self.assert_time(lone("bcast", 24000, 4), on, 3 * 12 + 4 + 1)

    def test_an_algorithm_is_carried_only_where_the_fit_says_so(self):
        for carries, time_us in ((False, 6 * (4 + 1 + 1)), (True, 63 + 4 + 1)):
            on = cluster(collectives=library("bcast", (2000, "linear", 1), ranks=4,
                                             carries=carries))
            found = self.predict(lone("bcast", 2000, 64), on)
            self.assertAlmostEqual(found["predicted_us"], time_us, delta=0.01)
            self.assertIn("as it did among 4 ranks" if carries else "fitted among 4 ranks",
                          " ".join(found["assumptions"]))

    def test_a_carried_round_costs_by_the_bytes_that_it_brings(self):
        sizes = (8, "recursive_doubling", 1), (400000, "recursive_doubling", 1 + 40)
        on = cluster(collectives=library("allreduce", *sizes, ranks=2))
        self.assert_time(lone("allreduce", 400000, 4), on,
                         2 * (100 + 4 + 1 + 20) + 2 * (50 + 4 + 1 + 10))

    def test_a_fit_that_does_not_name_its_ranks_is_not_carried(self):
        odd_sizes = [(size - 1, *rest) for size, *rest in self.SIZES]
        samples = {"collectives.bcast.blocking": {"bytes": [7, 255, 2047], "time_us": [1, 2, 3]}}
        for on in (cluster(collectives=library("bcast", *self.SIZES)),
                   cluster(collectives=library("bcast", *odd_sizes), samples=samples)):
            for size_bytes in (8, 256, 2000):
                self.assert_time(lone("bcast", size_bytes, 64), on,
                                 6 * (4 + size_bytes / 2000 + 0.1))

    def test_the_sizes_of_one_job_must_stand_together(self):
        on = cluster(collectives=library("bcast", *self.SIZES, ranks=4))
        on["collectives"]["bcast"]["blocking"][1]["ranks"] = 8
        run = self.folder.run("simulate", *self.folder.inputs(lone("bcast", 8, 4), on))
        self.assertEqual(run.returncode, 2)
        self.assertRegex(run.stderr, r"blocking\[2\].*list those together")


if __name__ == "__main__":
    unittest.main()
