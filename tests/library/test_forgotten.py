"""`rehearse tune` finds each dependence that is removed from halo. SEEDS says how often."""
import itertools
import os
import re
import unittest
from pathlib import Path

from driving import BUILD, Case, machine

HALO = Path(__file__).resolve().parents[2] / "examples/halo"
SEEDS = int(os.environ["SEEDS"])

# By the name that is forgotten: the ops that it held back, and the ops that they waited for.
ORDERED = {
    "pack_all": (r"send", r"pack_all"),
    "download": (r"send_typed", r"download"),
    "recv_done": (r"unpack_all", r"recv_done"),
    "receiving": (r"boundary", r"unpack_all|recv(_typed)?(_done)?"),
}

# Between two ranks a face is 288 bytes, or 73,728: above every usual eager limit.
SIZES = (("side=6", "quantities=1"), ("side=24", "quantities=16"))
DEVICES = (("none", False), ("emulated", False), ("emulated", True))


class Forgotten(Case):
    def tune(self, workload, settings, device, aware_mpi, seed, **keys):
        return self.rehearse(
            "tune", workload, *(word for setting in settings for word in ("--set", setting)),
            "--ranks", 2, "--device", device, "--machine",
            self.write("m.json", machine(2, aware_mpi)), "--evaluations", 40, "--seed", seed,
            "--jobs", 1, "--top", 1, "--steps", 1, "--rounds", 8, **keys)["validate"]

    def assert_is_found(self, name, devices=DEVICES):
        cases = itertools.product(range(SEEDS), devices, SIZES)
        for seed, (_, (device, aware_mpi), size) in enumerate(cases):
            # Large faces are costly, so the quick run tries them on one device.
            if SEEDS == 1 and size == SIZES[1] and (device, aware_mpi) != devices[0]:
                continue
            with self.subTest(device=device, aware_mpi=aware_mpi, size=size, seed=seed):
                result = self.tune(BUILD / "tests/forgetful_halo.so", size, device, aware_mpi,
                                   seed, status=1, FORGET=name)
                self.assertIn("missing_dependence", result, self.messages)
                for key, pattern in zip(("op", "after"), ORDERED[name]):
                    self.assertRegex(result["missing_dependence"][key], f"^({pattern})$")

    def test_every_dependence_of_halo_is_tried(self):
        source = "".join(path.read_text() for path in HALO.glob("*.c"))
        self.assertCountEqual(re.findall(r'rh_step_after\([^,]*, "?([^")]*)', source), ORDERED)

    def test_a_send_that_does_not_wait_for_its_packing(self):
        self.assert_is_found("pack_all")

    def test_a_typed_send_that_does_not_wait_for_its_download(self):
        self.assert_is_found("download", DEVICES[1:])

    def test_unpacking_that_does_not_wait_for_its_messages(self):
        self.assert_is_found("recv_done")

    def test_a_boundary_that_does_not_wait_for_its_ghost_cells(self):
        self.assert_is_found("receiving")

    def test_the_examples_as_they_are_are_never_found_wrong(self):
        workloads = (("halo", SIZES[0]), ("spmv", ("rows=300", "half_width=40")))
        cases = itertools.product(range(SEEDS), workloads, DEVICES)
        for seed, (_, workload, device) in enumerate(cases):
            with self.subTest(workload=workload, device=device, seed=seed):
                self.assertNotIn("diagnosis", self.tune(*workload, *device, seed))


if __name__ == "__main__":
    unittest.main()
