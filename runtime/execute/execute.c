/* Runs instructions for real. */
#include "runtime/execute/execute.h"

#include <string.h>

static bool compile(rh_step *step, const rh_schedule *schedule, rh_instructions *program) {
    RH_TRY(rh_step_check_loading(step, schedule));
    int streams = rh_schedule_stream_count(schedule);
    RH_TRY(rh_step_make_streams(step, streams, schedule->high_priority_streams));
    *program = rh_translate(step->translator, schedule, step->rank);
    program->items = rh_arena_copy(&step->graph->arena, program->items, (size_t)program->count,
                                   sizeof *program->items);
    return rh_arena_ok(&step->graph->arena, &step->error) && rh_step_add_captures(step, *program);
}

bool rh_step_compile(rh_step *step, const rh_schedule *schedule, rh_instructions *program) {
    rh_form *before = step->form;
    bool ok = rh_step_use_graph(step, rh_step_graph_of(step, schedule)) &&
              compile(step, schedule, program);
    rh_step_switch(step, before);
    return ok;
}

/* Between a bucket's buffer and those of its members, while the host waits. */
static void copy_now(rh_step *step, int op, rh_copy_list copies) {
    for (int i = 0; i < copies.count && rh_step_is_sound(step); i++)
        if (step->graph->ops[op].memory == RH_DEVICE)
            step->device->table->transfer(step->device, copies.items[i]);
        else
            memcpy(copies.items[i].to, copies.items[i].from, copies.items[i].bytes);
}

static void copy_on_stream(rh_step *step, int stream, rh_copy_list copies) {
    for (int i = 0; i < copies.count && rh_step_is_sound(step); i++)
        step->device->table->copy_within(step->device, stream, copies.items[i]);
}

/* The tag is the sending op's number, so that messages match in whatever order ops are posted. */
static void post(rh_step *step, int index, int tag) {
    const rh_op *op = &step->graph->ops[index];
    const rh_body *body = &step->bodies[index];
    MPI_Request *requests = step->requests + body->first_request;
    if (body->route) {
        rh_step_check_mpi(step, index, rh_bound_plan_start(body->route));
        return;
    }
    copy_now(step, index, body->packing);
    if (rh_op_has_call(op))
        rh_step_check_mpi(
            step, index,
            rh_collective_call(body, op->has_wait || step->drives_streams ? requests : NULL));
    for (int i = 0; i < body->buffer_count; i++) {
        const rh_buffer *b = &body->buffers[i];
        rh_step_check_mpi(
            step, index,
            rh_op_only_sends(op)
                ? MPI_Isend(b->address, b->count, b->type, b->peer, tag, step->comm, &requests[i])
                : MPI_Irecv(b->address, b->count, b->type, b->peer, tag, step->comm, &requests[i]));
    }
}

static void run(rh_step *step, const rh_instruction *instruction) {
    const rh_body *body = &step->bodies[instruction->op];
    const char *name = step->graph->ops[instruction->op].name;
    rh_callback_enter(step->callback, RH_BODY_OF_OP, name);
    int status = body->cpu(body->data, instruction->piece, instruction->pieces);
    rh_callback_leave(step->callback);
    step->is_body_failure = status != 0;
    if (status) RH_FAIL(&step->error, "op \"%s\" failed with status %d", name, status);
}

static void launch(rh_step *step, int index, int stream) {
    const rh_op *op = &step->graph->ops[index];
    const rh_body *body = &step->bodies[index];
    rh_device *device = step->device;
    if (body->gpu) device->table->launch(device, stream, body->gpu, body->data, op->name);
    copy_on_stream(step, stream, body->packing);
    if (body->nccl) rh_nccl_issue(device, body->nccl_team, stream, body->nccl);
    copy_on_stream(step, stream, body->unpacking);
    for (int i = 0; i < body->span_count && rh_step_is_sound(step); i++)
        if (!device->table->copy(device, stream, op->memory, body->spans[i]))
            rh_error_locate(&step->error, "op \"%s\"", op->name);
}

static int event_of(const rh_step *step, int op, bool is_previous) {
    return step->is_odd != is_previous ? step->bodies[op].odd_event : step->bodies[op].event;
}

