"""Times worked out on paper. documents.machine() states the costs: 24,000 bytes take 12 + 4 us."""
import unittest

from documents import (cpu, exchange, gpu, graph, machine, messages, op, overlap, schedule, swap,
                       wait)
from harness import Case

ALL_EAGER = machine({"eager_limit_bytes": 1e9})
INTRA_NODE = {"latency_us": 1, "bandwidth_bytes_per_s": 8e9}


class Worked(Case):
    def assert_search(self, step, baseline_us, best_us, on=None, flags=""):
        found = self.folder.search(step, on, flags)
        self.assertTrue(found["exhaustive"])
        self.assertAlmostEqual(found["baseline"]["predicted_us"], baseline_us, delta=1e-3)
        self.assertAlmostEqual(found["best"]["predicted_us"], best_us, delta=1e-3)

    def assert_time(self, step, time_us, on=None, order=None):
        found_us = self.folder.simulate(step, on, order and schedule(order))
        self.assertAlmostEqual(found_us, time_us, delta=1e-3)


class Messages(Worked):
    def test_an_eager_message_hides_behind_local_work(self):
        self.assert_search(overlap(swap(24000)), 15 + 16 + 80 + 25, 15 + 80 + 25)

    def test_a_periodic_grid_sends_to_each_face_in_turn(self):
        halo = {"grid": [3, 3], "periodic": True, "bytes": 20000}
        self.assert_search(overlap(halo, 9), 15 + 4 * 10 + 4 + 80 + 25, 15 + 80 + 25)

    def test_a_grid_sends_to_the_lower_side_first(self):
        halo = {"grid": [3], "bytes": [0, 20000, 0]}
        for use_us, arrival_us in (([100, 0, 0], 10 + 4), ([0, 0, 100], 20 + 4)):
            step = graph([*exchange(), cpu("use", use_us, "recv_done")], 3, halo=halo)
            self.assert_time(step, arrival_us + 100)

    def test_the_messages_of_a_rank_leave_one_after_another(self):
        halo = messages(20000, (0, 1)) + messages(30000, (0, 2))
        step = graph([*exchange(), cpu("use", [0, 300, 0], "recv_done")], 3, halo=halo)
        self.assert_search(step, 10 + 4 + 300, 10 + 4 + 300)

    def test_messages_to_one_node_share_its_link(self):
        step = graph(exchange(), 4, halo=messages(30000, (1, 0), (2, 0), (3, 0)))
        self.assert_search(step, 3 * 15 + 4, 3 * 15 + 4)

    def test_two_ranks_share_the_link_of_their_node(self):
        step = graph(exchange(), 6, halo=messages(24000, (0, 2), (1, 4)))
        self.assert_time(step, 2 * 12 + 4, machine(ranks_per_node=2))

    def test_messages_within_a_node_take_the_intra_node_costs(self):
        on = machine(ranks_per_node=2, intra_node=INTRA_NODE)
        self.assert_time(graph(exchange(), halo=swap(24000)), 3 + 1, on)
        self.assert_time(graph(exchange(), halo=messages(24000, (0, 0))), 3 + 1, on)

    def test_the_eager_limit_is_the_last_size_without_a_handshake(self):
        on = machine({"eager_limit_bytes": 24000})
        self.assert_time(graph(exchange(), halo=swap(24000)), 16, on)
        self.assert_time(graph(exchange(), halo=swap(24001)), 4 + 4 + 16, on)

    def test_only_an_eager_message_leaves_before_the_receive_is_posted(self):
        step = graph([cpu("late", [0, 500]), *exchange()], halo=messages(400000, (0, 1)))
        self.assert_time(step, 500, ALL_EAGER)
        self.assert_time(step, 500 + 4 + 204, machine({"progress": "async"}))

    def test_a_rendezvous_stalls_outside_mpi_calls(self):
        # In the best order the request is answered only when the local work has ended.
        self.assert_search(overlap(swap(400000), local_us=500),
                           15 + 4 + 4 + 204 + 500 + 25, 15 + 500 + 4 + 204 + 25)

    def test_asynchronous_progress_hides_a_rendezvous(self):
        self.assert_search(overlap(swap(400000), local_us=500), 15 + 4 + 4 + 204 + 500 + 25,
                           15 + 500 + 25, machine({"progress": "async"}))

    def test_rendezvous_messages_that_are_ready_together_leave_as_they_were_posted(self):
        step = graph([op("bulk", "send", channel="bulk"), op("bulk_in", "recv", channel="bulk"),
                      *exchange(), wait("bulk"), wait("bulk_in"),
                      cpu("use", [0, 500], "recv_done")],
                     bulk=messages(400000, (0, 1)), halo=messages(40000, (0, 1)))
        rest = " bulk_in recv recv_done use send_done bulk_done bulk_in_done"
        self.assert_time(step, 4 + 4 + 200 + 20 + 4 + 500, order="bulk send" + rest)
        self.assert_time(step, 4 + 4 + 20 + 4 + 500, order="send bulk" + rest)

    def test_polls_move_a_rendezvous_on(self):
        # The poll at 115 answers, and the poll at 215 starts the data.
        self.assert_search(overlap(swap(400000), local_us=300, pieces=3),
                           15 + 4 + 4 + 204 + 300 + 25, 215 + 204 + 25)

    def test_an_eager_sender_runs_ahead_over_many_steps(self):
        step = graph([cpu("make", [60, 0]), *exchange("make")], halo=messages(24000, (0, 1)))
        self.assert_search(step, 60 + 16, 60 + 16)
        self.assert_search(step, (10 * 60 + 16) / 10, (10 * 60 + 16) / 10, flags="--steps 10")

    def test_a_wait_may_precede_the_send_in_a_pipeline(self):
        step = graph([*exchange("work"), cpu("work", 50, "recv_done")], 3,
                     halo=messages(24000, (0, 1), (1, 2)))
        self.assert_search(step, 3 * 50 + 2 * 16, 3 * 50 + 2 * 16)


