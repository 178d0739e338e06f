"""Wrong input gives exit status 2, and a message with the file, the place and the cause."""
import json
import unittest

from documents import (cpu, exchange, gpu, graph, machine, messages, op, overlap, schedule, swap,
                       wait)
from harness import Case

STEP = overlap(swap(24000), pieces=4)
ORDER = "pack send recv local recv_done send_done remote"
CHOICE = op("work", "choice", of=[cpu("slow", 9), op("fast", "group", ops=[cpu("part", 1)])])


class Refusal(Case):
    def assert_run_refused(self, words, *phrases):
        done = self.folder.run(*words)
        self.assertEqual((done.returncode, done.stdout), (2, ""), (words, done.stderr))
        for phrase in phrases:
            self.assertIn(phrase, done.stderr)

    def assert_refused(self, inputs, *phrases):
        self.assert_run_refused(["simulate", *self.folder.inputs(*inputs)], *phrases)


class Graphs(Refusal):
    def refuse(self, step, *phrases):
        self.assert_refused([step], "g.json: ", *phrases)

    def test_a_wrong_name_gets_a_suggestion(self):
        self.refuse(graph([cpu("pack", 1), cpu("use", 1, "pakc")]),
                    'ops[1] "use"', '"pakc"', 'did you mean "pack"?')
        self.refuse(graph(exchange(), hallo=swap(8)), 'ops[0] "send"', 'did you mean "hallo"?')
        self.refuse(graph([op("a", "cpuu", time_us=1)]), 'ops[0] "a"', 'did you mean "cpu"?')
        self.refuse(graph([op("a", "collective", call="all_reduce", bytes=8)]), '"allreduce"?')

    def test_a_cycle_is_spelled_out(self):
        self.refuse(graph([cpu("outside", 1, "a"), cpu("a", 1, "b"), cpu("b", 1, "a")]),
                    "cycle", '"a" after "b"', '"b" after "a"')
        self.refuse(graph([cpu("a", 1, "a")]), 'ops[0] "a"', "cycle")
        self.refuse(graph([op("all", "group", ops=[cpu("a", 1, "all")])]), "cycle")

    def test_a_name_is_used_once(self):
        self.refuse(graph([cpu("part", 1), CHOICE]), 'ops[1] "work": of[1] "fast": ops[0]', "twice")

    def test_the_inside_of_an_alternative_is_hidden(self):
        self.refuse(graph([CHOICE, cpu("use", 1, "part")]), '"use"', '"part"', "alternative")

    def test_keys_are_known_single_and_present(self):
        self.refuse(graph([op("a", "cpu", time=1)]), 'ops[0] "a"', 'did you mean "time_us"?')
        self.refuse(graph([cpu("a", 1, share=0.5)]), 'ops[0] "a"', '"share" is no key')
        self.refuse(graph([op("a", "cpu")]), 'ops[0] "a"', '"time_us" is missing')
        twice = json.dumps(STEP).replace('"time_us": 15', '"time_us": 15, "time_us": 16')
        self.refuse(twice.encode(), 'ops[0] "pack"', '"time_us" is given twice')

    def test_numbers_lie_in_their_range(self):
        self.refuse(graph([cpu("a", -1)]), 'ops[0] "a": "time_us"', "not -1")
        self.refuse(graph([cpu("a", [1, -2])]), "time_us[1]", "not -2")
        self.refuse(graph([cpu("a", "5 us")]), '"time_us"', "must be a number")
        self.refuse(graph([gpu("a", 1, share=1.5)]), '"share"', "not 1.5")
        self.refuse(graph([cpu("a", 1, pieces=2.5)]), '"pieces"', "whole number")
        self.refuse(graph(exchange(), halo=messages(8, (0, 2))), 'halo[0]: "to"', "0 to 1, not 2")

    def test_lists_and_grids_fit_the_ranks(self):
        self.refuse(graph([cpu("a", [1, 2, 3])]), '"time_us"', "3 numbers for 2 ranks")
        self.refuse(graph(exchange(), halo={"grid": [2, 2], "bytes": 8}), '"grid"', "4 ranks")
        self.refuse(graph([op("a", "collective", call="bcast", bytes=[1, 2])]), "same on all ranks")

    def test_messages_have_two_ends_and_one_wait_each(self):
        send, recv, recv_done, send_done = exchange()
        again = {**send_done, "name": "again"}
        for ops, cause in (([send, recv, recv_done], "has no wait"),
                           ([send, send_done], "no recv op"),
                           ([*exchange(), again], "already has the wait"),
                           ([*exchange(), {**send, "name": "b"}, wait("b")], "recv of its own"),
                           ([cpu("a", 1), wait("a")], "a wait is for a send")):
            self.refuse(graph(ops, halo=swap(8)), cause)

    def test_a_graph_that_must_deadlock_names_the_wait_and_the_send(self):
        self.refuse(graph(exchange("recv_done"), halo=swap(8)), "deadlock", '"recv_done"', '"send"')

    def test_nothing_is_empty(self):
        self.refuse(graph([]), "no ops")
        self.refuse(graph([op("a", "choice", of=[])]), 'ops[0] "a"', "is empty")
        self.refuse(graph([cpu("", 1)]), "ops[0]", "cannot be empty")

    def test_limits_are_stated(self):
        nested = cpu("a", 1)
        for depth in range(33):
            nested = op(f"group{depth}", "group", ops=[nested])
        self.refuse(graph([nested]), "limit of 32")
        self.refuse(graph([cpu(f"a{i}", 1) for i in range(10001)]), "ops[10000]", "limit of 10000")
        self.refuse(graph([cpu("a" * 201, 1)]), "limit of 200")
        self.refuse(graph([cpu("a", 1)], 65537), '"ranks"', "65536")
        self.refuse(graph([op("a", "collective", call="alltoall", bytes=[8, 16] * 4096)], 8192),
                    "limit")
        self.refuse(b"[" * 100000, "nested too deeply")

    def test_the_format_is_checked(self):
        self.refuse(machine(), "rehearse-machine/1", "a graph file")
        self.refuse({**STEP, "format": "rehearse-graph/2"}, "newer Rehearse")
        self.refuse([], "must be an object")


