"""Trace files read alike however they were made and saved, and damaged ones get a message."""
import ctypes
import gzip
import json
import os
import random
import re
import subprocess
import unittest

from caliper import Rank, allreduce, save, shift, world
from commands import BUILD, GRAPH, MACHINE, WRONG_INPUT, CommandTest
from tracing import calls

AWKWARD = 'a=b, c\\d\n"é"'
PR_CAPBSET_DROP, CAP_DAC_OVERRIDE = 24, 1


def obey_permissions():
    """Root would write anywhere."""
    ctypes.CDLL(None).prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE, 0, 0, 0)


def small_run(**keys):
    ranks = world(3, **keys)
    for iteration in range(6):
        for rank in ranks:
            rank.event("begin", iteration)
            rank.work(AWKWARD, 100 * (1 + rank.rank))
        shift(ranks, 1)
        allreduce(ranks)
        for rank in ranks:
            rank.event("end", iteration)
    return ranks


class Caliper(CommandTest):
    def test_every_version_gives_the_same_ranks_calls_and_times(self):
        for version in "2.11", "2.7", "2.3":
            result = self.result("report", save(small_run(version=version), self.folder / version))
            self.assertEqual(calls(result), {"iteration#main": 18, AWKWARD: 18, "MPI_Send": 18,
                                             "MPI_Recv": 18, "MPI_Allreduce": 18})
            self.assertEqual([round(r["work_us"]) for r in result["by_rank"]], [600, 1200, 1800])
            self.assertEqual((result["warnings"], result["iterations"]), ([], 6))

    def test_file_reads_alike_however_it_was_saved(self):
        path = save(small_run(), self.folder / "run") / "1.cali"
        expected, text = self.result("report", "run"), path.read_text()
        for variant in (text.replace("\n", "\r\n").encode(), text.encode("utf-8-sig"),
                        text.replace("\n", " \n").encode(), text.rstrip().encode(),
                        f"\n{text}\n\n".encode(), text.encode() + bytes(10000)):
            path.write_bytes(variant)
            self.assertEqual(self.result("report", "run"), expected)

    def test_cut_off_file_gives_what_it_holds_with_a_warning_and_is_no_outlier(self):
        path = save(small_run(), self.folder / "run") / "3.cali"
        text = path.read_text()
        half = text.index("\n", [m.start() for m in re.finditer("data=1=0=800=", text)][2]) + 1
        for length in half, half + 20, 30, 0:
            path.write_text(text[:length])
            run = self.rehearse("report", "run", "--json")
            result = json.loads(run.stdout)
            self.assertIn("3.cali is cut off", run.stderr)
            self.assertEqual([r["cut_off"] for r in result["by_rank"]], [True, False, False])
            self.assertEqual(calls(result)["MPI_Send"], 12 + (3 if length >= half else 0))
            self.assertNotIn(0, result["outlier_ranks"])

    def test_a_decimal_comma_is_refused_with_its_line(self):
        folder = save(small_run(version="2.7"), self.folder / "run")
        path = folder / "1.cali"
        text = path.read_text()
        path.write_text(re.sub(r"(?<==0)\.", r"\\,", text))
        self.assertRegex(self.message("report", "run", status=WRONG_INPUT),
                         r"1.cali: line \d+: .*decimal comma")
        path.write_text(re.sub(r"(?<==0)\.", ",", text))
        self.assertIn("comma within a number", self.message("report", "run", status=WRONG_INPUT))

    def test_files_of_two_runs_are_refused(self):
        folder = save(small_run(), self.folder / "run")
        (folder / "earlier.cali").write_text(Rank(7, 8).text())
        self.assertIn("run with 8 ranks, and an earlier file of one with 3",
                      self.message("report", "run", status=WRONG_INPUT))

    def test_pipe_is_refused_without_waiting_for_it(self):
        os.mkfifo(self.folder / "x.cali")
        self.assertIn("is a pipe", self.message("report", "x.cali", status=WRONG_INPUT))

    def test_ranks_keep_their_numbers_when_others_are_missing(self):
        result = self.result("report", save(small_run()[1:], self.folder / "run"))
        self.assertEqual([rank["rank"] for rank in result["by_rank"]], [1, 2])
        self.assertIn("only 2 of the run's 3 ranks", result["warnings"][0])

    def test_messages_on_a_part_of_the_world_are_followed(self):
        """The communicator's ranks 0 and 1 are the world's 258 and 26."""
        sender, receiver = ranks = [Rank(258, 300), Rank(26, 300)]
        allreduce(ranks)
        sender.work("solve", 500)
        for rank, name, peer in ((sender, "MPI_Send", {"mpi_msg_dst": 1}),
                                 (receiver, "MPI_Recv", {"mpi_msg_src": 0})):
            members = rank.node(rank.attribute("mpi.comm.list"), "02:1:0:0:1a:0:0:0:")
            rank.call(name, 520, references=[members], mpi_msg_tag=7, mpi_msg_size=64, **peer)
        communication = self.result("report", save(ranks, self.folder / "run"))["communication"]
        self.assertEqual((communication["bytes"], communication["late_sender_us"]), (64, 500))

    def test_page_of_a_read_only_folder_goes_to_the_working_one(self):
        folder = save(small_run(), self.folder / "run")
        folder.chmod(0o555)
        self.addCleanup(folder.chmod, 0o755)

        def report(cwd):
            return subprocess.run([BUILD / "bin/rehearse", "report", folder], cwd=cwd, text=True,
                                  capture_output=True, preexec_fn=obey_permissions)
        self.assertIn("3 ranks", report(self.folder).stdout)
        self.assertTrue((self.folder / "report.html").exists())
        self.assertRegex(report(folder).stderr, "with -o.*cannot be written")

    def test_wrong_files_are_refused_with_the_cause(self):
        text = small_run()[0].text()
        for content, cause in ((text.replace("event.begin#", "sum#"), "holds no events"),
                               (text.replace("__rec=ctx", "ctx", 1), "line 7: is no record"),
                               (text.replace("ref=", "ref=999", 1), "not defined"),
                               (text + small_run()[1].text(), "ranks 0 and 1"), ("", "is empty")):
            (self.folder / "x.cali").write_text(content)
            self.assertRegex(self.message("report", "x.cali", status=WRONG_INPUT),
                             f"x.cali: .*{cause}")
        for content in (gzip.compress(text.encode(), mtime=0), text.replace("\n", "\r").encode(),
                        *(text.encode(name) for name in ("utf-16", "utf-16-le", "utf-16-be"))):
            (self.folder / "x.cali").write_bytes(content)
            self.assertRegex(self.message("report", "x.cali", status=WRONG_INPUT),
                             "rehearse: x.cali: line 1: .*save the file as UTF-8")
        (self.folder / "x.cali").write_text(text)
        self.assertIn("both hold rank 0",
                      self.message("report", "x.cali", "x.cali", status=WRONG_INPUT))


