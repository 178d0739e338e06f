"""Predictions against other people's measurements of GPUs and clusters, and against runs here."""
import os

import accuracy
import overlap
import recorded_collectives
import recorded_overlap
import recorded_schedules
from product import RECORDED

PARTS = {"schedules": recorded_schedules.run, "collectives": recorded_collectives.run,
         "cg": recorded_overlap.run}
HERE = {"accuracy": accuracy.run, "winners": overlap.run}


def run() -> None:
    """REHEARSE_BENCH_PART keeps to the parts that it names, with commas."""
    wanted = os.environ.get("REHEARSE_BENCH_PART", ",".join(PARTS | HERE)).split(",")
    for name, part in (PARTS | HERE).items():
        if name in wanted and name in PARTS and not RECORDED.is_dir():
            print(f"\n{RECORDED} is missing, so the part {name} is left out")
        elif name in wanted:
            print(f"\n-- {name}", flush=True)
            part()
