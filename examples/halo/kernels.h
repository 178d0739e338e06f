/* The kernels of the halo workload. Each works on a list of boxes within the field. */
#ifndef EXAMPLES_HALO_KERNELS_H
#define EXAMPLES_HALO_KERNELS_H

#include <rehearse/kernel.h>

enum { MOST_DIRECTIONS = 26 };

/** A block of cells, in all quantities. Axes go z, y, x. */
typedef struct {
    int start[3], size[3];
    size_t first_index; /* of the kernel within a quantity, counted over the whole list */
    size_t first_cell;  /* in the packed buffer */
} box;

typedef struct {
    const box *boxes; /* in device memory */
    int box_count;
    size_t first_index;      /* that of boxes[0] */
    size_t quantity_indexes; /* of these boxes; the kernel does one quantity after another */
    int by_rows;             /* whether an index is a row along x, as suits a host, or one cell */
    int extent[3];           /* of the field, ghost cells included */
    double *field;
    double *other; /* the packed buffer, or the stencil's result */

    int radius, direction_count;
    ptrdiff_t strides[MOST_DIRECTIONS];
} box_arguments;

RH_DECLARE_KERNEL(pack_kernel);
RH_DECLARE_KERNEL(unpack_kernel);
RH_DECLARE_KERNEL(stencil_kernel);

/** Differs for each direction and distance, so that a ghost cell in the wrong place shows. */
RH_KERNEL_FUNCTION double stencil_weight(int direction, int distance) {
    return (1 + direction + 0.5 * distance) / 64;
}

#endif