class Native(CommandTest):
    def setUp(self):
        super().setUp()
        subprocess.run([BUILD / "tests/synthetic-trace", self.folder / "run", "2", "200"],
                       check=True)
        self.path = self.folder / "run/rank-1.trace"

    def test_cut_off_file_gives_what_it_holds_with_a_warning(self):
        whole = self.path.read_bytes()
        for length in 0, 10, 170, len(whole) // 2, len(whole) - 1:
            self.path.write_bytes(whole[:length])
            result = self.result("report", "run")
            self.assertIn("rank-1.trace is cut off", result["warnings"][0])
            self.assertAlmostEqual(calls(result)["step"], 10 + 10 * length / len(whole), delta=1)

    def test_newer_format_is_refused(self):
        self.path.write_bytes(self.path.read_bytes().replace(b"RHTRACE2", b"RHTRACE3"))
        self.assertIn("newer", self.message("report", "run", status=WRONG_INPUT))

    def test_damage_never_crashes(self):
        whole, dice = self.path.read_bytes(), random.Random(1)
        for _ in range(60):
            damaged = bytearray(whole)
            for _ in range(3):
                damaged[int(dice.random() ** 2 * len(whole))] = dice.randrange(256)
            self.path.write_bytes(damaged)
            process = self.start("report", "run")
            process.communicate()
            self.assertIn(process.returncode, (0, WRONG_INPUT))


