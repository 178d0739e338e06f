/* Ten steps with one of each kind of call whose arguments a model needs. At most 8 ranks. */
#include <mpi.h>
#include <time.h>

static double processor_s(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

int main(int argc, char **argv) {
    static double out[1000], in[1000];
    int rank = 0, ranks = 0, lower = 0, upper = 0, numbers[8] = {0}, counts[8], places[8];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Comm half, ring;
    MPI_Datatype column;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
    MPI_Cart_create(MPI_COMM_WORLD, 1, &ranks, &(int){1}, 0, &ring);
    MPI_Cart_shift(ring, 0, 1, &lower, &upper);
    MPI_Type_vector(100, 1, 10, MPI_DOUBLE, &column);
    MPI_Type_commit(&column);
    for (int i = 0; i < 8; i++) counts[i] = 2, places[i] = 2 * i;
    for (int step = 0; step < 10; step++) {
        MPI_Sendrecv(out, 1, column, upper, 0, in, 1, column, lower, 0, ring, MPI_STATUS_IGNORE);
        MPI_Bcast(in, 3, MPI_DOUBLE, ranks > 3, half);
        MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, numbers, 1, MPI_INT, MPI_COMM_WORLD);
        MPI_Alltoallv(out, counts, places, MPI_DOUBLE, in, counts, places, MPI_DOUBLE, ring);
        MPI_Neighbor_allgather(out, 5, MPI_DOUBLE, in, 5, MPI_DOUBLE, ring);
        for (double start = processor_s(); processor_s() < start + 2e-3;) continue;
    }
    MPI_Finalize();
    return 0;
}
