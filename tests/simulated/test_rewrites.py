"""Chunks, splits, buckets and rotation in the simulator, the search and the reports."""
import itertools
import json
import os
import unittest
from random import Random

from documents import cpu, exchange, graph, machine, op, schedule, swap, wait
from harness import Case

SEEDS = int(os.environ.get("REHEARSE_TEST_STRUCTURES", 4))
ASYNC = machine(network={"progress": "async"})


def pipeline(size_bytes=800000, make_us=400, use_us=400, chunks=8, chunk_us=0):
    ops = [cpu("make", make_us, chunk_us=chunk_us), *exchange("make"),
           cpu("use", use_us, "recv_done", chunk_us=chunk_us)]
    return graph([op("pipe", "group", chunks=chunks, ops=ops)], halo=swap(size_bytes))


def in_chunks(chunks):
    """Receives first, each send as soon as it can go, and then each use."""
    def each(*names):
        return [f"{name}#{chunk}" if chunks > 1 else name
                for chunk in range(chunks) for name in names]
    order = each("recv") + each("make", "send") + each("recv_done", "use") + each("send_done")
    return {**schedule(" ".join(order)), "rewrites": [{"chunk": "pipe", "chunks": chunks}]}


def layers(times_us, sizes_bytes):
    ops = []
    for i, (time_us, size_bytes) in enumerate(zip(times_us, sizes_bytes)):
        ops += [cpu(f"back{i}", time_us, *[f"back{i - 1}"] * (i > 0)),
                op(f"sum{i}", "collective", f"back{i}", call="allreduce", bytes=size_bytes,
                   fuse="gradients"), wait(f"sum{i}")]
    return graph(ops)


def bucketings(count):
    for cuts in itertools.product((False, True), repeat=count - 1):
        edges = [0, *(i + 1 for i, cut in enumerate(cuts) if cut), count]
        yield [list(range(first, end)) for first, end in zip(edges, edges[1:])]


def in_buckets(buckets):
    order, waits = [], []
    for bucket in buckets:
        names = [f"sum{i}" for i in bucket]
        name = "+".join(names if len(names) < 3 else [names[0], "...", names[-1]])
        order += [*(f"back{i}" for i in bucket), name]
        waits.append(f"{name}/wait" if len(names) > 1 else f"{name}_done")
    return {**schedule(" ".join(order + waits)),
            "rewrites": [{"fuse": [f"sum{i}" for i in each]} for each in buckets if len(each) > 1]}


class AgainstEveryStructure(Case):
    def assert_finds_the_best(self, step, computer, schedules):
        """Returns which of the schedules is best."""
        times_us = self.folder.examine("times", step, computer, schedules)
        found = self.folder.search(step, computer, "--evaluations 4000 --top 1 --jobs 1")
        best = found["top"][0]
        self.assertLessEqual(best["predicted_us"], min(times_us) * (1 + 1e-6), step)
        self.assertLessEqual(found["lower_bound_us"], best["predicted_us"] * (1 + 1e-6))
        self.assertAlmostEqual(self.folder.simulate(step, computer, best["schedule"]),
                               best["predicted_us"], 2)
        return times_us.index(min(times_us))

    def test_the_search_finds_the_best_count_of_chunks(self):
        winners = set()
        for random in map(Random, range(SEEDS)):
            step = pipeline(random.choice([50000, 300001, 900000]), random.randint(50, 500),
                            random.randint(50, 500), 7, random.choice([1, 4, 15, 60]))
            winners.add(self.assert_finds_the_best(step, ASYNC, [*map(in_chunks, range(1, 8))]))
        self.assertGreaterEqual(len(winners), 2)

    def test_the_search_finds_the_best_buckets(self):
        winners = set()
        for random in map(Random, range(SEEDS)):
            step = layers([random.randint(5, 60) for _ in range(6)],
                          [8 * random.choice([1, 100, 1000, 4000]) for _ in range(6)])
            computer = machine(network={"latency_us": random.choice([10, 50]),
                                        "progress": "async", "send_overhead": [{"fixed_us": 15}]})
            every = [*map(in_buckets, bucketings(6))]
            winners.add(self.assert_finds_the_best(step, computer, every))
        self.assertGreaterEqual(len(winners), 2)


