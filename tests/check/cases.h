/* Small programs for three ranks. Each is right, or has one fault if it is told to be `wrong`. */
#ifndef RH_TESTS_CHECK_CASES_H
#define RH_TESTS_CHECK_CASES_H

#include <mpi.h>
#include <stdbool.h>

enum { RANKS = 3 };

typedef struct {
    MPI_Comm comm; /* a duplicate of MPI_COMM_WORLD, named after the case */
    int rank;
    bool wrong;
    bool errs; /* `wrong`, on rank 1 alone */
} stage;

typedef struct {
    const char *name;
    const char *kind; /* of the finding; NULL if it has no wrong form */
    void (*run)(stage s);
} test_case;

#define CASE(function, kind) \
    { #function, kind, function }

/** Each ends with a row of zeros. MPI gets through the faults of all but the last if the checker
 * only warns. */
extern const test_case DATA_CASES[], MAKING_CASES[], MPI4_CASES[], SPARSE_CASES[], WAITING_CASES[];

#endif
