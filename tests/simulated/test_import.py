"""calibrate --import, on tables made from known figures and on published ones."""
import os
import statistics
import unittest
from pathlib import Path

from documents import exchange, graph, machine, messages, op, schedule, wait
from harness import ROOT, Case

DATA = Path(os.environ.get("REHEARSE_SHARED", ROOT.parent / "shared")) / "data/osu"
SIZES = [2**power for power in range(0, 23, 2)]


def one_way_us(size):
    return 3 + size / 1000


def osu(title, value, sizes=SIZES):
    return f"# OSU {title} Test v7.5\n# Size  Value\n" + "".join(
        f"{size:<10}{value(size):18.2f}\n" for size in sizes)


LATENCY = osu("MPI Latency", one_way_us)
STREAM = osu("MPI Bandwidth", lambda size: size / (0.5 + size / 2000))


class Importing(Case):
    def load(self, *texts, flags=""):
        names = [self.folder.write(f"t{i}.txt", text.encode() if isinstance(text, str) else text)
                 for i, text in enumerate(texts)]
        return self.folder.result("calibrate", "--import", *names, "--json", *flags.split())

    def times(self, imported, channels, memory="host"):
        """The time of each list of messages, as alternatives of one graph."""
        groups, schedules = [], []
        for name in map(str, range(len(channels))):
            ops = [op(kind + name, kind, channel=name, memory=memory) for kind in ("recv", "send")]
            ops += [wait(posted["name"]) for posted in ops]
            groups.append(op("g" + name, "group", ops=ops))
            schedules.append(schedule(" ".join(each["name"] for each in ops), pick="g" + name))
        step = graph([op("pick", "choice", of=groups)],
                     **{str(i): channel for i, channel in enumerate(channels)})
        return self.folder.examine("times", step, imported, schedules)

    def lone(self, imported, sizes, memory="host"):
        return self.times(imported, [messages(size, (0, 1)) for size in sizes], memory)

    def assert_close(self, values, expected, tolerance):
        for value, wanted in zip(values, expected, strict=True):
            self.assertAlmostEqual(value, wanted, delta=wanted * tolerance)


