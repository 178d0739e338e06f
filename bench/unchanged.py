"""Unchanged programs for the benchmarks of advice, and their traces."""
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from product import BUILD, ROOT, rehearse

MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-np"]
SHARED_MEMORY = [*MPIRUN, "2", "--bind-to", "core"]

# HPL's input, of which HPCC sizes all its tests: the order, the block and a grid of 1 by 2.
HPCC_INPUT = "\n".join(["", "", "HPL.out", "8", "1", "500", "1", "80", "0", "1", "1", "2", "16.0",
                        "1", "2", "1", "4", "1", "2", "1", "1", "1", "1", "1", "1", "2", "64",
                        "0", "0", "1", "8", "", "0", "1200", "0", "40", ""])
PSEUDOPOTENTIAL = """&input title='Si', zed=14, config='[Ne] 3s2 3p2', iswitch=3, dft='LDA' /
&inputp pseudotype=1, file_pseudopw='Si.UPF', lloc=1, tm=.true. /
2
3S 1 0 2.00 0.00 1.80 1.80
3P 2 1 2.00 0.00 1.80 1.80
"""
SILICON = """&control calculation='scf', pseudo_dir='.', outdir='.', disk_io='none' /
&system ibrav=2, celldm(1)=10.2, nat=2, ntyp=1, ecutwfc=30 /
&electrons conv_thr=1e-8, startingwfc='atomic' /
ATOMIC_SPECIES
Si 28.086 Si.UPF
ATOMIC_POSITIONS alat
Si 0.00 0.00 0.00
Si 0.25 0.25 0.25
K_POINTS automatic
2 2 2 1 1 1
"""


def two_hosts(rate: str) -> list[str]:
    return [str(ROOT / "tests/tools/two-hosts"), "--rate", rate]


def compiled(source: Path) -> str:
    """As docs/advice.md says, so that a call which ends a function has its own line."""
    subprocess.run(["mpicc", "-O2", "-g", "-fno-optimize-sibling-calls", str(source), "-o",
                    source.stem], check=True)
    return str(Path(source.stem).resolve())


def lammps(side: int, steps: int) -> list[str]:
    return ["lmp", "-in", str(ROOT / "tests/trace/melt.lammps"), "-log", "none", "-screen", "none",
            "-var", "side", str(side), "-var", "steps", str(steps)]


def applications() -> dict[str, list[str]]:
    """Those that are installed. Their inputs go into the working folder."""
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    found = {"the tutorial's": [compiled(ROOT / "examples/jacobi/jacobi.c"), "100"]}
    if shutil.which("lmp"):
        found["LAMMPS"] = lammps(12, 150)
    if shutil.which("hpcc"):
        Path("hpccinf.txt").write_text(HPCC_INPUT)
        found["HPCC"] = ["hpcc"]
    if shutil.which("pw.x") and shutil.which("ld1.x"):
        subprocess.run(["ld1.x"], input=PSEUDOPOTENTIAL, text=True, capture_output=True, check=True)
        Path("si.in").write_text(SILICON)
        found["Quantum ESPRESSO"] = ["pw.x", "-nk", "1", "-in", "si.in"]
    return found


def trace(folder: str, command: list[str]) -> Any:
    """Returns the report."""
    shutil.rmtree(folder, ignore_errors=True)
    run = subprocess.run([str(BUILD / "bin/rehearse"), "trace", "-o", folder, "--", *command],
                         capture_output=True, text=True)
    if run.returncode:
        sys.exit(run.stderr)
    return rehearse("report", folder)


def calibrated(rate: str) -> str:
    """Calibrates two-hosts, unless REHEARSE_BENCH_MACHINES has a file RATE.json."""
    kept = Path(os.environ.get("REHEARSE_BENCH_MACHINES", ".")) / f"{rate}.json"
    if not kept.exists():
        rehearse("calibrate", "--launcher", " ".join(two_hosts(rate)), "-o", kept)
    return str(kept)
