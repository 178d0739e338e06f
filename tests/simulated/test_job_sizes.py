"""Tables of collectives and of several pairs, imported and carried to other sizes of job."""
import math
import unittest

from documents import exchange, graph, machine, messages, op, schedule
from harness import Case

SIZES = [8, 64, 512, 4096]
NCCL_HEADING = "#  size  count  type  redop  root" + "  time  algbw  busbw #wrong" * 2 + "\n"


def osu(title, rows, heading=""):
    return (f"# OSU {title} Test v7.5\n{heading}"
            + "".join(f"{size}  {value:.2f}\n" for size, value in rows)).encode()


def tree_us(ranks, size):
    return 5 + (20 + size / 500) * math.log2(ranks)


def nccl(ranks, rows, redop="sum", root=-1, blocks=1, before=""):
    hosts = "".join(f"#  Rank {rank} Group 0 Pid 7 on node{rank // 2} device 0 [0x3d] A100\n"
                    for rank in range(ranks))
    return (before + hosts + NCCL_HEADING + "".join(
        f"{size * blocks} {size // 4} float {redop} {root} {us} 0.01 0.01 0 "
        f"{3 * us} 0.01 0.01 N/A\n"
        for size, us in rows)).encode()


class JobSizes(Case):
    def setUp(self):
        super().setUp()
        self.folder.write("m.json", machine(nodes="any", gpu={"launch_us": 0, "aware_mpi": True}))

    def add(self, text, *flags):
        return self.folder.result("calibrate", "--import", "m.json",
                                  self.folder.write("t.txt", text), "-o", "m.json", "--json",
                                  *flags)

    def predict(self, ranks, size, call="allreduce", **keys):
        step = graph([op("call", "collective", call=call, bytes=size, **keys)], ranks)
        return self.folder.result("simulate", self.folder.write("g.json", step),
                                  "--machine", "m.json", "--json")

    def assert_time(self, expected_us, *call, delta=0.01, **keys):
        self.assertAlmostEqual(self.predict(*call, **keys)["predicted_us"] / expected_us, 1,
                               delta=delta)

    def add_trees(self, *all_ranks, flags=(), factor=1):
        for ranks in all_ranks:
            rows = [(size, factor * tree_us(ranks, size)) for size in SIZES]
            self.add(osu("MPI Allreduce Latency", rows), "--ranks", ranks, *flags)

    def test_imported_jobs_replace_the_published_ones_of_a_named_machine(self):
        for name in ("dragonfly", "abci"):
            self.folder.result("calibrate", "--import", name, "-o", "m.json", "--json")
            self.add_trees(8)
            for ranks in (6, 12):
                found = self.add(nccl(ranks, [(1024, 30), (1 << 20, 300)]))["collectives"]
            self.assertEqual({row["ranks"] for row in found["allreduce"]["nccl"]}, {6, 12})
            self.assertEqual({row["ranks"] for row in found["allreduce"]["blocking"]}, {8})

    def test_each_job_is_kept_and_their_trend_is_read_off_and_continued(self):
        self.add_trees(2, 16, 4)
        widths = []
        for ranks in (2, 4, 16, 8, 64, 1024):
            for size in (8, 4096):
                self.assert_time(tree_us(ranks, size), ranks, size, delta=0.06)
            predicted = self.predict(ranks, 8)
            widths.append(predicted["predicted_interval_us"][1] / predicted["predicted_us"])
        self.assertEqual(widths[2:], sorted(set(widths[2:])))
        self.assertIn("trend of jobs of 2 to 16 ranks", " ".join(predicted["assumptions"]))

    def test_an_all_to_all_grows_with_its_ranks(self):
        for ranks in (2, 4, 8):
            rows = [(size, 10 + (ranks - 1) * size / 100) for size in (8, 4096, 65536)]
            self.add(osu("MPI All-to-All Personalized Exchange Latency", rows), "--ranks", ranks)
        self.assert_time(10 + 63 * 655.36, 64, 65536, "alltoall", delta=0.1)

    def test_host_memory_device_memory_and_nccl_each_have_their_own(self):
        self.add_trees(4, 8)
        self.add_trees(4, 8, flags=("--memory", "device"), factor=3)
        for ranks in (4, 8):
            self.add(nccl(ranks, [(size, tree_us(ranks, size) / 8) for size in SIZES]))
        self.assert_time(tree_us(16, 8), 16, 8)
        self.assert_time(3 * tree_us(16, 8), 16, 8, memory="device")
        self.folder.write("m.json", self.folder.read("m.json") | {"ranks_per_node": 2})
        self.assert_time(tree_us(16, 8) / 8, 16, 8, memory="device", via="nccl")

    def test_an_edit_of_the_links_shows_in_the_trend_and_an_import_of_them_does_not(self):
        self.add_trees(2, 4)
        fitted = self.folder.read("m.json")
        self.add(osu("MPI Latency", [(size, 9 + size / 1000) for size in SIZES]))
        self.assert_time(tree_us(16, 8), 16, 8)
        fitted["network"]["latency_us"] += 10
        self.folder.write("m.json", fitted)
        self.assertGreaterEqual(self.predict(16, 8)["predicted_us"], tree_us(16, 8) + 4 * 10)

    def test_nccl_tests_tell_their_call_and_their_ranks_or_are_refused(self):
        rows = [(64, 30), (4096, 40)]
        for call, keys in (("allreduce", {}), ("reduce", {"root": 0}),
                           ("bcast", {"redop": "none", "root": 0}),
                           ("reduce_scatter", {"blocks": 6}),
                           ("allgather", {"redop": "none", "blocks": 6,
                                          "before": "# Collective test starting: "
                                                    "all_gather_perf\n"})):
            table = self.add(nccl(6, rows, **keys))["collectives"][call]["nccl"]
            self.assertEqual([(row["ranks"], row["ranks_per_node"], row["bytes"], row["time_us"])
                              for row in table], [(6, 2, *row) for row in rows])
        for text, message in ((nccl(6, rows, "none", blocks=6), "which call"),
                              (nccl(6, rows).replace(b" 30 ", b" 30,5 "),
                               "line 8: is no sound row")):
            done = self.folder.run("calibrate", "--import", self.folder.write("t.txt", text))
            self.assertEqual(done.returncode, 2)
            self.assertIn(message, done.stderr)

    def test_one_run_of_imb_gives_every_job_by_its_slowest_rank(self):
        text = "".join(
            f"# Benchmarking Allreduce\n# #processes = {ranks}\n"
            " #bytes #repetitions t_min[usec] t_max[usec] t_avg[usec]\n 0 1000 0.03 0.04 0.03\n"
            + "".join(f" {size} 1000 1.00 {tree_us(ranks, size):.2f} 2.00\n" for size in SIZES)
            + f"\n# Benchmarking Barrier\n# #processes = {ranks}\n"
            f" #repetitions t_min[usec] t_max[usec] t_avg[usec]\n 1000 1.00 {9 * ranks}.00 2.00\n\n"
            for ranks in (2, 4, 8))
        self.add(text.encode())
        self.assert_time(tree_us(32, 512), 32, 512, delta=0.03)
        self.assert_time(36, 4, 0, "barrier")

    def test_streams_of_several_pairs_tell_by_size_how_a_node_shares_its_link(self):
        """One rank sends a small message in 1 us and 2,000 bytes a us; a node 4,000 bytes a us."""
        def table(pairs):
            return osu("MPI Multiple Bandwidth / Message Rate",
                       [(2 ** power, min(4000, pairs * min(2000, 2 ** power)))
                        for power in range(3, 21)], f"# [ pairs: {pairs} ] [ window size: 64 ]\n")
        self.add(table(1) + table(8), "--ranks-per-node", 8, "--eager-limit", 1 << 30)
        for size, expected_us in ((8, 1), (1 << 20, 8 * (1 << 20) / 4000)):
            step = graph(exchange(), 16, halo=messages(size, *((i, i + 8) for i in range(8))))
            self.assertAlmostEqual(self.folder.simulate(step, self.folder.read("m.json"))
                                   / expected_us, 1, delta=0.03)

    def test_the_quickest_multi_latency_stands_for_one_pair(self):
        def table(slowness):
            return osu("MPI Multi Latency", [(size, 2 + slowness * size / 1000)
                                             for size in (8, 4096, 1 << 20)])
        link = self.add(table(4) + table(1))["network"]
        self.assertAlmostEqual(link["bandwidth_bytes_per_s"] / 1e9, 1, delta=0.01)


