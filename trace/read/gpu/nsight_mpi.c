/* Reads the MPI calls in an export of Nsight Systems. A call has a row for each of its requests. */
#include "trace/read/gpu/nsight.h"

#ifdef RH_HAS_SQLITE

#include "base/random.h"

#include <math.h>
#include <stdlib.h>

typedef enum { POINT_TO_POINT, COLLECTIVE, REQUEST, OTHER, TABLE_COUNT } table;

typedef struct {
    double start_us;
    table table;
    int call, turn; /* its host event; and which of that call's rows it is */
    int64_t communicator, request, peer, tag, bytes, received_bytes;
} operation;

typedef struct {
    uint64_t context;
    int rank, size;
} communicator;

void rh_nsight_read_mpi(rh_nsight *file, int64_t id, rh_profiled_process *process,
                        rh_text *operations) {
    static const char *const TABLES[] = {"MPI_P2P_EVENTS", "MPI_COLLECTIVES_EVENTS",
                                         "MPI_START_WAIT_EVENTS", "MPI_OTHER_EVENTS"};
    rh_builder *builder = file->builder;
    rh_index_map call_at = {0};
    for (table t = 0; t < TABLE_COUNT; t++) {
        RH_CLEANUP(rh_rows_close) rh_rows rows = rh_rows_of(file, TABLES[t], "globalTid", id);
        while (rh_rows_next(&rows)) {
            const char *name = rh_rows_text(&rows, "textId");
            rh_host_event event = rh_rows_host_event(&rows);
            event.region = rh_builder_region(builder, name, rh_activity_of_name(name));
            int *call =
                rh_index_map_at(&call_at, rh_hash(rh_hash(0, (uint64_t)event.thread),
                                                  (uint64_t)rh_rows_number(&rows, "start", 0)));
            int turn = *call != RH_ABSENT;
            if (!turn) *call = rh_builder_append(builder, &process->calls, &event, sizeof event);
            operation o = {event.start_us,
                           t,
                           *call,
                           turn,
                           rh_rows_number(&rows, "commHandle", 0),
                           rh_rows_number(&rows, "requestHandle", 0),
                           rh_rows_number(&rows, t == COLLECTIVE ? "rootRank" : "remoteRank", -1),
                           rh_rows_number(&rows, "tag", 0),
                           rh_rows_number(&rows, "size", 0),
                           rh_rows_number(&rows, "recvSize", 0)};
            if (t != OTHER) rh_builder_append(builder, operations, &o, sizeof o);
        }
    }
    file->arena.failed |= !rh_index_map_free(&call_at);
}

typedef struct {
    rh_builder *builder;
    const rh_profiled_process *process;
    communicator *communicators; /* the first stands for any that the file does not list */
    int count;
    rh_index_map communicator_of, side_of, prepared;
} following;

/* Ranks name a communicator alike by its "commUid", and in older schemas by its first member. */
static void read_communicators(rh_nsight *file, int64_t id, int rank, following *f) {
    RH_APPEND(&file->arena, f->communicators, f->count, (communicator){0, rank, 0});
    RH_CLEANUP(rh_rows_close) rh_rows rows = rh_rows_of(file, "MPI_COMMUNICATORS", NULL, id);
    while (!file->arena.failed && rh_rows_next(&rows)) {
        if (rh_rows_number(&rows, "rank", -1) != rank) continue;
        int size = (int)fmax(0, fmin(RH_MAX_TRACE_RANKS, (double)rh_rows_number(&rows, "size", 0)));
        uint64_t context = rh_hash(rh_hash(1, (uint64_t)rh_rows_number(&rows, "groupRoot", 0)),
                                   (uint64_t)rh_rows_number(&rows, "groupRootUid", 0));
        context = rh_hash(context, (uint64_t)rh_rows_number(&rows, "commUid", size));
        communicator c = {context, (int)rh_rows_number(&rows, "localRank", rank), size};
        if (RH_APPEND(&file->arena, f->communicators, f->count, c))
            *rh_index_map_at(&f->communicator_of,
                             (uint64_t)rh_rows_number(&rows, "commHandle", 0)) = f->count - 1;
        if (size > f->communicators->size) f->communicators->size = size;
    }
    if (f->count && f->communicators->size > f->builder->world_size)
        f->builder->world_size = f->communicators->size;
}