class Collectives(Worked):
    def test_a_collective_with_a_wait_hides_behind_local_work(self):
        step = graph([op("tell", "collective", call="bcast", bytes=24000), wait("tell"),
                      cpu("local", 80)])
        self.assert_search(step, 16 + 80, 80)

    def test_each_call_takes_the_time_of_its_algorithm(self):
        two_rounds, three_in_a_row = 2 * 16, 3 * 12 + 4
        in_parts = 2 * (6 + 4) + 2 * (3 + 4)
        for call, time_us in (("barrier", 2 * 4), ("bcast", two_rounds), ("reduce", in_parts),
                              ("allreduce", in_parts), ("scan", two_rounds),
                              ("exscan", two_rounds), ("allgather", 16 + 2 * 12 + 4),
                              ("gather", three_in_a_row), ("scatter", three_in_a_row),
                              ("alltoall", three_in_a_row), ("reduce_scatter", 28 + 16)):
            with self.subTest(call):
                step = graph([op("call", "collective", call=call, bytes=24000)], 4)
                self.assert_time(step, time_us, ALL_EAGER)

    def test_a_later_round_begins_only_inside_an_mpi_call(self):
        step = graph([op("sum", "collective", call="allreduce", bytes=8000), cpu("local", 80),
                      wait("sum")], 4)
        self.assert_time(step, 80 + 8)
        self.assert_time(step, 80, machine({"progress": "async"}))

    def test_the_root_of_a_broadcast_waits_for_nobody(self):
        step = graph([op("tell", "collective", call="bcast", bytes=24000, root=2),
                      cpu("use", [0, 0, 100, 0], "tell")], 4)
        self.assert_time(step, 100)


