/* The emulated device's tables. state.h says how its parts work together. */
#include "runtime/devices/emulated.h"

#include "runtime/devices/emulated/state.h"

#include <stdio.h>
#include <string.h>

static bool launch(rh_device *device, int stream, int (*body)(void *, void *), void *data,
                   const char *name) {
    rh_emulated_task task = {RH_TASK_LAUNCH, .body = body, .data = data, .name = name};
    return rh_emulated_issue(rh_emulated_of(device), stream, task);
}

static bool copy(rh_device *device, int stream, rh_memory to, rh_device_copy span) {
    rh_emulated *e = rh_emulated_of(device);
    const void *on_device = to == RH_DEVICE ? span.to : span.from;
    const void *on_host = to == RH_DEVICE ? span.from : span.to;
    if (rh_emulated_memory_residence(&e->memory, on_device, span.bytes) != RH_ON_DEVICE)
        return RH_REFUSE(device->error, "the device end of a copy is not within device memory");
    if (rh_emulated_memory_residence(&e->memory, on_host, span.bytes) != RH_PINNED)
        return RH_REFUSE(device->error,
                         "the host end of a copy is not within pinned memory, so CUDA "
                         "would silently block the host");
    return rh_emulated_issue(e, stream, (rh_emulated_task){RH_TASK_COPY, .span = span});
}

static bool copy_within(rh_device *device, int stream, rh_device_copy span) {
    rh_emulated *e = rh_emulated_of(device);
    if (rh_emulated_memory_residence(&e->memory, span.to, span.bytes) != RH_ON_DEVICE ||
        rh_emulated_memory_residence(&e->memory, span.from, span.bytes) != RH_ON_DEVICE)
        return RH_REFUSE(device->error, "an end of a copy is not within device memory");
    return rh_emulated_issue(e, stream, (rh_emulated_task){RH_TASK_COPY, .span = span});
}

static bool host_wait(rh_device *device, int event) {
    rh_emulated *e = rh_emulated_of(device);
    RH_TRY(rh_emulated_check_not_captured(e, "wait"));
    RH_TRY(rh_emulated_check_event(e, event));
    return rh_emulated_run_until(e, e->events[event].recorded);
}

static bool query(rh_device *device, int event, bool *is_done) {
    rh_emulated *e = rh_emulated_of(device);
    RH_TRY(rh_emulated_check_not_captured(e, "ask for an event"));
    RH_TRY(rh_emulated_check_event(e, event));
    bool ok = rh_emulated_run_towards(e, e->events[event].recorded);
    *is_done = rh_emulated_has_passed(e, e->events[event].recorded);
    return ok;
}

static bool drain(rh_device *device) {
    return rh_emulated_check_not_captured(rh_emulated_of(device), "wait") &&
           rh_emulated_drain(rh_emulated_of(device));
}

static bool elapsed_us(rh_device *device, int start, int end, double *time_us) {
    rh_emulated *e = rh_emulated_of(device);
    const rh_emulated_event *ends[] = {&e->events[start], &e->events[end]};
    for (int i = 0; i < 2; i++)
        if (!ends[i]->timed || !ends[i]->recorded.count ||
            !rh_emulated_has_passed(e, ends[i]->recorded))
            return RH_FAIL(device->error, "only timed events that are done can give a time");
    *time_us = ends[1]->time_us - ends[0]->time_us;
    return true;
}

static bool add_stream(rh_device *device, bool is_high_priority, int *stream) {
    rh_emulated *e = rh_emulated_of(device);
    rh_emulated_stream made = {.capturing = -1, .is_high_priority = is_high_priority};
    *stream = e->stream_count;
    if (!rh_arena_extend(&e->arena, &e->streams, e->stream_count, sizeof made))
        return rh_out_of_memory(device->error);
    RH_TRY(rh_emulated_add_queue(e, *stream, false, &made.queue));
    e->streams[e->stream_count++] = made;
    return true;
}

static bool add_event(rh_device *device, bool timed, int *event) {
    rh_emulated *e = rh_emulated_of(device);
    *event = e->event_count;
    return RH_APPEND(&e->arena, e->events, e->event_count, (rh_emulated_event){.timed = timed}) ||
           rh_out_of_memory(device->error);
}

static void *handle(rh_device *device, int stream) {
    (void)device, (void)stream;
    return NULL;
}

static bool allocate(rh_device *device, rh_memory memory, size_t bytes, void **start) {
    rh_emulated *e = rh_emulated_of(device);
    RH_TRY(rh_emulated_check_not_captured(e, "allocate"));
    rh_emulated_lock(e);
    return rh_emulated_memory_allocate(&e->memory, memory, bytes, start, device->error);
}

static rh_residence residence(rh_device *device, const void *address) {
    return rh_emulated_memory_residence(&rh_emulated_of(device)->memory, address, 0);
}

