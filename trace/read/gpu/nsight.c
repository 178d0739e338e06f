/* Reads the processes of an export of Nsight Systems, each as a rank. */
#include "trace/read/gpu/nsight.h"

#ifdef RH_HAS_SQLITE

#include "base/random.h"

#include <math.h>
#include <stdlib.h>

#define CUPTI "CUPTI_ACTIVITY_KIND_"

enum { NVTX_RANGE = 59, NVTX_THREAD_NAME = 39, COPY_TO_DEVICE = 1, COPY_TO_HOST = 2 };

typedef struct {
    rh_nsight *file;
    int64_t id;
    rh_profiled_process process;
    rh_index_map priority_of; /* by stream: 1 for a high one */
    double thread_slots;      /* of a GPU; 0 if unknown */
    long rank;
} reading;

static int64_t stream_of(rh_rows *rows) {
    int64_t stream = rh_rows_number(rows, "streamId", -1);
    if (stream < 0 || stream >= UINT32_MAX) return -1;
    return rh_stream_key(rh_rows_number(rows, "deviceId", 0), stream);
}

static rh_device_event device_event(reading *r, rh_rows *rows) {
    rh_host_event times = rh_rows_host_event(rows);
    int64_t stream = stream_of(rows) < 0 ? 0 : stream_of(rows);
    bool has_priority = *rh_index_map_at(&r->priority_of, (uint32_t)stream) > 0;
    return (rh_device_event){times.start_us, times.end_us, stream,
                             rh_rows_number(rows, "correlationId", 0),
                             .op = {.has_priority = has_priority, .call = RH_ABSENT}};
}

static void read_kernel(reading *r, rh_rows *rows, rh_device_event *event) {
    static const char *const SIZES[] = {"gridX", "gridY", "gridZ", "blockX", "blockY", "blockZ"};
    /* The short name is one for all instances of a template. */
    const char *name = rh_rows_text(rows, "demangledName");
    if (!*name) name = rh_rows_text(rows, "shortName");
    rh_process_name_kernel(r->file->builder, *name ? name : "kernel", event);
    double threads = 1;
    for (int i = 0; i < RH_COUNT(SIZES); i++) threads *= (double)rh_rows_number(rows, SIZES[i], 0);
    if (r->thread_slots > 0) event->op.share = (float)fmax(0, fmin(1, threads / r->thread_slots));
}

static void read_copy(reading *r, rh_rows *rows, rh_device_event *event) {
    int64_t kind = rh_rows_number(rows, "copyKind", 0);
    event->op.kind = kind == COPY_TO_DEVICE ? RH_DEVICE_TO_DEVICE
                     : kind == COPY_TO_HOST ? RH_DEVICE_TO_HOST
                                            : RH_DEVICE_KERNEL;
    static const char *const NAMES[] = {"copy on the device", "copy to the host",
                                        "copy to the device"};
    event->op.bytes = fmax(0, fmin(1e13, (double)rh_rows_number(rows, "bytes", 0)));
    event->region =
        rh_builder_region(r->file->builder, NAMES[event->op.kind], RH_ACTIVITY_TRANSFER);
}

static void read_memset(reading *r, rh_rows *rows, rh_device_event *event) {
    (void)rows;
    event->region = rh_builder_region(r->file->builder, "memset", RH_ACTIVITY_WORK);
}

/* Unless the profile was taken with --cuda-graph-trace=node, it does not show what is inside. */
static void read_graph(reading *r, rh_rows *rows, rh_device_event *event) {
    char name[64];
    snprintf(name, sizeof name, "CUDA Graph %lld", (long long)rh_rows_number(rows, "graphId", 0));
    event->region = rh_builder_region(r->file->builder, name, RH_ACTIVITY_WORK);
}

static const struct {
    const char *table;
    void (*read)(reading *r, rh_rows *rows, rh_device_event *event);
} DEVICE_TABLES[] = {{CUPTI "KERNEL", read_kernel},
                     {CUPTI "MEMCPY", read_copy},
                     {CUPTI "MEMSET", read_memset},
                     {CUPTI "GRAPH_TRACE", read_graph}};

static void read_device(reading *r) {
    RH_CLEANUP(rh_rows_close)
    rh_rows streams = rh_rows_of(r->file, "TARGET_INFO_CUDA_STREAM", NULL, 0);
    while (rh_rows_next(&streams))
        if (rh_rows_number(&streams, "processId", -1) == (r->id & 0xFFFFFF))
            *rh_index_map_at(&r->priority_of, (uint32_t)rh_rows_number(&streams, "streamId", 0)) =
                (int32_t)rh_rows_number(&streams, "priority", 0) < 0;
    for (int i = 0; i < RH_COUNT(DEVICE_TABLES); i++) {
        RH_CLEANUP(rh_rows_close)
        rh_rows rows = rh_rows_of(r->file, DEVICE_TABLES[i].table, "globalPid", r->id);
        while (rh_rows_next(&rows)) {
            rh_device_event event = device_event(r, &rows);
            DEVICE_TABLES[i].read(r, &rows, &event);
            rh_builder_append(r->file->builder, &r->process.device, &event, sizeof event);
        }
    }
}