class Times(Case):
    def test_each_chunk_pays_its_own_cost(self):
        step = graph([op("pipe", "group", chunks=4, ops=[cpu("work", 100, chunk_us=3)])], 1)
        cut = {**schedule("work#0 work#1 work#2 work#3"),
               "rewrites": [{"chunk": "pipe", "chunks": 4}]}
        self.assertEqual([self.folder.simulate(step, None, each)
                          for each in (schedule("work"), cut)], [100, 112])

    def test_a_staged_channel_gains_from_pieces(self):
        step = graph(exchange(memory="device"), halo=swap(4000000))
        whole = self.folder.search(step, ASYNC, "--no-rewrites --evaluations 300")
        split = self.folder.search(step, ASYNC, "--evaluations 1500")["top"][0]
        self.assertTrue(whole["structures"]["left_out"])
        self.assertEqual(split["schedule"]["rewrites"][0]["split"], "halo")
        self.assertGreater(whole["top"][0]["predicted_us"] / split["predicted_us"], 1.3)

    def test_a_receive_is_rotated_only_where_the_graph_allows_it(self):
        def step(**promise):
            return graph([op("send", "send", channel="halo"), wait("send"),
                          op("recv", "recv", channel="halo", **promise), wait("recv"),
                          cpu("use", 50, "recv_done")], halo=swap(100000))
        rotated = {**schedule("recv send recv_done send_done use recv/ahead"),
                   "rewrites": [{"rotate": "recv"}]}
        self.assertLessEqual(
            self.folder.simulate(step(after_previous=["use"]), None, rotated, "--steps 4"),
            self.folder.simulate(step(), None, schedule("recv send recv_done send_done use")))
        self.assertIn("cannot be posted a step ahead",
                      self.folder.examine("times", step(), machine(), [rotated])[0])
        early = {**rotated, "order": "recv send recv_done send_done recv/ahead use".split()}
        self.assertIn("use", self.folder.examine("times", step(after_previous=["use"]), machine(),
                                                 [early])[0])


