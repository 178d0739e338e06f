/* usage: check-cases right|wrong CASE...
 * "all" stands for all cases, and "survivable" for those that MPI gets through. Prints each case
 * that it runs, and the kind of its fault. */
#include "tests/check/cases.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void run(const test_case *c, bool wrong) {
    stage s = {.wrong = wrong};
    MPI_Comm_dup(MPI_COMM_WORLD, &s.comm);
    MPI_Comm_set_name(s.comm, c->name);
    MPI_Comm_rank(s.comm, &s.rank);
    s.errs = wrong && s.rank == 1;
    if (s.rank == 0) printf("case %s %s\n", c->name, c->kind ? c->kind : "-");
    fflush(stdout);
    c->run(s);
}

static void run_chosen(const char *choice, bool wrong) {
    const test_case *const tables[] = {DATA_CASES,   MAKING_CASES,  MPI4_CASES,
                                       SPARSE_CASES, WAITING_CASES, NULL};
    for (int i = 0; tables[i]; i++)
        for (const test_case *c = tables[i]; c->name; c++)
            if (strcmp(choice, c->name) == 0 || strcmp(choice, "all") == 0 ||
                (strcmp(choice, "survivable") == 0 && c->kind && tables[i] != WAITING_CASES))
                run(c, wrong);
}

static bool has(char **words, const char *word) {
    while (*words && strcmp(*words, word) != 0) words++;
    return *words != NULL;
}

int main(int argc, char **argv) {
    int provided = 0;
    if (has(argv, "before_init")) MPI_Barrier(MPI_COMM_WORLD);
    bool has_threads = has(argv, "threads") || has(argv, "all");
    MPI_Init_thread(&argc, &argv, has_threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
    for (int i = 2; i < argc; i++) run_chosen(argv[i], strcmp(argv[1], "wrong") == 0);
    MPI_Finalize();
    if (has(argv, "after_finalize")) MPI_Barrier(MPI_COMM_WORLD);
    puts("finished");
    return has(argv, "fail") ? EXIT_FAILURE : EXIT_SUCCESS;
}
