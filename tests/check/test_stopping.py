"""The faults that need a launch each, and the waits that take seconds."""
import os
import shutil
import subprocess
import unittest

from checking import CASES, HERE, IS_OPEN_MPI, SWEEP, CheckerTest, cases_in, kind_of
from commands import FAILED, ROOT, WRONG_INPUT
from test_two_hosts import what_is_missing

# Of the sweep's faults, every so many is run. The number shares no factor with their patterns.
STRIDE = int(os.environ.get("REHEARSE_TEST_STRIDE", "7"))


class Stopping(CheckerTest):
    def test_faults_in_order_requests_and_threads(self):
        cases = cases_in(self.unflagged(CASES, "right", "all"))
        for name, kind in cases[cases.index(["finalize_instead", "call"]):]:
            if kind != "-":
                with self.subTest(name):
                    self.assertEqual(self.finding(CASES, "wrong", name)["kind"], kind)

    def test_faults_that_the_library_would_not_survive(self):
        for (name,) in cases_in(self.unflagged(SWEEP, "list", ranks=4))[::STRIDE]:
            with self.subTest(name):
                self.assertEqual(self.finding(SWEEP, name, ranks=4)["kind"], kind_of(name))

    def test_calls_while_mpi_is_not_running(self):
        for name in ("before_init", "after_finalize"):
            self.assertEqual(self.finding(CASES, "wrong", name)["kind"], "lifetime")

    def test_the_strict_level_buffers_no_send(self):
        for name in ("needs_buffering", "waits_for_buffering"):
            finding = self.finding(CASES, "right", name, flags=["--level", "strict"])
            self.assertEqual(finding["kind"], "deadlock")

    def test_a_late_rank_is_named_but_is_no_fault(self):
        self.environment["LATE_S"] = "20"
        output = self.unflagged(CASES, "right", "late_rank")
        self.assertRegex(output, r"still waiting after \d+ s\n +rank 0 +is busy elsewhere")

    def test_a_late_thread_is_no_fault(self):
        self.environment["LATE_S"] = "5"
        self.unflagged(CASES, "right", "threads", "late_thread")

    def test_a_rank_that_never_comes_is_a_fault_after_the_timeout(self):
        self.environment["LATE_S"] = "1000"
        finding = self.finding(CASES, "right", "late_rank", flags=["--timeout", "1"])
        self.assertEqual(finding["kind"], "timeout")
        self.assertEqual(finding["groups"][0]["value"], "is busy elsewhere")

    def test_a_program_of_another_mpi_is_refused(self):
        other = "mpich" if IS_OPEN_MPI else "openmpi"
        if not shutil.which(f"mpicc.{other}"):
            self.skipTest(f"needs {other}")
        subprocess.run([f"mpicc.{other}", "-w", f"-I{ROOT}", HERE / "sweep.c", HERE / "forms.c"],
                       cwd=self.folder, check=True)
        message = self.message("check", "--", f"mpirun.{other}", "-np", 2, "./a.out", "right",
                               status=WRONG_INPUT)
        self.assertIn("build Rehearse with the program's MPI", message)

    def test_ranks_on_another_host_are_checked(self):
        if not IS_OPEN_MPI or what_is_missing():
            self.skipTest("needs Open MPI and network namespaces")
        run = self.rehearse("check", "--", ROOT / "tests/tools/two-hosts", CASES, "wrong", "root",
                            status=FAILED)
        self.assertRegex(run.stdout, "rank 0 +root 0.*\n +rank 1 +root 1")


if __name__ == "__main__":
    unittest.main()