class Bound(Case):
    def test_fused_sums_must_still_cross_the_link(self):
        computer = machine(network={"bandwidth_bytes_per_s": 1e9})
        found = self.folder.search(layers([1, 1, 1], [100000, 200000, 300000]), computer,
                                   "--evaluations 300")
        self.assertTrue(595 < found["lower_bound_us"] <= 600, found["lower_bound_us"])

    def test_small_sums_still_take_one_latency(self):
        found = self.folder.search(layers([0, 0, 0], [8, 8, 8]), ASYNC, "--evaluations 300")
        self.assertEqual(found["lower_bound_us"], 4)

    def test_no_chunks_or_buckets_of_any_call_beat_it(self):
        calls = ("bcast", "reduce", "allreduce", "scan", "exscan", "reduce_scatter", "gather",
                 "scatter", "allgather", "alltoall")
        # The last has three ranks on two nodes, which no halving divides evenly.
        for seed, call in (*enumerate(calls * (SEEDS // 4)), (55, "reduce_scatter")):
            random = Random(seed)
            ranks = random.choice([3, 4, 5, 6, 8])
            root = {"root": random.randrange(ranks)} if call in calls[:2] + calls[6:8] else {}
            ops = [each for name in "ab" for each in (
                op(name, "collective", call=call, bytes=random.choice([50001, 800000]), fuse="all",
                   **root), wait(name))]
            step = graph([op("pipe", "group", chunks=3, ops=ops)], ranks)
            computer = machine(nodes=8, ranks_per_node=random.choice([1, 2]),
                               intra_node={"latency_us": 0, "bandwidth_bytes_per_s": 1e13},
                               network={"latency_us": 0, "progress": "async",
                                        "burst_bytes": random.choice([0, 0, 20000])})
            found = self.folder.search(step, computer, "--evaluations 300 --jobs 1")
            plain = self.folder.search(step, computer, "--evaluations 20 --no-rewrites")
            self.assertLessEqual(found["lower_bound_us"], found["top"][0]["predicted_us"], call)
            if computer["ranks_per_node"] == 1:
                self.assertGreater(found["lower_bound_us"], plain["lower_bound_us"] / 8, call)


class Mistakes(Case):
    def test_a_wrong_rewrite_is_refused_with_its_place_and_cause(self):
        step = pipeline()
        step["ops"] += layers([1, 1, 1], [8, 8, 8])["ops"]
        step["ops"][-2]["fuse"] = "others"
        for rewrite, cause in (({"chunk": "pipe", "chunks": 9}, "the graph allows 8"),
                               ({"chunk": "make", "chunks": 2}, 'no group with "chunks"'),
                               ({"chunk": "pipes", "chunks": 2}, "pipes"),
                               ({"fuse": ["sum0", "sum2"]}, 'no "fuse" in common'),
                               ({"split": "halo", "pieces": 2}, "staged"),
                               ({"rotate": "send"}, "cannot be posted a step ahead"),
                               ({"chunk": "pipe"}, 'needs "chunks"'),
                               ({"merge": "pipe"}, "is no rewrite")):
            done = self.folder.run("simulate", *self.folder.inputs(
                step, None, {**schedule("make"), "rewrites": [rewrite]}))
            self.assertEqual(done.returncode, 2, rewrite)
            self.assertRegex(done.stderr, r's\.json: "?rewrites')
            self.assertIn(cause, done.stderr)

    def test_an_op_that_is_cut_is_refused_with_the_name_of_a_part(self):
        whole = {**in_chunks(2), "order": in_chunks(1)["order"]}
        self.assertIn('list its parts, such as "recv#0"',
                      self.folder.examine("times", pipeline(), ASYNC, [whole])[0])


class Reports(Case):
    def setUp(self):
        super().setUp()
        self.flags = "--evaluations 1500 --jobs 1 -o out"
        self.found = self.folder.search(pipeline(), ASYNC, self.flags)
        self.rewrites = self.found["top"][0]["schedule"]["rewrites"]

    def text(self, *words):
        done = self.folder.run(*words)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def test_the_winner_the_rules_and_the_page_name_the_rewrite(self):
        self.assertEqual(self.folder.read("out/winner.json")["rewrites"], self.rewrites)
        self.assertRegex(self.text("rules", "out"), "First rewrite the step: .*pipe")
        self.text("show", "out", "-o", "page.html")
        self.assertIn("make#1", (self.folder.path / "page.html").read_text())

    def test_a_search_repeats_whatever_the_jobs(self):
        again = self.folder.search(pipeline(), ASYNC, "--evaluations 1500 --jobs 2")
        self.assertEqual(again["top"], self.found["top"])

    def test_shards_merge_with_their_rewrites(self):
        for shard in (0, 1):
            self.folder.search(pipeline(), ASYNC,
                               f"--evaluations 1500 --shard {shard}/2 -o part{shard}")
        merged = json.loads(self.text("merge", "part0", "part1", "-o", "all", "--json"))["top"][0]
        self.assertIn("rewrites", merged["schedule"])
        self.assertAlmostEqual(self.folder.simulate(pipeline(), ASYNC, merged["schedule"]),
                               merged["predicted_us"], 2)

    def test_a_refit_finds_the_slow_op_behind_its_chunks(self):
        schedules = [*map(in_chunks, (1, 2, 4, 8))]
        times_us = self.folder.examine("lean-times", pipeline(make_us=900), ASYNC, schedules)
        timed = self.folder.write("timed.json", {"steps": 1, "candidates": [
            {"schedule": each, "measured_us": us} for each, us in zip(schedules, times_us)]})
        result = self.folder.result("refit", *self.folder.inputs(pipeline(), ASYNC), "--measured",
                                    timed, "--seconds", 0.5, "--json")
        self.assertGreater(result["before"]["median_error"], 0.2)
        self.assertLess(result["after"]["median_error"], 0.03)


if __name__ == "__main__":
    unittest.main()