static uint64_t event_of(rh_rows *rows) {
    return rh_hash(rh_hash(0, (uint64_t)rh_rows_number(rows, "eventId", -1)),
                   (uint64_t)rh_rows_number(rows, "eventSyncId", -1));
}

/* "syncType" means different calls in different files, so only the streams and events are taken. An
 * event's recordings are told apart by "eventSyncId", which older schemas lack. */
static void read_syncs(reading *r) {
    rh_builder *builder = r->file->builder;
    RH_CLEANUP(rh_text_free) rh_text recordings = {0};
    rh_index_map recording_of = {0};
    RH_CLEANUP(rh_rows_close)
    rh_rows events = rh_rows_of(r->file, CUPTI "CUDA_EVENT", "globalPid", r->id);
    while (rh_rows_next(&events)) {
        rh_sync_record record = {.event_stream = stream_of(&events),
                                 rh_rows_number(&events, "correlationId", -1)};
        if (rh_rows_number(&events, "eventSyncId", 0) > 0)
            *rh_index_map_at(&recording_of, event_of(&events)) =
                rh_builder_append(builder, &recordings, &record, sizeof record);
    }
    RH_CLEANUP(rh_rows_close)
    rh_rows rows = rh_rows_of(r->file, CUPTI "SYNCHRONIZATION", "globalPid", r->id);
    while (rh_rows_next(&rows)) {
        int index = *rh_index_map_at(&recording_of, event_of(&rows));
        rh_sync_record record = {.event_stream = -1, -1};
        if (index != RH_ABSENT && recordings.bytes)
            record = RH_ITEMS(rh_sync_record, recordings)[index];
        record.correlation = rh_rows_number(&rows, "correlationId", 0);
        record.stream = stream_of(&rows);
        rh_builder_append(builder, &r->process.syncs, &record, sizeof record);
    }
    r->file->arena.failed |= !rh_index_map_free(&recording_of);
}

static void read_host(reading *r) {
    rh_builder *builder = r->file->builder;
    RH_CLEANUP(rh_rows_close)
    rh_rows calls = rh_rows_of(r->file, CUPTI "RUNTIME", "globalTid", r->id);
    while (rh_rows_next(&calls)) {
        rh_host_event event = rh_rows_host_event(&calls);
        event.correlation = rh_rows_number(&calls, "correlationId", 0);
        event.region = rh_process_call_region(builder, rh_rows_text(&calls, "nameId"));
        rh_builder_append(builder, &r->process.calls, &event, sizeof event);
    }
    RH_CLEANUP(rh_rows_close)
    rh_rows ranges = rh_rows_of(r->file, "NVTX_EVENTS", "globalTid", r->id);
    while (rh_rows_next(&ranges)) {
        const char *text = rh_rows_text(&ranges, "text");
        if (!*text) text = rh_rows_text(&ranges, "textId");
        int64_t type = rh_rows_number(&ranges, "eventType", 0);
        if (type == NVTX_THREAD_NAME && strncmp(text, "MPI Rank ", strlen("MPI Rank ")) == 0)
            r->rank = strtol(text + strlen("MPI Rank "), NULL, 10);
        if (type != NVTX_RANGE) continue;
        /* PyTorch numbers each of its ranges. */
        const char *number = strstr(text, ", seq = ");
        if (!number) number = strstr(text, ", op_id = ");
        char name[512];
        snprintf(name, sizeof name, "%.*s", number ? (int)(number - text) : INT_MAX, text);
        rh_host_event event = rh_rows_host_event(&ranges);
        event.region = rh_builder_region(builder, name, rh_activity_of_name(name));
        rh_builder_append(builder, &r->process.calls, &event, sizeof event);
    }
    RH_CLEANUP(rh_rows_close) rh_rows ranks = rh_rows_of(r->file, "MPI_RANKS", "globalTid", r->id);
    if (rh_rows_next(&ranks)) r->rank = rh_rows_number(&ranks, "rank", r->rank);
}

static double first_number(rh_nsight *file, const char *table, const char *column) {
    RH_CLEANUP(rh_rows_close) rh_rows rows = rh_rows_of(file, table, NULL, 0);
    return rh_rows_next(&rows) ? (double)rh_rows_number(&rows, column, 0) : 0;
}

