"""Where locks are missing, or hold only within a node, no run takes what a live one holds."""
import signal
import time
import unittest

from commands import BUILD, FAILED
from faults import ENDLESS, SEARCH, FaultTest


class LockTest(FaultTest):
    def setUp(self):
        super().setUp()
        self.environment["LD_PRELOAD"] = str(BUILD / "tests/libcluster-files.so")
        self.first = self.start(*ENDLESS, "-o", "out")
        self.addCleanup(self.first.communicate)
        self.addCleanup(self.first.kill)
        self.wait_for_descendant("rehearse-simulator", self.first)
        self.scratch = self.folder / f"out/.rehearse-{self.first.pid}-scratch"
        self.scratch.mkdir()

    def second(self, status):
        process = self.start(*SEARCH, "-o", "out")
        said = process.communicate()[1]
        self.assertEqual(process.returncode, status, said)
        return said

    def assert_refused(self):
        self.assertIn(f"is in use by another run (process {self.first.pid} on", self.second(FAILED))
        self.assertTrue(self.scratch.exists())
        self.assertEqual(list(self.folder.glob("out/previous*")), [])


class Quick(LockTest):
    def test_a_run_on_this_node_is_respected_until_it_is_dead(self):
        self.assert_refused()
        self.first.send_signal(signal.SIGSTOP)
        self.assert_refused()
        self.first.kill()
        self.wait_for_orphans(self.first)
        self.second(0)
        self.assertEqual(list(self.folder.glob("out/.*")), [])

    def test_a_run_on_another_node_is_respected(self):
        self.environment["OTHER_NODE"] = "elsewhere"
        self.assert_refused()


class Slow(LockTest):
    def test_a_silent_run_on_another_node_gives_way_but_keeps_its_files(self):
        self.first.send_signal(signal.SIGSTOP)
        self.environment["OTHER_NODE"] = "elsewhere"
        self.second(0)
        self.assertTrue(self.scratch.exists())

    def test_of_two_runs_that_wait_for_a_silent_one_only_one_takes_over(self):
        self.first.send_signal(signal.SIGSTOP)
        runs = []
        for node in ("near", "far"):
            self.environment["OTHER_NODE"] = node
            runs.append(self.start(*ENDLESS, "-o", "out"))
            self.addCleanup(runs[-1].communicate)
            self.addCleanup(runs[-1].kill)
            time.sleep(0.2)
        refused, = self.wait_until(lambda: [run for run in runs if run.poll() is not None])
        runs.remove(refused)
        self.assertIn(f"in use by another run (process {runs[0].pid} on", refused.stderr.read())


if __name__ == "__main__":
    unittest.main()
