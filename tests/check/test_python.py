"""Programs that use mpi4py, which calls the large-count functions where MPI has them."""
import subprocess
import sys
import unittest

from checking import HERE, IS_OPEN_MPI, MPIRUN, CheckerTest, kinds
from commands import skip_all

PROGRAM = (sys.executable, HERE / "with_mpi4py.py")


class Python(CheckerTest):
    def test_a_right_program_is_checked_whole(self):
        self.assertEqual(self.summary(MPIRUN, "-np", 2, *PROGRAM, "right"),
                         {"findings": [], "unchecked": []})

    def test_its_messages_are_traced(self):
        result, calls = self.traced(*PROGRAM, "right", ranks=2)
        self.assertEqual((result["communication"]["messages"], result["communication"]["bytes"],
                          calls["MPI_Allreduce"]), (2 * 10, 2 * 10 * 4, 2 * 10))

    def test_a_deadlock_is_found(self):
        finding = self.finding(*PROGRAM, "deadlock", ranks=2)
        self.assertEqual((finding["kind"], finding["ranks"]), ("deadlock", [0, 1]))

    def test_operators_raise_no_alarm_and_are_said_to_be_unchecked(self):
        command = (MPIRUN, "-np", 2, *PROGRAM, "operators")
        self.assertEqual(kinds(self.summary(*command)["unchecked"]), ["operators"])
        self.assertRegex(self.rehearse("check", "--", *command).stdout,
                         "^No faults were found in what was checked.\nNot checked: .*operator")


if __name__ == "__main__":
    ask = "import mpi4py; mpi4py.rc.initialize = False; from mpi4py import MPI; " \
          "print(MPI.get_vendor()[0])"
    vendor = subprocess.run([sys.executable, "-c", ask], capture_output=True, text=True).stdout
    if not vendor or ("Open MPI" in vendor) != IS_OPEN_MPI:
        skip_all("needs mpi4py for this MPI")
    unittest.main()
