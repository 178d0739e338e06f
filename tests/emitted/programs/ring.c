/* A user's program round the emitted code of ring.graph.json, or of a variant of it.
 *
 * usage: ring CASE. Each rank prints its status, and the comparison's message or what it got. */
#include "emitted.c"

enum { CELLS = 4, STEPS = 3 };

static struct {
    int rank, left, right;
    double cells[CELLS], edges[2], halos[2], sum, unnamed;
    int wrong_rank; /* the only one on which the halos count, or -1 for all */
    int reuses_edges, sums_anew;
    double rounding;
} g = {.wrong_rank = -1};

static int pack(void *data, int piece, int pieces) {
    (void)data, (void)piece, (void)pieces;
    g.edges[0] = g.cells[0];
    g.edges[1] = g.cells[CELLS - 1];
    return 0;
}

static int rim(void *data, int piece, int pieces) {
    (void)data, (void)piece, (void)pieces;
    if (g.wrong_rank < 0 || g.wrong_rank == g.rank) g.cells[CELLS - 1] += g.halos[1];
    if (g.reuses_edges) g.edges[0] = -1;
    g.cells[0] += g.unnamed;
    g.unnamed *= 2;
    return 0;
}

/* `data` is what this way of adding up gets wrong. */
static int add_up(void *data, int piece, int pieces) {
    (void)piece, (void)pieces;
    g.sum += 1 + (data ? *(double *)data : 0);
    if (g.sums_anew) g.sum = g.edges[0];
    return 0;
}

static int is(const char *name, const char *word) { return strcmp(name, word) == 0; }

static void compare(ring_ops *ops, const char *name) {
    double sent = 0;
    ring_step_array state[] = {{"sum", &g.sum, 1, MPI_DOUBLE, 0, is(name, "tolerant") ? 1e-12 : 0},
                               {"cells", g.cells, CELLS, MPI_DOUBLE, 0, 0}};
    if (is(name, "one-rank")) g.wrong_rank = 2;
    if (is(name, "reuse")) g.reuses_edges = 1;
    if (is(name, "anew")) g.sums_anew = 1;
    if (is(name, "unnamed")) g.unnamed = 1;
    if (is(name, "rounding") || is(name, "tolerant")) g.rounding = 1e-15;
    if (is(name, "unset") && g.rank == 1) ops->op_plain.run = NULL;
    if (is(name, "gaps")) state[1].type = MPI_DOUBLE_INT;
    if (is(name, "constant")) state[0].buffer = &sent;
    char message[ring_MESSAGE_SIZE];
    int failure = ring_step_compare(ops, state, is(name, "constant") ? 1 : 2, STEPS, message);
    int is_restored = g.sum == 0 && g.cells[0] == 10 * g.rank && g.cells[3] == 10 * g.rank + 3;
    printf("%s %s %s\n", failure ? "failed" : "passed", is_restored ? "restored" : "changed",
           message);
}

int main(int argc, char **argv) {
    int ranks = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &g.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    g.left = (g.rank + ranks - 1) % ranks;
    g.right = (g.rank + 1) % ranks;
    for (int i = 0; i < CELLS; i++) g.cells[i] = 10 * g.rank + i;
    ring_message out[] = {{&g.edges[0], 1, MPI_DOUBLE, g.left},
                          {&g.edges[1], 1, MPI_DOUBLE, g.right}};
    ring_message in[] = {{&g.halos[1], 1, MPI_DOUBLE, g.right},
                         {&g.halos[0], 1, MPI_DOUBLE, g.left}};
    if (is(argv[1], "stranger")) in[0].peer = g.rank;
    ring_ops ops = {.op_pack = {pack, NULL},
                    .op_halo = {out, in},
                    .op_rim = {rim, NULL},
                    .op_plain = {add_up, NULL},
                    .op_clever = {add_up, &g.rounding}};
    MPI_Comm_dup(MPI_COMM_WORLD, &ops.comm);
    if (ring_ops_create(&ops)) return 1;
    if (is(argv[1], "step") || is(argv[1], "described") || is(argv[1], "stranger")) {
        int failure = (is(argv[1], "described") ? ring_step_as_described : ring_step)(&ops);
        printf("%d %s %g %g\n", g.rank, failure ? "failed" : "got", g.halos[0], g.halos[1]);
    } else {
        compare(&ops, argv[1]);
    }
    ring_ops_free(&ops);
    MPI_Finalize();
    return 0;
}
