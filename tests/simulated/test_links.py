"""What a calibrated link adds to the plain rules, worked out on paper.

The plain costs are documents.machine()'s: 24,000 bytes take 12 + 4 us, and 100,000 take 3 x 4 + 50.
"""
import json
import unittest
from random import Random

from documents import cpu, exchange, graph, machine, messages, op, schedule, swap
from harness import Case
from random_inputs import random_graph, random_machine

SMALL, LARGE = messages(24000, (0, 1)), messages(100000, (0, 1))
OVERLAPPED = "recv send local recv_done send_done use"


def flat(time_us):
    return [{"fixed_us": time_us}]


class Links(Case):
    def time_us(self, halo, local_us=0, use_us=0, ranks=2, per_node=1, **link):
        """Posts, works for `local_us`, waits, and works for `use_us`."""
        step = graph([*exchange(), cpu("local", local_us), cpu("use", use_us)], ranks, halo=halo)
        return round(self.folder.simulate(step, machine(link, ranks_per_node=per_node),
                                          schedule(OVERLAPPED)), 1)

    def test_a_lone_message_takes_the_time_of_its_curve_whatever_else_is_known(self):
        curve = [{"fixed_us": 5, "us_per_byte": 0.001},
                 {"from_bytes": 32769, "fixed_us": 40, "us_per_byte": 0.0005}]
        for more in ({}, {"burst_bytes": 9000, "gap": flat(70)},
                     {"send_overhead": flat(3), "receive_overhead": flat(3), "in_order": True},
                     {"rendezvous": "fetched", "posts_progress": False, "buffered_bytes": 1e6}):
            self.assertEqual(self.time_us(SMALL, one_way=curve, **more), 5 + 24)
            self.assertEqual(self.time_us(LARGE, one_way=curve, **more), 40 + 50)

    def test_messages_follow_each_other_at_the_gap(self):
        self.assertEqual(self.time_us(4 * SMALL, one_way=flat(10), gap=flat(3)), 10 + 3 * 3)

    def test_the_sender_pays_for_each_message(self):
        three = 3 * messages(2000, (0, 1))
        self.assertEqual(self.time_us(three, send_overhead=flat(2)), 2 * 2 + 1 + 4)
        self.assertEqual(self.time_us(three, [80, 0], send_overhead=flat(2)), 3 * 2 + 80)

    def test_only_a_receiver_that_was_busy_is_delayed_by_its_overhead(self):
        self.assertEqual(self.time_us(SMALL, receive_overhead=flat(3)), 16)
        self.assertEqual(self.time_us(SMALL, 80, receive_overhead=flat(3)), 80 + 3)

    def test_a_host_that_was_at_work_pays_once_to_return(self):
        self.assertEqual(self.time_us(SMALL, return_us=30), 16)
        self.assertEqual(self.time_us(2 * SMALL, 80, return_us=30, receive_overhead=flat(3)),
                         80 + 30 + 2 * 3)
        self.assertEqual(self.time_us(SMALL, 20, return_us=30), 20 + 20)

    def test_only_time_outside_mpi_makes_a_return_costly(self):
        for local_us, time_us in (0, 9 + 2), (100, 9 + 100 + 30 + 2):
            self.assertEqual(self.time_us(swap(2000), local_us, send_overhead=flat(9), return_us=30,
                                          receive_overhead=flat(2), posts_progress=False), time_us)

    def test_a_return_costs_what_the_costlier_link_does(self):
        step = graph([*exchange(), cpu("local", 100), cpu("use", 0)], 4,
                     halo=messages(8, (1, 0), (2, 0)))
        computer = machine({"return_us": 20}, ranks_per_node=2,
                           intra_node={"bandwidth_bytes_per_s": 1e10, "return_us": 1})
        self.assertEqual(self.folder.simulate(step, computer, schedule(OVERLAPPED)), 120)

    def test_polls_with_nothing_open_do_not_spare_the_return(self):
        step = graph([*exchange(), cpu("local", [0, 100], pieces=16), cpu("use", 0)], halo=SMALL)
        for local in "local ", "local*16 ":
            order = schedule(local + "recv send recv_done send_done use")
            self.assertEqual(self.folder.simulate(step, machine({"return_us": 30}), order), 130)

    def test_a_burst_passes_once_and_a_pause_refills_it(self):
        self.assertEqual(self.time_us(2 * SMALL, burst_bytes=10000), 24 - 5 + 4)
        step = graph([*exchange(), cpu("pause", 100)], halo=swap(24000))
        time_us = self.folder.simulate(step, machine({"burst_bytes": 10000}), flags="--steps 3")
        self.assertAlmostEqual(time_us, 12 - 5 + 4 + 100)

    def test_both_ways_at_once_are_slower_than_one(self):
        self.assertEqual(self.time_us(SMALL, both_ways=1.5), 16)
        self.assertEqual(self.time_us(swap(24000), both_ways=1.5), 1.5 * 12 + 4)

    def test_ranks_that_do_not_fill_their_link_do_not_slow_each_other(self):
        for senders, wire_us in ((1, 12), (2, 12), (4, 24)):
            halo = messages(24000, *((rank, rank + 4) for rank in range(senders)))
            self.assertEqual(self.time_us(halo, ranks=8, per_node=4, ranks_to_fill=2), wire_us + 4)

    def test_work_loses_time_only_while_a_message_is_on_the_wire(self):
        self.assertEqual(self.time_us(SMALL, [80, 0], send_slowdown=0.25), 80 + 12 / 4)
        self.assertEqual(self.time_us(SMALL, [0, 80], send_slowdown=0.25), 80)
        self.assertEqual(self.time_us(SMALL, [0, 80], receive_slowdown=0.25), 80 + 12 / 4)
        self.assertEqual(self.time_us(SMALL, [3, 0], [50, 0], send_slowdown=0.25), 4 + 50 + 8 / 4)

    def test_sending_and_receiving_at_once_may_cost_more(self):
        self.assertEqual(self.time_us(SMALL, 80, both_slowdown=0.25), 80)
        self.assertEqual(self.time_us(swap(24000), 80, both_slowdown=0.25), 80 + 12 / 4)

    def test_ranks_that_copy_from_each_other_slow_each_other(self):
        self.assertEqual(self.time_us(LARGE, rendezvous="copied", both_ways=1.5), 4 + 58 + 4)
        self.assertEqual(self.time_us(swap(100000), rendezvous="copied", both_ways=1.5),
                         4 + 1.5 * 58 + 4)

    def test_a_copied_message_cannot_hide_behind_its_receivers_work(self):
        self.assertEqual(self.time_us(LARGE, [0, 80], rendezvous="copied"), 80 + 58 + 4)
        self.assertEqual(self.time_us(LARGE, [80, 0], rendezvous="copied"), 80)

    def test_a_fetched_message_needs_no_sender(self):
        self.assertEqual(self.time_us(LARGE, [200, 0], [0, 100]), 200 + 54 + 100)
        self.assertEqual(self.time_us(LARGE, [200, 0], [0, 100], rendezvous="fetched"), 200)

    def test_a_buffered_send_is_done_when_it_is_answered(self):
        self.assertEqual(self.time_us(LARGE, 0, [100, 0]), 62 + 100)
        self.assertEqual(self.time_us(LARGE, 0, [100, 0], buffered_bytes=1e6), 8 + 100)

    def test_a_send_larger_than_the_buffer_is_done_when_the_rest_has_left(self):
        self.assertEqual(self.time_us(LARGE, 0, [100, 0], buffered_bytes=80000), 8 + 10 + 100)

    def test_an_eager_send_that_is_not_buffered_waits_for_its_receiver(self):
        self.assertEqual(self.time_us(SMALL, [0, 80], [10, 0], buffered_bytes=256), 80 + 4 + 10)

    def test_an_answer_can_queue_behind_data(self):
        halo = LARGE + messages(24000, (1, 0))
        self.assertEqual(self.time_us(halo), 62)
        self.assertEqual(self.time_us(halo, in_order=True), 12 + 4 + 54)

    def test_a_post_may_make_no_progress(self):
        step = graph([*exchange(), cpu("first", [0, 10]), cpu("local", [0, 100])], halo=LARGE)
        order = schedule("send first recv local recv_done send_done")
        for posts_progress, time_us in ((True, 110), (False, 110 + 4 + 54)):
            on = machine({"posts_progress": posts_progress})
            self.assertAlmostEqual(self.folder.simulate(step, on, order), time_us)

    def test_a_round_that_is_over_ends_before_a_request_is_answered(self):
        halo = swap(100000) + messages(8, (0, 0), (1, 1))
        step = graph([cpu("late", [20, 0]), op("swap", "exchange", "late", channel="halo")],
                     halo=halo)
        on = machine({"posts_progress": False, "in_order": True})
        time_us = self.folder.simulate(step, on, schedule("late swap", swap="nodes"))
        self.assertAlmostEqual(time_us, 20 + 62)  # an early answer would make them take turns


