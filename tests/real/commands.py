"""Runs the rehearse command as a user does, and checks that it leaves nothing behind."""
import ctypes
import json
import os
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BUILD = Path(os.environ.get("REHEARSE_BUILD", ROOT / "build")).resolve()
FAULTY = BUILD / "tests/workloads/faulty.so"

FAILED = 1
WRONG_INPUT = 2
SKIPPED = 77
PATIENCE_S = 120
PR_SET_CHILD_SUBREAPER = 36

FEW_ROUNDS = ["--rounds", "8", "--steps", "2"]
SHORT_TUNING = ["--rounds", "8", "--top", "2", "--evaluations", "40", "--jobs", "1",
                "--refits", "0"]
SMALL_SPMV = ["spmv", "--set", "rows=200", "--set", "entries=5", "--set", "half_width=20"]

# The paper figures of the tests are for these two. Messages cost 10 us and 1 ns a byte.
MACHINE = {
    "format": "rehearse-machine/1", "name": "typed", "nodes": 4, "ranks_per_node": 1,
    "network": {"latency_us": 10, "bandwidth_bytes_per_s": 1e9, "eager_limit_bytes": 65536,
                "progress": "in_calls"},
}
GRAPH = {
    "format": "rehearse-graph/1", "name": "overlap", "ranks": 2,
    "channels": {"halo": [{"from": 0, "to": 1, "bytes": 50000},
                          {"from": 1, "to": 0, "bytes": 50000}]},
    "ops": [
        {"name": "pack", "kind": "cpu", "time_us": 20},
        {"name": "send", "kind": "send", "channel": "halo", "after": ["pack"]},
        {"name": "recv", "kind": "recv", "channel": "halo"},
        {"name": "recv_done", "kind": "wait", "for": "recv"},
        {"name": "send_done", "kind": "wait", "for": "send"},
        {"name": "local", "kind": "cpu", "time_us": 100},
        {"name": "remote", "kind": "cpu", "time_us": 30, "after": ["recv_done"]},
    ],
}


def mpi_environment():
    lines = (HERE / "mpi.env").read_text().splitlines()
    return dict(line.split("=", 1) for line in lines if line and not line.startswith("#"))


def parent_of(process):
    try:
        return int(Path(f"/proc/{process}/stat").read_bytes().rpartition(b")")[2].split()[1])
    except (OSError, IndexError):  # it has just ended
        return None


def children():
    """The ids of this process's children, living or not. Orphans become its children."""
    return [int(name) for name in os.listdir("/proc")
            if name.isdigit() and parent_of(name) == os.getpid()]


def end_children():
    """Returns the names of the processes that it had to end."""
    names = []
    for generation in iter(children, []):
        for child in generation:
            names.append(Path(f"/proc/{child}/comm").read_text().strip())
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
    return names


class CommandTest(unittest.TestCase):
    """Each test has an empty working folder."""

    def setUp(self):
        self.assertEqual(ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0), 0)
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.addCleanup(end_children)
        self.folder = Path(scratch.name)
        self.environment = {**os.environ, **mpi_environment(), "TMPDIR": scratch.name}

    def write(self, name, content):
        (self.folder / name).write_text(json.dumps(content))
        return name

    def read(self, name):
        return json.loads((self.folder / name).read_text())

    def machine(self, **changes):
        return self.write("typed.json", {**MACHINE, **changes})

    def schedule(self, name, order, **keys):
        return self.write(name, {"format": "rehearse-schedule/1", "order": order, **keys})

    def start(self, *words):
        return subprocess.Popen(
            [str(word) for word in (BUILD / "bin/rehearse", *words)], cwd=self.folder,
            env=self.environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
            stderr=subprocess.PIPE, text=True)

    def finish(self, process, status):
        output, errors = process.communicate(timeout=PATIENCE_S)
        self.assertEqual(process.returncode, status, errors)
        self.assertEqual(end_children(), [], "processes were left behind")
        self.assertEqual(list(self.folder.rglob(".rehearse-*")), [])
        return subprocess.CompletedProcess(process.args, status, output, errors)

    def rehearse(self, *words, status=0):
        return self.finish(self.start(*words), status)

    def result(self, *words, status=0):
        return json.loads(self.rehearse(*words, "--json", status=status).stdout)

    def message(self, *words, status):
        """What a command says that ends without a result."""
        run = self.rehearse(*words, status=status)
        self.assertEqual(run.stdout, "")
        return run.stderr


def skip_all(reason):
    print(f"skipped: {reason}")
    sys.exit(SKIPPED)
