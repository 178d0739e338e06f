"""usage: with_mpi4py.py right|deadlock|operators. A program for two ranks."""
import sys
from array import array

from mpi4py import MPI

world = MPI.COMM_WORLD
other = 1 - world.rank
own, got = array("i", [world.rank + 1]), array("i", [0])


def add(given, kept, _):
    memoryview(kept).cast("B").cast("i")[0] += memoryview(given).cast("B").cast("i")[0]


if sys.argv[1] == "right":
    for _ in range(10):
        world.Sendrecv(own, other, 0, got, other, 0)
        world.Allreduce(own, got)
    assert got[0] == 3 and world.allgather("x" * world.rank) == ["", "x"]
elif sys.argv[1] == "deadlock":
    world.Recv(got, other)
else:
    # mpi4py gives MPI the next free one of its own functions, so the ranks' functions differ.
    operators = [MPI.Op.Create(add, True) for _ in range(world.rank + 1)]
    world.Allreduce(own, got, op=operators[-1])
    assert got[0] == 3
