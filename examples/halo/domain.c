/* Divides a periodic cube among the ranks. */
#include "halo.h"

#include <stdlib.h>
#include <string.h>

static void list_directions(domain *d) {
    for (int code = 0, count = 0; code < 27; code++) {
        int step[3] = {code / 9 - 1, code / 3 % 3 - 1, code % 3 - 1};
        int axes = abs(step[0]) + abs(step[1]) + abs(step[2]);
        if (axes == 1 || (axes && d->direction_count == MOST_DIRECTIONS))
            memcpy(d->directions[count++], step, sizeof step);
    }
}

/* Returns the number of ranks that get a block. */
static int choose_grid(domain *d, int ranks) {
    for (;; ranks--) {
        memset(d->parts, 0, sizeof d->parts);
        MPI_Dims_create(ranks, 3, d->parts);
        if (ranks == 1 || d->side / d->parts[0] >= d->radius) return ranks;
    }
}

void domain_divide(domain *d, int rank, int ranks) {
    list_directions(d);
    if (rank >= choose_grid(d, ranks)) return;
    d->cell_count = (size_t)d->quantities;
    for (int axis = 2; axis >= 0; rank /= d->parts[axis--]) {
        d->place[axis] = rank % d->parts[axis];
        d->origin[axis] = d->side * d->place[axis] / d->parts[axis];
        d->size[axis] = d->side * (d->place[axis] + 1) / d->parts[axis] - d->origin[axis];
        d->extent[axis] = d->size[axis] + 2 * d->radius;
        d->cell_count *= (size_t)d->extent[axis];
    }
}

int domain_neighbour(const domain *d, int direction, int sign) {
    int rank = 0;
    for (int axis = 0; axis < 3; axis++) {
        int parts = d->parts[axis];
        rank =
            rank * parts + (d->place[axis] + sign * d->directions[direction][axis] + parts) % parts;
    }
    return d->cell_count ? rank : MPI_PROC_NULL;
}

box domain_leaving(const domain *d, int direction) {
    box b = {{0}, {0}, 0, 0};
    for (int axis = 0; d->cell_count && axis < 3; axis++) {
        int step = d->directions[direction][axis];
        b.start[axis] = step > 0 ? d->size[axis] : d->radius;
        b.size[axis] = step ? d->radius : d->size[axis];
    }
    return b;
}

box domain_arriving(const domain *d, int direction) {
    box b = domain_leaving(d, direction);
    for (int axis = 0; axis < 3; axis++)
        b.start[axis] -= d->directions[direction][axis] * d->size[axis];
    return b;
}

/* The shell is two slabs for each axis, which leave out what those of the earlier axes cover. */
box domain_part(const domain *d, int which) {
    enum { LOW, HIGH, INNER, WHOLE };
    box b = {{0}, {0}, 0, 0};
    for (int axis = 0, r = d->radius; d->cell_count && axis < 3; axis++) {
        int size = d->size[axis];
        int inner = size > 2 * r ? size - 2 * r : 0;
        int range = axis < which / 2 ? INNER : axis > which / 2 ? WHOLE : which % 2 ? HIGH : LOW;
        b.start[axis] = (int[]){r, 2 * r + inner, 2 * r, r}[range];
        b.size[axis] = (int[]){r, size - r - inner, inner, size}[range];
    }
    return b;
}

size_t box_cells(const domain *d, box b) {
    return (size_t)d->quantities * (size_t)b.size[0] * (size_t)b.size[1] * (size_t)b.size[2];
}

MPI_Datatype box_datatype(const domain *d, box b, bool is_packed) {
    MPI_Datatype type = MPI_DATATYPE_NULL;
    if (is_packed)
        MPI_Type_contiguous(b.size[0] * b.size[1] * b.size[2], MPI_DOUBLE, &type);
    else
        MPI_Type_create_subarray(3, d->extent, b.size, b.start, MPI_ORDER_C, MPI_DOUBLE, &type);
    MPI_Type_commit(&type);
    return type;
}
