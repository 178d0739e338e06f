"""A newcomer's slips get a message that says what to type, and the help fits its command."""
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

import users_files
from pages import BUILD


class Newcomer(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory(prefix="rehearse-")
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        (self.folder / "out").mkdir()
        (self.folder / "traced").mkdir()
        (self.folder / "traced/0.trace").touch()
        for kind in ("graph", "machine"):
            (self.folder / f"out/{kind}.json").write_text(users_files.example(kind))

    def rehearse(self, words):
        return subprocess.run([BUILD / "bin/rehearse", *words.split()], cwd=self.folder,
                              capture_output=True, text=True)

    def test_slips_are_refused_with_advice(self):
        for words, advice in (
                ("search out --machine infiniband", 'did you mean "out/graph.json"?'),
                ("search out/graph.json --machine out", 'did you mean "out/machine.json"?'),
                ("search out/graph.json", "a name such as infiniband"),
                ("search out/graph.json -m infiniband", "search has no flag -m\n"),
                ("measure out/graph.json", "is no shared object"),
                ("validate uot", "uot: is no results folder"),
                ("emit uot", "uot: there is no such file or folder"),
                ("tune a.mtx", "spmv --set matrix=a.mtx"),
                ("search /bin/sh --machine infiniband", "is a program, not a graph; try"),
                ("search out/graph.json --machine /bin/sh", "is a program or a library"),
                ("show traced", 'traced: is a trace; "rehearse report"'),
                ("rules traced", "traced: is a trace"),
                ("validate traced", "traced: is a trace"),
                ("refit traced", "traced: is a trace"),
                ("simulate traced --machine infiniband", "traced: is a trace"),
                ("show traced/0.trace", "0.trace: is a trace"),
                ("show .", "is no results folder"),
                ("tune spmv rows=10", "--set rows=10"),
                ("tune spmv -np 4", "--ranks N")):
            with self.subTest(words):
                run = self.rehearse(words)
                self.assertEqual(run.returncode, 2)
                self.assertIn(advice, run.stderr)

    def test_nodes_that_the_job_leaves_idle_are_named(self):
        run = self.rehearse("simulate out/graph.json --machine infiniband --nodes 128")
        self.assertRegex(run.stderr, "use 2 of the 128 nodes; --nodes sizes the machine")
        subprocess.run([BUILD / "tests/synthetic-trace", self.folder / "run", "6", "1200"],
                       check=True)
        run = self.rehearse("advise run --machine infiniband --nodes 128")
        self.assertRegex(run.stderr, "6 ranks use 2 of the 128 nodes")

    def test_imported_machine_of_any_size_is_not_said_to_have_no_nodes(self):
        self.assertRegex(self.rehearse("calibrate --import infiniband").stdout,
                         r"\Ainfiniband: any number of nodes of 4 ranks")

    def test_help_gives_each_commands_own_default(self):
        seconds = {"search": 10, "validate": 5, "calibrate": 60, "rules": 20, "guidelines": 20}
        for command, default in seconds.items():
            line = re.search(r"^  --seconds .*", self.rehearse(f"{command} --help").stdout, re.M)[0]
            self.assertEqual(re.findall(r"\d+", line), [str(default)], command)


if __name__ == "__main__":
    unittest.main()
