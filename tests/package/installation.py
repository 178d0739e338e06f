"""What the package tests share: an installation outside the tree, and ways to use it."""
import json
import os
import pathlib
import re
import shutil
import subprocess
import sys
import tempfile
import unittest

SOURCE = pathlib.Path(__file__).resolve().parents[2]
BUILD = pathlib.Path(os.environ.get("REHEARSE_BUILD", SOURCE / "build")).resolve()
SKIPPED = 77
ENVIRONMENT = {
    **os.environ,
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_btl": "^tcp,ofi",
    "OMPI_MCA_oob_tcp_if_include": "lo",
}
# A link so slow that overlap wins, wherever this runs.
SLOW_MACHINE = {"format": "rehearse-machine/1", "name": "slow", "nodes": 3, "ranks_per_node": 1,
                "network": {"latency_us": 50, "bandwidth_bytes_per_s": 25e6,
                            "eager_limit_bytes": 65480, "progress": "in_calls"}}


def configured(name):
    """The value of a variable in the build's CMake cache."""
    return re.search(f"^{name}:[A-Z]+=(.*)$", (BUILD / "CMakeCache.txt").read_text(), re.M)[1]


def skip_unless(condition, reason):
    if not condition:
        print(f"skipped: {reason}")
        sys.exit(SKIPPED)


def main():
    unittest.main(verbosity=2)


class Case(unittest.TestCase):
    """Each test has an empty folder, which is the working folder of all that it runs."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="rehearse-")
        self.addCleanup(folder.cleanup)
        self.folder = pathlib.Path(folder.name).resolve()
        self.prefix = self.folder / "prefix"

    def call(self, *words, status=0, cwd=None, **environment):
        run = subprocess.run([str(word) for word in words], cwd=cwd or self.folder, text=True,
                             env={**ENVIRONMENT, **{k: str(v) for k, v in environment.items()}},
                             capture_output=True, timeout=800)
        self.assertEqual(run.returncode, status, f"{words}\n{run.stdout}\n{run.stderr}")
        return run

    def rehearse(self, *words, **options):
        return self.call(self.prefix / "bin/rehearse", *words, **options)

    def mpirun(self, ranks, *words, **options):
        return self.call(configured("REHEARSE_MPIRUN"), "-np", ranks, *words, **options)

    def doctor(self, *words, **options):
        return json.loads(self.rehearse("doctor", "--json", *words, **options).stdout)

    def install(self, build=BUILD):
        """Installs in one place and moves the installation to another, self.prefix."""
        self.call("cmake", "--install", build, "--prefix", self.folder / "first")
        (self.folder / "first").rename(self.prefix)

    def copy_example(self, name):
        shutil.copytree(self.prefix / "share/doc/rehearse/examples" / name, self.folder / name)
        return self.folder / name

    def build_project(self, project, *flags):
        self.call("cmake", "-S", project, "-B", project / "build", "-DCMAKE_BUILD_TYPE=Release",
                  f"-DCMAKE_PREFIX_PATH={self.prefix}", *flags)
        self.call("cmake", "--build", project / "build")
        return project / "build"

    def pkg_config(self, *flags):
        return self.call("pkg-config", *flags, "rehearse",
                         PKG_CONFIG_PATH=self.prefix / "lib/pkgconfig").stdout.split()

    def python_with_mpi4py(self):
        """Debian's package serves only Debian's Python and Open MPI."""
        has_open_mpi = "Open" in self.call(configured("REHEARSE_MPIRUN"), "--version").stdout
        check = ("import mpi4py, numpy; mpi4py.rc.initialize = False; from mpi4py import MPI; "
                 f"assert (MPI.get_vendor()[0] == 'Open MPI') == {has_open_mpi}")
        for python in (sys.executable, "/usr/bin/python3"):
            if shutil.which(python) and not subprocess.run([python, "-c", check],
                                                           capture_output=True).returncode:
                return python
        self.skipTest("no Python has NumPy, and mpi4py for this MPI")

    def thin_out(self, source):
        """A thinner strip takes the tutorial's steps sooner."""
        text, count = re.subn(r"(ROWS(, COLUMNS)? =) 256,", r"\1 64,", source.read_text())
        self.assertEqual(count, 1)
        source.write_text(text)

    def assert_tunes_on_two_hosts(self, *program):
        """`program` is the tutorial's in another language."""
        def result(*words):
            return float(re.search(r"^result (\S+)$", self.call(*words, 4).stdout, re.M)[1])
        launcher = self.prefix / "share/rehearse/two-hosts"
        if subprocess.run([launcher, "true"], capture_output=True).returncode:
            self.skipTest("two-hosts cannot run here")
        self.thin_out(self.copy_example("jacobi") / "jacobi.c")
        self.call(configured("MPI_C_COMPILER"), "-O2", "jacobi/jacobi.c", "-o", "plain")
        expected = result(configured("REHEARSE_MPIRUN"), "-np", 2, "./plain")
        measured = result(launcher, "env", "JACOBI_MEASURE=graph.json", *program)
        (self.folder / "slow.json").write_text(json.dumps(SLOW_MACHINE))
        found = json.loads(self.rehearse("search", "graph.json", "--machine", "slow.json", "-o",
                                         "out", "--json").stdout)
        self.assertNotEqual(found["best"]["schedule"], found["baseline"]["schedule"])
        tuned = result(launcher, "env", "JACOBI_SCHEDULE=out", *program)
        self.assertEqual(tuned, measured)
        self.assertAlmostEqual(tuned / expected, 1, places=9)

    def assert_tunes_in_an_empty_folder(self):
        empty = self.folder / "empty"
        empty.mkdir()
        run = self.rehearse("tune", "spmv", "--set", "rows=2000", "--evaluations", 50, "--top", 2,
                            "--rounds", 8, "--json", "-o", "out", cwd=empty)
        candidates = json.loads(run.stdout)["validate"]["candidates"]
        self.assertEqual({candidate["correct"] for candidate in candidates}, {True})
        self.assertTrue((empty / "out/winner.json").is_file())
