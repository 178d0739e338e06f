"""Runs programs under `rehearse check`."""
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

from commands import BUILD, FAILED, PATIENCE_S, CommandTest

HERE = Path(__file__).resolve().parent
MPIRUN = os.environ.get("MPIRUN") or "mpirun"
IS_OPEN_MPI = b"Open MPI" in subprocess.run([MPIRUN, "--version"], capture_output=True).stdout
HAS_LIBDW = os.environ.get("HAS_LIBDW", "1") == "1"
CASES = BUILD / "tests/check-cases"
SWEEP = BUILD / "tests/check-sweep"


def site_of(file, words):
    """FILE:LINE of the one line that has these words."""
    lines = (HERE / file).read_text().splitlines()
    (number,) = [number for number, line in enumerate(lines, 1) if words in line]
    return f"{file}:{number}"


def sibling_of_mpirun(program):
    """mpif90 for mpirun, and mpif90.mpich for mpirun.mpich."""
    return str(Path(MPIRUN).with_name(program + "".join(Path(MPIRUN).suffixes)))


def cases_in(output):
    """The words of each line in which a program names a case."""
    return [line.split() for line in re.findall(r"case (\S.*)", output)]


def kind_of(case_of_sweep):
    return case_of_sweep.split("/")[3].split("-")[0]


def kinds(items):
    return [item["kind"] for item in items]


class CheckerTest(CommandTest):
    def check(self, *program, ranks=3, flags=(), status=FAILED):
        """The findings, and all that the job printed."""
        run = self.rehearse("check", "--json", *flags, "--", MPIRUN, "-np", ranks, *program,
                            status=status)
        self.assertTrue(run.stdout, run.stderr)
        return json.loads(run.stdout)["findings"], run.stderr

    def compile(self, wrapper, *words):
        """Not every one of MPI's compiler wrappers tells the program where its library is."""
        libraries = Path(shutil.which(wrapper)).parents[1] / "lib"
        run = subprocess.run([wrapper, *words, f"-Wl,-rpath,{libraries}"], cwd=self.folder,
                             capture_output=True, text=True)
        if "different version of GNU Fortran" in run.stderr:
            self.skipTest("needs the compiler that made this MPI's Fortran modules")
        self.assertEqual(run.returncode, 0, run.stderr)

    def summary(self, *command, flags=(), status=0):
        """The whole of what --json prints on a command."""
        run = self.rehearse("check", "--json", *flags, "--", *command, status=status)
        return json.loads(run.stdout)

    def traced(self, *program, ranks=3):
        """The analysis of a trace, and the number of each call in it."""
        run = self.rehearse("trace", "--json", "-o", "out", "--", MPIRUN, "-np", ranks, *program)
        result = json.loads(run.stdout)
        return result, {region["name"]: region["calls"] for region in result["regions"]}

    def plain(self, *program, ranks=3):
        """Runs a program without Rehearse."""
        return subprocess.run([str(word) for word in (MPIRUN, "-np", ranks, *program)],
                              cwd=self.folder, env=self.environment, stdin=subprocess.DEVNULL,
                              capture_output=True, text=True, timeout=PATIENCE_S)

    def finding(self, *program, **options):
        findings, output = self.check(*program, **options)
        self.assertEqual(len(findings), 1, (findings, output))
        return findings[0]

    def unflagged(self, *program, **options):
        findings, output = self.check(*program, status=0, **options)
        self.assertEqual(findings, [])
        return output
