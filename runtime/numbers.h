/* The floating-point numbers in packed data: where they lie, and how they are varied and compared.
 * All else, such as integers and MPI_BYTE, is never varied and is compared exactly. */
#ifndef RH_RUNTIME_NUMBERS_H
#define RH_RUNTIME_NUMBERS_H

#include "base/memory.h"

#include <mpi.h>

/** The parts of one packed item, each of one kind. */
typedef struct {
    struct rh_number_run *runs;
    int run_count;
} rh_item_layout;

/** The layout lies in `arena`, whose failure sticks. */
rh_item_layout rh_item_layout_of(MPI_Datatype type, rh_arena *arena);

/** Moves each number a little, the same way for the same `number` of a step and otherwise not. */
void rh_numbers_vary(rh_item_layout layout, char *packed, size_t bytes, int number);

/** Whether the data differ by no more than rounding can explain. NaN equals NaN. If not,
 *  `difference` says where.
 *
 *  With `earlier` values, which may be NULL, a number is also held to its change since then. A
 *  small time step, or a large offset such as 300 K, then cannot hide a wrong update. */
bool rh_numbers_agree(rh_item_layout layout, const char *found, const char *expected,
                      const char *earlier, size_t bytes, rh_error *difference);

/** How many of the numbers are infinite or NaN. */
size_t rh_numbers_count_not_finite(rh_item_layout layout, const char *packed, size_t bytes);

#endif
