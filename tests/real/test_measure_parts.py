"""rehearse measure, one rank's part at a time."""
import statistics
import unittest

from commands import BUILD, FAULTY, HERE, SMALL_SPMV, WRONG_INPUT, CommandTest
from test_measure import ops_by_name

MATRIX = ["spmv", "--set", f"matrix={HERE / 'data/rectangular.mtx'}"]
CASES = [(MATRIX, 3, "none"),
         (["cg", "--set", "rows=50", "--set", "width=15"], 4, "emulated"),
         (["halo", "--set", "side=5", "--set", "neighbours=26"], 4, "emulated"),
         (["fft", "--set", "nx=3", "--set", "ny=5", "--set", "nz=4", "--set", "chunks=2"],
          3, "none")]


def without_times(item):
    if isinstance(item, dict):
        return {key: without_times(value) for key, value in item.items()
                if key not in ("time_us", "share", "wave_us", "bandwidth_share", "host_us",
                               "packing_bytes_per_s", "checked", "noise", "chunk_us")}
    return [without_times(each) for each in item] if isinstance(item, list) else item


class Parts(CommandTest):
    def test_all_but_the_times_is_as_with_a_process_for_each_rank(self):
        for workload, ranks, device in CASES:
            with self.subTest(workload[0]):
                if not (BUILD / f"lib/rehearse/workloads/{workload[0]}.so").exists():
                    self.skipTest("it was not built")
                words = ["measure", *workload, "--ranks", ranks, "--device", device]
                self.assertEqual(without_times(self.result(*words, "--parts", 2)),
                                 without_times(self.result(*words)))

    def test_512_ranks_have_their_own_messages_and_times_and_can_be_searched(self):
        graph = self.result("measure", "spmv", "--set", "rows=51200", "--set", "entries=3", "--set",
                            "half_width=20", "--ranks", 512, "--device", "none", "-o", "g.json")
        self.assertCountEqual([(m["from"], m["to"], m["bytes"]) for m in graph["channels"]["halo"]],
                              [(r + way, r + 1 - way, 160) for r in range(511) for way in (0, 1)])
        times_us = ops_by_name(graph["ops"])["local_csr"]["time_us"]
        self.assertEqual(len(times_us), 512)
        self.assertGreater(min(times_us), 0)
        found = self.result("search", "g.json", "--machine", self.machine(nodes=512),
                            "--evaluations", 3, "--jobs", 1)
        self.assertGreater(found["best"]["predicted_us"], 10)

    def test_a_part_that_is_not_timed_has_the_times_of_one_of_its_size(self):
        """The 27 cells go to ranks 0 to 26, and leave the others idle."""
        graph = self.result("measure", "halo", "--set", "side=3", "--set", "quantities=16",
                            "--set", "neighbours=26", "--ranks", 27 * 37, "--parts", 2,
                            "--device", "none")
        busy = {message["from"] for channel in graph["channels"].values() for message in channel}
        times_us = ops_by_name(graph["ops"])["boundary"]["time_us"]
        self.assertEqual(busy, set(range(27)))
        self.assertEqual(times_us, [times_us[0]] * 27 + [statistics.mode(times_us)] * (27 * 36))
        self.assertNotEqual(times_us[0], times_us[-1])

    def test_ranks_that_the_launcher_starts_beside_the_first_only_wait(self):
        launcher = f"{HERE / 'on-ranks'} 2"
        graph = self.result("measure", *SMALL_SPMV, "--ranks", 20, "--device", "none",
                            "--launcher", launcher)
        self.assertEqual(graph["ranks"], 20)

    def test_a_workload_that_asks_mpi_is_refused(self):
        message = self.message("measure", FAULTY, "--ranks", 8, "--parts", 8, status=WRONG_INPUT)
        self.assertRegex(message, r"one at a time, since it calls rh_step_comm\(\).*--launcher")


if __name__ == "__main__":
    unittest.main()
