"""Follows docs/tutorial.md outside the tree, against an installation that has been moved."""
import difflib
import json
import re

import installation
from installation import SLOW_MACHINE, SOURCE

STEPS = 4


def listing(containing):
    """The tutorial's C listing that has these words."""
    listings = re.findall(r"```c\n(.*?)```", (SOURCE / "docs/tutorial.md").read_text(), re.S)
    return next(text for text in listings if containing in text)


class Tutorial(installation.Case):
    def setUp(self):
        super().setUp()
        self.install()
        self.project = self.copy_example("jacobi")
        for source in self.project.glob("*.c"):  # a thinner strip takes the same steps sooner
            source.write_text(source.read_text().replace("ROWS = 256,", "ROWS = 32,"))
        self.plain = (self.project / "jacobi.c").read_text()
        self.tuned = (self.project / "jacobi_tuned.c").read_text()

    def result(self, ranks, program, steps=STEPS, **environment):
        output = self.mpirun(ranks, program, steps, **environment).stdout
        return re.search(r"^result (\S+)$", output, re.M)[1]

    def compile(self, name, text, compiler, *flags):
        (self.folder / f"{name}.c").write_text(text)
        self.call(compiler, "-O2", "-Wall", "-Wextra", "-Werror", f"{name}.c", "-o", name, *flags)
        return self.folder / name

    def compile_with_mpi_alone(self, name, text):
        return self.compile(name, text, installation.configured("MPI_C_COMPILER"))

    def compile_with_pkg_config(self, name, text):
        return self.compile(name, text, "cc", *self.pkg_config("--cflags", "--libs"),
                            "-Wl,-rpath," + self.pkg_config("--variable=libdir")[0])

    def search_on_a_slow_link(self, ranks):
        tuned = self.compile_with_pkg_config("tuned", self.tuned)
        self.result(ranks, tuned, JACOBI_MEASURE="graph.json")
        (self.folder / "slow.json").write_text(json.dumps(SLOW_MACHINE))
        run = self.rehearse("search", "graph.json", "--machine", "slow.json", "-o", "out", "--json")
        found = json.loads(run.stdout)
        self.assertNotEqual(found["best"]["schedule"], found["baseline"]["schedule"])
        return tuned

    def test_change_is_at_most_40_lines_and_the_tutorial_shows_them(self):
        changes = [line for line in difflib.ndiff(self.plain.splitlines(), self.tuned.splitlines())
                   if line[0] in "+-"]
        self.assertIn(len(changes), range(1, 41))
        tutorial = (SOURCE / "docs/tutorial.md").read_text()
        self.assertEqual([line for line in changes if line[1:].strip() not in tutorial], [])

    def test_program_built_by_find_package_keeps_its_result_through_every_step(self):
        build = self.build_project(self.project)
        expected = self.result(2, build / "jacobi")
        tuned = build / "jacobi_tuned"
        self.assertEqual(self.result(2, tuned, JACOBI_MEASURE="graph.json"), expected)
        self.rehearse("calibrate", "--device", "none", "-o", "machine.json")
        self.rehearse("search", "graph.json", "--machine", "machine.json", "-o", "out")
        self.rehearse("validate", "out", "--top", "2", "--rounds", "8")
        self.assertEqual(self.result(2, tuned, JACOBI_SCHEDULE="out"), expected)

    def test_program_built_by_pkg_config_keeps_its_result_when_it_overlaps(self):
        tuned = self.search_on_a_slow_link(3)
        self.assertEqual(self.result(3, tuned, JACOBI_SCHEDULE="out"),
                         self.result(3, self.compile_with_mpi_alone("plain", self.plain)))

    def test_tuning_while_running_keeps_the_result(self):
        self.search_on_a_slow_link(2)
        text, count = re.subn(r".*rh_step_load.*\n", listing("rh_step_tune"), self.tuned)
        self.assertEqual(count, 1)
        tuning = self.compile_with_pkg_config("tuning", text)
        self.assertEqual(self.result(2, tuning, 200, JACOBI_SCHEDULE="out"),
                         self.result(2, self.compile_with_mpi_alone("plain", self.plain), 200))

    def test_tuning_and_timing_name_a_dependence_that_was_forgotten_since_the_search(self):
        self.search_on_a_slow_link(2)
        order = ["recv", "send", "inside", "edges", "received", "sent"]
        winner = json.loads((self.folder / "out/winner.json").read_text())
        (self.folder / "s.json").write_text(json.dumps({**winner, "order": order}))
        text = re.sub(r".*rh_step_after.*\n", "", self.tuned)
        text = re.sub(r".*rh_step_load.*\n", listing("rh_step_tune"), text)
        text = text.replace("    MPI_Abort(MPI_COMM_WORLD, 1);\n    exit(1);",
                            "    MPI_Finalize();\n    exit(0);")
        for call in "rh_step_tune(step, 192,", "rh_step_time(step, NULL,":
            program = self.compile_with_pkg_config("forgetful",
                                                   text.replace("rh_step_tune(step, 192,", call))
            run = self.mpirun(2, program, 200, JACOBI_SCHEDULE="s.json")
            self.assertIn('"edges" must come after "received"', run.stderr)
            self.assertNotIn("result", run.stdout)

    def test_emitted_step_keeps_the_result_without_the_library(self):
        self.search_on_a_slow_link(2)
        self.rehearse("emit", "out", "-o", "jacobi_step.h")
        text = self.tuned.replace("<rehearse/rehearse.h>", '"jacobi_step.h"')
        edits = {r"rh_error error;.*?rh_step_load[^\n]*": listing("jacobi_ops"),
                 r"if \(!rh_step_run[^\n]*": listing("jacobi_step("),
                 r"rh_step_free\(step\);": ""}
        for pattern, replacement in edits.items():
            text = re.sub(pattern, replacement, text, flags=re.S)
        self.assertEqual(self.result(2, self.compile_with_mpi_alone("emitted", text)),
                         self.result(2, self.compile_with_mpi_alone("plain", self.plain)))


if __name__ == "__main__":
    installation.main()