/* Nsight counts what goes to all members, as 16 bytes for an allreduce of one double among two. */
static double block_bytes(const operation *o, const char *name, int size) {
    bool is_spread = strcasestr(name, "all") || strcasestr(name, "reduce_scatter");
    bool is_from_root = strcasestr(name, "bcast") || strcasestr(name, "scatter");
    double bytes = (double)o->bytes;
    if (is_spread) bytes /= fmax(1, size);
    if (!is_spread && is_from_root && o->received_bytes) bytes = (double)o->received_bytes;
    return fmax(0, fmin(1e13, ceil(bytes)));
}

static rh_side side_of(following *f, const operation *o, const char *name, int span) {
    int index = *rh_index_map_at(&f->communicator_of, (uint64_t)o->communicator);
    communicator c = f->communicators[index == RH_ABSENT ? 0 : index];
    rh_side side = {c.context, fmax(0, fmin(1e13, (double)o->bytes)), .calls = {span, span}};
    if (o->table == COLLECTIVE) {
        side.type = RH_RECORD_COLLECTIVE;
        rh_builder_block(
            f->builder, &side,
            (rh_trace_block){block_bytes(o, name, c.size), c.rank, .is_root = o->peer == c.rank});
    } else if (o->peer >= 0 && o->peer < RH_MAX_TRACE_RANKS && !strcasestr(name, "probe")) {
        bool sends = strcasestr(name, "send") && !(strcasestr(name, "recv") && o->turn);
        side.type = sends ? RH_RECORD_SEND : RH_RECORD_RECEIVE;
        /* Without the tag, since that of a receive may be a wildcard. */
        side.key = sends ? rh_message_key(c.context, c.rank, (int)o->peer, 0)
                         : rh_message_key(c.context, (int)o->peer, c.rank, 0);
    }
    return side;
}

static void follow(following *f, const operation *all, int index) {
    const operation *o = &all[index];
    const rh_host_event *call = &RH_ITEMS(rh_host_event, f->process->calls)[o->call];
    const char *name = f->builder->trace->regions[call->region].name;
    int *prepared = rh_index_map_at(&f->prepared, (uint64_t)o->request);
    int *posted = rh_index_map_at(&f->side_of, (uint64_t)o->request);
    if (strstr(name, "_init")) {
        *prepared = index;
    } else if (o->table != REQUEST || (strstr(name, "Start") && *prepared != RH_ABSENT)) {
        if (o->table == REQUEST) o = &all[*prepared];
        int region = RH_ITEMS(rh_host_event, f->process->calls)[o->call].region;
        rh_side side = side_of(f, o, f->builder->trace->regions[region].name, call->span);
        *posted = rh_builder_append(f->builder, &f->builder->sides, &side, sizeof side);
    } else if (o->request && *posted != RH_ABSENT) {
        /* A poll lists its requests whether or not they are done, so the last call counts. */
        RH_ITEMS(rh_side, f->builder->sides)[*posted].calls.done = call->span;
        if (strstr(name, "Wait") && !strstr(name, "any") && !strstr(name, "some"))
            *posted = RH_ABSENT;
    }
}

static int by_start(const void *a, const void *b) {
    const operation *x = a, *y = b;
    if (x->start_us != y->start_us) return x->start_us < y->start_us ? -1 : 1;
    return x->turn - y->turn;
}

void rh_nsight_add_sides(rh_nsight *file, int64_t id, int rank, const rh_profiled_process *process,
                         rh_text *operations) {
    following f = {file->builder, .process = process};
    operation *all = RH_ITEMS(operation, *operations);
    int count = RH_LENGTH(operation, *operations);
    read_communicators(file, id, rank, &f);
    if (count) qsort(all, (size_t)count, sizeof *all, by_start);
    for (int i = 0; i < count && !file->arena.failed && !f.builder->failed; i++) follow(&f, all, i);
    /* Old schemas have MPI's calls as bare ranges. */
    f.builder->is_selective |= !count && rank != RH_ABSENT;
    file->arena.failed |= !rh_index_map_free(&f.communicator_of);
    file->arena.failed |= !rh_index_map_free(&f.side_of);
    file->arena.failed |= !rh_index_map_free(&f.prepared);
}

#endif
