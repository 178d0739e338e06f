/* Turns the events of one profiled process into a rank of a trace. */
#include "trace/read/gpu/process.h"

#include <math.h>
#include <rehearse/names.h>
#include <stdlib.h>

enum { MOST_STREAM_LANES = 512 };

void rh_profiled_process_free(rh_profiled_process *process) {
    rh_text_free(&process->calls);
    rh_text_free(&process->device);
    rh_text_free(&process->syncs);
    rh_index_map_free(&process->call_of);
}

int rh_process_call_region(rh_builder *builder, const char *name) {
    char plain[256];
    const char *version = strstr(name, "_v");
    bool has_version = version && version[2] >= '0' && version[2] <= '9';
    snprintf(plain, sizeof plain, "%.*s", has_version ? (int)(version - name) : INT_MAX, name);
    bool waits = strstr(plain, "Synchronize");
    return rh_builder_region(builder, plain, waits ? RH_ACTIVITY_IDLE : RH_ACTIVITY_WORK);
}

int rh_nccl_call_in(const char *name) {
    static const struct {
        const char *word;
        rh_call call;
    } WORDS[] = {{"allreduce", RH_ALLREDUCE}, {"reducescatter", RH_REDUCE_SCATTER},
                 {"allgather", RH_ALLGATHER}, {"alltoall", RH_ALLTOALL},
                 {"broadcast", RH_BCAST},     {"reduce", RH_REDUCE},
                 {"gather", RH_GATHER},       {"scatter", RH_SCATTER}};
    char letters[96];
    size_t length = 0;
    for (; *name && *name != '(' && length < sizeof letters - 1; name++)
        if (*name != '_') letters[length++] = *name;
    letters[length] = '\0';
    for (int i = 0; i < RH_COUNT(WORDS); i++)
        if (strcasestr(letters, WORDS[i].word)) return (int)WORDS[i].call;
    return RH_ABSENT;
}

void rh_process_name_kernel(rh_builder *builder, const char *name, rh_device_event *event) {
    bool is_nccl = strstr(name, "ncclKernel") || strstr(name, "ncclDevKernel");
    event->op.kind = is_nccl ? RH_DEVICE_NCCL : RH_DEVICE_KERNEL;
    event->op.call = is_nccl ? rh_nccl_call_in(name) : RH_ABSENT;
    event->region =
        rh_builder_region(builder, name, is_nccl ? RH_ACTIVITY_TRANSFER : RH_ACTIVITY_WORK);
}

#define COMPARE(x, y)                              \
    do {                                           \
        if ((x) != (y)) return (x) < (y) ? -1 : 1; \
    } while (0)

/* Parents come first. */
static int by_thread(const void *a, const void *b) {
    const rh_host_event *x = *(rh_host_event *const *)a, *y = *(rh_host_event *const *)b;
    COMPARE((uint64_t)x->thread, (uint64_t)y->thread);
    COMPARE(x->start_us, y->start_us);
    COMPARE(y->end_us, x->end_us);
    COMPARE(x, y);
    return 0;
}

static int by_stream(const void *a, const void *b) {
    const rh_device_event *x = a, *y = b;
    COMPARE(x->stream, y->stream);
    COMPARE(x->start_us, y->start_us);
    COMPARE(x->correlation, y->correlation);
    return 0;
}

/* Here `issued_us` is still a time of day, and spans are in the order of their streams. */
static int by_issue(const void *a, const void *b) {
    const rh_device_event *x = a, *y = b;
    COMPARE(x->op.issued_us, y->op.issued_us);
    COMPARE(x->start_us, y->start_us);
    COMPARE(x->op.span, y->op.span);
    return 0;
}

static void add_threads(rh_builder *builder, rh_host_event **sorted, int count) {
    double ends_us[RH_MAX_DEPTH + 1];
    for (int i = 0, number = 0; i < count && !builder->failed; number++) {
        int lane = rh_builder_lane(builder, RH_TRACK_THREAD, number), depth = 0;
        for (int64_t thread = sorted[i]->thread;
             i < count && sorted[i]->thread == thread && !builder->failed; i++) {
            rh_host_event *event = sorted[i];
            while (depth && ends_us[depth - 1] <= event->start_us)
                rh_builder_close(builder, lane, ends_us[--depth], 1);
            event->span = rh_builder_open(builder, lane, event->region, event->start_us);
            ends_us[depth++] = event->end_us;
        }
        while (depth) rh_builder_close(builder, lane, ends_us[--depth], 1);
    }
}