static bool same_block(rh_device *device, const void *first, const void *second) {
    size_t bytes = (uintptr_t)second - (uintptr_t)first + 1;
    return rh_emulated_memory_residence(&rh_emulated_of(device)->memory, first, bytes) ==
           RH_ON_DEVICE;
}

static bool transfer(rh_device *device, rh_device_copy span) {
    RH_TRY(rh_emulated_check_not_captured(rh_emulated_of(device), "wait for a copy"));
    rh_emulated_memory_set_locked(&rh_emulated_of(device)->memory, false);
    memcpy(span.to, span.from, span.bytes);
    rh_emulated_lock(rh_emulated_of(device));
    return true;
}

static int occupy(rh_device *device, void *stream, double time_us, double share) {
    (void)stream, (void)share;
    rh_work_for(&rh_emulated_of(device)->work, time_us);
    return 0;
}

static int notify(rh_device *device, void *stream, void (*function)(void *), void *data) {
    (void)device, (void)stream;
    function(data);
    return 0;
}

static bool open_device(rh_device *device, int local_rank) {
    snprintf(device->model, sizeof device->model, "emulated");
    snprintf(device->identity, sizeof device->identity, "emulated-%d", local_rank);
    return true;
}

static void close_device(rh_device *device) {
    rh_emulated *e = rh_emulated_of(device);
    rh_emulated_memory_free(&e->memory);
    if (!e->has_op_in_flight) rh_arena_free(&e->arena);
}

void rh_emulated_set_mode(rh_device *device, int mode, uint64_t seed) {
    rh_emulated_of(device)->mode = mode;
    rh_emulated_of(device)->random = (rh_random){seed};
}

void rh_emulated_number_streams(rh_device *device, const int *streams) {
    rh_emulated_of(device)->numbered = streams;
}

void rh_emulated_name_mode(int mode, char *name, size_t size) {
    static const char *const names[] = {"late", "early", "random"};
    if (mode < RH_EMULATED_LAG)
        snprintf(name, size, "%s", names[mode]);
    else
        snprintf(name, size, "stream %d lagging", mode - RH_EMULATED_LAG);
}

const rh_device_table rh_emulated_table = {
    .name = "emulated",
    .state_size = sizeof(rh_emulated),
    .open = open_device,
    .close = close_device,
    .allocate = allocate,
    .residence = residence,
    .same_block = same_block,
    .transfer = transfer,
    .add_stream = add_stream,
    .add_event = add_event,
    .handle = handle,
    .launch = launch,
    .copy = copy,
    .copy_within = copy_within,
    .record = rh_emulated_record,
    .stream_wait = rh_emulated_stream_wait,
    .host_wait = host_wait,
    .query = query,
    .drain = drain,
    .elapsed_us = elapsed_us,
    .begin_capture = rh_emulated_begin_capture,
    .end_capture = rh_emulated_end_capture,
    .record_external = rh_emulated_record_external,
    .stream_wait_external = rh_emulated_stream_wait_external,
    .launch_graph = rh_emulated_launch_graph,
    .progress = rh_emulated_progress,
    .flush = rh_emulated_flush,
    .occupy = occupy,
    .notify = notify,
};

static bool add_team(rh_device *device, const rh_nccl_members *members, void **team) {
    rh_emulated *e = rh_emulated_of(device);
    rh_queued_team made = {0};
    rh_emulated_team_open(&made.team, members);
    *team = rh_arena_copy(&e->arena, &made, 1, sizeof made);
    if (*team && RH_APPEND(&e->arena, e->teams, e->team_count, *team)) return true;
    rh_emulated_team_close(&made.team);
    return rh_out_of_memory(device->error);
}

/* Its end is issued whatever fails as it begins, since the team's next op waits for that. */
static bool issue_nccl(rh_device *device, void *team, int stream, const rh_nccl_op *op) {
    rh_emulated *e = rh_emulated_of(device);
    rh_emulated_task task = {RH_TASK_BEGIN_NCCL, .team = team, .op = op};
    RH_TRY(rh_emulated_team_reserve(&task.team->team, op, &e->arena, device->error));
    bool ok = rh_emulated_issue(e, stream, task);
    task.kind = RH_TASK_END_NCCL;
    return rh_emulated_issue(e, stream, task) && ok;
}

/* Other ranks may need what is still queued, but the data of its bodies may be gone. MPI may yet
 * write to the memory of an op that is left in flight, so that is never freed. */
static void free_team(rh_device *device, void *team) {
    rh_emulated *e = rh_emulated_of(device);
    rh_queued_team *queued = team;
    int ended = 0;
    PMPI_Finalized(&ended);
    if (ended) return;
    if (device->error->status == RH_OK) {
        e->has_failed = true;
        rh_emulated_drain(e);
    }
    e->has_op_in_flight |= queued->team.op != NULL;
    queued->begun = queued->issued;
    rh_emulated_team_close(&queued->team);
}

const rh_nccl_table rh_emulated_nccl = {
    .add_team = add_team,
    .issue = issue_nccl,
    .free_team = free_team,
};