static bool read_process(rh_nsight *file, int64_t id, const char *path) {
    rh_builder *builder = file->builder;
    reading r = {file, id, .rank = RH_ABSENT};
    RH_CLEANUP(rh_text_free) rh_text operations = {0};
    r.thread_slots = 32 * first_number(file, "TARGET_INFO_GPU", "smCount") *
                     first_number(file, "TARGET_INFO_GPU", "maxWarpsPerSm");
    double epoch_us = first_number(file, "TARGET_INFO_SESSION_START_TIME", "utcEpochNs") / 1e3;
    read_host(&r);
    rh_nsight_read_mpi(file, id, &r.process, &operations);
    read_device(&r);
    read_syncs(&r);
    if (r.rank < 0) r.rank = RH_ABSENT;
    bool ok = !builder->failed && rh_builder_note_rank(builder, r.rank, 0);
    /* Python's helper processes ask CUDA a question or two, and are no ranks. */
    if (ok && (r.process.device.length || r.rank != RH_ABSENT || operations.length)) {
        rh_pending_rank *rank = rh_process_add(builder, &r.process, path, (int)r.rank, epoch_us);
        if (rank) rank->rank.is_cut_off = file->fault.length;
        if (rank) rh_nsight_add_sides(file, id, (int)r.rank, &r.process, &operations);
        rh_builder_end_rank(builder);
    }
    rh_profiled_process_free(&r.process);
    file->arena.failed |= !rh_index_map_free(&r.priority_of);
    return ok && !builder->failed && rh_arena_ok(&file->arena, builder->error);
}

static int ascending(const void *a, const void *b) {
    int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
    return (x > y) - (x < y);
}

static int64_t *list_processes(rh_nsight *file, int *count) {
    static const char *const TABLES[] = {"(SELECT DISTINCT globalPid AS id FROM " CUPTI "KERNEL)",
                                         "(SELECT DISTINCT globalPid AS id FROM " CUPTI "MEMCPY)",
                                         "(SELECT DISTINCT globalPid AS id FROM " CUPTI
                                         "GRAPH_TRACE)",
                                         "(SELECT DISTINCT globalTid AS id FROM MPI_RANKS)",
                                         "(SELECT DISTINCT globalTid AS id FROM NVTX_EVENTS)"};
    int64_t *ids = NULL;
    rh_index_map seen = {0};
    for (int i = 0; i < RH_COUNT(TABLES); i++) {
        RH_CLEANUP(rh_rows_close) rh_rows rows = rh_rows_of(file, TABLES[i], NULL, 0);
        while (rh_rows_next(&rows)) {
            int64_t id = rh_rows_number(&rows, "id", 0) >> 24;
            if (++*rh_index_map_at(&seen, (uint64_t)id) == 0)
                RH_APPEND(&file->arena, ids, *count, id);
        }
    }
    file->arena.failed |= !rh_index_map_free(&seen);
    if (ids) qsort(ids, (size_t)*count, sizeof *ids, ascending);
    return ids;
}

bool rh_nsight_read(rh_nsight *file, const char *path) {
    enum { MOST_PROCESSES = 1024 };
    rh_builder *builder = file->builder;
    rh_trace *trace = builder->trace;
    RH_CLEANUP(rh_rows_close) rh_rows strings = rh_rows_of(file, "StringIds", NULL, 0);
    while (rh_rows_next(&strings))
        if (RH_APPEND(&file->arena, file->strings, file->string_count,
                      rh_arena_string(&file->arena, rh_rows_text(&strings, "value"))))
            *rh_index_map_at(&file->string_of, (uint64_t)rh_rows_number(&strings, "id", -1)) =
                file->string_count - 1;
    int count = 0, ranks_before = trace->rank_count;
    int64_t *ids = list_processes(file, &count);
    RH_TRY(rh_arena_ok(&file->arena, builder->error));
    if (count > MOST_PROCESSES)
        return RH_REFUSE(builder->error, "has more than the limit of %d processes", MOST_PROCESSES);
    for (int i = 0; i < count; i++) RH_TRY(read_process(file, ids[i], path));
    if (trace->rank_count == ranks_before && file->fault.length)
        return RH_REFUSE(builder->error, "is cut off or damaged (%s); copy or export it again",
                         file->fault.bytes);
    if (trace->rank_count == ranks_before)
        return RH_REFUSE(builder->error, "has no kernel, copy or MPI call; record it with "
                                         "\"nsys profile -t cuda,nvtx,mpi\"");
    if (!trace->origin) trace->origin = "Nsight Systems";
    trace->knows_blocks = true;
    /* Each node's profiler has its own clock. */
    builder->has_own_clocks |= ++builder->profile_count > 1 && builder->blocks.length;
    return true;
}

#endif
