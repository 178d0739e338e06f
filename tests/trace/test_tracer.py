"""`rehearse trace` records every call and message of an unchanged program, however it ends."""
import subprocess
import unittest

from commands import BUILD, FAILED, FEW_ROUNDS, GRAPH, WRONG_INPUT
from tracing import MPIRUN, PROGRAM, TracingTest, calls


class Tracer(TracingTest):
    def test_every_kind_of_call_is_counted_and_every_message_matched(self):
        result = self.trace(4, PROGRAM, "every-kind")
        expected = {"MPI_Init_thread": 1, "MPI_Comm_dup": 2, "MPI_Irecv": 201, "MPI_Isend": 201,
                    "MPI_Waitall": 2, "MPI_Startall": 5, "MPI_Test": 1000, "MPI_Wait": 3,
                    "MPI_Mprobe": 1, "MPI_Ibarrier": 1, "MPI_Allreduce": 1, "MPI_Finalize": 1}
        self.assertEqual({name: calls(result)[name] / 4 for name in expected}, expected)
        self.assertEqual([result["communication"][key] for key in ("messages", "bytes")],
                         [4 * (200 + 5 + 2), 4 * (200 * 4 + 5 * 16 + 2 * 4)])
        self.assertEqual(result["communication"]["collectives"], 2 + 1 + 1)
        self.assertEqual((result["ranks"], result["warnings"]), (4, []))
        self.assertTrue((self.folder / "out/report.html").is_file())

    def test_killed_run_leaves_what_it_had_and_the_next_run_keeps_that(self):
        result = self.trace(2, PROGRAM, "crash", status=FAILED)
        self.assertEqual(calls(result)["MPI_Allreduce"], 2 * 5)
        self.assertEqual([rank["cut_off"] for rank in result["by_rank"]], [True, True])
        self.assertEqual(self.trace(1, PROGRAM)["ranks"], 1)
        self.assertEqual(calls(self.result("report", "out/previous")), calls(result))

    def test_recording_stops_at_the_limit_and_the_program_goes_on(self):
        self.environment["REHEARSE_TRACE_MIB"] = "1"
        result = self.trace(1, PROGRAM, "many-calls")
        self.assertIn("size limit", result["warnings"][0])
        self.assertLessEqual((self.folder / "out/rank-0.trace").stat().st_size, 1 << 20)
        self.assertGreater(result["communication"]["messages"], 1000)

    def test_one_sided_calls_are_said_to_be_no_messages(self):
        self.assertEqual(self.trace(2, PROGRAM, "one-sided")["not_recorded"], ["one_sided"])

    def test_a_message_whose_receive_was_not_recorded_is_not_counted_as_none(self):
        result = self.trace(2, PROGRAM, "freed-receive")
        self.assertEqual(result["not_recorded"], ["messages", "events"])
        self.assertIsNone(result["communication"]["messages"])
        self.assertIn("the receives of 2 messages were not found", result["warnings"])

    def test_a_callback_of_mpi_finalize_may_send_to_a_rank_that_waits_for_it(self):
        result = self.trace(2, PROGRAM, "last-word")
        self.assertEqual((result["communication"]["messages"], result["warnings"]), (1, []))

    def test_command_without_mpi_and_a_wrong_limit_get_a_message(self):
        self.assertIn("no MPI call was seen", self.message("trace", "--", "true", status=FAILED))
        self.environment["REHEARSE_TRACE_MIB"] = "1G"
        self.assertIn("whole number", self.message("trace", "--", "true", status=WRONG_INPUT))

    def test_folder_with_other_traces_is_left_alone(self):
        self.write("mine.trace", "")
        self.assertIn("another kind", self.message("trace", "-o", ".", "true", status=WRONG_INPUT))
        self.assertEqual(self.read("mine.trace"), "")

    def test_validation_saves_a_measured_step(self):
        self.rehearse("validate", self.write("graph.json", GRAPH), "--machine", self.machine(),
                      "--device", "none", *FEW_ROUNDS, "--trace", "step.trace")
        result = self.result("report", "step.trace")
        self.assertEqual(calls(result), {op["name"]: 2 for op in GRAPH["ops"]})
        self.assertEqual((result["origin"], result["communication"]["bytes"]), ("measured", 100000))


class Jobs(TracingTest):
    def reductions(self, folder):
        result = self.result("report", folder)
        self.assertFalse(any(rank["cut_off"] for rank in result["by_rank"]))
        return result["ranks"], calls(result).get("MPI_Allreduce", 0)

    def test_each_job_of_a_command_is_kept_and_moves_aside_with_the_others(self):
        script = '"$0" -np 2 "$1" reduce && "$0" -np 1 "$1" reduce && "$0" -np 2 "$1"'
        result = self.trace_command("sh", "-c", script, MPIRUN, PROGRAM)
        self.assertEqual(result["later_jobs"], ["job-2", "job-3"])
        self.assertRegex(result["warnings"][0], "first of 3 MPI jobs.*job-2 to job-3")
        self.assertEqual(self.trace(1, PROGRAM)["later_jobs"], [])
        self.assertEqual([self.reductions(f"out/previous/{job}") for job in ("", "job-2", "job-3")],
                         [(2, 2), (1, 1), (2, 0)])

    def test_jobs_that_start_at_once_do_not_mix(self):
        script = 'for n in 1 2 3; do mkdir $n; TMPDIR=$PWD/$n "$0" -np $n "$1" reduce & done; wait'
        self.trace_command("sh", "-c", script, MPIRUN, PROGRAM)
        self.assertEqual(sorted(self.reductions(f"out/{job}") for job in ("", "job-2", "job-3")),
                         [(1, 1), (2, 2), (3, 3)])

    def test_spawned_ranks_are_a_job_of_their_own(self):
        if subprocess.run([MPIRUN, "-np", "1", PROGRAM, "spawn"], env=self.environment,
                          capture_output=True).returncode:
            self.skipTest("this MPI cannot spawn")
        self.trace(1, PROGRAM, "spawn")
        self.assertEqual([self.reductions(job) for job in ("out", "out/job-2")], [(1, 1), (2, 4)])
        for job in ("out", "out/job-2"):
            self.assertEqual(self.result("report", job)["not_recorded"], ["other_jobs"])


class WithoutMappings(TracingTest):
    """On a file system that has neither locks nor mappings for writing."""

    def setUp(self):
        super().setUp()
        self.environment["LD_PRELOAD"] = str(BUILD / "tests/libcluster-files.so")

    def test_every_call_of_every_thread_is_kept(self):
        result = self.trace(4, PROGRAM, "every-kind")
        self.assertEqual((calls(result)["MPI_Test"], result["communication"]["messages"]),
                         (4 * 1000, 4 * (200 + 5 + 2)))
        self.assertEqual(result["warnings"], [])

    def test_a_run_of_many_blocks_is_whole(self):
        result = self.trace(1, PROGRAM, "many-calls")
        self.assertEqual((calls(result)["MPI_Wait"], result["communication"]["messages"]),
                         (200000, 100000))

    def test_a_kill_or_an_abort_leaves_what_came_before(self):
        for ending in ("crash-later", "abort"):
            result = self.trace(1, PROGRAM, ending, status=FAILED)
            self.assertEqual(calls(result)["MPI_Allreduce"], 5)


if __name__ == "__main__":
    unittest.main()
