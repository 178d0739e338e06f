"""Names and a launcher's words stay as they are, whatever a shell would make of them."""
import re
import shlex
import subprocess
import unittest

from commands import FAILED, FEW_ROUNDS, GRAPH, WRONG_INPUT
from faults import MPIRUN, PROGRAM, SEARCH, TUNING, FaultTest

ODD = "-it's a \"$(touch expanded)\" `touch expanded`; é: *"

# Takes srun's flags, waits in a queue, and numbers its tasks as Slurm does.
SRUN = """
[ "$1 $2 $SLURM_KILL_BAD_EXIT" = "-n 2 1" ] || exit 9
printf %s "$3" >job-name
shift 3
echo "srun: job 7 queued and waiting for resources" >&2
case $1 in *-runner) launch "$@"; exit;; esac
export SLURM_STEP_NUM_TASKS=2
SLURM_PROCID=1 "$@" &
SLURM_PROCID=0 "$@" && wait $!
"""


class Names(FaultTest):
    def tearDown(self):
        self.assertEqual(list(self.folder.rglob("expanded")), [])

    def srun(self):
        self.script("slurm/srun", SRUN)
        self.environment["PATH"] = f"{self.folder}/slurm:{self.environment['PATH']}"
        return ["--launcher", "srun -n 2 --job-name='$(touch expanded) *'"]

    def paste(self, command):
        path = f"{self.program.parent}:{self.environment['PATH']}"
        environment = {**self.environment, "PATH": path}
        return subprocess.run(["sh", "-c", command], cwd=self.folder, env=environment,
                              capture_output=True, text=True)

    def test_a_failed_tuning_goes_on_under_srun_by_the_command_that_it_prints(self):
        self.write(f"{ODD}.json", GRAPH)
        said = self.message("tune", "--machine", "typed.json", *TUNING, "--launcher=false",
                            "-o", ODD, "--", f"{ODD}.json", status=FAILED)
        command = re.search("\n  (rehearse validate .*)\n", said)[1]
        done = self.paste(f"{command} {shlex.join(['--top=1', *FEW_ROUNDS, *self.srun()])}")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertTrue(self.read(f"{ODD}/validate.json")["candidates"][0]["correct"])
        self.assertEqual((self.folder / "job-name").read_text(), "--job-name=$(touch expanded) *")

    def test_srun_spreads_a_search(self):
        found = self.result(*SEARCH, "--strategy=random", "--aim=range", *self.srun(), "-o", ODD)
        self.assertEqual(self.read(f"{ODD}/search.json"), found)
        self.assertGreater(found["evaluated"], 20)

    def test_a_folder_in_advice_is_one_word(self):
        self.rehearse(*SEARCH, "-o", ODD)
        said = self.message("rules", "--times=measured", "--", ODD, status=WRONG_INPUT)
        word = re.search('"rehearse validate (.*) --sample 60"', said)[1]
        self.assertEqual(self.paste(f"printf %s {word}").stdout, f"./{ODD}")

    def test_the_tracer_is_preloaded_from_a_path_with_blanks(self):
        self.install_in("my 'tools'", "lib/librehearse-trace.so")
        run = self.rehearse("trace", "-o", ODD, "--", MPIRUN, "-np", 1, PROGRAM)
        self.assertTrue((self.folder / ODD / "report.html").exists())
        self.assertNotIn("cannot be preloaded", run.stderr)

    def test_a_path_that_the_loader_cannot_take_is_named(self):
        self.install_in("a:b", "lib/librehearse-check.so")
        self.assertRegex(self.message("check", "true", status=FAILED), "a:b/lib/.* with a colon")


if __name__ == "__main__":
    unittest.main()
