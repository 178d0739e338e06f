"""The files that the manual's commands take the reader to have."""
import json
import re
import sys

from pages import PAGES, ROOT

sys.path.append(str(ROOT / "tests/trace"))
import caliper  # noqa: E402

# Its last rank names another root.
SOLVER = """#include <mpi.h>
int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank < 3) MPI_Bcast(&argc, 1, MPI_INT, 0, MPI_COMM_WORLD);
    if (rank == 3) MPI_Bcast(&argc, 1, MPI_INT, 1, MPI_COMM_WORLD);
    return MPI_Finalize();
}
"""


def osu_table(title, value):
    return f"# OSU MPI {title} Test v7.5\n# Size  Value\n" + "".join(
        f"{4**power} {value(4**power):.2f}\n" for power in range(12))


def example(kind):
    return PAGES["formats.md"].listing(f'"format": "rehearse-{kind}/')


def two_rank_graph():
    return json.dumps({**json.loads(example("graph")), "ranks": 2, "channels": {
        "edges": {"grid": [2], "periodic": True, "bytes": 32000}}})


def pattern():
    exchange = json.loads(PAGES["sparse.md"].listing('"kind": "exchange"'))
    return json.dumps({"format": "rehearse-graph/1", "ranks": 8, "ops": [exchange],
                       "channels": {exchange["channel"]: {"grid": [2, 4], "bytes": 800}}})


def caliper_traces():
    ranks = caliper.world(2)
    caliper.shift(ranks, 1)
    caliper.allreduce(ranks)
    return {f"md_{rank.rank}.cali": rank.text() for rank in ranks}


def texts():
    return {
        "graph.json": two_rank_graph(),
        "machine.json": example("machine"),
        "pattern.json": pattern(),
        "FILE.mtx": (ROOT / "tests/real/data/rectangular.mtx").read_text(),
        "latency.txt": osu_table("Latency", lambda size: 3 + size / 1000),
        "bw.txt": osu_table("Bandwidth", lambda size: size / (0.5 + size / 2000)),
        "shared.txt": osu_table("Latency", lambda size: 0.3 + size / 8000),
        "solver.c": SOLVER,
        "app.c": re.sub(r"MPI_INT, 1", "MPI_INT, 0", SOLVER),
        **caliper_traces(),
    }


# What the reader has run before a page begins.
PRELUDES = {
    "README.md": "mpicc app.c -o app",
    "checker.md": "mpicc -g solver.c -o solver",
    "emitting.md": "rehearse search graph.json --machine machine.json -o out",
    "report.md": "mpicc app.c -o app; rehearse trace -o traced -- mpirun -np 2 ./app",
    "rules.md": "rehearse search graph.json --machine machine.json -o out",
    "tracing.md": "mpicc app.c -o app",
}
