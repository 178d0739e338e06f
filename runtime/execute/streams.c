/* Gives a step's schedules their streams, events and requests.
 *
 * A stream's priority is fixed when it is made, so a step has a pool for each priority. A normal
 * stream keeps its number, by which users ask for it. High-priority streams are taken in turn, so
 * that few are made: streams beyond CUDA_DEVICE_MAX_CONNECTIONS share the GPU's queues. */
#include "runtime/devices/emulated.h"
#include "runtime/execute/execute.h"

void rh_step_fill_pool(rh_step *step, int kind, int count) {
    rh_stream_pool *pool = &step->pools[kind];
    while (step->device && rh_step_is_sound(step) && pool->count < count)
        pool->count += step->device->table->add_stream(
            step->device, kind == RH_HIGH_PRIORITY_STREAMS, &pool->streams[pool->count]);
}

bool rh_step_make_streams(rh_step *step, int count, rh_stream_set high_priority) {
    rh_step_fill_pool(step, RH_NORMAL_STREAMS, count);
    rh_step_fill_pool(step, RH_HIGH_PRIORITY_STREAMS, __builtin_popcount(high_priority));
    const int *next = step->pools[RH_HIGH_PRIORITY_STREAMS].streams;
    for (int i = 0; i < RH_MAX_STREAMS; i++)
        step->streams[i] = rh_stream_set_has(high_priority, i)
                               ? *next++
                               : step->pools[RH_NORMAL_STREAMS].streams[i];
    step->high_priority_streams = high_priority;
    if (step->device && !step->device->table->is_real)
        rh_emulated_number_streams(step->device, step->streams);
    return rh_step_is_sound(step);
}

/* The first step waits for the events of one before it, which an emulated device wants recorded. */
static bool make_events_of(rh_step *step, int op) {
    rh_device *device = step->device;
    rh_body *body = &step->bodies[op];
    RH_TRY(device->table->add_event(device, false, &body->event));
    if (rh_op_is_capturable(&step->graph->ops[op]))
        RH_TRY(device->table->add_event(device, false, &body->captured_event));
    return !step->graph->runs_ahead ||
           (device->table->add_event(device, false, &body->odd_event) &&
            device->table->record(device, step->streams[0], body->event) &&
            device->table->record(device, step->streams[0], body->odd_event));
}

bool rh_step_make_events(rh_step *step) {
    const rh_graph *graph = step->graph;
    rh_device *device = step->device;
    for (int op = 0; op < graph->op_count; op++)
        if (rh_op_is_on_stream(&graph->ops[op]) && rh_op_runs_on_rank(&graph->ops[op], step->rank))
            RH_TRY(make_events_of(step, op));
    step->drives_streams = graph->has_nccl && device->table->progress;
    if (graph->has_nccl) RH_TRY(device->table->add_event(device, false, &step->fence_event));
    return !graph->runs_ahead || !device || device->table->drain(device);
}

bool rh_step_make_requests(rh_step *step) {
    rh_graph *graph = step->graph;
    for (int op = 0; op < graph->op_count; op++) {
        rh_body *body = &step->bodies[op];
        body->first_request = step->request_count;
        body->request_count = rh_op_has_call(&graph->ops[op]) ? 1 : body->buffer_count;
        step->request_count += body->request_count;
    }
    step->requests = RH_NEW(&graph->arena, MPI_Request, step->request_count);
    step->translator = rh_translator_create(graph, RH_MAX_STREAMS, &graph->arena);
    if (!rh_arena_ok(&graph->arena, &step->error)) return false;
    for (int i = 0; i < step->request_count; i++) step->requests[i] = MPI_REQUEST_NULL;
    return true;
}

void rh_step_begin(rh_step *step, rh_instructions program) {
    if (program.items != step->running.items) rh_step_await_streams(step);
    rh_step_enter_form(step, program.graph);
    step->running = program;
    step->is_ahead = step->graph->runs_ahead && step->device;
    step->is_odd = step->is_ahead && !step->is_odd;
    if (program.high_priority_streams != step->high_priority_streams)
        rh_step_make_streams(step, 0, program.high_priority_streams);
}

void *rh_step_stream(rh_step *step, int index) {
    if (rh_step_is_sound(step) && (index < 0 || index >= RH_MAX_STREAMS))
        RH_REFUSE(&step->error, "%s: streams are numbered from 0 to %d, not %d", step->graph->name,
                  RH_MAX_STREAMS - 1, index);
    if (!rh_step_is_sound(step) || !step->device ||
        !rh_step_make_streams(step, index + 1, step->high_priority_streams))
        return NULL;
    return step->device->table->handle(step->device, step->pools[RH_NORMAL_STREAMS].streams[index]);
}
