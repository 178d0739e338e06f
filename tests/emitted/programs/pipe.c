/* A user's program round emitted code whose messages go in chunks, and are received a step ahead.
 * Prints its rank, the status and the weighted sums of two steps. The argument says what it does.
 */
#include "emitted.c"

#include <time.h>

enum { VALUES = 7, ROOM = 10 };

static double mine[VALUES], theirs[2][ROOM], sum;
static pipe_message incoming, outgoing;

static int use(void *data, int piece, int pieces) {
    const double *got = incoming.buffer;
    for (int i = VALUES * piece / pieces; i < VALUES * (piece + 1) / pieces; i++)
        sum += (i + 1) * got[i];
    return data != NULL;
}

static int step(const pipe_ops *ops, int number, double *result) {
    for (int i = 0; i < VALUES; i++) mine[i] = number + i;
    sum = 0;
    int status = pipe_step(ops);
    *result = sum;
    return status;
}

/* The slow rank's receives are still posted when the other is ready for its next step. */
static int create_again(pipe_ops *ops, int is_slow) {
    for (clock_t start = clock(); is_slow && clock() - start < CLOCKS_PER_SEC / 5;)
        MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &(int){0}, MPI_STATUS_IGNORE);
    pipe_ops_free(ops);
    return pipe_ops_create(ops);
}

int main(int argc, char **argv) {
    int rank = 0;
    double sums[2] = {0};
    MPI_Request requests[2];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int count = strcmp(argv[1], "larger") == 0 && rank ? ROOM : VALUES;
    incoming = (pipe_message){theirs[0], count, MPI_DOUBLE, 1 - rank};
    outgoing = (pipe_message){mine, VALUES, MPI_DOUBLE, 1 - rank};
    pipe_ops ops = {.comm = MPI_COMM_WORLD,
                    .op_recv = {&incoming, 1, &requests[0]},
                    .op_send = {&outgoing, 1, &requests[1]},
                    .op_use = {use, NULL}};
    int status = pipe_ops_create(&ops);
    if (!status) status = step(&ops, 0, &sums[0]);
    if (strcmp(argv[1], "anew") == 0) status = create_again(&ops, rank);
    if (strcmp(argv[1], "moved") == 0 || strcmp(argv[1], "anew") == 0) incoming.buffer = theirs[1];
    if (!status) status = step(&ops, 1, &sums[1]);
    pipe_ops_free(&ops);
    printf("%d %s %g %g\n", rank,
           status == MPI_ERR_COUNT    ? "count"
           : status == MPI_ERR_BUFFER ? "buffer"
           : status                   ? "other"
                                      : "ok",
           sums[0], sums[1]);
    MPI_Finalize();
    return 0;
}