class Devices(Worked):
    HALVES = [gpu("a", 70, share=0.5), gpu("b", 70, share=0.5)]
    STAGED = graph([gpu("pack", 20), *exchange("pack", memory="device"),
                    gpu("unpack", 30, "recv_done")], halo=swap(24000))

    def test_half_size_kernels_run_side_by_side_on_two_streams(self):
        self.assert_search(graph(self.HALVES), 3 + 140, 3 + 3 + 70)
        self.assert_search(graph(self.HALVES), 3 + 140, 3 + 140, flags="--streams 1")

    def test_kernels_that_fill_the_device_gain_nothing_from_a_second_stream(self):
        self.assert_search(graph([gpu("a", 70), gpu("b", 70)]), 3 + 140, 3 + 140)

    def test_a_small_kernel_at_high_priority_takes_its_share_from_a_big_one(self):
        # Big does 3 alone, 30 in the 40 us beside small, and the last 57 alone.
        step = graph([gpu("big", 90), gpu("small", 40, share=0.25)])
        self.assert_search(step, 3 + 90 + 40, 3 + 3 + 40 + 57)

    def test_the_best_alternative_depends_on_the_streams(self):
        options = [cpu("on_host", 100), op("on_device", "group", ops=self.HALVES)]
        step = graph([op("work", "choice", of=options), cpu("finish", 8, "work")])
        self.assert_search(step, 100 + 8, 3 + 3 + 70 + 8)
        self.assert_search(step, 100 + 8, 100 + 8, flags="--streams 1")

    def test_device_memory_is_staged_through_the_host(self):
        time_us = 3 + 20 + 3 + 16 + 3 + 3 + 30
        self.assert_search(self.STAGED, time_us, time_us, flags="--streams 1")

    def test_gpu_aware_mpi_needs_no_copies(self):
        time_us = 3 + 20 + 16 + 3 + 30
        self.assert_search(self.STAGED, time_us, time_us, machine(gpu={"aware_mpi": True}))

    def test_messages_from_the_device_can_have_their_own_costs(self):
        on = machine({"device": {"latency_us": 9, "bandwidth_bytes_per_s": 1e9}},
                     {"aware_mpi": True})
        self.assert_time(self.STAGED, 3 + 20 + 24 + 9 + 3 + 30, on)

    def test_the_host_waits_for_the_pack_alone(self):
        # The message takes 300 us from 103 on. After the whole device it would arrive at 806.
        step = graph([gpu("pack", 100, share=0.5), gpu("other", 500, share=0.5),
                      *exchange("pack")], halo=swap(592000))
        self.assert_time(step, 3 + 3 + 500, ALL_EAGER, "pack other@1 recv send recv_done send_done")

    def test_ranks_take_the_gpus_of_their_node_in_turn(self):
        step = graph([gpu("work", [70, 10, 70, 10])], 4)
        for gpus, busiest_us in ((1, 160), (2, 140), (4, 70)):
            self.assert_time(step, 3 + busiest_us,
                             machine(gpu={"per_node": gpus}, ranks_per_node=4))


class GpuOrder(Worked):
    """Launches end at 3, 6 and 9. `use` is host work that follows the kernel `late`."""

    def time_us(self, ops, order, urgent=(), on=None, ranks=1, race_us=0):
        file = {**schedule(order), "high_priority_streams": list(urgent)}
        return self.folder.examine("times", graph(ops, ranks), on or machine(), [file],
                                   race_us=race_us)[0]

    def late_end_us(self, first, late, **keys):
        ops = [gpu("first", **first), gpu("late", **late), cpu("use", 1000, "late")]
        return self.time_us(ops, "first late@1 use", **keys) - 1000

    def assert_late_end(self, first, late, end_us, **keys):
        self.assertAlmostEqual(self.late_end_us(first, late, **keys), end_us, delta=1e-3)

    FULL, SMALL = {"time_us": 200}, {"time_us": 10, "share": 0.5}

    def test_a_late_kernel_gets_what_is_left(self):
        self.assert_late_end(self.FULL, self.SMALL, 203 + 10)
        self.assert_late_end({**self.FULL, "share": 0.75}, self.SMALL, 6 + 20)

    def test_a_high_priority_kernel_does_not_wait(self):
        self.assert_late_end(self.FULL, self.SMALL, 6 + 10, urgent=[1])
        self.assert_late_end(self.FULL, self.SMALL, 203 + 10, urgent=[0, 1])

    def test_of_kernels_that_become_ready_at_once_the_first_issued_goes_first(self):
        ops = [gpu("gate", 50), gpu("x", 20, "gate"), gpu("y", 200, "gate"), cpu("use", 1000, "x")]
        self.assertEqual(self.time_us(ops, "gate x@1 y use"), 53 + 20 + 1000)
        self.assertEqual(self.time_us(ops, "gate y@1 x use"), 53 + 220 + 1000)

    def test_copies_in_one_direction_go_one_at_a_time_whatever_their_priority(self):
        for second, end_us in (("host", 3 + 100 + 10), ("device", 6 + 10)):
            ops = [op("first", "copy", bytes=800000, to="host"),
                   op("late", "copy", bytes=80000, to=second), cpu("use", 1000, "late")]
            self.assertEqual(self.time_us(ops, "first late@1 use", [1]), end_us + 1000)

    def test_a_copy_engine_can_keep_to_a_stream_while_that_has_copies_for_it(self):
        def end_us(keeps, first_bytes=800000, **first):
            ops = [op("rival", "copy", bytes=400000, to="host"),
                   op("first", "copy", bytes=first_bytes, **{"to": "host", **first}),
                   op("second", "copy", bytes=80000, to="host"), cpu("use", 1000, "second")]
            order = "first second rival@1" if first_bytes == 800000 else "rival@1 first second"
            return self.time_us(ops, order + " use",
                                on=machine(gpu={"copies_keep_stream": keeps})) - 1000

        self.assertEqual(end_us(False), 3 + 100 + 50 + 10)
        self.assertEqual(end_us(True), 3 + 100 + 10)
        self.assertEqual(end_us(True, 80000, to="device"), 3 + 50 + 10)
        self.assertEqual(end_us(True, 0), 3 + 50 + 10)

    def test_ranks_take_turns_at_a_gpu_unless_it_has_mps(self):
        for mps, time_us in ((False, 3 + 4 * 100), (True, 3 + 100)):
            on = machine(gpu={"mps": mps}, ranks_per_node=4)
            self.assertEqual(self.time_us([gpu("a", 100, share=0.1)], "a", on=on, ranks=4), time_us)

    def test_the_last_wave_frees_half_the_slots(self):
        self.assert_late_end({**self.FULL, "wave_us": 30}, self.SMALL, 173 + 10)
        self.assert_late_end({**self.FULL, "wave_us": 30}, {"time_us": 40}, 203 + 40 - 15)

    def test_the_blocks_of_a_single_wave_end_together(self):
        for urgent in ([], [1]):
            self.assert_late_end({**self.FULL, "wave_us": 200}, self.SMALL, 213, urgent=urgent)

    def test_a_high_priority_kernel_waits_for_the_first_wave_or_half_a_later_one(self):
        self.assert_late_end({**self.FULL, "wave_us": 30}, self.SMALL, 33 + 10, urgent=[1])
        self.assert_late_end({**self.FULL, "wave_us": 30}, {**self.SMALL, "host_us": 70},
                             73 + 15 + 10, urgent=[1])

    def test_kernels_that_want_more_bandwidth_than_there_is_slow_down_alike(self):
        first = {**self.FULL, "share": 0.5, "bandwidth_share": 0.9}
        for bandwidth, time_us in ((0.6, 15), (0.1, 10), (0, 10)):
            self.assert_late_end(first, {**self.SMALL, "bandwidth_share": bandwidth}, 6 + time_us)

    def test_a_race_is_reversed_only_within_the_margin(self):
        for first in (self.FULL, {**self.FULL, "wave_us": 200}):
            self.assert_late_end(first, self.SMALL, 6 + 10, race_us=3)
            self.assert_late_end(first, self.SMALL, 203 + 10, race_us=2.9)
        self.assert_late_end(self.FULL, self.SMALL, 203 + 10, race_us=3, urgent=[0])


