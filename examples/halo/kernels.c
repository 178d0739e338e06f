/* The kernels of the halo workload. Compiled as C, and again by nvcc. */
#include "kernels.h"

/* Cells that lie side by side along x. */
typedef struct {
    size_t in_field, in_buffer, length;
} run;

RH_KERNEL_FUNCTION run find_run(const box_arguments *a, size_t index) {
    size_t quantity = index / a->quantity_indexes;
    index = index % a->quantity_indexes + a->first_index;
    const box *b = a->boxes;
    while (b + 1 < a->boxes + a->box_count && b[1].first_index <= index) b++;
    size_t width = (size_t)b->size[2];
    size_t length = a->by_rows ? width : 1;
    size_t cell = (index - b->first_index) * length;
    size_t row = cell / width;
    size_t z = quantity * (size_t)a->extent[0] + row / (size_t)b->size[1] + (size_t)b->start[0];
    size_t y = z * (size_t)a->extent[1] + row % (size_t)b->size[1] + (size_t)b->start[1];
    run found = {y * (size_t)a->extent[2] + cell % width + (size_t)b->start[2],
                 b->first_cell + quantity * (size_t)b->size[0] * (size_t)b->size[1] * width + cell,
                 length};
    return found;
}

RH_KERNEL(pack_kernel, box_arguments, a, index) {
    run r = find_run(a, index);
    for (size_t i = 0; i < r.length; i++) a->other[r.in_buffer + i] = a->field[r.in_field + i];
}

RH_KERNEL(unpack_kernel, box_arguments, a, index) {
    run r = find_run(a, index);
    for (size_t i = 0; i < r.length; i++) a->field[r.in_field + i] = a->other[r.in_buffer + i];
}

RH_KERNEL(stencil_kernel, box_arguments, a, index) {
    run r = find_run(a, index);
    for (size_t cell = r.in_field; cell < r.in_field + r.length; cell++) {
        const double *centre = &a->field[cell];
        double sum = *centre;
        for (int distance = 1; distance <= a->radius; distance++)
            for (int direction = 0; direction < a->direction_count; direction++)
                sum +=
                    stencil_weight(direction, distance) * centre[distance * a->strides[direction]];
        a->other[cell] = sum;
    }
}
