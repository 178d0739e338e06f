"""Profiles of PyTorch and Nsight Systems are read, and their steps replay without their waits."""
import gzip
import io
import re
import tarfile
import unittest
from pathlib import Path

from commands import ROOT, WRONG_INPUT, CommandTest
from profiles import Process, kineto, nsight, staged_halo

RECORDED = ROOT.parent / "shared/recorded"


def training(steps, body):
    process = Process()
    for step in range(steps):
        start = process.now
        body(process)
        process.ranges.append({"name": f"ProfilerStep#{step}", "start": start,
                               "time": process.now - start})
    return process


def two_streams(process):
    """4 + 100 + 50 + 2 us: `second` waits for `first`, by an event that the file does not name."""
    ended = process.launch("first", 100)
    process.call("cudaStreamWaitEvent", 1)
    process.launch("second", 50, stream=9, not_before=ended)
    process.synchronise()


class ProfileTest(CommandTest):
    def put(self, name, text):
        (self.folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return name

    def replay_with(self, name, factor):
        """The step's time once that op takes so many times as long."""
        graph = self.read("out/graph.json")
        op = next(op for op in graph["ops"] if op["name"].startswith(name))
        time = op["time_us"]
        op["time_us"] = [t * factor for t in time] if isinstance(time, list) else time * factor
        result = self.result("simulate", self.write("edited.json", graph), "--machine",
                             "out/machine.json")
        return result["predicted_us"]

    def kinds(self, *words):
        return [item["kind"] for item in self.result("advise", *words)["advice"]]


class Kineto(ProfileTest):
    def test_wait_between_streams_is_inferred_and_simulated(self):
        name = self.put("t.json", kineto(training(5, two_streams)))
        result = self.result("infer", name, "-o", "out")
        self.assertEqual((result["ranks"], result["steps"], result["measured_us"]), (1, 5, 156))
        self.assertAlmostEqual(result["replayed_us"], 156, delta=0.1)
        self.assertAlmostEqual(self.replay_with("first", 0.5), 106, delta=0.1)

    def test_event_without_a_time_is_left_out_with_a_warning(self):
        text = kineto(training(5, two_streams))
        lost = self.put("lost.json", re.sub(r'"ts": [\d.]+', '"ts": null', text, count=1))
        result = self.result("advise", lost)
        self.assertEqual(result["measured_run_us"], 5 * 156)
        self.assertIn('1 of its events lack a number in "ts"', result["warnings"][0])
        quoted = self.put("quoted.json", re.sub(r'"ts": ([\d.]+)', r'"ts": "\1"', text))
        self.assertIn('lack a number in "ts"', self.message("infer", quoted, status=WRONG_INPUT))

    def test_search_keeps_the_order_that_was_seen(self):
        self.result("infer", self.put("t.json", kineto(training(5, two_streams))), "-o", "out")
        best = self.result("search", "out/graph.json", "--machine", "out/machine.json")["best"]
        self.assertGreater(best["predicted_us"], 150)

    def ranks_of_allreduce(self):
        """Rank 1 works 300 us longer, and the call itself takes 40 us."""
        def body(rank):
            def step(process):
                start = process.now
                process.launch("backward", 100 + 300 * rank)
                args = {"Collective name": "allreduce", "In msg nelems": 1000, "dtype": "Half",
                        "Group size": 2}
                waited = start + 404 - process.free[7]
                process.launch("ncclDevKernel_AllReduce_Sum_f16", waited + 40, args=args)
                process.synchronise()
            return step
        return [kineto(training(4, body(rank)), rank, 2) for rank in range(2)]

    def test_wait_inside_nccl_is_taken_out(self):
        names = [self.put(f"r{rank}.json", text)
                 for rank, text in enumerate(self.ranks_of_allreduce())]
        result = self.result("infer", *names, "-o", "out")
        self.assertAlmostEqual(result["replayed_us"], 446, delta=0.5)
        self.assertAlmostEqual(self.replay_with("backward", 0.5), 246, delta=0.5)
        call = next(op for op in self.read("out/graph.json")["ops"] if op["kind"] == "collective")
        self.assertEqual((call["call"], call["bytes"], call["via"]), ("allreduce", 2000, "nccl"))
        self.assertEqual(self.kinds(*names)[0], "balance")

    def test_missing_ranks_are_assumed_aloud(self):
        result = self.result("infer", self.put("r.json", self.ranks_of_allreduce()[1]), "-o", "out")
        self.assertEqual((result["ranks"], result["profiled_ranks"]), (2, 1))
        self.assertIn("holds 1 of 2 ranks", result["assumptions"][0])

    def test_folder_gzip_archive_and_byte_order_mark_give_the_same(self):
        texts = [text.encode() for text in self.ranks_of_allreduce()]
        (self.folder / "ranks").mkdir()
        self.put("ranks/a.json.gz", gzip.compress(texts[0]))
        self.put("ranks/b.json", b"\xef\xbb\xbf" + texts[1].replace(b"\n", b"\r\n"))
        self.put("ranks/notes.json", "{}")
        with tarfile.open(self.folder / "all.tar.gz", "w:gz") as archive:
            for rank, text in enumerate(texts):
                member = tarfile.TarInfo(f"run/{rank}.json")
                member.size = len(text)
                archive.addfile(member, io.BytesIO(text))
        self.assertEqual(self.result("infer", "ranks"), self.result("infer", "all.tar.gz"))
        self.assertEqual(self.result("report", "ranks")["iterations"], 4)

    def test_file_that_is_cut_off_gives_what_it_holds(self):
        whole = kineto(training(20, two_streams)).encode()
        for name, text in ("a.json", whole), ("b.json.gz", gzip.compress(whole)):
            run = self.rehearse("report", self.put(name, text[:len(text) * 9 // 10]))
            self.assertIn(f"{name} is cut off", run.stderr)

    def test_broken_event_is_refused_with_its_place(self):
        text = kineto(training(3, two_streams)).replace('"ts":', '"ts"', 1)
        self.assertRegex(self.message("infer", self.put("t.json", text), status=WRONG_INPUT),
                         r"t.json: byte \d+: .* not JSON")

    def test_launches_of_short_kernels_call_for_a_cuda_graph(self):
        def body(process):
            for _ in range(20):
                process.launch("short", 1)
            process.synchronise()
        first = self.result("advise", self.put("t.json", kineto(training(6, body))))["advice"][0]
        self.assertEqual(first["kind"], "cuda_graph")
        self.assertAlmostEqual(first["gain"], 83 / (8 + 20 + 2), delta=0.1)

    def test_synchronisation_between_launches_is_dropped(self):
        def body(process):
            for name in "ab":
                process.launch(name, 50)
                process.synchronise()
                process.work(30)
        self.assertEqual(self.kinds(self.put("t.json", kineto(training(6, body))))[0],
                         "drop_synchronisation")

    def test_short_kernel_behind_a_long_one_gets_priority(self):
        def body(process):
            ended = process.launch("bulk", 500)
            process.launch("edge", 20, stream=9, not_before=ended)
            process.call("cudaStreamSynchronize", process.free[9] + 2 - process.now)
            process.work(400)
        self.assertIn("priority", self.kinds(self.put("t.json", kineto(training(6, body)))))


class Nsight(ProfileTest):
    def setUp(self):
        super().setUp()
        nsight(self.folder / "p.sqlite", [staged_halo(rank, 10) for rank in range(2)])

    def test_step_with_copies_and_mpi_replays(self):
        result = self.result("infer", "p.sqlite", "-o", "out")
        step_us = 4 + 15 + 2 + 30 + 4 + 15 + 200 + 2 + 5
        self.assertAlmostEqual(result["measured_us"], step_us, delta=0.1)
        self.assertAlmostEqual(result["replayed_us"], step_us, delta=1)
        self.assertEqual((result["messages"], result["bytes"]), (2, 200000))
        self.assertAlmostEqual(self.replay_with("stencil", 0.5), step_us - 100, delta=1)
        call = next(op for op in self.read("out/graph.json")["ops"] if op["kind"] == "collective")
        self.assertEqual(call["bytes"], 8)

    def test_staged_exchange_gets_the_changes_for_it(self):
        self.assertLessEqual({"gpu_aware_mpi", "overlap_exchange"},
                             set(self.kinds("p.sqlite", "-o", "out")))
        priced = self.read("out/advice.json")
        self.assertIn("MPI_Isend", priced["advice"][0]["sites"])

    def test_file_that_is_cut_off_is_read_or_refused_as_such(self):
        whole = (self.folder / "p.sqlite").read_bytes()
        for name, text in ("a.sqlite", whole), ("b.sqlite.gz", gzip.compress(whole)):
            self.assertRegex(self.message("infer", self.put(name, text[:len(text) // 2]),
                                          status=WRONG_INPUT), f"{name}: is cut off")

    def test_report_is_exported_with_nsys_or_gets_the_command(self):
        self.put("run.nsys-rep", "NVIDIA Tegra Profiler Report")
        self.environment["PATH"] = str(self.folder)
        self.assertIn("nsys export -t sqlite -o 'run.sqlite' 'run.nsys-rep'",
                      self.message("infer", "run.nsys-rep", status=WRONG_INPUT))
        self.put("nsys", '#!/bin/sh\n[ "$1 $3" = "export sqlite" ] && /bin/cp p.sqlite "$5"\n')
        (self.folder / "nsys").chmod(0o755)
        self.assertEqual(self.result("infer", "run.nsys-rep")["ranks"], 2)


@unittest.skipUnless(RECORDED.is_dir(), "needs the recorded profiles")
class Recorded(CommandTest):
    def test_every_profile_is_read_and_its_step_replays(self):
        for path in sorted([*RECORDED.glob("nsight/*"), *RECORDED.glob("kineto/*")]):
            with self.subTest(Path(path).name):
                result = self.result("infer", path)
                self.assertAlmostEqual(result["replayed_us"] / result["measured_us"], 1,
                                       delta=0.03 if path.name.startswith("cg_") else 0.05)


if __name__ == "__main__":
    unittest.main()
