"""However a command is ended, its job ends too, and a launcher cannot hold it."""
import os
import signal
import subprocess
import unittest
from contextlib import suppress

from commands import FAILED, FAULTY, end_children
from faults import PROBLEM, FaultTest, descendants


def to_every_process(process, number):
    """As Slurm does."""
    for one in (process, *descendants(process)):
        with suppress(ProcessLookupError):
            os.kill(one, number)


class Signals(FaultTest):
    def start_stuck(self, *words):
        """The launcher never starts its ranks, and has a helper in a session of its own."""
        launcher = self.script("launcher", "setsid sleep 600 & wait")
        process = self.start(*words, launcher)
        self.wait_for_descendant("sleep", process)
        return process

    def each_stuck_command(self):
        for words in (["measure", FAULTY, "--launcher"], ["trace"], ["check"],
                      ["validate", *PROBLEM, "-o", "out", "--launcher"],
                      ["search", *PROBLEM, "--launcher"]):
            yield self.start_stuck(*words)

    def test_an_interrupt_is_reported_and_leaves_nothing(self):
        for send, number in ((os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM),
                             (os.killpg, signal.SIGTERM), (to_every_process, signal.SIGTERM),
                             (os.kill, signal.SIGHUP)):
            for process in self.each_stuck_command():
                send(process.pid, number)
                self.assertRegex(self.finish(process, FAILED).stderr, "rehearse: interrupted\n$")
        self.assertEqual(list(self.folder.glob("*/.*")), [])

    def test_a_kill_leaves_no_process_and_no_scratch_folder(self):
        for send in (os.kill, os.killpg):
            for process in self.each_stuck_command():
                send(process.pid, signal.SIGKILL)
                self.wait_for_orphans(process)
                self.assertEqual(list(self.folder.rglob(".rehearse-*")), [])

    def test_the_next_run_clears_up_after_a_kill_of_every_process(self):
        process = self.start_stuck("validate", *PROBLEM, "-o", "out", "--launcher")
        for number in (signal.SIGSTOP, signal.SIGKILL):
            for one in reversed([process.pid, *descendants(process.pid)]):
                os.kill(one, number)
        self.wait_for_orphans(process)
        self.assertEqual(len(list(self.folder.glob("out/.rehearse-*"))), 1)
        self.rehearse("search", *PROBLEM, "--evaluations=2", "-o", "out")

    def test_a_killed_keeper_takes_its_job_along(self):
        process = self.start_stuck("measure", FAULTY, "--launcher")
        os.kill(self.wait_for_descendant("job-keeper", process), signal.SIGKILL)
        self.assertIn("killed by signal 9", self.finish(process, FAILED).stderr)

    def test_a_child_that_the_command_was_born_with_is_left_alone(self):
        shell = subprocess.Popen(["sh", "-c", 'sleep 600 & exec "$@"', "sh", self.program,
                                  "measure", FAULTY, "--launcher=false"], cwd=self.folder,
                                 env=self.environment, stderr=subprocess.DEVNULL)
        self.assertEqual((shell.wait(), len(end_children())), (FAILED, 1))

    def test_a_timeout_says_what_was_waited_for(self):
        launcher = self.script("srun", "echo srun: job 7 queued; sleep 600")
        self.assertRegex(
            self.message("measure", FAULTY, "--launcher", launcher, "--timeout=1", status=FAILED),
            "--timeout is reached: the launcher, .*srun, has not started the ranks in 1 s")

    def test_a_result_survives_a_launcher_that_fails_after_it(self):
        launcher = self.script("launcher", 'launch "$@"; echo epilogue failed; exit 3')
        run = self.rehearse("measure", FAULTY, "--launcher", launcher, "-o", "measured.json")
        self.assertRegex(run.stderr, "(?s)warning: the ranks' result is kept.*epilogue failed")
        self.assertEqual(self.read("measured.json")["ranks"], 2)


if __name__ == "__main__":
    unittest.main()
