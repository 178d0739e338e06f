"""Ranks that send to many others, and meet at a receiver.

A message takes 4 us and 1 us for 2,000 bytes, and is eager up to 32,768.
"""
import random
import unittest

from documents import cpu, exchange, graph, machine, messages, op, schedule, wait
from harness import Case

SWITCH = machine(nodes="any")
PLAIN = schedule("work recv send send_done recv_done")
RANKS = 128
POSTS = ["recv_first", "recv_second", "send_first", "send_second"]
TWO_CHANNELS = [*(op(name, name[:4], channel=name[5:]) for name in POSTS), *map(wait, POSTS)]


def skewed(ranks, seed=0):
    draws = random.Random(seed)
    return cpu("work", [round(draws.uniform(80, 120), 2) for _ in range(ranks)])


def all_pairs(size_bytes, ranks, from_own_rank):
    return messages(size_bytes, *((rank, peer) for rank in range(ranks) for place in range(ranks)
                                  if (peer := (place + rank * from_own_rank) % ranks) != rank))


def wire_us(size_bytes, ranks):
    return (ranks - 1) * size_bytes / 2000


class Crowds(Case):
    def assert_near_the_wire(self, step, size_bytes, steps=4):
        """In random orders, half the links are idle."""
        time_us = self.folder.simulate(step, SWITCH, flags=f"--steps {steps}")
        self.assertGreater(time_us, wire_us(size_bytes, RANKS))
        self.assertLess(time_us, 120 + 3 * wire_us(size_bytes, RANKS))

    def test_an_all_to_all_that_starts_together_keeps_every_link_busy(self):
        step = graph([op("all", "collective", call="alltoall", bytes=20000)], RANKS)
        self.assertEqual(self.folder.simulate(step, SWITCH), 4 + wire_us(20000, RANKS))

    def test_so_does_one_whose_ranks_share_their_nodes_links(self):
        step = graph([op("all", "collective", call="alltoall", bytes=20000)], 64)
        nodes = machine(nodes="any", ranks_per_node=8,
                        intra_node={"latency_us": 1, "bandwidth_bytes_per_s": 1e12})
        self.assertAlmostEqual(self.folder.simulate(step, nodes), 4 + 8 * 56 * 10, delta=10)

    def test_a_crowd_in_one_op_leaves_the_order_of_the_next_alone(self):
        """All ranks first send to rank 0, which takes 63 * 5 us, and then start together."""
        step = graph([cpu("work", [315] + 63 * [0]), *TWO_CHANNELS], 64,
                     first=messages(10000, *((rank, 0) for rank in range(1, 64))),
                     second=all_pairs(20000, 64, True))
        order = schedule(" ".join(["work", *(each["name"] for each in TWO_CHANNELS)]))
        self.assertEqual(self.folder.simulate(step, SWITCH, order), 315 + 4 + wire_us(20000, 64))

    def test_a_crowd_of_tiny_messages_leaves_the_order_of_large_ones_alone(self):
        halo = messages(8, *((rank, 0) for rank in range(1, 64))) + all_pairs(20000, 64, True)
        time_us = self.folder.simulate(graph(exchange(), 64, halo=halo), SWITCH)
        self.assertAlmostEqual(time_us, 4 + wire_us(20000, 64), delta=1)

    def test_skew_does_not_gather_the_senders_of_an_all_to_all(self):
        for size_bytes in (20000, 60000):
            with self.subTest(size_bytes=size_bytes):
                call = op("all", "collective", "work", call="alltoall", bytes=size_bytes)
                self.assert_near_the_wire(graph([skewed(RANKS), call], RANKS), size_bytes, 8)

    def test_nor_those_of_a_channel_in_whichever_order_it_is_listed(self):
        for size_bytes in (20000, 40000):
            for from_own_rank in (True, False):
                with self.subTest(size_bytes=size_bytes, from_own_rank=from_own_rank):
                    halo = all_pairs(size_bytes, RANKS, from_own_rank)
                    step = graph([skewed(RANKS), *exchange("work")], RANKS, halo=halo)
                    self.assert_near_the_wire(step, size_bytes)

    def test_a_later_op_still_waits_for_an_earlier_one(self):
        """Ten ranks meet at rank 10 for 100 us, and rank 0 then has 20 messages of each op left.
        Those of the first have come by 100 + 20 * 10 + 4 us, and work on any of them follows."""
        others = [(0, peer) for peer in range(11, 31)]
        first = messages(20000, *((rank, 10) for rank in range(10)), *others)
        step = graph([*TWO_CHANNELS, cpu("use", 1000, "recv_first_done")], 31,
                     first=first, second=messages(20000, *others))
        order = schedule(" ".join(POSTS) + " recv_first_done use recv_second_done "
                         "send_first_done send_second_done")
        self.assertEqual(self.folder.simulate(step, SWITCH, order), 1304)

    def test_the_engines_agree(self):
        for seed in range(3):
            step = graph([skewed(40, seed), *exchange("work")], 40,
                         halo=all_pairs(40000, 40, seed % 2))
            times_us = [self.folder.examine(engine, step, SWITCH, [PLAIN])
                        for engine in ("times", "lean-times")]
            self.assertEqual(*times_us)
            self.assertGreater(times_us[0][0], wire_us(40000, 40))

    def test_a_folded_job_spreads_its_messages_as_the_whole_one_does(self):
        work = skewed(24)
        halo = [{**each, "from": each["from"] + first, "to": each["to"] + first}
                for first in (0, 24, 48) for each in all_pairs(40000, 24, False)]
        step = graph([work | {"time_us": 3 * work["time_us"]}, *exchange("work")], 72, halo=halo)
        result = self.folder.search(step, SWITCH, "--strategy random --evaluations 4 --jobs 1")
        self.assertEqual(result["folding"], {"ranks": 24, "exact": True})
        for each in result["top"]:
            self.assertEqual(self.folder.simulate(step, SWITCH, each["schedule"]),
                             each["predicted_us"])


if __name__ == "__main__":
    unittest.main()
