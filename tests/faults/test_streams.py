"""Output that cannot be written gets a message, and what was saved stays."""
import ctypes
import json
import os
import resource
import subprocess
import unittest

from commands import FAILED, WRONG_INPUT
from faults import PROBLEM, SEARCH, FaultTest, contents

PR_CAPBSET_DROP, CAP_DAC_OVERRIDE = 24, 1


class Streams(FaultTest):
    def closed_pipe(self):
        reader, writer = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, writer)
        return writer

    def test_a_result_that_cannot_be_printed_is_saved_all_the_same(self):
        with open("/dev/full", "w") as full:
            for cause, options in (("No space left", {"stdout": full}),
                                   ("Broken pipe", {"stdout": self.closed_pipe()}),
                                   ("Bad file descriptor", {"preexec_fn": lambda: os.close(1)})):
                run = self.finish(self.start(*SEARCH, "-o", cause, **options), FAILED)
                self.assertIn(f"cannot print the result: {cause}", run.stderr)
                self.assertIn("best", self.read(f"{cause}/search.json"))

    def test_notes_that_nobody_reads_do_not_end_the_work(self):
        run = self.finish(self.start(*SEARCH, "--json", stderr=self.closed_pipe()), 0)
        self.assertIn("best", json.loads(run.stdout))

    def test_a_search_that_passes_the_limit_on_a_file_is_printed(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (1500, 1500))

        self.rehearse(*SEARCH, "-o", "out")
        earlier = contents(self.folder / "out")
        self.count_no_coverage()
        run = self.finish(self.start(*SEARCH, "-o", "out", preexec_fn=limit), FAILED)
        self.assertRegex(run.stderr, "(?s)out/.*File too large.*printed as JSON")
        self.assertEqual(json.loads(run.stdout)["best"], json.loads(earlier["search.json"])["best"])
        self.assertEqual(contents(self.folder / "out/previous"), earlier)

    def test_standard_output_as_a_path_adds_to_the_file_behind_it(self):
        log = self.folder / "log"
        log.write_text("earlier\n")
        with log.open("a") as stream:
            self.finish(self.start("show", "graph.json", "-o", "/dev/stdout", stdout=stream), 0)
        self.assertEqual(log.read_text(), "earlier\n" + self.rehearse("show", "graph.json").stdout)

    def test_a_file_that_is_replaced_keeps_its_permissions(self):
        private = self.folder / "private"
        private.touch(0o600)
        self.rehearse("emit", "graph.json", "-o", private)
        self.assertEqual(private.stat().st_mode & 0o777, 0o600)
        self.assertGreater(private.stat().st_size, 0)

    def test_a_protected_file_or_folder_is_refused(self):
        def be_bound_by_permissions():
            ctypes.CDLL(None).prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE, 0, 0, 0)

        (self.folder / "file").touch(0o444)
        (self.folder / "folder").mkdir(0o555)
        if subprocess.run(["test", "-w", self.folder / "file"],
                          preexec_fn=be_bound_by_permissions).returncode == 0:
            self.skipTest("this user may write anything")
        for words in (["emit", "graph.json", "-o", "file"], [*SEARCH, "-o", "folder"],
                      [*SEARCH, "-o", "folder/deep/out"], ["calibrate", "-o", "folder/m.json"]):
            run = self.finish(self.start(*words, preexec_fn=be_bound_by_permissions), WRONG_INPUT)
            self.assertRegex(run.stderr, f"^rehearse: {words[-1]}: .*Permission denied\n$")

    def test_an_input_is_not_overwritten(self):
        earlier = contents(self.folder)
        for words in (["emit", "graph.json", "-o", "./graph.json"],
                      ["simulate", *PROBLEM, "--trace", "typed.json"]):
            self.assertIn("is an input", self.message(*words, status=WRONG_INPUT))
        self.assertEqual(contents(self.folder), earlier)


if __name__ == "__main__":
    unittest.main()
