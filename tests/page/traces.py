"""usage: traces.py FOLDER

Writes the Caliper traces of four ranks that the page's tests read, each into a folder of its own.
"""
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "trace"))
from caliper import allreduce, save, shift, world  # noqa: E402

PREFIX = "hydro_solver_runge_kutta_stage_flux_divergence_"


def lag(ranks, name):
    """Rank 1 works for 900 ms, and the others for 50."""
    for rank in ranks:
        rank.work(name, 900e3 if rank.rank == 1 else 50e3)


def loop(ranks, is_marked=False):
    """100 iterations of 10 ms."""
    for _ in range(100):
        for rank in ranks if is_marked else []:
            rank.event("begin", "step")
        for rank in ranks:
            rank.work("solve", 10e3)
        allreduce(ranks)
        for rank in ranks if is_marked else []:
            rank.event("end", "step")


def before(ranks):
    lag(ranks, "read")
    loop(ranks)


def before_marked(ranks):
    """The others wait in their first iteration."""
    lag(ranks, "read")
    loop(ranks, is_marked=True)


def after(ranks):
    loop(ranks)
    lag(ranks, "write")


def no_loop(ranks):
    """A second of even work lies on either side."""
    for rank in ranks:
        rank.work("read", 1e6)
    lag(ranks, "solve")
    allreduce(ranks)
    for rank in ranks:
        rank.work("write", 1e6)


def within(ranks):
    """For five iterations, all take three times as long as usual, but rank 1 takes 200 ms."""
    for iteration in range(100):
        for rank in ranks:
            slow_us = 200e3 if rank.rank == 1 else 30
            rank.work("solve", slow_us if 50 <= iteration < 55 else 10)
        allreduce(ranks)


def turn(ranks):
    """Two halves of 3.4 ms, which begin with 1 ms outside any region. Messages go up the ring at
    the end of the first, for which rank 2 is 400 us late, and down it at the end of the second."""
    for by in 1, -1:
        for rank in ranks:
            rank.now += 1000
            rank.work(PREFIX + "block00_pack", 1000)
            rank.work(PREFIX + "block01_pack", 1400 if by < 0 or rank.rank == 2 else 1000)
        shift(ranks, by)
        allreduce(ranks)


for run in before, before_marked, after, no_loop, within, turn:
    four = world(4)
    allreduce(four)
    run(four)
    save(four, Path(sys.argv[1], run.__name__))
