/* Stages messages in device memory through pinned host memory, where MPI is not GPU-aware. */
#include "runtime/execute/execute.h"

#include "mpi/datatypes.h"

bool rh_step_settle_staging(rh_step *step) {
    if (rh_graph_stages(step->graph) || !step->device || !step->device->table->is_real ||
        rh_on_all(step->comm, rh_mpi_posts_reductions_on_gpus()))
        return true;
    for (int op = 0; op < step->graph->declared_count; op++) {
        const rh_op *call = &step->graph->ops[op];
        bool reduces = rh_op_has_call(call) && rh_call_reduces(call->call);
        if (!reduces || !call->has_wait || call->memory != RH_DEVICE) continue;
        if (step->staging == RH_STAGE_NEVER)
            return RH_OP_REFUSE(
                step->graph, op, &step->error,
                "is a reduction in device memory with a wait, on which Open MPI "
                "crashes without UCC; in a machine file, set \"aware_mpi\" to false");
        rh_graph_bind_mpi(step->graph, false);
    }
    return true;
}

static bool check_residence(rh_step *step, int op, const void *address, double bytes) {
    if (!step->device || bytes == 0 || address == MPI_BOTTOM) return true;
    rh_residence residence = step->device->table->residence(step->device, address);
    bool on_device = residence == RH_ON_DEVICE;
    if (residence == RH_MANAGED || on_device == (step->graph->ops[op].memory == RH_DEVICE))
        return true;
    return RH_OP_REFUSE(
        step->graph, op, &step->error, "%s",
        on_device ? "is said to be in host memory, but has a device pointer, which an MPI "
                    "that is not GPU-aware cannot read; say RH_DEVICE"
                  : "is said to be in device memory, but has a host pointer; say RH_HOST");
}

static bool check_contiguous(rh_step *step, int op, MPI_Datatype type) {
    return rh_type_is_dense(type) ||
           RH_OP_REFUSE(
               step->graph, op, &step->error,
               "has a datatype with gaps in device memory, which cannot be staged; pack it first");
}

/* Buffers that lie end to end take one copy. */
bool rh_step_add_span(rh_step *step, int copy, char *on_device, char *on_host, size_t bytes) {
    if (!bytes) return true;
    rh_body *body = &step->bodies[copy];
    bool to_host = step->graph->ops[copy].memory == RH_HOST;
    rh_device_copy span = {to_host ? on_host : on_device, to_host ? on_device : on_host, bytes};
    rh_device_copy *last = body->span_count ? &body->spans[body->span_count - 1] : NULL;
    if (last && (char *)last->to + last->bytes == span.to &&
        (const char *)last->from + last->bytes == span.from &&
        step->device->table->same_block(step->device, on_device - last->bytes, on_device)) {
        last->bytes += bytes;
        return true;
    }
    return RH_APPEND(&step->graph->arena, body->spans, body->span_count, span) ||
           rh_out_of_memory(&step->error);
}

static bool is_staged(const rh_step *step, int op) {
    return rh_graph_stages(step->graph) && step->graph->ops[op].memory == RH_DEVICE &&
           step->graph->ops[op].via == RH_VIA_MPI;
}

static bool stage_messages(rh_step *step, int index, rh_buffer *buffers, int count, int copy) {
    char *on_host = NULL;
    if (is_staged(step, index) &&
        !(on_host = rh_step_allocate(step, RH_HOST,
                                     (size_t)rh_on_rank(step->graph->ops[copy].bytes, step->rank))))
        return false;
    for (int i = 0; i < count; i++) {
        rh_buffer *buffer = &buffers[i];
        double bytes = rh_payload_bytes(buffer->count, buffer->type);
        if (!check_residence(step, index, buffer->address, bytes)) return false;
        if (!on_host) continue;
        RH_TRY(check_contiguous(step, index, buffer->type));
        RH_TRY(rh_step_add_span(step, copy, buffer->address, on_host, (size_t)bytes));
        buffer->address = on_host;
        on_host += (size_t)bytes;
    }
    return true;
}

static bool stage_collective(rh_step *step, int index) {
    const rh_op *op = &step->graph->ops[index];
    rh_collective *c = &step->bodies[index].collective;
    size_t input_bytes = rh_collective_read_bytes(&step->bodies[index]);
    size_t output_bytes = rh_collective_written_bytes(&step->bodies[index]);
    RH_TRY(check_residence(step, index, c->input, (double)input_bytes));
    RH_TRY(check_residence(step, index, c->output, (double)output_bytes));
    if (!is_staged(step, index)) return true;
    char *input = rh_step_allocate(step, RH_HOST, input_bytes);
    char *output =
        c->call == RH_BCAST && input_bytes ? input : rh_step_allocate(step, RH_HOST, output_bytes);
    RH_TRY(input && output && check_contiguous(step, index, c->type));
    RH_TRY(rh_step_add_span(step, op->to_host, (void *)c->input, input, input_bytes));
    RH_TRY(rh_step_add_span(step, op->to_device, c->output, output, output_bytes));
    c->input = input;
    c->output = output;
    return true;
}

static bool check_copy(rh_step *step, int op) {
    const rh_device_copy *span = step->bodies[op].spans;
    const void *on_host = step->graph->ops[op].memory == RH_HOST ? span->to : span->from;
    return !span->bytes || step->device->table->residence(step->device, on_host) == RH_PINNED ||
           RH_OP_REFUSE(step->graph, op, &step->error,
                        "its host end is not pinned memory, so the copy would block the host");
}

bool rh_step_stage(rh_step *step) {
    for (int index = 0; index < step->graph->declared_count; index++) {
        const rh_op *op = &step->graph->ops[index];
        const rh_body *body = &step->bodies[index];
        int copy = rh_op_only_receives(op) ? op->to_device : op->to_host;
        if (rh_op_is_copy(op)) RH_TRY(check_copy(step, index));
        if (rh_op_has_call(op)) RH_TRY(stage_collective(step, index));
        if (rh_op_has_key(op, RH_KEY_CHANNEL))
            RH_TRY(stage_messages(step, index, body->buffers, body->buffer_count, copy));
        if (rh_op_has_algorithms(op))
            RH_TRY(
                stage_messages(step, index, body->incoming, body->incoming_count, op->to_device));
    }
    return true;
}
