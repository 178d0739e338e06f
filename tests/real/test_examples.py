"""What the example workloads promise beyond agreeing with their own references."""
import math
import unittest

from commands import FEW_ROUNDS, MACHINE, WRONG_INPUT, CommandTest
from test_measure import ops_by_name
from test_measure_parts import without_times

GPU = {"copy_bandwidth_bytes_per_s": 1e10, "launch_us": 5, "graph_launch_us": 5}


def workload(name, **settings):
    return [name, *(word for pair in settings.items() for word in ("--set", "%s=%s" % pair))]


class Examples(CommandTest):
    def measure(self, *words):
        return self.result("measure", *words, "-o", "graph.json")

    def baseline(self):
        machine = self.write("machine.json", {**MACHINE, "gpu": GPU})
        return self.result("simulate", "graph.json", "--machine", machine)["schedule"]

    def validate(self, *schedules):
        files = [self.write(f"{i}.json", {"format": "rehearse-schedule/1", **schedule})
                 for i, schedule in enumerate(schedules)]
        result = self.result("validate", "graph.json", "--machine", "machine.json", *FEW_ROUNDS,
                             "--schedule", *files)
        self.assertEqual([each["correct"] for each in result["candidates"]], [True] * len(files))
        return result


class Sweep(Examples):
    def test_two_cells_on_two_ranks_have_the_flux_that_paper_gives(self):
        self.measure(*workload("sweep", nx=2, ny=1, nz=1, angles=1, blocks=1), "--ranks", 2,
                     "--device", "none")
        # The one direction has the cosines (c, c, 1/2), and the cells' sources are 1 and 2. The
        # first cell that it meets passes twice its own flux on to the second.
        c = math.sqrt(3 / 8)
        loss = 0.25 + 2 * (c + c + 0.5)
        expected = 1.5 / loss + 0.5 * 2 * c * 2 * 1.5 / loss ** 2
        self.assertAlmostEqual(self.validate(self.baseline())["checks"]["mean_flux"], expected, 12)

    def test_corners_have_their_own_ops_whether_one_process_measures_or_six(self):
        words = [*workload("sweep", nx=4, ny=3, nz=1, angles=1, blocks=1), "--ranks", 6,
                 "--device", "none"]
        graph = self.measure(*words, "--parts", 2)
        ops = ops_by_name(graph["ops"])
        # The grid of ranks is 3 by 2, with y running fastest.
        for octant, corner in enumerate([0, 0, 1, 1, 4, 4, 5, 5]):
            self.assertEqual(ops[f"start_{octant}_0"]["on"], [corner])
            self.assertEqual(set(range(6)) - set(ops[f"recv_{octant}_0"]["on"]), {corner})
            self.assertEqual(set(range(6)) - set(ops[f"send_{octant}_0"]["on"]), {5 - corner})
        self.assertEqual(without_times(graph), without_times(self.measure(*words)))

    def test_more_blocks_than_planes_are_refused(self):
        self.assertIn("only 3 planes", self.message("measure", *workload("sweep", nz=3, blocks=4),
                                                    "--ranks", 1, status=WRONG_INPUT))


class NcclAndGraphs(Examples):
    def check(self, words, baseline, by_nccl):
        self.measure(*words, "--ranks", 2, "--device", "emulated")
        self.assertEqual(self.baseline()["order"], baseline.split())
        self.validate({"order": baseline.split()}, {"order": baseline.split(), "cuda_graph": True},
                      {"order": by_nccl.split()}, {"order": by_nccl.split(), "cuda_graph": True})

    def test_halo(self):
        self.check(workload("halo", side=6, quantities=1),
                   "pack_all send/to_host send recv send_done recv_done recv/to_device unpack_all "
                   "boundary interior",
                   "pack_nccl exchange_nccl/post unpack_nccl boundary_nccl interior")

    def test_cg_running_ahead(self):
        self.check(workload("cg", rows=40, width=6, run_ahead=1),
                   "pack send/to_host send recv recv_done recv/to_device send_done local_csr "
                   "remote dots fold sum allreduce/to_host allreduce allreduce/to_device "
                   "coefficients update",
                   "pack exchange_nccl/post local_csr remote_nccl dots fold sum allreduce_nccl "
                   "coefficients update_nccl")


if __name__ == "__main__":
    unittest.main()
