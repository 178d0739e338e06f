"""What the tests of emitted code share: a scratch folder in which to search, emit and run."""
import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import glue

BUILD = Path(os.environ["REHEARSE_BUILD"])
LINK = {"latency_us": 5, "bandwidth_bytes_per_s": 1e8, "eager_limit_bytes": 64}


def with_priorities(schedule):
    used = {entry.get("stream", 0) for entry in schedule["order"] if isinstance(entry, dict)}
    return schedule | {"high_priority_streams": sorted(used & {1})}


class Case(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.scratch = Path(scratch.name)
        self.folder = self.scratch / "out"

    def write(self, name, content):
        (self.scratch / name).write_text(json.dumps(content))
        return self.scratch / name

    def search(self, subject, *flags, aware=False, graphs=False):
        """Returns the schedules that were drawn, the best first."""
        machine = self.write("machine.json", {
            "format": "rehearse-machine/1", "nodes": 3, "network": LINK,
            "gpu": {"launch_us": 1, "copy_bandwidth_bytes_per_s": 1e10, "aware_mpi": aware,
                    **({"graph_launch_us": 2} if graphs else {})}})
        subprocess.run([BUILD / "bin/rehearse", "search", subject, "--machine", machine, "-o",
                        self.folder, "--strategy", "random", "--evaluations", "30", "--top", "30",
                        "--streams", "3", *flags], check=True, capture_output=True)
        top = json.loads((self.folder / "search.json").read_text())["top"]
        return [candidate["schedule"] for candidate in top]

    def emit(self, schedule, *flags):
        (self.folder / "winner.json").write_text(json.dumps(schedule))
        source = glue.emit(BUILD, self.folder)
        glue.compile_alone(BUILD, source, *flags)
        return source

    def assert_right(self, schedules, device):
        """The code makes its own resources for the first, and is handed them for the next.
        Those of NCCL and of CUDA Graphs it always makes itself."""
        for schedule, mode in zip(schedules, ["create", "check"]):
            source = self.emit(with_priorities(schedule),
                               "-O2" if mode == "create" else "-fsyntax-only")
            if "<nccl.h>" in source.read_text() or {"cuda_graph", "rewrites"} & set(schedule):
                mode = "create"
            run = glue.run_harness(BUILD, mode, self.folder, device)
            self.assertEqual(run.returncode, 0, f"{schedule}\n{run.stderr}")

    def compile_with_nvcc(self, source, *flags):
        headers = glue.cached(BUILD, "MPI_C_HEADER_DIR")
        for language in ("c", "cu"):
            subprocess.run([glue.cached(BUILD, "CMAKE_CUDA_COMPILER"), "-x", language, "-c", source,
                            "-isystem", headers, "-DOMPI_SKIP_MPICXX", "-DMPICH_SKIP_MPICXX",
                            *flags, "-Werror=all-warnings", "-Xcompiler=-Wall,-Wextra,-Werror",
                            "-o", self.scratch / "step.o"], check=True)
