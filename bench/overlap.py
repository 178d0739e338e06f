"""Each workload on two hosts: its baseline, the textbook overlapped order, and the tuned winner."""
import os
import statistics
import tempfile
from pathlib import Path

from product import ROOT, rehearse, write_json

LAUNCHER = ("--launcher", f"'{ROOT}/tests/tools/two-hosts'")
ROUNDS = 31
CHUNKS = range(4)
BLOCKS = [f"{octant}_{block}" for octant in range(8) for block in range(4)]

# Post the receives, send as early as possible, do what needs no message, and only then wait.
TEXTBOOK = {
    "spmv": "recv pack send local_csr recv_done remote send_done".split(),
    "halo": "recv pack_all send interior recv_done unpack_all boundary send_done".split(),
    "cg": ("recv pack send dots fold sum iallreduce local_csr recv_done remote iallreduce_done "
           "coefficients update send_done").split(),
    "fft": [*(f"recv#{k}" for k in CHUNKS),
            *(f"{op}#{k}" for k in CHUNKS
              for op in ("evolve_piped", "planes_piped", "pack_piped", "send")),
            *(f"{op}#{k}" for k in CHUNKS for op in ("recv_done", "send_done")), "lines"],
    "sweep": [*(f"recv_{block}" for block in BLOCKS),
              *(f"{op}_{block}" for block in BLOCKS
                for op in ("start", "send", "recv_done", "sweep")),
              "flux", *(f"send_done_{block}" for block in BLOCKS)],
}
REWRITES = {"fft": [{"chunk": "pipelined", "chunks": len(CHUNKS)}]}


def compare(workload: str, folder: Path) -> None:
    """The three are timed afresh after the tuning, in the same rounds."""
    tuned = rehearse("tune", workload, "--device", "none", "-o", folder, *LAUNCHER)
    baseline = write_json(folder / "baseline.json", tuned["search"]["baseline"]["schedule"])
    textbook = write_json(folder / "textbook.json",
                          {"format": "rehearse-schedule/1", "order": TEXTBOOK[workload],
                           "rewrites": REWRITES.get(workload, [])})
    validate = ("validate", folder / "graph.json", "--machine", folder / "machine.json",
                "--rounds", ROUNDS, *LAUNCHER, "--schedule")
    timed = rehearse(*validate, baseline, textbook, folder / "winner.json")["candidates"]
    comparison = rehearse(*validate, folder / "winner.json", textbook)
    side = "behind" if comparison["winner"] else "ahead"
    standing = side if comparison["significant"] else "level"
    gains = [statistics.median(slow / fast for slow, fast in
                               zip(other["samples_us"], timed[2]["samples_us"]))
             for other in timed[:2]]
    own = tuned["validate"]["candidates"][tuned["validate"]["winner"]]
    print(f"{workload:8}", *(f"{each['measured_us']:8.0f}" for each in timed),
          f"{timed[2]['predicted_us']:10.0f} {own['predicted_us'] / own['measured_us'] - 1:+8.1%} "
          f"{len(tuned['refits']):7} {gains[0]:14.2f} {gains[1]:14.2f}  {standing}",
          flush=True)


def run() -> None:
    print(f"Microseconds a step, median of {ROUNDS} rounds. Targets: each winner predicted")
    print("within 5%, and never significantly behind the textbook order.")
    print("workload baseline textbook   winner  predicted  in tune  refits  over baseline  "
          "over textbook")
    for workload in os.environ.get("REHEARSE_BENCH_WORKLOADS", ",".join(TEXTBOOK)).split(","):
        with tempfile.TemporaryDirectory() as folder:
            compare(workload, Path(folder))