static void add_calls(rh_builder *builder, rh_profiled_process *process) {
    int count = RH_LENGTH(rh_host_event, process->calls);
    rh_host_event *calls = RH_ITEMS(rh_host_event, process->calls);
    RH_CLEANUP(rh_arena_free) rh_arena arena = {0};
    rh_host_event **sorted = RH_NEW(&arena, rh_host_event *, count);
    builder->failed |= !rh_arena_ok(&arena, builder->error);
    if (!sorted) return;
    for (int i = 0; i < count; i++) sorted[i] = &calls[i];
    qsort((void *)sorted, (size_t)count, sizeof(rh_host_event *), by_thread);
    add_threads(builder, sorted, count);
    /* Where the runtime's call and the driver's share an id, the outer one counts. */
    for (int i = count - 1; i >= 0; i--)
        if (sorted[i]->correlation)
            *rh_index_map_at(&process->call_of, (uint64_t)sorted[i]->correlation) =
                (int)(sorted[i] - calls);
}

static void add_streams(rh_builder *builder, rh_device_event *events, int count) {
    int stream_count = 0;
    bool has_devices = false;
    for (int i = 0; i < count; i++) {
        stream_count += !i || events[i].stream != events[i - 1].stream;
        has_devices |= events[i].stream >> 32 != events->stream >> 32;
    }
    if (has_devices)
        rh_builder_warn(builder, "a process uses several GPUs; their streams are numbered in "
                                 "order, and taken for those of one");
    for (int i = 0, turn = -1, lane = 0; i < count; i++) {
        rh_device_event *event = &events[i];
        if (!i || event->stream != event[-1].stream) {
            turn++;
            int number = has_devices || stream_count > MOST_STREAM_LANES
                             ? turn % MOST_STREAM_LANES
                             : (int)(event->stream % RH_LANE_HIGH_PRIORITY);
            lane = rh_builder_lane(builder, RH_TRACK_STREAM,
                                   number + event->op.has_priority * RH_LANE_HIGH_PRIORITY);
        }
        event->op.span = rh_builder_open(builder, lane, event->region, event->start_us);
        rh_builder_close(builder, lane, event->end_us, 1);
    }
}

/* In a window that was cut from a run, some launches are missing. Each op was issued no later than
 * it began, and than the next of its stream. */
static void find_launches(const rh_builder *builder, rh_profiled_process *process) {
    int count = RH_LENGTH(rh_device_event, process->device);
    const rh_host_event *calls = RH_ITEMS(rh_host_event, process->calls);
    for (int i = count - 1; i >= 0; i--) {
        rh_device_event *event = &RH_ITEMS(rh_device_event, process->device)[i];
        event->call = *rh_index_map_at(&process->call_of, (uint64_t)event->correlation);
        const rh_host_event *call = event->call == RH_ABSENT ? NULL : &calls[event->call];
        event->op.launch = call ? call->span : RH_ABSENT;
        event->op.issued_us = call ? call->start_us : event->start_us;
        event->op.is_in_graph = call && strstr(builder->trace->regions[call->region].name, "Graph");
        if (i + 1 < count && event[1].stream == event->stream)
            event->op.issued_us = fmin(event->op.issued_us, event[1].op.issued_us);
    }
}

static void shift(rh_profiled_process *process, double by_us) {
    for (int i = 0; i < RH_LENGTH(rh_host_event, process->calls); i++) {
        RH_ITEMS(rh_host_event, process->calls)[i].start_us += by_us;
        RH_ITEMS(rh_host_event, process->calls)[i].end_us += by_us;
    }
    for (int i = 0; i < RH_LENGTH(rh_device_event, process->device); i++) {
        RH_ITEMS(rh_device_event, process->device)[i].start_us += by_us;
        RH_ITEMS(rh_device_event, process->device)[i].end_us += by_us;
    }
}

rh_pending_rank *rh_process_add(rh_builder *builder, rh_profiled_process *process, const char *path,
                                int rank, double epoch_us) {
    rh_trace *trace = builder->trace;
    if (!trace->rank_count) builder->epoch_us = epoch_us;
    shift(process, epoch_us - builder->epoch_us);
    rh_pending_rank *pending = rh_builder_rank(builder, path);
    if (!pending) return NULL;
    pending->rank.number = rank;
    add_calls(builder, process);
    rh_device_event *events = RH_ITEMS(rh_device_event, process->device);
    int count = RH_LENGTH(rh_device_event, process->device);
    /* A rank's first lane is a thread. */
    if (!process->calls.length) rh_builder_lane(builder, RH_TRACK_THREAD, 0);
    if (!count || builder->failed) return builder->failed ? NULL : pending;
    qsort(events, (size_t)count, sizeof *events, by_stream);
    add_streams(builder, events, count);
    find_launches(builder, process);
    qsort(events, (size_t)count, sizeof *events, by_issue);
    for (int i = 0; i < count && !builder->failed; i++) {
        rh_device_op op = events[i].op;
        op.issued_us -= RH_ITEMS(rh_span, builder->spans)[op.span].start_us;
        RH_APPEND(&trace->arena, trace->device_ops, trace->device_op_count, op);
    }
    builder->failed |= !rh_arena_ok(&trace->arena, builder->error);
    if (!builder->failed) rh_process_find_waits(builder, process);
    return builder->failed ? NULL : pending;
}