class Machines(Refusal):
    def test_too_few_nodes(self):
        self.assert_refused([graph([cpu("a", 1)], 5), machine(nodes=2, ranks_per_node=2)],
                            "m.json: too few nodes", "need 3 nodes")

    def test_a_kernel_needs_a_gpu(self):
        self.assert_refused([graph([gpu("a", 1)]), machine(gpu={"per_node": 0})],
                            'g.json: ops[0] "a"', "needs a GPU", "m.json")

    def test_keys_and_values_are_checked(self):
        for network, cause in (({"latency": 1}, 'did you mean "latency_us"?'),
                               ({"latency_us": -1}, "not -1"),
                               ({"bandwidth_bytes_per_s": 0}, "not 0"),
                               ({"progress": "asynch"}, 'did you mean "async"?')):
            self.assert_refused([STEP, machine(network)], "m.json: ", "network", cause)


class Schedules(Refusal):
    def refuse(self, order, *phrases):
        self.assert_refused([STEP, None, schedule(order)], "s.json: ", *phrases)

    def test_every_op_is_listed_once(self):
        self.refuse(ORDER.replace("local", "locl"), "order[3]", 'did you mean "local"?')
        self.refuse(ORDER + " pack", "order[7]", "twice")
        self.refuse(ORDER.replace("local", ""), 'lacks "local"')

    def test_dependences_are_respected(self):
        self.refuse("send pack recv local recv_done send_done remote",
                    "order[0]", '"send" comes before "pack"')

    def test_an_order_that_works_only_with_eager_sends_is_a_deadlock(self):
        self.refuse("pack send send_done recv local recv_done remote",
                    "order[2]", "deadlock", '"send_done"', '"recv"')

    def test_streams_and_cuts_suit_the_op(self):
        self.refuse(ORDER.replace("local", "local@1"), "order[3]", "no stream")
        self.refuse(ORDER.replace("local", "local*5"), "order[3]", "allows 4")

    def test_the_order_agrees_with_the_choices(self):
        for wrong, cause in ((schedule("slow", work="fast"), "not chosen"),
                             (schedule("slow part"), "not chosen"),
                             (schedule("fast"), "list the ops inside"),
                             (schedule("part", work="part"), "not one of its alternatives")):
            self.assert_refused([graph([CHOICE]), None, wrong], "s.json: ", cause)

    def test_staging_copies_suit_the_machine(self):
        step = graph(exchange(memory="device"), halo=swap(8))
        bare = "send recv recv_done send_done"
        self.assert_refused([step, None, schedule(bare)], 'lacks "send/to_host"', "GPU-aware")
        self.assert_refused([step, machine(gpu={"aware_mpi": True}),
                             schedule("send/to_host " + bare)], '"send/to_host"', "GPU-aware")


