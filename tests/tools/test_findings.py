"""A sanitizer's finding is reported even if nobody looks at how its process ended."""
import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
PLANTED = Path(os.environ["REHEARSE_BUILD"]) / "tests/planted-fault"
FINDS_LEAKS = "detect_leaks=1" in os.environ["ASAN_OPTIONS"]


def report_after(*words):
    with tempfile.TemporaryDirectory() as folder:
        redirected = {key: re.sub("log_path='.*'", f"log_path='{folder}/test'", os.environ[key])
                      for key in ("ASAN_OPTIONS", "UBSAN_OPTIONS")}
        subprocess.run(words, env=os.environ | redirected, capture_output=True)
        return subprocess.run([sys.executable, HERE / "findings.py", "report", folder],
                              capture_output=True, text=True)


def report_after_ranks(fault):
    return report_after(HERE.parent / "real/on-ranks", "2", PLANTED, fault, "mpi")


class Findings(unittest.TestCase):
    def assert_finds(self, report, words):
        self.assertEqual(report.returncode, 1, report.stdout)
        self.assertIn(words, report.stdout)
        self.assertIn("planted.c", report.stdout)

    def test_sound_ranks_have_none(self):
        report = report_after_ranks("none")
        self.assertEqual(report.returncode, 0, report.stdout)

    def test_write_past_a_block(self):
        self.assert_finds(report_after(PLANTED, "overrun"), "heap-buffer-overflow")

    def test_undefined_behaviour_in_a_rank(self):
        self.assert_finds(report_after_ranks("overflow"), "signed-integer-overflow")

    @unittest.skipUnless(FINDS_LEAKS, "LeakSanitizer cannot run here")
    def test_leak_in_a_program_and_in_a_rank(self):
        self.assert_finds(report_after(PLANTED, "leak"), "Direct leak")
        self.assert_finds(report_after_ranks("leak"), "Direct leak")


if __name__ == "__main__":
    unittest.main()
