"""The Fortran module, built by a user's project against an installation that has been moved."""
import shutil

import installation
from installation import SOURCE

PROJECT = """cmake_minimum_required(VERSION 3.20)
project(User LANGUAGES C Fortran)
find_package(Rehearse REQUIRED)
find_package(Rehearse REQUIRED)
add_executable(calls fortran_calls.f90)
target_link_libraries(calls PRIVATE Rehearse::fortran)
"""
STRICT = "-DCMAKE_Fortran_FLAGS=-std=f2018 -Wall -Wextra -Werror -fcheck=all"


class Fortran(installation.Case):
    def setUp(self):
        super().setUp()
        self.install()

    def test_steps_and_sparse_collectives_give_the_values_worked_out_by_hand(self):
        shutil.copy(SOURCE / "tests/package/fortran_calls.f90", self.folder)
        (self.folder / "CMakeLists.txt").write_text(PROJECT)
        # It passes an array of assumed size on purpose.
        run = self.mpirun(3, self.build_project(self.folder, f"{STRICT} -Wno-surprising") / "calls")
        self.assertEqual(run.stdout.split(), ["right"] * 3)

    def test_tutorial_is_tuned_on_two_hosts_and_keeps_the_result_of_the_c_program(self):
        project = self.copy_example("jacobi-fortran")
        self.thin_out(project / "jacobi.f90")
        self.assert_tunes_on_two_hosts(self.build_project(project, STRICT) / "jacobi")


if __name__ == "__main__":
    installation.skip_unless(shutil.which("gfortran"), "there is no gfortran")
    installation.main()
