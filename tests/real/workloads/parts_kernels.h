/* The kernel of the parts workload. */
#ifndef RH_TESTS_REAL_WORKLOADS_PARTS_KERNELS_H
#define RH_TESTS_REAL_WORKLOADS_PARTS_KERNELS_H

#include <rehearse/kernel.h>

enum { ROWS = 37, ROW_LENGTH = 5, VALUES = ROWS * ROW_LENGTH };

typedef struct {
    double *sum;
    const double *once, *twice;
    int reads_next_row; /* of `twice` */
} row_arguments;

RH_DECLARE_KERNEL(row_kernel);

#endif
