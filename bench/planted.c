/* Programs of two ranks with one inefficiency each, and the same mended by hand.
 * usage: planted NAME [mended]. The lines that advice should name end in a comment with the name.
 */
#include <mpi.h>
#include <stdbool.h>
#include <string.h>

enum { STEPS = 40, HALO = 12000, FIELDS = 400, SUMS = 150, POLLS = 32 };

static int rank, peer;
static double out[4 * HALO], in[4 * HALO];
static volatile double sink = 1;

/* A unit is a few microseconds of arithmetic, which no cache or neighbour slows. */
static void work(int units) {
    double x = sink;
    for (int i = 0; i < 1000 * units; i++) x = x * 0.999 + 0.001;
    sink = x;
}

static void work_and_poll(int units, int count, MPI_Request *requests) {
    for (int piece = 0; piece < POLLS; piece++) {
        work(units / POLLS);
        MPI_Testall(count, requests, &(int){0}, MPI_STATUSES_IGNORE);
    }
}

static void exposed_halo(bool is_mended) {
    MPI_Request requests[2];
    MPI_Irecv(in, HALO, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(out, HALO, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, &requests[1]);
    if (is_mended) work_and_poll(3200, 2, requests);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE); /* halo */
    work(is_mended ? 32 : 3232);
}

static void small_messages(bool is_mended) {
    int count = is_mended ? FIELDS : 1;
    for (int i = 0; i < FIELDS; i += count)
        MPI_Sendrecv(out + i, count, MPI_DOUBLE, peer, 0, in + i, count, MPI_DOUBLE, /* messages */
                     peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    work(2000);
}

static void small_sums(bool is_mended) {
    int count = is_mended ? SUMS : 1;
    for (int i = 0; i < SUMS; i += count)
        MPI_Allreduce(out + i, in + i, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); /* sums */
    work(1500);
}

static void uneven_work(bool is_mended) {
    work(is_mended ? 2000 : rank ? 3000 : 1000);
    MPI_Allreduce(out, in, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); /* load */
}

/* Each rank has one long phase and one short, so without the barrier they take equally long. */
static void needless_barrier(bool is_mended) {
    work(rank ? 2000 : 500);
    if (!is_mended) MPI_Barrier(MPI_COMM_WORLD); /* barrier */
    work(rank ? 500 : 2000);
    MPI_Allreduce(out, in, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

/* Rank 0's large send cannot leave until rank 1 has ended its work. */
static void late_receive(bool is_mended) {
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == 0) {
        MPI_Send(out, HALO, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD);
        work(2400);
    } else if (is_mended) {
        MPI_Irecv(in, HALO, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, &request);
        work_and_poll(3200, 1, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        work(3200);
        MPI_Recv(in, HALO, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* receive */
    }
    MPI_Allreduce(out, in, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static const struct {
    const char *name;
    void (*step)(bool is_mended);
} PROGRAMS[] = {{"halo", exposed_halo}, {"messages", small_messages},  {"sums", small_sums},
                {"load", uneven_work},  {"barrier", needless_barrier}, {"receive", late_receive}};

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    peer = 1 - rank;
    for (size_t i = 0; argc > 1 && i < sizeof PROGRAMS / sizeof *PROGRAMS; i++)
        for (int step = 0; strcmp(argv[1], PROGRAMS[i].name) == 0 && step < STEPS; step++)
            PROGRAMS[i].step(argc > 2);
    MPI_Finalize();
    return 0;
}