/* Records an event, or has a stream wait for one. */
static void use_event(rh_step *step, const rh_instruction *i) {
    const rh_device_table *table = step->device->table;
    bool records = i->action == RH_DO_RECORD;
    int op = records ? i->op : i->other, event = event_of(step, op, i->is_previous);
    bool (*use)(rh_device *, int, int) = records ? table->record : table->stream_wait;
    if (step->is_capturing && i->scope == RH_WITHIN_CAPTURE)
        event = step->bodies[op].captured_event;
    else if (step->is_capturing)
        use = records ? table->record_external : table->stream_wait_external;
    use(step->device, step->streams[i->stream], event);
}

/* A GPU tells of a kernel that has failed only when the host waits, and not of which. */
static void await_stream(rh_step *step, const rh_instruction *i) {
    int event = event_of(step, i->other, i->is_previous);
    if (!rh_step_await_event(step, event, i->polls) && step->device->table->is_real)
        rh_error_locate(&step->error, "op \"%s\", or work before it on the GPU",
                        step->graph->ops[i->other].name);
}

static void perform_with_hook(rh_step *step, const rh_instruction *instruction);

static inline void perform(rh_step *step, const rh_instruction *i) {
    switch (i->action) {
    case RH_DO_POST:
        if (!step->bodies[i->op].is_posted) post(step, i->op, i->other);
        step->bodies[i->op].is_posted = i->turn == RH_FOR_NEXT_STEP;
        break;
    case RH_DO_WAIT:
        rh_step_await_messages(step, i->other);
        copy_now(step, i->other, step->bodies[i->other].unpacking);
        break;
    case RH_DO_POLL: rh_step_poll(step); break;
    case RH_DO_RUN: run(step, i); break;
    case RH_DO_LAUNCH: launch(step, i->op, step->streams[i->stream]); break;
    case RH_DO_LAUNCH_GRAPH:
        step->is_launched = rh_step_launch_graph(step, i, perform_with_hook);
        break;
    case RH_DO_RECORD:
    case RH_DO_STREAM_WAIT: use_event(step, i); break;
    case RH_DO_HOST_WAIT: await_stream(step, i); break;
    }
}

/* Other ranks wait for this one's messages, and for nothing else. */
static void pass_messages(rh_step *step, const rh_instruction *i) {
    if (i->action == RH_DO_POST || i->action == RH_DO_WAIT || i->action == RH_DO_POLL)
        perform(step, i);
    if (i->action == RH_DO_LAUNCH_GRAPH) step->is_launched = false;
    if (i->action != RH_DO_LAUNCH || !step->bodies[i->op].nccl) return;
    rh_error ignored = {0};
    rh_step_mute_device(step, &ignored);
    launch(step, i->op, step->streams[i->stream]);
    rh_step_unmute_device(step);
}

static void perform_with_hook(rh_step *step, const rh_instruction *instruction) {
    rh_instruction_hook hook = step->instruction_hook;
    if (hook.call) hook.call(hook.context, instruction, false);
    if (rh_step_is_sound(step))
        perform(step, instruction);
    else if (!step->is_capturing)
        pass_messages(step, instruction);
    if (hook.call && rh_step_is_sound(step)) hook.call(hook.context, instruction, true);
}

void rh_step_perform(rh_step *step, const rh_instruction *instruction) {
    if (instruction->scope == RH_NOT_CAPTURED || !step->is_launched)
        (rh_step_is_sound(step) ? perform_with_hook : pass_messages)(step, instruction);
    /* A step that has failed skips the waits that would have seen its NCCL ops through. */
    if (!rh_step_is_sound(step) && step->graph->has_nccl &&
        instruction + 1 == step->running.items + step->running.count)
        rh_step_await_device(step);
}

bool rh_step_perform_part(rh_step *step, rh_instructions part) {
    for (int i = 0; i < part.count; i++) rh_step_perform(step, &part.items[i]);
    return rh_step_is_sound(step);
}

bool rh_step_execute(rh_step *step, rh_instructions program) {
    rh_step_begin(step, program);
    return rh_step_perform_part(step, program);
}
