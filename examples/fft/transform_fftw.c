/* A batch of FFTs by FFTW, on the host or the emulated device. */
#include "fft.h"

#include <fftw3.h>
#include <string.h>

/* The plan is for one transform, so that the batch can be cut anywhere. */
static int run_piece(void *data, int piece, int pieces) {
    const transform *t = data;
    range own = part_of(t->count, piece, pieces);
    for (int i = own.first; i < own.first + own.count; i++) {
        fftw_complex *points = (fftw_complex *)(t->data + (ptrdiff_t)i * t->distance);
        fftw_execute_dft(t->fftw_plan, points, points);
    }
    return 0;
}

static int run_emulated(void *data, void *stream, int chunk, int chunks) {
    (void)stream;
    return run_piece(data, chunk, chunks);
}

bool transform_describe(transform *t, rh_step *step, const char *name, rh_error *error) {
    if (strcmp(rh_step_device(step), "none") == 0)
        rh_step_cpu(step, name, run_piece, t);
    else
        rh_step_gpu_chunked(step, name, run_emulated, t);
    rh_step_pieces(step, MOST_PIECES);
    if (!t->count) return true;
    /* An estimate leaves the data untouched, and is the same plan in every run. */
    fftw_complex *points = (fftw_complex *)t->data;
    t->fftw_plan = fftw_plan_many_dft(t->axis_count, t->sizes, 1, points, NULL, t->stride, 0,
                                      points, NULL, t->stride, 0, FFTW_BACKWARD, FFTW_ESTIMATE);
    return t->fftw_plan || RH_FAIL(error, "FFTW has no plan for \"%s\"", name);
}

void transform_free(transform *t) {
    if (t->fftw_plan) fftw_destroy_plan(t->fftw_plan);
}
