"""Emitted code for random rewrites and schedules gives the serial result."""
import json
import subprocess
import unittest

import emitting
import glue
from emitting import BUILD

PARTS = str(BUILD / "tests/workloads/parts.so")
WORKLOADS = {
    "spmv": "rows=101 entries=5 half_width=30", "halo": "side=7 quantities=3",
    "cg": "rows=101 width=7 run_ahead=1", "fft": "nx=6 ny=5 nz=7",
    "sweep": "nx=5 ny=3 nz=3 angles=2 blocks=2", "train": "layers=4 width=3 samples=2"}


class Case(emitting.Case):
    def check(self, workload, settings, ranks, device, seeds, aware=False):
        """Returns how many of the schedules had rewrites."""
        flags = [word for setting in settings.split() for word in ("--set", setting)]
        self.search(workload, *flags, "--ranks", str(ranks), "--device", device, "--nodes", "4",
                    aware=aware, graphs=True)
        rewritten = 0
        for seed in seeds:
            subprocess.run([BUILD / "tests/emitted-harness", "draw", self.folder, str(seed)],
                           check=True)
            schedule = json.loads((self.folder / "winner.json").read_text())
            if "rewrites" not in schedule:
                continue
            rewritten += 1
            with self.subTest(workload=workload, ranks=ranks, device=device, seed=seed):
                self.emit(schedule, "-fsyntax-only" if seed % 4 else "-O1")
                run = glue.run_harness(BUILD, "create", self.folder, device)
                self.assertEqual(run.returncode, 0, f"{schedule['rewrites']}\n{run.stderr}")
        return rewritten


class Few(Case):
    def test_buckets_without_a_device(self):
        self.assertEqual(self.check("train", WORKLOADS["train"], 2, "none", [1]), 1)

    def test_a_halo_in_chunks_and_split(self):
        self.assertEqual(self.check("halo", WORKLOADS["halo"], 2, "emulated", [1]), 1)


class Many(Case):
    def test_every_workload_at_one_to_four_ranks(self):
        for workload, settings in WORKLOADS.items():
            if not (BUILD / f"lib/rehearse/workloads/{workload}.so").exists():
                continue
            rewritten = sum(self.check(workload, settings, ranks, device, [ranks])
                            for ranks in range(1, 5) for device in ("none", "emulated"))
            self.assertGreaterEqual(rewritten, 3, workload)

    def test_every_call_in_every_memory(self):
        for shift, (ranks, device, aware) in enumerate(
                ((3, "emulated", False), (2, "none", False), (4, "emulated", True))):
            self.assertEqual(
                self.check(PARTS, f"shift={shift}", ranks, device, [1 + shift], aware), 1)


if __name__ == "__main__":
    unittest.main()
