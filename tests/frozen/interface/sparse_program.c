/* A program for release 0.1 of sparse.h. It writes files in the working folder. */
#include "expect.h"

#include <rehearse/checker_hooks.h>
#include <rehearse/sparse.h>
#include <string.h>

static void run(rh_sparse *sparse) {
    bool done = false;
    EXPECT(sparse && rh_sparse_start(sparse, &error) && rh_sparse_wait(sparse, &error));
    EXPECT(rh_sparse_test(sparse, &done, &error) && done);
}

/* On a ring of two, what goes to the lower side arrives from the upper one. */
static void check_alltoall(MPI_Comm ring) {
    static const char *const names[] = {"post",   "local", "coloured", "weighted",
                                        "merged", "nodes", "grid",     "mpi"};
    int sent[] = {10 * my_rank() + 10, 10 * my_rank() + 11};
    int received[2];
    rh_sparse *sparse = rh_sparse_alltoall(
        rh_neighbourhood_from_topology(ring), (rh_blocks){sent, 1, MPI_INT, NULL, NULL},
        (rh_blocks){received, 0, MPI_INT, (int[]){1, 1}, (int[]){0, 1}},
        &(rh_sparse_options){"local", RH_HOST, NULL, 1}, &error);
    EXPECT(sparse && strcmp(rh_sparse_algorithm(sparse), "local") == 0);
    for (int i = 0; i < 8; i++) {
        EXPECT(strcmp(rh_sparse_algorithm_name(i), names[i]) == 0);
        EXPECT(rh_sparse_use(sparse, names[i], &error));
        received[0] = received[1] = 0;
        run(sparse);
        EXPECT(received[0] == 21 - 10 * my_rank() && received[1] == 20 - 10 * my_rank());
    }
    rh_sparse_free(sparse);
}

static void check_files(rh_sparse *sparse) {
    FILE *file = my_rank() ? NULL : fopen("plan.json", "w");
    if (file) {
        fputs("{\"format\": \"rehearse-schedule/1\", \"choices\": {\"exchange\": \"nodes\"},"
              " \"order\": [\"exchange\"]}",
              file);
        fclose(file);
    }
    EXPECT(rh_sparse_save(sparse, "pattern.json", &error));
    EXPECT(rh_sparse_load(sparse, "plan.json", &error));
    EXPECT(strcmp(rh_sparse_algorithm(sparse), "nodes") == 0);
    EXPECT(rh_sparse_use(sparse, "rule", &error));
}

static void check_gather_and_reduce(void) {
    int both[] = {0, 1};
    int own = my_rank() + 3;
    int received[2] = {0};
    rh_neighbourhood all = rh_neighbourhood_from_lists(MPI_COMM_WORLD, 2, both, 2, both);
    rh_blocks send = {.buffer = &own, .count = 1, .type = MPI_INT};
    rh_blocks receive = {.buffer = received, .count = 1, .type = MPI_INT};
    rh_sparse *gather = rh_sparse_gather(all, send, receive, NULL, &error);
    rh_sparse *reduce = rh_sparse_reduce(all, send, receive, MPI_PROD, NULL, &error);
    run(gather);
    EXPECT(received[0] == 3 && received[1] == 4);
    run(reduce);
    EXPECT(received[0] == 12);
    check_files(gather);
    rh_sparse_free(gather);
    rh_sparse_free(reduce);
}

int main(void) {
    MPI_Comm ring = MPI_COMM_NULL;
    MPI_Init(NULL, NULL);
    EXPECT(!rh_checker_enter && !rh_checker_start && !rh_checker_refuse);
    MPI_Cart_create(MPI_COMM_WORLD, 1, (int[]){2}, (int[]){true}, false, &ring);
    check_alltoall(ring);
    check_gather_and_reduce();
    MPI_Comm_free(&ring);
    return MPI_Finalize();
}