class Text(Refusal):
    def test_a_file_cut_off_at_any_byte_is_refused(self):
        whole = [graph([cpu('é"', 1.5)]), {"format": "rehearse-machine/1", "nodes": 2},
                 schedule('é"')]
        for index, name in enumerate(("g.json", "m.json", "s.json")):
            data = json.dumps(whole[index], ensure_ascii=False).encode()
            for length in range(len(data)):
                self.assert_refused([*whole[:index], data[:length], *whole[index + 1:]],
                                    f"{name}: line 1")

    def test_what_is_not_json_is_located_and_named(self):
        for text, cause in ((b'{"a": 1,\r\n "b": [2,]}', "line 2, column 10: is not JSON"),
                            (b'{"a": 1\n "b": 2}', "line 2"),
                            (b"// note\n{}", "line 1, column 1: is not JSON"),
                            (b"{'a': 1}", "is not JSON"),
                            ("{“a”: 1}".encode(), "is not JSON"),
                            (b'{"a": "C:\\data"}', "backslash"),
                            (b'{"a": "x\\u0000y"}', "NUL"),
                            (b'{"a": NaN}', "column 7: is not JSON"),
                            (b'{"a": -Infinity}', "column 7: is not JSON"),
                            (b"```json\n{}\n```\n", "line 1, column 1: is not JSON"),
                            (b'{"a": "caf\xe9"}', "UTF-8"),
                            (b"{}\0", "NUL"),
                            (b"{} {}", "column 4"),
                            (b" \n", "empty")):
            with self.subTest(text):
                self.assert_refused([text], "g.json: line ", cause)


class Calls(Refusal):
    def test_wrong_flags_are_named(self):
        search = ["search", *self.folder.inputs(STEP)]
        for flags, cause in (("--stream 2", 'did you mean "--streams"?'),
                             ("--streams 0", "--streams takes a whole number from 1"),
                             ("--steps 1.5", '"1.5"'), ("--seconds nan", "--seconds"),
                             ("--seed -1", "--seed"), ("--jobs", "--jobs needs a value"),
                             ("--strategy locale", 'did you mean "local"?'),
                             ("--schedule s.json", "no flag --schedule"),
                             ("--ranks 0", "--ranks"), ("--set a=1", "no parameters"),
                             ("extra", '"extra"'), ("-o g.json", "a file has that name")):
            self.assert_run_refused(search + flags.split(), cause)

    def test_what_is_missing_is_named(self):
        self.folder.inputs(STEP)
        for words, cause in (("", "a command is needed"), ("serch", 'did you mean "search"?'),
                             ("search", "usage"), ("search g.json", "--machine is needed"),
                             ("search no.json --machine m.json", "no.json: cannot be read"),
                             ("search g.json --machine no.json", "no.json: cannot be read"),
                             ("search . --machine m.json", ".: cannot be read")):
            self.assert_run_refused(words.split(), cause)


if __name__ == "__main__":
    unittest.main()
