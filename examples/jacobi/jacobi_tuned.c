/* Jacobi relaxation on a strip whose rows are divided among the ranks.  usage: jacobi [STEPS] */
#include <mpi.h>
#include <rehearse/rehearse.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS = 256, COLUMNS = 16384 };     /* of each rank's part */
static const int EDGE[2] = {0, ROWS - 1}; /* the rows that the two neighbours need */

typedef double row[COLUMNS];
typedef struct {
    row *now, *next;
    row edge[2], halo[2]; /* for and from the neighbours */
    int peer[2];
} grid;

static _Noreturn void die(const char *message) {
    fprintf(stderr, "jacobi: %s\n", message);
    MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

static void set_up(grid *g, int rank, int ranks) {
    g->peer[0] = rank > 0 ? rank - 1 : MPI_PROC_NULL;
    g->peer[1] = rank < ranks - 1 ? rank + 1 : MPI_PROC_NULL;
    g->now = malloc(ROWS * sizeof(row));
    g->next = malloc(ROWS * sizeof(row));
    if (!g->now || !g->next) die("out of memory");
    for (int y = 0; y < ROWS; y++)
        for (int x = 0; x < COLUMNS; x++)
            g->now[y][x] = g->next[y][x] = ((rank * ROWS + y) * 31 + x * 17) % 101;
}

/* Computes the rows of `next` from `first` up to `end`. The outermost columns stay as they are. */
static void relax(grid *g, int first, int end) {
    for (int y = first; y < end; y++) {
        const double *above = y > 0 ? g->now[y - 1] : g->halo[0];
        const double *below = y < ROWS - 1 ? g->now[y + 1] : g->halo[1];
        for (int x = 1; x < COLUMNS - 1; x++)
            g->next[y][x] = (above[x] + below[x] + g->now[y][x - 1] + g->now[y][x + 1]) / 4;
    }
}

static int inside(void *g, int piece, int pieces) {
    relax(g, 1 + (ROWS - 2) * piece / pieces, 1 + (ROWS - 2) * (piece + 1) / pieces);
    return 0;
}

static int edges(void *g, int piece, int pieces) {
    for (int s = piece; s < 2; s += pieces) relax(g, EDGE[s], EDGE[s] + 1);
    return 0;
}

static void swap(grid *g) {
    row *old = g->now;
    g->now = g->next;
    g->next = old;
}

static double sum_of_squares(const grid *g) {
    double sum = 0;
    for (int y = 0; y < ROWS; y++)
        for (int x = 0; x < COLUMNS; x++) sum += g->now[y][x] * g->now[y][x];
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return sum;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank = 0, ranks = 0, steps = argc > 1 ? atoi(argv[1]) : 200;
    if (steps < 1) die("usage: jacobi [STEPS]");
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    static grid g;
    set_up(&g, rank, ranks);
    rh_error error;
    rh_step *step = rh_step_create(MPI_COMM_WORLD, "jacobi", NULL, &error);
    if (!step) die(error.message);
    rh_step_recv(step, "recv", "halo", RH_HOST);
    for (int s = 0; s < 2; s++) rh_step_message(step, g.halo[s], COLUMNS, MPI_DOUBLE, g.peer[s]);
    rh_step_send(step, "send", "halo", RH_HOST);
    for (int s = 0; s < 2; s++) rh_step_message(step, g.edge[s], COLUMNS, MPI_DOUBLE, g.peer[s]);
    rh_step_wait(step, "received", "recv");
    rh_step_wait(step, "sent", "send");
    rh_step_cpu(step, "inside", inside, &g);
    rh_step_pieces(step, 32);
    rh_step_cpu(step, "edges", edges, &g);
    rh_step_after(step, "received");
    rh_step_state(step, g.now, (size_t)ROWS * COLUMNS, MPI_DOUBLE, RH_HOST);
    rh_step_state(step, g.next, (size_t)ROWS * COLUMNS, MPI_DOUBLE, RH_HOST);
    if (!rh_step_commit(step, &error)) die(error.message);
    const char *graph = getenv("JACOBI_MEASURE"), *schedule = getenv("JACOBI_SCHEDULE");
    if (graph && !rh_step_measure(step, graph, &error)) die(error.message);
    if (schedule && !rh_step_load(step, schedule, &error)) die(error.message);

    MPI_Barrier(MPI_COMM_WORLD);
    double start = MPI_Wtime();
    for (int i = 0; i < steps; i++) {
        for (int s = 0; s < 2; s++) memcpy(g.edge[s], g.now[EDGE[s]], sizeof(row));
        if (!rh_step_run(step, &error)) die(error.message);
        swap(&g);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    double step_ms = (MPI_Wtime() - start) * 1e3 / steps;

    double result = sum_of_squares(&g);
    if (rank == 0) printf("result %.17g\nstep %.3f ms\n", result, step_ms);
    rh_step_free(step);
    free(g.now);
    free(g.next);
    MPI_Finalize();
    return 0;
}