class MadeTables(Importing):
    def test_each_suite_gives_the_same_message_times(self):
        rows = [(size, one_way_us(size), size * 8 / one_way_us(size)) for size in SIZES]
        for text in (LATENCY,
                     "# Benchmarking PingPong\n" + "".join(
                         f"{size} 1000 {us:.2f} {bits / 8:.2f}\n" for size, us, bits in rows)
                     + "# Benchmarking PingPing\n0 1000 9.00 0.00\n8388608 10 9.00 0.00\n",
                     "".join(f"{size} {bits / 1.048576:f} {us / 1e6:.8f}\n"
                             for size, us, bits in rows),
                     "".join(f"{size} {bits / 1e3:f} 0.0 9.0 {us:.2f}\n"
                             for size, us, bits in rows),
                     "".join(f" 0: {size} bytes 9 times --> {bits / 1.048576:.2f} Mbps "
                             f"in {us:.2f} usec\n" for size, us, bits in rows)):
            with self.subTest(text[:30]):
                self.assert_close(self.lone(self.load(text), [0, 5000, 10**7]),
                                  [3, 8, 10003], 0.005)

    def test_a_table_reads_the_same_however_it_was_saved(self):
        lines = LATENCY.splitlines(keepends=True)
        for text in (LATENCY.replace("\n", "\r\n"), "\ufeff" + LATENCY,
                     LATENCY.replace("  ", "\t"), LATENCY.rstrip(),
                     "".join("0: " + line for line in lines), LATENCY + "\n2 2\n",
                     "".join("[1,0]<stdout>:" + line for line in lines), LATENCY + "8388608  83",
                     *("".join(stamp + line for line in lines) for stamp in (
                         "Tue Dec 29 12:15:57 2026<stdout>:", "[12:15:57] 0: ", "Dec  9 12:15:57 ",
                         "[Tue Dec 29 12:15:57 2026][1,0]<stdout>: ", "2026-12-29T12:15:57.1Z ")),
                     LATENCY.replace("\n", "\r"),
                     "7 more processes have sent help\n".join(lines)):
            with self.subTest(text[:30]):
                self.assertEqual(self.load(text)["network"], self.load(LATENCY)["network"])

    def test_a_stream_gives_the_gap_and_two_streams_count_both_directions(self):
        both = osu("MPI Bi-Directional Bandwidth", lambda size: 2 * size / (0.5 + size / 1600))
        one, two = messages(4096, *[(0, 1)] * 101), messages(2**22, *[(0, 1), (1, 0)] * 50)
        times_us = self.times(self.load(LATENCY, STREAM + both), [one[:1], one, two[:2], two])
        self.assert_close([times_us[0], (times_us[1] - times_us[0]) / 100,
                           (times_us[3] - times_us[2]) / 49],
                          [one_way_us(4096), 0.5 + 4096 / 2000, 2**22 / 1600], 0.01)

    def test_command_lines_and_flags_say_which_link_and_which_memory(self):
        on_gpu = osu("MPI-CUDA Latency", lambda size: 2 * one_way_us(size))
        local = self.load(f"$ srun -n2 -N 1 osu_latency H H\n{on_gpu}")
        self.assertEqual((local["nodes"], "network" in local, "gpu" in local), (1, False, False))
        self.assert_close(self.lone(local, [1000]), [8], 0.01)
        both = self.load(LATENCY, on_gpu, flags="--intra-node t0.txt --eager-limit 99 --nodes 5")
        self.assert_close(self.lone(both, [1000]) + self.lone(both, [1000], "device"), [4, 8], 0.01)
        self.assertEqual((both["nodes"], both["intra_node"]["eager_limit_bytes"]), (5, 99))
        self.assertNotIn("gpu", self.load(on_gpu, flags="--memory host"))

    def test_tables_replace_only_their_own_part_of_a_machine(self):
        self.folder.write("base.json", machine(intra_node={"latency_us": 1}))
        self.load(STREAM, flags="--import base.json -o base.json")
        changed = self.load(LATENCY, STREAM, flags="--import base.json -o base.json")
        self.assert_close(self.lone(changed, [1000]), [4], 0.01)
        self.assertEqual(self.folder.result("calibrate", "--import", "base.json", "--json"),
                         changed)
        self.assertEqual((changed["nodes"], changed["gpu"]["launch_us"],
                          changed["network"]["eager_limit_bytes"]), (16, 3, 32768))

    def test_a_collective_needs_its_ranks(self):
        text = osu("MPI Broadcast Latency", one_way_us)
        self.assertIn("give --ranks", " ".join(self.load(text)["notes"]))
        step = graph([op("spread", "collective", call="bcast", bytes=4096)], 4)
        self.assert_close([self.folder.simulate(step, self.load(text, flags="--ranks 4"))],
                          [one_way_us(4096)], 0.01)

    def test_what_is_no_usable_table_is_refused(self):
        for text, cause in [("", "has no table"), ("1 2.0\n2 2.1\n", "has no table"),
                            (LATENCY.replace("3.26", "nan"), "line 7: is no sound row"),
                            (LATENCY.replace("3.26", "-3.26"), "line 7: is no sound row"),
                            (LATENCY.replace("4197.30", "4,197.30"), "line 14: is no sound row"),
                            (osu("MPI Latency", one_way_us, []), "has no rows"),
                            (osu("MPI_Put Latency", one_way_us), "cannot be imported"),
                            ("srun osu_latency H D\n" + LATENCY, "between host and device")]:
            with self.subTest(cause):
                done = self.folder.run("calibrate", "--import",
                                       self.folder.write("t.txt", text.encode()), "-o", "m.json")
                self.assertEqual(done.returncode, 2)
                self.assertRegex(done.stderr, f"t.txt: .*{cause}")
                self.assertFalse((self.folder.path / "m.json").exists())

    def test_tables_that_disagree_are_refused_and_repeats_are_pooled(self):
        for other in (lambda size: 30 + size / 1000, lambda size: 3 + size / 400):
            text = LATENCY + osu("MPI Latency", other)
            done = self.folder.run("calibrate", "--import",
                                   self.folder.write("t.txt", text.encode()))
            self.assertEqual(done.returncode, 2)
            self.assertRegex(done.stderr, "t.txt: line 15: .* disagrees with .* t.txt, line 1:")
        again = osu("MPI Latency", lambda size: (9 if size == 64 else 1.1) * one_way_us(size))
        pooled = self.load(LATENCY, again)
        self.assert_close(self.lone(pooled, [1000]), [4.2], 0.02)
        self.assertIn("differ by 10%", " ".join(pooled["notes"]))

    def test_a_command_line_keeps_the_tables_of_two_links_apart(self):
        near = osu("MPI Latency", lambda size: 0.5 + size / 8000)
        for within, between in (("--host a,a", "--host a,b"), ("-H a:2,b:2", "-H a:1,b:1"),
                                ("-hosts a", "-H a:2,b:2 --map-by node"),
                                ("--map-by ppr:2:node", "-N 1"), ("-npernode 2", "-H $A")):
            both = self.load(f"mpirun -np 2 {within} x\n{near}mpirun -np 2 {between} x\n{LATENCY}")
            self.assert_close([both[link]["latency_us"] for link in ("intra_node", "network")],
                              [0.5, 3], 0.02)

    def test_the_bytes_that_a_datatype_transmits_count(self):
        for title, value in (("Latency", one_way_us), ("Bandwidth", lambda size: 1000)):
            for verdict in ("", "Pass"):
                text = f"# OSU MPI {title} Test v7.4\n# Size Value Transmit Size\n" + "".join(
                    f"{4 * size} {value(size):.2f} {verdict} {size}\n" for size in SIZES)
                link = self.load(text)["network"]
                self.assert_close([link["bandwidth_bytes_per_s"]], [1e9], 0.01)

    def test_a_short_table_gets_its_bandwidth_from_another(self):
        rate = osu("MPI Bandwidth", lambda size: 2000, [2**26])
        for sizes in ([1], [0, 1, 2, 4, 8], [1, 64, 4096]):
            short = osu("MPI Latency", lambda size: 3 + size / 2000, sizes)
            self.assert_close(self.lone(self.load(short, rate), [1, 8000, 10**7]),
                              [3, 7, 5003], 0.01)
        self.assert_close(self.lone(self.load(rate), [8000]), [4], 0.01)
        alone = self.load(osu("MPI Latency", one_way_us, [8]))
        small = graph(exchange(), halo=messages(8, (0, 1)))
        self.assert_close([self.folder.simulate(small, alone)], [3], 0.01)
        done = self.folder.run("simulate", *self.folder.inputs(
            graph(exchange(), halo=messages(10**6, (0, 1))), alone))
        self.assertIn("has no network.bandwidth_bytes_per_s", done.stderr)

    def test_the_message_rate_test_of_one_pair_is_a_stream(self):
        def rates(pairs):
            return STREAM.replace("Bandwidth", "Multiple Bandwidth / Message Rate").replace(
                "# Size", f"# [ pairs: {pairs} ] [ window size: 64 ]\n# Size")
        self.assertEqual(self.load(rates(1))["network"], self.load(STREAM)["network"])
        self.assertIn("node_gap", self.load(LATENCY, rates(16))["network"])

    def test_the_latency_test_of_many_pairs_is_a_ping_pong_among_two_ranks(self):
        text = osu("MPI Multi Latency", one_way_us)
        self.assertEqual(self.load(text, flags="--ranks 2")["network"],
                         self.load(LATENCY)["network"])

    def test_a_stream_far_slower_than_the_ping_pong_is_of_another_link(self):
        for title in ("Bandwidth", "Bi-Directional Bandwidth"):
            text = LATENCY + osu(f"MPI {title}", lambda size: 100)
            done = self.folder.run("calibrate", "--import",
                                   self.folder.write("t.txt", text.encode()))
            self.assertEqual(done.returncode, 2)
            self.assertRegex(done.stderr, f"line 15: OSU MPI {title} disagrees with .* line 1:")

    def test_of_a_collectives_tables_each_job_counts_in_any_order(self):
        def job(ranks, factor):
            return f"mpirun -np {ranks} -ppn 1 x\n" + osu(
                "MPI Allreduce Latency", lambda size: factor * one_way_us(size))
        small, large = (self.load(LATENCY, each)["collectives"]["allreduce"]["blocking"]
                        for each in (job(2, 9), job(8, 4)))
        for jobs in ((job(8, 4), job(2, 9)), (job(2, 9), job(8, 4))):
            imported = self.load(LATENCY, *jobs)
            self.assertEqual(imported["collectives"]["allreduce"]["blocking"], small + large)
            self.assertIn("allreduce: fitted to 2 and 8 ranks", " ".join(imported["notes"]))
        done = self.folder.run("calibrate", "--import",
                               self.folder.write("t.txt", (job(8, 4) + job(8, 40)).encode()))
        self.assertEqual(done.returncode, 2)
        self.assertIn("disagrees", done.stderr)

    def test_notes_on_costs_go_when_a_table_replaces_those_costs(self):
        table = self.folder.write("t.txt", LATENCY.encode())

        def notes(*words):
            return " ".join(self.folder.result("calibrate", "--import", *words, "--json")["notes"])
        self.assertIn("intra_node: round figures", notes("infiniband", table))
        self.assertNotIn("intra_node: round", notes("infiniband", "--intra-node", table))
        replaced = notes("dragonfly", table)
        self.assertNotIn("network, host memory", replaced)
        for kept in ("network, device memory", "network: assumed", "intra_node: only streams"):
            self.assertIn(kept, replaced)
        self.assertIn("missing: a table", notes(table, "-o", "m.json"))
        self.assertNotIn("missing: a table", notes("m.json", "--intra-node", table))

    def test_many_tables_leave_room_for_what_was_assumed(self):
        self.assertIn("there is no ping-pong table", " ".join(self.load(STREAM * 40)["notes"]))

    def test_a_machine_written_as_a_platform_gives_the_same_times(self):
        step = graph(exchange(), 9, halo=messages(20000, (0, 8), (1, 8), (2, 7), (3, 1)))
        shape = {"shape": "dragonfly", "nodes_per_switch": 2, "switches_per_group": 2, "hop_us": 7}
        for keys in ({}, {"topology": shape}):
            words = self.folder.inputs(step, machine(nodes="any", **keys))
            before = self.folder.result("simulate", *words, "--json")
            self.folder.result("calibrate", "--import", "m.json", "--nodes", 9,
                               "-o", "p.xml", "--json")
            after = self.folder.result("simulate", "g.json", "--machine", "p.xml", "--json")
            self.assertAlmostEqual(after["predicted_us"], before["predicted_us"], 3)


