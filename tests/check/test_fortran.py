"""Fortran programs are checked through each of MPI's three bindings."""
import shutil
import unittest

from checking import HAS_LIBDW, HERE, CheckerTest, sibling_of_mpirun, site_of
from commands import skip_all

COMPILER = sibling_of_mpirun("mpif90")


class Fortran(CheckerTest):
    def test_just_the_wrong_calls_are_flagged_at_their_lines(self):
        for binding in ("header", "mpi", "f08"):
            with self.subTest(binding):
                self.compile(COMPILER, "-g", "-w", "-fallow-argument-mismatch",
                             f"-DBINDING_{binding}", HERE / "bindings.F90", "-o", binding)
                findings, _ = self.check(f"./{binding}", "wrong", ranks=2, flags=["--warn"])
                self.assertEqual([(finding["kind"], finding["call"]) for finding in findings],
                                 [("signature", "MPI_Ibcast"), ("root", "MPI_Bcast")])
                if HAS_LIBDW:
                    self.assertEqual([finding["groups"][1]["site"] for finding in findings],
                                     [site_of("bindings.F90", "! the type"),
                                      site_of("bindings.F90", "! the root")])


if __name__ == "__main__":
    if not (shutil.which("gfortran") and shutil.which(COMPILER)):
        skip_all("needs gfortran, and MPI's wrapper for it")
    unittest.main()