class HostCosts(Case):
    """Times on paper, for messages that take 4 us and 1 us for 2,000 bytes."""

    def test_a_call_costs_its_host_once(self):
        computer = machine(collectives={"barrier": {"blocking": [{"call_us": 30}]}})
        step = graph([op("meet", "collective", call="barrier")], 8)
        self.assertEqual(self.folder.simulate(step, computer), 30 + 3 * 4)

    def test_messages_from_device_memory_cost_the_hosts_more(self):
        computer = machine({"device_send_us": 50}, {"aware_mpi": True})
        for memory, expected_us in (("host", 4 + 2), ("device", 2 * 50)):
            step = graph(exchange(memory=memory), halo=messages(2000, (0, 1), (0, 1)))
            self.assertEqual(self.folder.simulate(step, computer), expected_us)

    def test_an_offered_message_leaves_at_once_only_if_its_receive_came_first(self):
        step = graph([op("early", "cpu", time_us=10), op("late", "cpu", time_us=100), *exchange()],
                     halo=messages(100000, (0, 1)))
        for order, expected_us in (("recv early send late", 110), ("early send recv late", 164)):
            self.assertEqual(self.folder.simulate(step, machine({"rendezvous": "offered"}),
                                                  schedule(f"{order} recv_done send_done")),
                             expected_us)


if __name__ == "__main__":
    unittest.main()
