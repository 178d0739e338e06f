/* The public functions that describe work: bodies, kernels and copies. */
#include "runtime/describe/describe.h"

#include <string.h>

void rh_step_cpu(rh_step *step, const char *name, rh_cpu_body body, void *data) {
    if (rh_step_add(step, name, RH_OP_CPU, (rh_body){.cpu = body, .data = data}))
        rh_step_require(step, body, "has no body");
}

/* It has one of the two bodies. */
typedef struct {
    const rh_step *step;
    const char *name;
    rh_gpu_body body;
    rh_gpu_chunk_body chunk_body;
    void *data;
} gpu_call;

/* It is the device that calls a body, and the emulated one does so long after the launch. */
static int call_for_chunk(void *data, void *stream, int chunk, int chunks) {
    const gpu_call *call = data;
    rh_callback_enter(call->step->callback, RH_BODY_OF_OP, call->name);
    int status = call->body ? call->body(call->data, stream)
                            : call->chunk_body(call->data, stream, chunk, chunks);
    rh_callback_leave(call->step->callback);
    return status;
}

static int call_gpu_body(void *data, void *stream) { return call_for_chunk(data, stream, 0, 1); }

static void add_gpu_op(rh_step *step, const char *name, gpu_call call) {
    if (!rh_step_add(step, name, RH_OP_GPU, (rh_body){.gpu = call_gpu_body}) ||
        !rh_step_require(step, call.body || call.chunk_body, "has no body") ||
        !rh_step_require(step, step->device,
                         "needs a GPU, and there is none; the device \"emulated\" can test it"))
        return;
    call.step = step;
    call.name = rh_step_latest(step)->name;
    rh_body *body = &step->bodies[step->latest];
    body->data = body->chunk_data = rh_step_keep(step, &call, sizeof call);
    if (call.chunk_body) body->gpu_chunk = call_for_chunk;
}

void rh_step_gpu(rh_step *step, const char *name, rh_gpu_body body, void *data) {
    add_gpu_op(step, name, (gpu_call){.body = body, .data = data});
    step->has_late_bodies |= step->device && !step->device->table->is_real;
}

void rh_step_gpu_chunked(rh_step *step, const char *name, rh_gpu_chunk_body body, void *data) {
    add_gpu_op(step, name, (gpu_call){.chunk_body = body, .data = data});
    step->has_late_bodies |= step->device && !step->device->table->is_real;
}

typedef struct {
    rh_kernel kernel;
    rh_grains indexes;
    const void *arguments;
} kernel_call;

static int run_kernel_piece(void *data, int piece, int pieces) {
    const kernel_call *call = data;
    call->kernel.on_host(call->arguments,
                         rh_grains_start(call->indexes, (rh_fraction){piece, pieces}),
                         rh_grains_start(call->indexes, (rh_fraction){piece + 1, pieces}));
    return 0;
}

static int emulate_kernel(void *data, void *stream, int chunk, int chunks) {
    (void)stream;
    return run_kernel_piece(data, chunk, chunks);
}

static int launch_kernel(void *data, void *stream) {
    const kernel_call *call = data;
    return call->kernel.on_cuda(call->arguments, call->indexes.count, stream);
}

static int launch_range(void *data, void *stream, int chunk, int chunks) {
    const kernel_call *call = data;
    return call->kernel.range_on_cuda(
        call->arguments, rh_grains_start(call->indexes, (rh_fraction){chunk, chunks}),
        rh_grains_start(call->indexes, (rh_fraction){chunk + 1, chunks}), stream);
}

void rh_step_kernel(rh_step *step, const char *name, const rh_kernel *kernel, size_t count,
                    const void *arguments) {
    if (!rh_step_is_open(step)) return;
    if (!kernel || !arguments) {
        if (rh_step_add(step, name, RH_OP_CPU, (rh_body){0}))
            rh_step_require(step, false, "has no kernel, or no arguments for it");
        return;
    }
    kernel_call own = {*kernel, {count, 1}, rh_step_keep(step, arguments, kernel->arguments_size)};
    kernel_call *call = rh_step_keep(step, &own, sizeof own);
    bool is_real = step->device && step->device->table->is_real;
    if (!step->device)
        rh_step_cpu(step, name, run_kernel_piece, call);
    else if (is_real && !kernel->range_on_cuda)
        add_gpu_op(step, name, (gpu_call){.body = launch_kernel, .data = call});
    else
        add_gpu_op(step, name,
                   (gpu_call){.chunk_body = is_real ? launch_range : emulate_kernel, .data = call});
    if (!rh_step_is_sound(step)) return;
    step->bodies[step->latest].grains = &call->indexes;
    if (is_real) rh_step_require(step, kernel->on_cuda, "its kernel was not compiled by nvcc");
}

typedef struct {
    rh_device_copy span;
    rh_grains bytes;
} move;

static int copy_on_host(void *data, int piece, int pieces) {
    const move *whole = data;
    if (!whole->span.bytes) return 0;
    rh_device_copy span = rh_span_part(whole->span, whole->bytes, (rh_fraction){piece, pieces});
    memcpy(span.to, span.from, span.bytes);
    return 0;
}

void rh_step_add_move(rh_step *step, const char *name, rh_op_kind kind, rh_memory where,
                      rh_device_copy span) {
    if (!rh_step_is_open(step)) return;
    move *kept = rh_step_keep(step, &(move){span, {span.bytes, 0}}, sizeof *kept);
    if (!kept) return;
    if (!step->device)
        rh_step_cpu(step, name, copy_on_host, kept);
    else if (rh_step_add(step, name, kind,
                         (rh_body){.spans = &kept->span, .span_count = span.bytes > 0}))
        rh_step_latest(step)->memory = where;
    if (rh_step_is_sound(step)) step->bodies[step->latest].grains = &kept->bytes;
}

void rh_step_copy(rh_step *step, const char *name, rh_memory where, void *to, const void *from,
                  size_t bytes) {
    rh_step_add_move(step, name, RH_OP_COPY, where, (rh_device_copy){to, from, bytes});
}

void rh_step_pieces(rh_step *step, int pieces) {
    if (!rh_step_has_latest(step, __func__) || !rh_op_has_key(rh_step_latest(step), RH_KEY_PIECES))
        return;
    if (pieces >= 1 && pieces <= RH_MAX_PIECES)
        rh_step_latest(step)->pieces = pieces;
    else
        RH_OP_REFUSE(step->graph, step->latest, &step->error, "pieces must be from 1 to %d",
                     RH_MAX_PIECES);
}
