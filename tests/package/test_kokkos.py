"""The Kokkos example builds against an installation, and matches the exact solution."""
import json
import re
import runpy
import subprocess
import tempfile

import installation

ordered_pairs = runpy.run_path(
    str(installation.SOURCE / "tests/library/dependences.py"))["ordered_pairs"]
OVERLAPPED = {"format": "rehearse-schedule/1",
              "order": ["recv", "send", "inside", "received", "ends", "sent", "advance"]}


def has_kokkos():
    with tempfile.TemporaryDirectory() as folder:
        with open(f"{folder}/CMakeLists.txt", "w") as file:
            file.write("cmake_minimum_required(VERSION 3.20)\nproject(Probe LANGUAGES CXX)\n"
                       "find_package(Kokkos REQUIRED)\n")
        return subprocess.run(["cmake", "."], cwd=folder, capture_output=True).returncode == 0


class Kokkos(installation.Case):
    def assert_exact(self, *words):
        self.assertLess(float(self.mpirun(*words).stdout.split("error ")[1]), 1e-9)

    def test_result_is_exact_as_described_after_measuring_and_in_other_orders(self):
        self.install()
        program = self.build_project(self.copy_example("kokkos"),
                                     "-DCMAKE_CXX_FLAGS=-Wall -Wextra -Werror") / "diffusion"
        (self.folder / "overlapped.json").write_text(json.dumps(OVERLAPPED))
        self.assert_exact(1, program)
        self.assert_exact(3, program, "load", "overlapped.json")
        self.assert_exact(2, program, "measure", "graph.json")
        self.rehearse("search", "graph.json", "--machine", "infiniband", "-o", "out")
        self.assert_exact(2, program, "load", "out")

    def test_measuring_misses_each_access_that_the_others_do_not_imply(self):
        self.install()
        project = self.copy_example("kokkos")
        source = project / "diffusion.cpp"
        text, count = re.subn(r"rh_step_(reads|writes)\(", r"if (is_kept()) \g<0>",
                              source.read_text())
        source.write_text(
            "#include <cstdlib>\nstatic bool is_kept() { static int n; "
            'return n++ != std::atoi(std::getenv("FORGET_CALL")); }\n'
            + text.replace("CELLS = 100000", "CELLS = 1000")
            .replace("MPI_Abort(MPI_COMM_WORLD, error.status);", ""))
        program = self.build_project(project) / "diffusion"

        def measure(call):
            run = self.mpirun(2, program, "measure", f"{call}.json", FORGET_CALL=str(call))
            path = self.folder / f"{call}.json"
            return run, path.exists() and ordered_pairs(json.loads(path.read_text()))

        needed = measure(count)[1]
        missed = 0
        for call in range(count):
            run, pairs = measure(call)
            named = re.search(r'missing: "(.+)" must come after "(.+)"', run.stderr)
            with self.subTest(call=call):
                self.assertTrue(named.groups() in needed if named else pairs == needed, run.stderr)
            missed += bool(named)
        self.assertGreater(missed, 0)


if __name__ == "__main__":
    installation.skip_unless(has_kokkos(), "Kokkos is not installed")
    installation.main()
