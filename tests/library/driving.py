"""Runs the commands and the test programs, in a scratch folder."""
import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ["REHEARSE_BUILD"])


def machine(nodes, aware_mpi=False):
    return {"format": "rehearse-machine/1", "name": "test", "nodes": nodes, "ranks_per_node": 1,
            "network": {"latency_us": 10, "bandwidth_bytes_per_s": 1e9,
                        "eager_limit_bytes": 65536, "progress": "in_calls"},
            "gpu": {"per_node": 1, "launch_us": 5, "copy_bandwidth_bytes_per_s": 1e10,
                    "aware_mpi": aware_mpi}}


def schedule(*order):
    return {"format": "rehearse-schedule/1", "order": order}


class Case(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def write(self, name, content):
        (self.folder / name).write_text(json.dumps(content))
        return name

    def read(self, name):
        return json.loads((self.folder / name).read_text())

    def launch(self, words, status, environment):
        """Returns the JSON that the program prints, and keeps its messages in self.messages."""
        done = subprocess.run([str(word) for word in words], cwd=self.folder, text=True,
                              capture_output=True, env={**os.environ, **environment}, timeout=300)
        self.messages = done.stderr
        self.assertEqual(done.returncode, status, done.stderr)
        self.assertTrue(done.stdout, done.stderr)
        return json.loads(done.stdout)

    def rehearse(self, *words, status=0, **environment):
        return self.launch([BUILD / "bin/rehearse", *words, "--json"], status, environment)

    def refusal(self, *words):
        """The message of a command that must fail."""
        done = subprocess.run([BUILD / "bin/rehearse", *words], cwd=self.folder, text=True,
                              capture_output=True, timeout=300)
        self.assertEqual(done.returncode, 1, done.stderr)
        return done.stderr

    def program(self, *words, **environment):
        return self.launch([os.environ["MPIEXEC"], "-n", 4, BUILD / "tests/library-program",
                            *words], 0, environment)
