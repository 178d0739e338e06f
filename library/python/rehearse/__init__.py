"""Rehearse finds the fastest order of the kernels, copies and messages of an MPI + CUDA step.

`search`, `simulate` and `advise` run the command, and need no MPI. `Graph` builds their input.
`Step` describes and runs a step of your own program, and needs mpi4py.
"""
from .commands import advise, search, simulate
from .graph import Graph
from .installation import Error
from .step import Outcome, Step

__all__ = ["Error", "Graph", "Outcome", "Step", "advise", "search", "simulate"]
