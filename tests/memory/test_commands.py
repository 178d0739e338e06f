"""One allocation fails in a command, its simulator or its runner, by a preloaded malloc. The
command then gives its whole result, or says that memory ran out; and each file is whole or absent.

Every STRIDE-th allocation has its turn, and fewer in programs that are slow to start."""
import itertools
import json
import os
import shutil
import unittest

from commands import (BUILD, FAILED, FEW_ROUNDS, GRAPH, PATIENCE_S, WRONG_INPUT,
                      CommandTest, end_children)

STRIDE = int(os.environ.get("STRIDE", 1))
QUICK = ("--evaluations", 10, "--jobs", 1)


def steady(value):
    """Without what differs from run to run."""
    if isinstance(value, dict):
        return {key: steady(item) for key, item in value.items() if key != "seconds"}
    return [steady(item) for item in value] if isinstance(value, list) else value


class Commands(CommandTest):
    def setUp(self):
        super().setUp()
        self.case = (self.write("graph.json", GRAPH), "--machine", self.machine())

    def saved(self, digest):
        files = [file for file in self.folder.glob("out/**/*") if file.is_file()]
        self.assertEqual({file.suffix for file in files} - {".json", ".html", ".c"}, set(), files)
        return {file.name: digest(json.loads(file.read_text())) if file.suffix == ".json"
                else file.read_text().rstrip()[-7:] for file in files}

    def attempt(self, words, digest):
        shutil.rmtree(self.folder / "out", ignore_errors=True)
        (self.folder / "out").mkdir()
        process = self.start(*words, "--json")
        output, errors = process.communicate(timeout=PATIENCE_S)
        self.assertEqual(end_children(), [], errors)
        result = digest(json.loads(output)) if output else None
        return process.returncode, errors, result, self.saved(digest)

    def fail_in_turn(self, program, *words, digest=steady, stride=STRIDE):
        status, errors, whole, whole_files = self.attempt(words, digest)
        self.assertEqual(status, 0, errors)
        mark = self.folder / "failed"
        self.environment.update(LD_PRELOAD=str(BUILD / "tests/libfailing-malloc.so"),
                                FAIL_PROGRAM=program, FAIL_MARK=str(mark))
        for granted in itertools.count(0, stride):
            self.environment["FAIL_AT"] = str(granted)
            with self.subTest(granted=granted):
                status, errors, result, files = self.attempt(words, digest)
                if status == 0:
                    self.assertEqual((result, files), (whole, whole_files), errors)
                else:
                    self.assertRegex(errors, "out of memory|Cannot allocate memory")
                    self.assertIn(status, (FAILED, WRONG_INPUT), errors)
                    self.assertEqual(files, {name: whole_files.get(name) for name in files})
            if not mark.exists():
                return self.assertGreater(granted, 0)
            mark.unlink()

    def test_simulate(self):
        self.fail_in_turn("rehearse", "simulate", *self.case, "-o", "out/time.json")

    def test_search(self):
        self.fail_in_turn("rehearse", "search", *self.case, *QUICK, "-o", "out")

    def test_simulator(self):
        self.fail_in_turn("rehearse-simulator", "search", *self.case, *QUICK, stride=5 * STRIDE)

    def test_what_is_made_of_a_search(self):
        self.rehearse("search", *self.case, *QUICK, "-o", "found")
        for words in (("emit", "found", "-o", "out/step.c"), ("show", "found"),
                      ("report", "found", "-o", "out/page.html")):
            self.environment["FAIL_AT"] = "-1"
            self.fail_in_turn("rehearse", *words)

    def test_report_on_a_trace(self):
        self.rehearse("simulate", *self.case, "--trace", "step.trace")
        self.fail_in_turn("rehearse", "report", "step.trace", "-o", "out/page.html",
                          "--chrome", "out/trace.json")

    def test_one_rank_of_the_runner(self):
        self.environment["FAIL_RANK"] = "1"
        self.fail_in_turn(
            "rehearse-runner", "validate", *self.case, *FEW_ROUNDS,
            digest=lambda result: [entry["correct"] for entry in result["candidates"]],
            stride=10 * STRIDE)


if __name__ == "__main__":
    unittest.main()
