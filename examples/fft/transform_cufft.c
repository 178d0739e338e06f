/* A batch of FFTs by cuFFT. Each op and each chunk has its own plan, and with it its own work area,
 * so they can run on streams side by side. A chunk's is made when it first runs. */
#include "fft.h"

#include <cuda_runtime_api.h>
#include <cufft.h>
#include <stdlib.h>

struct cufft_plan {
    range batch;
    cufftHandle handle;
    struct cufft_plan *next;
};

static int find_plan(transform *t, range batch, cufftHandle *handle) {
    struct cufft_plan *plan = t->cufft_plans;
    while (plan && (plan->batch.first != batch.first || plan->batch.count != batch.count))
        plan = plan->next;
    if (plan) {
        *handle = plan->handle;
        return 0;
    }
    if (!(plan = malloc(sizeof *plan))) return CUFFT_ALLOC_FAILED;
    /* Given NULL for the storage sizes, cuFFT would ignore the stride and the distance. */
    cufftResult planned =
        cufftPlanMany(handle, t->axis_count, t->sizes, t->sizes, t->stride, t->distance, t->sizes,
                      t->stride, t->distance, CUFFT_Z2Z, batch.count);
    if (planned != CUFFT_SUCCESS) {
        free(plan);
        return (int)planned;
    }
    *plan = (struct cufft_plan){batch, *handle, t->cufft_plans};
    t->cufft_plans = plan;
    /* The step's streams do not wait for set-up work on the default stream. */
    return cudaStreamSynchronize(NULL) == cudaSuccess ? 0 : CUFFT_SETUP_FAILED;
}

static int run(void *data, void *stream, int chunk, int chunks) {
    transform *t = data;
    range batch = part_of(t->count, chunk, chunks);
    if (!batch.count) return 0; /* cuFFT refuses an empty batch */
    cufftDoubleComplex *points =
        (cufftDoubleComplex *)(t->data + (ptrdiff_t)batch.first * t->distance);
    cufftHandle plan = 0;
    int status = find_plan(t, batch, &plan);
    if (!status) status = (int)cufftSetStream(plan, stream);
    return status ? status : (int)cufftExecZ2Z(plan, points, points, CUFFT_INVERSE);
}

bool transform_describe(transform *t, rh_step *step, const char *name, rh_error *error) {
    rh_step_gpu_chunked(step, name, run, t);
    cufftHandle whole = 0;
    int status = t->count ? find_plan(t, (range){0, t->count}, &whole) : 0;
    return !status || RH_FAIL(error, "cufftPlanMany failed with cufftResult %d", status);
}

void transform_free(transform *t) {
    for (struct cufft_plan *plan = t->cufft_plans, *next; plan; plan = next) {
        next = plan->next;
        cufftDestroy(plan->handle);
        free(plan);
    }
}
