/* The kernels of the fft workload. Compiled as C, and again by nvcc. */
#include "kernels.h"

#include <math.h>

typedef struct {
    int at, plane, y, x;
} place;

RH_KERNEL_FUNCTION place find_place(const plane_arguments *a, size_t index) {
    int at = (int)index;
    int line = at / a->grid.nx;
    place found = {at, line / a->grid.ny, line % a->grid.ny, at % a->grid.nx};
    return found;
}

/* Schroedinger's equation, not NAS FT's diffusion: its modes turn and never decay, so that any
 * number of steps stays clear of denormals. */
RH_KERNEL(evolve_kernel, plane_arguments, a, index) {
    place p = find_place(a, index);
    double angle = turn_of(p.x, a->grid.nx) + turn_of(p.y, a->grid.ny) +
                   turn_of(a->own_z.first + p.plane, a->grid.nz);
    double cosine = cos(angle);
    double sine = sin(angle);
    point old = a->spectrum[p.at];
    point turned = {old.re * cosine - old.im * sine, old.re * sine + old.im * cosine};
    a->spectrum[p.at] = turned;
    a->work[p.at] = turned;
}

RH_KERNEL(pack_kernel, plane_arguments, a, index) {
    place p = find_place(a, index);
    int owner = ((p.y + 1) * a->grid.ranks - 1) / a->grid.ny;
    range y = part_of(a->grid.ny, owner, a->grid.ranks);
    int line = y.first * a->own_z.count + p.plane * y.count + p.y - y.first;
    a->packed[line * a->grid.nx + p.x] = a->work[p.at];
}
