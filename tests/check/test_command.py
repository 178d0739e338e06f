"""What `rehearse check` prints and passes on, its levels, and the library when it is linked."""
import ctypes.util
import re
import subprocess
import unittest

from checking import CASES, HAS_LIBDW, MPIRUN, CheckerTest, site_of
from commands import BUILD, FAILED, FAULTY, FEW_ROUNDS, PATIENCE_S, WRONG_INPUT


class Command(CheckerTest):
    @unittest.skipUnless(HAS_LIBDW, "needs libdw")
    def test_a_report_groups_the_ranks_and_gives_their_lines(self):
        run = self.rehearse("check", "--", MPIRUN, "-np", 3, CASES, "wrong", "root", status=FAILED)
        self.assertEqual(run.stdout.splitlines(), [
            "case root root",
            "MPI_Bcast on root, call 2: the ranks disagree about the root",
            "  ranks 0, 2   root 0   " + site_of("data_cases.c", "the usual root"),
            "  rank 1       root 1   " + site_of("data_cases.c", "the other root")])

    def test_findings_are_saved_as_they_are_printed(self):
        printed = self.rehearse("check", "--json", "-o", "found.json", "--", MPIRUN, "-np", 3,
                                CASES, "wrong", "root", status=FAILED).stdout
        self.assertEqual([finding["kind"] for finding in self.read("found.json")["findings"]],
                         ["root"])
        self.assertEqual((self.folder / "found.json").read_text(), printed)

    def test_the_library_can_be_linked(self):
        run = subprocess.run([MPIRUN, "-np", "3", BUILD / "tests/check-linked", "wrong", "root"],
                             env=self.environment, stdin=subprocess.DEVNULL, capture_output=True,
                             text=True, timeout=PATIENCE_S)
        self.assertNotEqual(run.returncode, 0)
        self.assertEqual(run.stderr.count("the ranks disagree about the root"), 1, run.stderr)

    def test_validation_runs_under_the_checker(self):
        self.rehearse("measure", FAULTY, "-o", "graph.json")
        message = self.message("validate", "graph.json", "--machine", self.machine(), "--set",
                               "fault=stray", *FEW_ROUNDS, status=FAILED)
        self.assertRegex(message, "rank 1 +waits in MPI_Barrier on MPI_COMM_WORLD")

    def test_memory_does_not_grow(self):
        output = self.unflagged(BUILD / "tests/check-cost", 20000, ranks=1)
        before, after = map(int, re.search(r"heap (\d+) (\d+)", output).groups())
        self.assertLess(after - before, 4096)

    def test_levels(self):
        cases = (CASES, "wrong", "user_operators", "bits_of_a_float", "bytes_for_ints")
        for level, kinds in (("local", ["invalid_operator"]),
                             ("strict", ["operator", "invalid_operator", "signature"])):
            findings, _ = self.check(*cases, flags=["--warn", "--level", level])
            self.assertEqual([finding["kind"] for finding in findings], kinds)

    def test_a_program_that_fails_by_itself_fails_the_command(self):
        findings, output = self.check(CASES, "right", "fail", ranks=1)
        self.assertEqual(findings, [])
        self.assertRegex(output, "found no fault, but .* exited with status 1")

    def test_a_run_without_mpi_says_so_and_keeps_the_users_preload(self):
        own = self.environment["LD_PRELOAD"] = ctypes.util.find_library("m")
        message = self.message("check", "--json", "--", "printenv", "LD_PRELOAD", status=FAILED)
        self.assertRegex(message, rf"librehearse-check\.so:{re.escape(own)}\n")
        self.assertIn("no MPI call was seen", message)

    def test_wrong_calls_are_refused(self):
        for words, cause in (([], "usage"), (["--"], "usage"),
                             (["--level", "stict", "--", "true"], '"strict"'),
                             (["--", "./absent"], "cannot start ./absent")):
            self.assertIn(cause, self.message("check", *words, status=WRONG_INPUT))


if __name__ == "__main__":
    unittest.main()