class Packing(Case):
    def time_us(self, halo, order, rates, **link):
        ops = [*exchange(), cpu("local", 80)]
        for index, rate in rates.items():
            ops[index]["packing_bytes_per_s"] = rate
        return round(self.folder.simulate(graph(ops, halo=halo), machine(link), schedule(order)), 1)

    def test_each_host_pays_for_its_own_datatypes(self):
        order = "local recv send recv_done send_done"
        self.assertEqual(self.time_us(SMALL, order, {0: 4e9}), 80 + 6 + 16)
        self.assertEqual(self.time_us(SMALL, order, {1: 8e9}), 80 + 16 + 3)

    def test_the_head_of_a_packed_message_needs_no_answer(self):
        order = "recv send local recv_done send_done"
        self.assertEqual(self.time_us(LARGE, order, {}, head_bytes=60000), 80 + 4 + 50 + 4)
        self.assertEqual(self.time_us(LARGE, order, {0: 1e11}, head_bytes=60000),
                         1 + 80 + 3 + 20 + 4)


def random_link(random):
    effects = {"posts_progress": False, "in_order": True, "burst_bytes": 9000, "both_ways": 1.4,
               "ranks_to_fill": 1.5, "send_slowdown": 0.1, "receive_slowdown": 0.3,
               "send_overhead": flat(2), "receive_overhead": flat(1.5), "return_us": 7,
               "gap": flat(6),
               "one_way": [{"fixed_us": 3, "us_per_byte": 0.0007}],
               "buffered_bytes": random.choice([0, 1e9]), "head_bytes": 20000,
               "rendezvous": random.choice(["fetched", "copied"])}
    return {key: value for key, value in effects.items() if random.random() < 0.5}


class RandomLinks(Case):
    def test_no_schedule_hangs_or_beats_the_bound(self):
        searched = 0
        for seed in range(60):
            random = Random(seed)
            step = random_graph(random, 5, "cpu cpu gpu collective send send")
            for each in step["ops"]:
                if each["kind"] in ("send", "recv") and seed % 2:
                    each["packing_bytes_per_s"] = 5e9
            on = random_machine(random)
            for link in sorted(on.keys() & {"network", "intra_node"}):
                on[link] = on[link] | random_link(random)
            flags = f"--strategy random --evaluations 40 --jobs 1 --steps {1 + seed % 3} --json"
            run = self.folder.run("search", *self.folder.inputs(step, on), *flags.split())
            if run.returncode == 2 and "deadlock" in run.stderr:
                continue
            self.assertEqual(run.returncode, 0, (seed, run.stderr))
            found = json.loads(run.stdout)
            best_us = found["best"]["predicted_us"]
            self.assertLessEqual(found["lower_bound_us"], best_us + 1e-3, seed)
            searched += 1
        self.assertGreater(searched, 30)


if __name__ == "__main__":
    unittest.main()
