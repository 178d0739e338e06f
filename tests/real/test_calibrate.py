"""rehearse calibrate, on one node."""
import os
import unittest

from commands import FAILED, FEW_ROUNDS, GRAPH, CommandTest


class Calibrate(CommandTest):
    def test_machine_describes_one_node_and_can_be_used_without_a_warning(self):
        machine = self.result("calibrate", "--device", "none", "--seconds", 3,
                              "-o", "machine.json")
        self.assertEqual(machine, self.read("machine.json"))
        self.assertEqual(machine["format"], "rehearse-machine/1")
        self.assertEqual((machine["nodes"], machine["ranks_per_node"]), (1, 2))
        self.assertNotIn("gpu", machine)
        link = machine["intra_node"]
        self.assertGreater(link["bandwidth_bytes_per_s"], 0)
        self.assertIn(link["progress"], ("in_calls", "async"))
        self.assertLessEqual({"launcher", "mpi", "binding", "host", "date"},
                             set(machine["measured"]))
        self.assertEqual(len(machine["placement"]), 2)
        self.assertGreater(len(machine["samples"]["intra_node.one_way"]["time_us"]), 30)
        self.assertIn("median_error", machine["samples"]["intra_node.one_way"])
        self.assertTrue(machine["collectives"])
        run = self.rehearse("validate", self.write("graph.json", GRAPH),
                            "--machine", "machine.json", *FEW_ROUNDS)
        self.assertNotIn("calibrated with another", run.stderr)

    def test_ranks_that_share_a_core_are_noticed(self):
        cores = os.sched_getaffinity(0)
        self.addCleanup(os.sched_setaffinity, 0, cores)
        os.sched_setaffinity(0, {min(cores)})
        self.environment["OMPI_MCA_mpi_yield_when_idle"] = "1"
        run = self.rehearse("calibrate", "--device", "none", "--seconds", 1, "-o", "machine.json")
        self.assertIn("oversubscribed, with 2 ranks a core", run.stderr)
        self.assertIn("oversubscribed", " ".join(self.read("machine.json")["notes"]))

    def test_collectives_are_timed_on_smaller_jobs_too(self):
        self.environment["OMPI_MCA_mpi_yield_when_idle"] = "1"
        machine = self.result("calibrate", "--device", "emulated", "--ranks", 4, "--seconds", 2)
        self.assertEqual({row["ranks"] for row in machine["collectives"]["allreduce"]["nccl"]},
                         {2, 4})
        self.assertEqual({row["ranks"] for forms in machine["collectives"].values()
                          for row in forms.get("blocking", [])}, {2, 4})

    def test_every_call_is_timed_on_every_job_however_short_the_time(self):
        cores = os.sched_getaffinity(0)
        self.addCleanup(os.sched_setaffinity, 0, cores)
        os.sched_setaffinity(0, {min(cores)})
        self.environment["OMPI_MCA_mpi_yield_when_idle"] = "1"
        machine = self.result("calibrate", "--device", "none", "--ranks", 4, "--seconds", 0.1)
        for call in "allreduce", "alltoall", "barrier", "bcast":
            for rows in machine["collectives"][call].values():
                self.assertEqual({row["ranks"] for row in rows}, {2, 4}, call)

    def test_emulated_device_is_probed_but_called_meaningless(self):
        run = self.rehearse("calibrate", "--device", "emulated", "--ranks", 1, "-o", "machine.json")
        self.assertIn("meaningless", run.stderr)
        machine = self.read("machine.json")
        self.assertEqual(machine["measured"]["device"], "emulated")
        self.assertEqual(machine["gpu"]["per_node"], 1)
        self.assertFalse(machine["gpu"]["aware_mpi"])

    def test_cuda_without_a_gpu_says_what_is_missing(self):
        self.environment["CUDA_VISIBLE_DEVICES"] = ""
        message = self.message("calibrate", "--device", "cuda", "-o", "machine.json", status=FAILED)
        self.assertRegex(message, "no GPU can be used: .+|built without CUDA; put nvcc")
        self.assertFalse((self.folder / "machine.json").exists())


if __name__ == "__main__":
    unittest.main()
