"""Coverage counts the lines of a process however it ends, and fails when too few were run."""
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
WRAPPED = "-Wl,--wrap=_exit,--wrap=MPI_Abort,--wrap=execvp,--wrap=kill"
FAKE_MPI = "#include <signal.h>\nint MPI_Abort(void *comm, int status) { return raise(SIGKILL); }\n"
PROGRAM = """#include <signal.h>
#include <unistd.h>
int MPI_Abort(void *comm, int status);
int main(int argc, char **argv) {
    int ready[2];
    if (*argv[1] == 'q')
        _exit(0);
    if (*argv[1] == 'a')
        MPI_Abort(0, 1);
    if (*argv[1] == 'e')
        execvp("true", argv);
    pipe(ready);
    int child = fork();
    if (child == 0) {
        write(ready[1], "", 1);
        pause();
    }
    read(ready[0], ready, 1);
    return kill(child, SIGKILL);
}
"""


@unittest.skipUnless(shutil.which("gcc") and shutil.which("gcov"), "needs GCC")
class Coverage(unittest.TestCase):
    def call(self, *words):
        return subprocess.run(words, cwd=self.root / "build", capture_output=True, text=True)

    def measure(self, *endings):
        for ending in endings:
            self.call("./ends", ending)
        report = self.call(sys.executable, HERE / "line_coverage.py", "..", ".")
        return report.returncode, (self.root / "build/coverage.txt").read_text().partition("%")[2]

    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.root = Path(scratch.name)
        for name, text in (("base/ends.c", PROGRAM), ("build/mpi.c", FAKE_MPI)):
            (self.root / name).parent.mkdir()
            (self.root / name).write_text(text)
        self.call("gcc", "--coverage", "-fno-builtin", "-c", "../base/ends.c").check_returncode()
        self.call("gcc", "ends.o", "mpi.c", HERE / "counts_at_any_end.c", "-lgcov", WRAPPED,
                  "-o", "ends").check_returncode()

    def test_each_way_to_end_is_counted(self):
        self.assertEqual(self.measure(), (1, "  4-19\n"))
        self.assertEqual(self.measure("quit"), (1, "  8-19\n"))
        self.assertEqual(self.measure("abort"), (1, "  10-19\n"))
        self.assertEqual(self.measure("exec"), (1, "  12-19\n"))
        status, gaps = self.measure("kill")
        self.assertEqual(status, 0, gaps)


if __name__ == "__main__":
    unittest.main()
