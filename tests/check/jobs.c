/* usage: check-jobs [wrong-parents|wrong-children|spawn|quit]
 * Prints the sum of ones over its ranks. With an argument but "quit" it starts a job of children.
 */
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
    const char *fault = other == MPI_COMM_NULL ? "wrong-parents" : "wrong-children";
    if (strcmp(how, "quit") == 0) return 0;
    if (*how && other == MPI_COMM_NULL)
        MPI_Comm_spawn(argv[0], argv + 1, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other,
                       MPI_ERRCODES_IGNORE);
    MPI_Allreduce(&one, &sum, 1, MPI_INT, rank && strcmp(how, fault) == 0 ? MPI_MAX : MPI_SUM,
                  MPI_COMM_WORLD);
    printf("sum %d\n", sum);
    if (other != MPI_COMM_NULL) {
        MPI_Barrier(other);
        MPI_Comm_disconnect(&other);
    }
    MPI_Finalize();
}
