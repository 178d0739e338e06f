/* usage: planted-fault none|overrun|overflow|leak [mpi]
 *
 * Commits the fault that is named, to show that the sanitizers' findings are noticed. */
#include <limits.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

static char *volatile block;
static volatile int number = INT_MAX;

static void commit(const char *fault) {
    /* Several, since a stale copy of the last address may hide the last block. */
    for (int i = 0; i < 8; i++) {
        block = malloc(4);
        if (strcmp(fault, "overrun") == 0) block[4] = 1;
        if (strcmp(fault, "overflow") == 0) number++;
        if (strcmp(fault, "leak") != 0) free(block);
    }
}

int main(int argc, char **argv) {
    if (argc > 2) MPI_Init(&argc, &argv);
    commit(argv[1]);
    return argc > 2 ? MPI_Finalize() : 0;
}