class Overheads(Worked):
    COPIES = [op("out", "copy", bytes=80000, to="host"), op("in", "copy", bytes=80000, to="device")]

    def test_a_latency_or_overhead_that_is_left_out_is_zero(self):
        bare = {"format": "rehearse-machine/1", "nodes": 2,
                "gpu": {"copy_bandwidth_bytes_per_s": 1e30},
                "network": {"bandwidth_bytes_per_s": 1e30}}
        self.assert_time(Devices.STAGED, 20 + 30, bare)

    def test_an_op_can_have_its_own_launch_cost(self):
        self.assert_time(graph([gpu("a", 70, host_us=20)]), 20 + 70)

    def test_the_host_pays_for_events(self):
        on = machine(gpu={"event_record_us": 2, "stream_wait_us": 1, "host_sync_us": 7})
        step = graph([gpu("a", 1), gpu("b", 70, "a")])
        self.assert_time(step, 3 + 3 + 70 + 7, on, "a b")
        self.assert_time(step, 3 + 2 + 1 + 3 + 70 + 7, on, "a b@1")

    def test_each_poll_is_paid_for(self):
        self.assert_time(overlap(swap(24000), pieces=4), 15 + 80 + 3 * 5 + 25,
                         machine({"poll_us": 5}),
                         "pack send recv local*4 recv_done send_done remote")

    def test_a_direction_of_copies_can_have_its_own_costs(self):
        on = machine(gpu={"copy_to_host": {"latency_us": 6, "bandwidth_bytes_per_s": 4e9}})
        self.assert_time(graph(self.COPIES), 3 + 6 + 20 + 10, on)

    def test_opposite_copies_overlap_unless_the_machine_forbids_it(self):
        for overlaps, time_us in ((True, 3 + 3 + 10), (False, 3 + 10 + 10)):
            self.assert_time(graph(self.COPIES), time_us,
                             machine(gpu={"copies_overlap": overlaps}), "out in@1")

    def test_copies_overlap_kernels_unless_the_machine_forbids_it(self):
        for overlaps, time_us in ((True, 3 + 70), (False, 3 + 70 + 10)):
            self.assert_time(graph([gpu("a", 70), self.COPIES[0]]), time_us,
                             machine(gpu={"copies_overlap_kernels": overlaps}), "a out@1")


if __name__ == "__main__":
    unittest.main()
