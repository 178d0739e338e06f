/* usage: check-jobs [wrong|quit|spawn|spawn-wrong-parents|spawn-wrong-children]
 * Prints the sum of ones over its ranks, and may start a job of two children that does the same. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv) {
    int rank = 0, one = 1, sum = 0;
    MPI_Comm other;
    MPI_Init(&argc, &argv);
    const char *how = argc > 1 ? argv[1] : "";
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_get_parent(&other);
    const char *fault = other == MPI_COMM_NULL ? "parents" : "children";
    int errs = rank && (strcmp(how, "wrong") == 0 || strstr(how, fault));
    if (strcmp(how, "quit") == 0) return 0;
    if (strstr(how, "spawn") && other == MPI_COMM_NULL)
        MPI_Comm_spawn(argv[0], argv + 1, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other,
                       MPI_ERRCODES_IGNORE);
    MPI_Allreduce(&one, &sum, 1, MPI_INT, errs ? MPI_MAX : MPI_SUM, MPI_COMM_WORLD);
    printf("sum %d\n", sum);
    if (other != MPI_COMM_NULL) {
        MPI_Barrier(other);
        MPI_Comm_disconnect(&other);
    }
    MPI_Finalize();
}
