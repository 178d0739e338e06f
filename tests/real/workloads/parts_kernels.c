/* The kernel of the parts workload. Compiled as C, and again by nvcc. */
#include "parts_kernels.h"

RH_KERNEL(row_kernel, row_arguments, a, i) {
    a->sum[i] = a->once[i] + 2 * a->twice[a->reads_next_row ? (i + ROW_LENGTH) % VALUES : i];
}
