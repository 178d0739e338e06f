"""Ranks are bound as they are without Rehearse, and those on other nodes get what they need."""
import os
import subprocess
import unittest

from commands import BUILD, FAILED, CommandTest

MPIRUN = os.environ["MPIRUN"]
QUEUES = BUILD / "tests/queues.so"
PROGRAM = BUILD / "tests/traced-program"


class Placement(CommandTest):
    def setUp(self):
        super().setUp()
        self.environment = {key: value for key, value in self.environment.items()
                            if "binding_policy" not in key and "rmaps" not in key}
        self.noting = self.folder / "noting"
        self.noting.write_text('#!/bin/sh\ngrep Cpus_allowed_list /proc/$$/status >>bindings\n'
                               'exec "$@"\n')
        self.noting.chmod(0o755)

    def bindings(self):
        path = self.folder / "bindings"
        found = sorted(path.read_text().splitlines())
        path.unlink()
        return found

    def compare_traced(self, *command):
        if subprocess.run(command, cwd=self.folder, env=self.environment,
                          capture_output=True).returncode:
            self.skipTest("the launcher refuses the command")
        usual = self.bindings()
        self.rehearse("trace", "--", *command)
        self.assertEqual(self.bindings(), usual)

    def test_ranks_keep_their_binding(self):
        launcher = [MPIRUN, "-np", "1", self.noting]
        subprocess.run([*launcher, PROGRAM], cwd=self.folder, env=self.environment, check=True)
        usual = self.bindings()
        for command in (["trace"], ["check"]):
            self.rehearse(*command, "--", *launcher, PROGRAM, "-n", 1000)
            self.assertEqual(self.bindings(), usual, command)
        self.rehearse("measure", QUEUES, "--launcher", " ".join(map(str, launcher)), status=FAILED)
        self.assertEqual(self.bindings(), usual)

    def test_ranks_keep_their_binding_under_a_bound_shell(self):
        cores = os.sched_getaffinity(0)
        if len(cores) < 2:
            self.skipTest("it takes two cores")
        self.addCleanup(os.sched_setaffinity, 0, cores)
        os.sched_setaffinity(0, [min(cores)])
        self.compare_traced(MPIRUN, "-np", "2", self.noting, PROGRAM)

    def test_a_count_among_the_programs_own_flags_is_not_the_launchers(self):
        self.environment["PATH"] = f"{self.folder}:{self.environment['PATH']}"
        self.noting.write_text(self.noting.read_text().replace('"$@"', f'"{PROGRAM}"'))
        self.compare_traced(MPIRUN, "-np", "1", "-v", "noting", "-n", "1000")

    def test_more_ranks_than_cores_still_start(self):
        cores = os.cpu_count()
        if cores > 16:
            self.skipTest("it would take too many ranks")
        result = self.rehearse("trace", "--", MPIRUN, "-np", cores, PROGRAM, ":", "-n", 1, PROGRAM)
        self.assertIn(f"{cores + 1} ranks", result.stdout)

    def test_ranks_get_their_cuda_queues_from_a_launcher_that_passes_no_variable_on(self):
        launcher = f"env -u CUDA_DEVICE_MAX_CONNECTIONS {MPIRUN} -np 2"
        self.environment.pop("CUDA_DEVICE_MAX_CONNECTIONS", None)
        for expected in ("32", "12"):
            self.assertIn(f"it has {expected} queues", self.message(
                "measure", QUEUES, "--device=none", "--launcher", launcher, status=FAILED))
            self.environment["CUDA_DEVICE_MAX_CONNECTIONS"] = "12"


if __name__ == "__main__":
    unittest.main()