@unittest.skipUnless(DATA.is_dir(), "the shared benchmark outputs are absent")
class PublishedTables(Importing):
    PING_PONGS = [("ib_edr_latency.txt", 1, 1), ("ib_hdr100_latency.txt", 1, 1),
                  ("efa_latency.txt", 1, 1), ("ib_gpudirect_dd_latency.txt", 1, 1),
                  ("slingshot11_dd_bibw_latency_joblog.txt", 1, 1),
                  ("ib_hdr100_imb_pingpong.txt", 2, 1), ("netpipe_np.out", 2, 1e6)]

    @staticmethod
    def rows(text, column=1, unit=1):
        """Of the last table."""
        return {int(words[0]): float(words[column]) * unit
                for words in map(str.split, text.splitlines()) if words and words[0].isdigit()}

    def test_messages_follow_each_ping_pong_and_sizes_left_out_of_it(self):
        for name, column, unit in self.PING_PONGS:
            with self.subTest(name):
                text = (DATA / name).read_text()
                rows = self.rows(text, column, unit)
                memory = "device" if "_dd_" in name else "host"
                simulated = self.lone(self.load(text), rows, memory)
                self.assertLess(statistics.median(
                    abs(us / wanted - 1) for us, wanted in zip(simulated, rows.values())), 0.05)
                left_out = [16, 1024, 1048576]
                gone = {str(size + near) for size in left_out for near in (-3, 0, 3)}
                rest = [line for line in text.splitlines() if not gone & set(line.split()[:1])]
                self.assert_close(self.lone(self.load("\n".join(rest)), left_out, memory),
                                  [rows[size] for size in left_out], 0.1)

    def test_an_allreduce_is_a_collective_and_leaves_the_links_alone(self):
        text = (DATA / "allreduce_8ranks_launcher_noise.txt").read_text()
        rows = self.rows(text)
        ping_pong = (DATA / "ib_hdr100_latency.txt").read_text()
        self.assertIn("give --ranks", " ".join(self.load(text)["notes"]))
        alone = self.load(text, flags="--ranks 8 --nodes 2 --ranks-per-node 4")
        both = self.load(ping_pong, text, flags="--ranks 8 --ranks-per-node 4")
        self.assertEqual((alone["nodes"], alone["ranks_per_node"], "network" in alone),
                         (2, 4, False))
        self.assertEqual(both["network"], self.load(ping_pong)["network"])
        sizes = [8, 4096, 2**20]
        steps = [graph([op("sum", "collective", call="allreduce", bytes=n)], 8) for n in sizes]
        for imported in (alone, both):
            self.assert_close([self.folder.simulate(step, imported) for step in steps],
                              [rows[size] for size in sizes], 0.1)

    def test_a_latency_that_falls_is_followed(self):
        imported = self.load((DATA / "slingshot11_dd_bibw_latency_joblog.txt").read_bytes())
        self.assert_close(self.lone(imported, [128, 256], "device"), [12.45, 3.76], 0.03)

    def test_large_messages_stream_at_each_published_rate(self):
        paths = sorted(DATA.glob("*bw.txt"))
        self.assertEqual(len(paths), 6)
        for path in paths:
            with self.subTest(path.name):
                pairs = [(0, 1), (1, 0)] if "bibw" in path.name else [(0, 1)]
                window = messages(2**22, *pairs * 64)
                time_us, = self.times(self.load(path.read_bytes()), [window])
                self.assert_close([len(window) * 2**22 / time_us],
                                  [self.rows(path.read_text())[2**22]], 0.05)


if __name__ == "__main__":
    unittest.main()
