"""Under `check` and `trace`, MPI's errors name the program's own calls."""
import re
import unittest

from checking import HAS_LIBDW, MPIRUN, CheckerTest, site_of
from commands import BUILD

ERRORS = BUILD / "tests/check-errors"


def without_details(output):
    """MPICH's messages have addresses, and inner functions that depend on which rank came first."""
    return re.sub(r"(?m)^MPI[DR].*\n|\.*: (?=MPI_\w+\()|\(\w+=.*\) failed|0x[0-9a-f]+", "", output)


class Errors(CheckerTest):
    maxDiff = None

    def test_a_program_that_handles_errors_is_told_what_it_is_told_without_the_tools(self):
        plain = self.plain(ERRORS, ranks=2)
        self.assertEqual(plain.returncode, 0, plain.stderr)
        self.assertGreaterEqual(plain.stdout.count(" fails: "), 21)
        self.assertGreaterEqual(plain.stdout.count("handler of "), 21)
        expected = without_details(plain.stdout)
        for tool in (["check"], ["check", "--level", "strict"], ["trace"]):
            with self.subTest(tool):
                run = self.rehearse(*tool, "--", MPIRUN, "-np", 2, ERRORS)
                self.assertMultiLineEqual(without_details(run.stdout)[:len(expected)], expected)
                if tool[0] == "check":
                    self.assertRegex(run.stderr, "warning: MPI_Send .*: a count is negative")

    def test_a_fatal_error_is_given_its_call_and_line(self):
        for case, kind, call in (("send", "invalid_count", "MPI_Send"),
                                 ("receive", "amount", "MPI_Recv")):
            with self.subTest(case):
                (finding,), output = self.check(ERRORS, case, ranks=2)
                self.assertEqual((finding["kind"], finding["call"], finding["ranks"]),
                                 (kind, call, [0]))
                self.assertNotRegex(output, "Isend|Irecv|MPI_Test")
                if HAS_LIBDW:
                    self.assertEqual(finding["groups"][0]["site"],
                                     site_of("errors.c", f"the fatal {case}"))


if __name__ == "__main__":
    unittest.main()
