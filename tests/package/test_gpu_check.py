"""gpu-check loses nothing to a part that fails or hangs. Its build is a stand-in that does both."""
import pathlib
import shutil
import tarfile

import installation

GPU_CHECK = installation.SOURCE / "bench/gpu-check"

# validate leaves a rank behind, in a process group of its own, and ignores the request to end.
# calibrate fails, and doctor notes what the archive holds by then.
REHEARSE = """#!/usr/bin/env bash
case $1 in
  validate) trap '' TERM; set -m; sleep 600 & echo $! >rank.pid; wait ;;
  calibrate) echo "no such device"; exit 3 ;;
  doctor) tar -tzf out/gpu-check.tar.gz >archived.txt; echo "doctor: $LD_LIBRARY_PATH" ;;
esac
"""


class GpuCheck(installation.Case):
    def setUp(self):
        super().setUp()
        program = self.folder / "build/bin/rehearse"
        program.parent.mkdir(parents=True)
        program.write_text(REHEARSE)
        program.chmod(0o755)

    def check(self, only, seconds=60, **options):
        return self.call(GPU_CHECK, "build", "--device", "emulated", "-o", "out", "--only", only,
                         "--seconds", seconds, **options).stdout

    def test_parts_go_on_after_one_hangs_and_one_fails(self):
        said = self.check("^(late-pack|calibrate-1|doctor)$", seconds=12, status=1)
        self.assertRegex(said, "FAILED: late-pack was stopped at its limit.*\n(.*\n)*"
                               "FAILED: calibrate-1, with status 3.*\n  no such device\n"
                               "doctor: .*\n2 of 3 parts failed")
        rank = pathlib.Path("/proc", (self.folder / "rank.pid").read_text().strip(), "stat")
        self.assertTrue(not rank.exists() or rank.read_text().split()[2] == "Z")
        self.assertIn("runs/logs/calibrate-1.log", (self.folder / "archived.txt").read_text())
        with tarfile.open(self.folder / "out/gpu-check.tar.gz") as archive:
            self.assertEqual(archive.extractfile("figures.txt").read().decode(), said)

    def test_a_second_run_keeps_the_results_of_the_first(self):
        first = self.check("calibrate-1", status=1)
        self.check("calibrate-2", status=1)
        self.assertEqual([path.read_text() for path in self.folder.glob("out/*/figures.txt")],
                         [first])

    def test_cuda_library_off_the_loaders_path_is_found(self):
        built = installation.BUILD / "lib/rehearse/workloads/spmv.cuda.so"
        if not built.exists():
            self.skipTest("built without CUDA")
        module = self.folder / "build/lib/rehearse/workloads/spmv.cuda.so"
        module.parent.mkdir(parents=True)
        module.write_bytes(built.read_bytes().replace(b"libcusparse.so", b"libnowhere_.so"))
        needed = next(line.split()[0] for line in self.call("ldd", module).stdout.splitlines()
                      if "libnowhere_" in line)
        self.assertIn(f"{needed} was not found", self.check("calibrate-1", status=1))
        toolkit = self.folder / "toolkit/lib64"
        toolkit.mkdir(parents=True)
        shutil.copy(installation.BUILD / "lib/rehearse/cuda.so", toolkit / needed)
        said = self.check("calibrate-1|doctor", status=1, CUDA_HOME=toolkit.parent)
        self.assertRegex(said, f"doctor: .*{toolkit}")


if __name__ == "__main__":
    installation.main()
