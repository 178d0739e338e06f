/* What the frozen programs share. They are for two ranks, and use nothing else of the tests'. */
#ifndef RH_TESTS_FROZEN_EXPECT_H
#define RH_TESTS_FROZEN_EXPECT_H

#include <mpi.h>
#include <rehearse/error.h>
#include <stdio.h>

static rh_error error;

static inline void expect(bool truth, const char *claim, int line) {
    if (truth) return;
    fprintf(stderr, "line %d: %s is false; the latest error: %s\n", line, claim, error.message);
    MPI_Abort(MPI_COMM_WORLD, 1);
}

#define EXPECT(truth) expect(truth, #truth, __LINE__)

static inline int my_rank(void) {
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank;
}

#endif
