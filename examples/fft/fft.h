/* The fft workload: ops.c describes the step, and fft.c sets its inputs and checks its results. A
 * batch of FFTs is one op, for which the build links transform_fftw.c or transform_cufft.c. */
#ifndef EXAMPLES_FFT_FFT_H
#define EXAMPLES_FFT_FFT_H

#include "kernels.h"

#include <rehearse/workload.h>

enum { MOST_CHUNKS = 64, MOST_PIECES = 8 };

/** A batch of backward transforms in place, without scaling. A chunk is some of them. */
typedef struct {
    point *data; /* in device memory */
    int count;   /* may be 0 */
    int axis_count, sizes[2];
    int stride;   /* between the points of one transform */
    int distance; /* between one transform and the next */
    void *fftw_plan;
    struct cufft_plan *cufft_plans;
} transform;

/** Adds the op. `t` must stay where it is until transform_free(), which follows a failure too. */
bool transform_describe(transform *t, rh_step *step, const char *name, rh_error *error);
void transform_free(transform *t);

/** Starts as {0}, with the first three set. */
typedef struct {
    rh_step *step;
    grid grid;
    int chunk_count;
    range own_z, own_y;
    point *spectrum, *work, *packed; /* the rank's range of z, in device memory */
    point *field;                    /* its range of y, likewise */
    transform transforms[3];
    int transform_count;
    struct {
        int points;
        MPI_Datatype type;
    } types[2]; /* for a rank's part of a plane, which has one of two sizes */
    int type_count;
    rh_error failure; /* of a transform */
} slab;

static inline size_t spectrum_bytes(const slab *s) {
    return (size_t)s->own_z.count * (size_t)s->grid.ny * (size_t)s->grid.nx * sizeof(point);
}

static inline size_t field_bytes(const slab *s) {
    return (size_t)s->grid.nz * (size_t)s->own_y.count * (size_t)s->grid.nx * sizeof(point);
}

/** Allocates the arrays and adds the ops. */
bool slab_describe(slab *s, rh_error *error);

#endif
