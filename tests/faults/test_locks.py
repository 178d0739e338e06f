"""Where locks are missing, or hold only within a node, no run takes what a live one holds."""
import signal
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


if __name__ == "__main__":
    unittest.main()