class Simulated(CommandTest):
    def export(self, graph, **machine):
        self.rehearse("simulate", self.write("graph.json", graph), "--machine",
                      self.machine(**machine), "--trace", "step.trace")
        result = self.result("report", "step.trace", "--chrome", "chrome.json")
        return result, self.read("chrome.json")["traceEvents"]

    def test_step_has_the_times_worked_out_on_paper_and_its_messages(self):
        result, events = self.export(GRAPH)
        spans = [(e["name"], e["ts"], e["dur"]) for e in events if e["ph"] == "X" and e["pid"] == 1]
        self.assertEqual(spans, [("pack", 0, 20), ("send", 20, 0), ("recv", 20, 0),
                                 ("recv_done", 20, 60), ("send_done", 80, 0), ("local", 80, 100),
                                 ("remote", 180, 30), ("send (transfer)", 20, 50)])
        self.assertEqual((result["ranks"], result["communication"]["bytes"]), (2, 100000))
        self.assertEqual(sorted((e["id"], e["ph"], e["pid"]) for e in events if "id" in e),
                         [(1, "f", 0), (1, "s", 1), (2, "f", 1), (2, "s", 0)])

    def test_slow_rank_of_a_graph_is_found(self):
        graph = {"format": "rehearse-graph/1", "name": "uneven", "ranks": 4, "ops": [
            {"name": "solve", "kind": "cpu", "time_us": [500, 500, 900, 500]},
            {"name": "sum", "kind": "collective", "call": "allreduce", "bytes": 8,
             "after": ["solve"]}]}
        result, _ = self.export(graph)
        self.assertEqual(result["outlier_ranks"], [2])
        self.assertEqual(result["communication"]["collective_wait_us"], 3 * 400)

    def test_kernel_hides_a_message_while_the_host_waits_for_it(self):
        """The message takes 510 us and 50 more for its bytes."""
        gpu = {"per_node": 2, "launch_us": 0, "copy_bandwidth_bytes_per_s": 1e10}
        network = {**MACHINE["network"], "latency_us": 510}
        for kernel_us, hidden_us, stakes_us in (250, 250, [310]), (900, 560, []):
            kernel = {"name": "k", "kind": "gpu", "time_us": kernel_us}
            graph = {**GRAPH, "ops": [kernel, *(
                {key: value for key, value in op.items() if key != "after"}
                for op in GRAPH["ops"] if op["kind"] != "cpu")]}
            result, _ = self.export(graph, gpu=gpu, network=network)
            communication = result["communication"]
            self.assertEqual([finding["stake_us"] for finding in result["findings"]], stakes_us)
            self.assertEqual((communication["under_way_us"], communication["hidden_us"]),
                             (2 * 560, 2 * hidden_us))

    def test_ops_whose_names_differ_in_one_bit_stay_apart(self):
        graph = json.loads(json.dumps(GRAPH).replace('"pack"', '"rend"'))
        self.assertEqual(calls(self.export(graph)[0])["rend"], 2)

    def test_kernel_has_a_lane_of_its_own(self):
        graph = {"format": "rehearse-graph/1", "name": "kernel", "ranks": 1, "ops": [
            {"name": "k", "kind": "gpu", "time_us": 40}]}
        gpu = {"per_node": 1, "launch_us": 5, "copy_bandwidth_bytes_per_s": 1e10}
        _, events = self.export(graph, gpu=gpu)
        lanes = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
        self.assertEqual([(lanes[e["tid"]], e["name"], e["ts"], e["dur"])
                          for e in events if e["ph"] == "X"],
                         [("host", "(wait for the device)", 5, 40), ("stream 0", "k", 5, 40)])


if __name__ == "__main__":
    unittest.main()
