"""A rank that fails, dies or hangs ends the command cleanly, with a clear message."""
import signal
import time
import unittest

from commands import FAILED, FAULTY, FEW_ROUNDS, PATIENCE_S, CommandTest


class RankFaults(CommandTest):
    def measure_with(self, fault):
        message = self.message("measure", FAULTY, "--set", f"fault={fault}", "-o", "graph.json",
                               status=FAILED)
        self.assertFalse((self.folder / "graph.json").exists())
        return message

    def interrupt(self, fault, signal_number):
        marker = self.folder / "hanging"
        process = self.start("tune", FAULTY, "--set", f"fault={fault}", "--set", f"marker={marker}",
                             "-o", "out")
        deadline = time.monotonic() + PATIENCE_S
        while not marker.exists() and process.poll() is None and time.monotonic() < deadline:
            time.sleep(0.02)
        self.assertTrue(marker.exists())
        process.send_signal(signal_number)
        run = self.finish(process, FAILED)
        self.assertIn("interrupted", run.stderr)
        self.assertEqual(run.stdout, "")

    def test_rank_with_a_segmentation_fault(self):
        self.assertRegex(self.measure_with("segfault"), 'op "usual" crashed .*Segmentation')

    def test_rank_that_is_killed(self):
        self.assertRegex(self.measure_with("kill"), "(?s)a rank died.*Killed")

    def test_rank_that_exits_as_if_all_were_well(self):
        self.assertRegex(self.measure_with("exit"), "a rank died|ended without a result")

    def test_set_up_that_fails_on_one_rank(self):
        self.assertIn("the mesh of rank 1 is missing", self.measure_with("create"))

    def test_body_that_fails_on_one_rank_while_measuring(self):
        self.assertRegex(self.measure_with("error"), 'rank 1: op "usual" failed with status 42')

    def test_body_that_fails_on_one_rank_while_validating(self):
        self.rehearse("measure", FAULTY, "-o", "graph.json")
        message = self.message("validate", "graph.json", "--set", "fault=error", "--machine",
                               self.machine(), *FEW_ROUNDS, status=FAILED)
        self.assertRegex(message, 'rank 1: op "usual" failed with status 42')

    def test_ctrl_c_ends_the_job(self):
        self.interrupt("hang", signal.SIGINT)

    def test_sigterm_ends_the_job_though_a_rank_ignores_it(self):
        self.interrupt("deaf", signal.SIGTERM)


if __name__ == "__main__":
    unittest.main()
