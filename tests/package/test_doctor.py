"""The doctor tells a sound installation from one with a part missing or broken."""
import shutil

import installation


class Doctor(installation.Case):
    def setUp(self):
        super().setUp()
        self.install()
        (self.prefix / "lib/rehearse/cuda.so").unlink(missing_ok=True)

    def assert_reports(self, finding, status, detail):
        self.assertEqual(finding["status"], status, finding)
        self.assertIn(detail, finding["detail"])
        self.assertEqual("remedy" in finding, status != "ok")

    def test_sound_installation_works(self):
        found = self.doctor("--device", "emulated", "--ranks", 3)
        self.assert_reports(found["simulator"], "ok", "test step")
        self.assert_reports(found["runner"], "ok", str(self.prefix))
        self.assert_reports(found["launcher"], "ok", "3 ranks")
        self.assert_reports(found["launcher"], "ok", installation.configured("REHEARSE_MPIRUN"))
        self.assert_reports(found["mpi"], "ok", "MPI")
        self.assert_reports(found["workloads"], "ok", "spmv")
        self.assert_reports(found["platforms"], "ok", "infiniband")
        self.assert_reports(found["gpu"], "ok", "emulated")
        self.assertEqual([path.name for path in self.folder.iterdir()], ["prefix"])

    def test_missing_gpu_is_a_fault_only_when_one_is_asked_for(self):
        self.assert_reports(self.doctor()["cuda"], "absent", "without CUDA")
        self.assert_reports(self.doctor("--device", "cuda", status=1)["gpu"], "broken", "CUDA")

    def test_cuda_library_that_does_not_load_is_named(self):
        if not (installation.BUILD / "lib/rehearse/cuda.so").exists():
            self.skipTest("built without CUDA")
        shutil.copy(installation.BUILD / "lib/rehearse/cuda.so", self.prefix / "lib/rehearse")
        module = self.prefix / "lib/rehearse/workloads/spmv.cuda.so"
        module.write_bytes(module.read_bytes().replace(b"libcusparse.so", b"libnowhere_.so"))
        found = self.doctor("--device", "none")
        self.assert_reports(found["cusparse"], "absent", "libnowhere_.so")
        if module.with_name("fft.cuda.so").exists():
            self.assert_reports(found["cufft"], "ok", "loads")

    def test_launcher_that_does_not_exist_is_named(self):
        run = self.rehearse("doctor", "--launcher", "no-such-launcher -n 2", status=1)
        self.assertRegex(run.stdout, "launcher +broken .*no-such-launcher.*\n +to mend: ")
        self.assertRegex(run.stdout, "simulator +ok")

    def test_launcher_that_makes_a_world_of_one_is_suspected(self):
        launcher = installation.configured("REHEARSE_MPIRUN") + " -np 1"
        found = self.doctor("--launcher", launcher, status=1)
        self.assert_reports(found["launcher"], "broken", "1 rank")
        found = self.doctor("--launcher", launcher, "--ranks", 1)
        self.assert_reports(found["launcher"], "ok", "1 rank")

    def test_simulator_that_dies_is_broken(self):
        (self.prefix / "libexec/rehearse-simulator").write_text("#!/bin/sh\nexit 127\n")
        found = self.doctor(status=1)
        self.assert_reports(found["simulator"], "broken", "127")
        self.assert_reports(found["launcher"], "ok", "2 ranks")

    def test_lost_platforms_are_noticed(self):
        shutil.rmtree(self.prefix / "share")
        self.assert_reports(self.doctor(status=1)["platforms"], "broken", "share/rehearse")


if __name__ == "__main__":
    installation.main()
