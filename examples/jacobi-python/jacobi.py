"""Jacobi relaxation on a strip whose rows are divided among the ranks.  usage: jacobi.py [STEPS]"""
import os
import sys

import numpy as np
from mpi4py import MPI

import rehearse

ROWS, COLUMNS = 256, 16384  # of each rank's part

comm = MPI.COMM_WORLD
peers = [peer if 0 <= peer < comm.size else MPI.PROC_NULL
         for peer in (comm.rank - 1, comm.rank + 1)]
rows, columns = np.ogrid[:ROWS, :COLUMNS]
now = (((comm.rank * ROWS + rows) * 31 + columns * 17) % 101).astype(float)
new = now.copy()
edge, halo = np.zeros((2, 2, COLUMNS))  # for and from the neighbours


def relax(y: int) -> None:
    """Computes a row of `new`. The outermost columns stay as they are."""
    above = now[y - 1] if y > 0 else halo[0]
    below = now[y + 1] if y < ROWS - 1 else halo[1]
    new[y, 1:-1] = (above[1:-1] + below[1:-1] + now[y, :-2] + now[y, 2:]) / 4


def inside(piece: int, pieces: int) -> None:
    for y in range(1 + (ROWS - 2) * piece // pieces, 1 + (ROWS - 2) * (piece + 1) // pieces):
        relax(y)


def edges() -> None:
    relax(0)
    relax(ROWS - 1)


with rehearse.Step(comm, "jacobi") as step:
    step.recv("recv", "halo", zip(halo, peers))
    step.send("send", "halo", zip(edge, peers))
    step.wait("received", "recv")
    step.wait("sent", "send")
    step.cpu("inside", inside, pieces=32)
    step.cpu("edges", edges, after=["received"])
    step.state(now, new)
    step.commit()
    if "JACOBI_MEASURE" in os.environ:
        step.measure(os.environ["JACOBI_MEASURE"])
    if "JACOBI_SCHEDULE" in os.environ:
        step.load(os.environ["JACOBI_SCHEDULE"])

    steps = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    comm.Barrier()
    start = MPI.Wtime()
    for _ in range(steps):
        edge[:] = now[[0, -1]]
        step.run()
        now, new = new, now
    step.sync()
    step_ms = (MPI.Wtime() - start) * 1e3 / steps

result = comm.allreduce(float((now ** 2).sum()))
if comm.rank == 0:
    print(f"result {result!r}\nstep {step_ms:.3f} ms")
