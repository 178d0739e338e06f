"""Runs each page's commands in order, in a folder that stands for the top of the checkout."""
import json
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

import users_files
from pages import BUILD, PAGES, ROOT

# A block that has one of these needs a cluster, a GPU or namespaces, or builds and tests Rehearse.
# It is not run; test_names.py still checks its words.
ELSEWHERE = re.compile(r"\b(sudo|sbatch|srun|cpack|ctest|tests/|pip|two-hosts)|\./run |-DREHEARSE_")
PROGRAMS = {"rehearse", "cmake", "mpicc", "$launch", "cp", "cd", "mkdir", "export", "for"}
# Pages whose commands start no MPI. Those of the others are slow.
QUICK = {"search.md", "sparse.md"}
PATIENCE_S = 600


def runnable(page):
    return [block for block in page.blocks if block.script() and not ELSEWHERE.search(block.text)]


def without_figures(line):
    return re.sub(r"\d+", "0", " ".join(line.split()))


class Reader(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory(prefix="rehearse-")
        self.addCleanup(scratch.cleanup)
        self.home = Path(scratch.name)
        self.folder = self.home / "checkout"
        self.folder.mkdir()
        (self.folder / "build").symlink_to(BUILD)
        for name in ("include", "examples", "schemas"):
            (self.folder / name).symlink_to(ROOT / name)
        for name, text in users_files.texts().items():
            (self.folder / name).write_text(text)

    def shell(self, *scripts):
        """Returns all that they print. The first command that fails ends them."""
        start = (f'set -a; . "{ROOT}/tests/real/mpi.env"; set +a',
                 f'. "{ROOT}/tests/docs/shorten.bash"',
                 "set -Eeu; trap 'echo \"failed: $BASH_COMMAND\"' ERR")
        run = subprocess.run(
            ["bash", "-c", "\n".join((*start, *scripts))], cwd=self.folder, timeout=PATIENCE_S,
            env={**os.environ, "HOME": self.home, "PATH": f"{BUILD}/bin:{os.environ['PATH']}"},
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        self.assertEqual(run.returncode, 0, run.stdout)
        return run.stdout

    def follow(self, page):
        """A console block is judged by the lines that it shows, any other by its exit status."""
        blocks = runnable(page)
        printed = self.shell(users_files.PRELUDES.get(page.name, ""), *(
            f"{{ {block.script()}}} || true" if block.output() else block.script()
            for block in blocks))
        lines = [without_figures(line) for line in printed.splitlines()]
        for shown in (line for block in blocks for line in block.output()):
            self.assertIn(without_figures(shown), lines, printed)


class Quick(Reader):
    def test_blocks_call_only_programs_that_are_known(self):
        called = {command[0] for page in PAGES.values() for block in runnable(page)
                  for command in block.commands()}
        self.assertIn("rehearse", called)
        self.assertLessEqual(called, PROGRAMS)

    def test_json_blocks_are_json_or_members_of_an_object(self):
        blocks = [block.text for page in PAGES.values() for block in page.blocks
                  if block.language == "json"]
        self.assertTrue(blocks)
        for text in blocks:
            with self.subTest(text):
                json.loads("{" + text + "}" if text.startswith('"') else text)

    def test_example_schedule_hides_the_example_graphs_messages_on_the_example_machine(self):
        for kind in ("graph", "machine", "schedule"):
            (self.folder / kind).write_text(users_files.example(kind))
        baseline, overlapped = (
            json.loads(self.shell(f"rehearse simulate graph --machine machine --json {flags}"))
            for flags in ("", "--schedule schedule"))
        self.assertLess(overlapped["predicted_us"], baseline["predicted_us"])


class Slow(Reader):
    pass


def add_a_test_for_each_page():
    for page in filter(runnable, PAGES.values()):
        setattr(Quick if page.name in QUICK else Slow, f"test_commands_of_{page.path.stem}_work",
                lambda self, page=page: self.follow(page))


if __name__ == "__main__":
    add_a_test_for_each_page()
    unittest.main(verbosity=2)
