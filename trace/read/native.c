/* Reads Rehearse's own trace files. A rank's blocks are joined lane by lane; its records then
 * become spans, and its requests are followed from their posting to their end. */
#include "trace/read/builder.h"

#include <limits.h>
#include <math.h>
#include <string.h>

/* The records of a lane, from all its blocks. */
typedef struct {
    rh_text records;
    size_t at;
    int lane;
    int regions[RH_NAME_SLOTS]; /* RH_OUTSIDE for a slot without a name */
    int sites[RH_NAME_SLOTS];
    double no_core_us; /* before the next beginning or end */
    bool has_own_core;
} lane_records;

typedef struct {
    rh_record record;
    union {
        rh_envelope envelope;
        rh_name_record name;
        rh_source_record source;
        rh_grid_record grid;
    };
} whole_record;

typedef struct {
    rh_record_type type;
    rh_envelope envelope;
    int side, first_edge, edge_count;
    int region; /* of the call that made it, if it is persistent */
    int older;  /* MPI gives one handle to several requests that were complete at once */
} request;

typedef struct {
    rh_builder *builder;
    const rh_rank_block *rank;
    rh_text requests;
    rh_index_map active, persistent; /* from handles to requests */
    rh_index_map site_at;            /* by address */
    int first_edge;                  /* that no collective has taken */
} replay;

/* The length of the record that begins the bytes; 0 if they hold no whole one. */
static size_t record_bytes(const char *bytes, size_t length) {
    rh_record record;
    if (length < sizeof record) return 0;
    memcpy(&record, bytes, sizeof record);
    bool has_envelope = record.type >= RH_RECORD_SEND && record.type <= RH_RECORD_EDGE;
    size_t rest = has_envelope ? sizeof(rh_envelope) : 0;
    if (record.type == RH_RECORD_NAME || record.type >= RH_RECORD_SOURCE)
        rest = (size_t)record.wide;
    bool is_whole = record.type && rest <= sizeof(rh_name_record) && sizeof record + rest <= length;
    return is_whole ? sizeof record + rest : 0;
}

static double common_time_us(const rh_rank_block *rank, int64_t time_ns) {
    rh_clock_reading late = rank->clock[rank->clock[1].local_us > 0];
    return rh_clock_correct(rank->clock[0], late, (double)time_ns / 1e3);
}

static void address(rh_side *side, rh_record_type type, const rh_envelope *e) {
    side->type = type == RH_RECORD_COLLECTIVE || e->peer >= 0 ? type : 0;
    side->key = type == RH_RECORD_SEND      ? rh_message_key(e->context, e->self, e->peer, e->tag)
                : type == RH_RECORD_RECEIVE ? rh_message_key(e->context, e->peer, e->self, e->tag)
                                            : e->context;
}

static void keep(replay *r, rh_index_map *table, int64_t handle, request kept) {
    int *newest = rh_index_map_at(table, (uint64_t)handle);
    kept.older = *newest;
    *newest = rh_builder_append(r->builder, &r->requests, &kept, sizeof kept);
}

static void post(replay *r, request posted, int span, bool blocks, int64_t handle) {
    rh_side side = {.bytes = (double)posted.envelope.bytes, .calls = {span, span}};
    const rh_envelope *e = &posted.envelope;
    side.detail = e->packing_mb_per_s;
    if (posted.type == RH_RECORD_COLLECTIVE)
        rh_builder_block(r->builder, &side,
                         (rh_trace_block){side.bytes, e->self, e->peer == e->self,
                                          posted.first_edge, posted.edge_count, posted.region});
    if (blocks || posted.type != RH_RECORD_RECEIVE) address(&side, posted.type, &posted.envelope);
    posted.side = rh_builder_append(r->builder, &r->builder->sides, &side, sizeof side);
    if (!blocks) keep(r, &r->active, handle, posted);
}

/* `status` is NULL for a request that is freed: a receive then stays unmatched. */
static void complete(replay *r, int64_t handle, int span, const rh_envelope *status) {
    int *newest = rh_index_map_at(&r->active, (uint64_t)handle);
    if (*newest == RH_ABSENT) return;
    request done = RH_ITEMS(request, r->requests)[*newest];
    *newest = done.older;
    if (!status) return;
    rh_side *side = &RH_ITEMS(rh_side, r->builder->sides)[done.side];
    side->calls.done = span;
    if (done.type != RH_RECORD_RECEIVE) return;
    done.envelope.peer = status->peer;
    done.envelope.tag = status->tag;
    address(side, done.type, &done.envelope);
}

/* A collective takes the edges that came before it. */
static request request_of(replay *r, const whole_record *w) {
    int first = r->first_edge;
    r->first_edge = r->builder->trace->edge_count;
    return (request){w->record.type, w->envelope, .first_edge = first,
                     .edge_count = r->first_edge - first};
}

static void operate(replay *r, const whole_record *w, int span) {
    int64_t handle = w->record.wide;
    if (w->record.type == RH_RECORD_START) {
        int prepared = *rh_index_map_at(&r->persistent, (uint64_t)handle);
        if (prepared != RH_ABSENT)
            post(r, RH_ITEMS(request, r->requests)[prepared], span, false, handle);
    } else if (w->record.type == RH_RECORD_FREE) {
        *rh_index_map_at(&r->persistent, (uint64_t)handle) = RH_ABSENT;
        complete(r, handle, span, NULL);
    } else if (w->record.type == RH_RECORD_DONE) {
        complete(r, handle, span, &w->envelope);
    } else if (w->record.type == RH_RECORD_EDGE) {
        rh_trace *trace = r->builder->trace;
        RH_APPEND(&trace->arena, trace->edges, trace->edge_count,
                  (rh_trace_edge){(double)w->envelope.bytes, w->envelope.peer});
    } else if (w->record.value == RH_MODE_PERSISTENT) {
        request made = request_of(r, w);
        made.region = RH_ITEMS(rh_span, r->builder->spans)[span].region;
        keep(r, &r->persistent, handle, made);
    } else {
        post(r, request_of(r, w), span, w->record.value == RH_MODE_BLOCKING, handle);
    }
}

/* When the rank had no core is not known, so that time is put at the end of its work. A rank that
 * loses a core of its own is slow like any other, so for the analysis that time stays work. */
static void add_time_without_core(rh_builder *builder, lane_records *lane, double time_us) {
    if (lane->no_core_us <= 0) return;
    int region = rh_builder_region(builder, RH_NO_CORE,
                                   lane->has_own_core ? RH_ACTIVITY_WORK : RH_ACTIVITY_IDLE);
    rh_builder_open(builder, lane->lane, region, time_us - lane->no_core_us);
    rh_builder_close(builder, lane->lane, time_us, 1);
    lane->no_core_us = 0;
}

static void begin(replay *r, lane_records *lane, uint32_t slot, double time_us) {
    rh_builder *builder = r->builder;
    add_time_without_core(builder, lane, time_us);
    int span = rh_builder_open(builder, lane->lane, lane->regions[slot], time_us);
    if (span != RH_ABSENT) RH_ITEMS(rh_span, builder->spans)[span].site = lane->sites[slot];
}

static void take_grid(rh_builder *builder, const rh_grid_record *grid) {
    double ranks = 1;
    for (int i = 0; i < RH_MOST_RECORDED_AXES && grid->sizes[i] > 0; i++) ranks *= grid->sizes[i];
    if (ranks == builder->world_size) builder->trace->grid = *grid;
}

/* The sources come last, so they are read ahead. */
static void read_sources(replay *r, const rh_text *records) {
    for (size_t at = 0, length = 0; at < records->length; at += length) {
        rh_record record;
        memcpy(&record, records->bytes + at, sizeof record);
        length = record_bytes(records->bytes + at, records->length - at);
        if (record.type != RH_RECORD_SOURCE) continue;
        rh_source_record source = {0};
        memcpy(&source, records->bytes + at + sizeof record, length - sizeof record);
        source.text[sizeof source.text - 1] = source.text[sizeof source.text - 2] = '\0';
        rh_trace_site site = {source.text, strchr(source.text, 0) + 1,
                              (int)(source.line & INT_MAX)};
        *rh_index_map_at(&r->site_at, source.address) = rh_builder_site(r->builder, site);
    }
}

/* Returns false for a record that makes no sense. */
static bool apply(replay *r, lane_records *lane, whole_record *w) {
    rh_builder *builder = r->builder;
    uint32_t value = w->record.value;
    int open = builder->lanes[lane->lane].open;
    switch (w->record.type) {
    case RH_RECORD_NAME:
        if (value >= RH_NAME_SLOTS || w->record.wide < 8 || w->name.activity >= RH_ACTIVITY_COUNT)
            return false;
        ((char *)&w->name)[w->record.wide - 1] = '\0';
        lane->regions[value] = rh_builder_region(builder, w->name.text, w->name.activity);
        lane->sites[value] = RH_ABSENT;
        return true;
    case RH_RECORD_SITE:
        if (value >= RH_NAME_SLOTS) return false;
        lane->sites[value] = *rh_index_map_at(&r->site_at, (uint64_t)w->record.wide);
        return true;
    case RH_RECORD_NO_CORE:
        lane->has_own_core = value;
        if (isfinite(builder->lanes[lane->lane].now_us))
            lane->no_core_us = (double)w->record.wide / 1e3;
        return true;
    case RH_RECORD_SOURCE: return true;
    case RH_RECORD_GRID: take_grid(builder, &w->grid); return w->record.wide == sizeof w->grid;
    case RH_RECORD_BEGIN:
        if (value >= RH_NAME_SLOTS || lane->regions[value] == RH_OUTSIDE) return false;
        begin(r, lane, value, common_time_us(r->rank, w->record.wide));
        return true;
    case RH_RECORD_END:
        add_time_without_core(builder, lane, common_time_us(r->rank, w->record.wide));
        rh_builder_close(builder, lane->lane, common_time_us(r->rank, w->record.wide), (int)value);
        return value <= INT_MAX;
    default:
        if (w->record.type > RH_RECORD_EDGE || open == RH_ABSENT) return false;
        operate(r, w, open);
        return true;
    }
}

/* A record without a time is due at once. */
static double next_time_ns(const lane_records *lane) {
    if (lane->at == lane->records.length) return INFINITY;
    rh_record record;
    memcpy(&record, lane->records.bytes + lane->at, sizeof record);
    bool is_timed = record.type == RH_RECORD_BEGIN || record.type == RH_RECORD_END;
    return is_timed ? (double)record.wide : -INFINITY;
}

/* One thread may complete what another has posted. */
static lane_records *earliest(lane_records *lanes, int count) {
    lane_records *found = NULL;
    double least_ns = INFINITY;
    for (int i = 0; i < count; i++) {
        double time_ns = next_time_ns(&lanes[i]);
        if (time_ns < least_ns) least_ns = time_ns, found = &lanes[i];
    }
    return found;
}

/* Gives the records of all lanes to the builder, in the order of time. */
static bool replay_rank(rh_builder *builder, const rh_rank_block *rank, lane_records *lanes,
                        int lane_count) {
    if (!(fabs(common_time_us(rank, INT64_MAX)) + fabs(common_time_us(rank, 0)) < 1e18))
        return RH_REFUSE(builder->error, "is damaged: its clock makes no sense");
    replay r = {.builder = builder, .rank = rank, .first_edge = builder->trace->edge_count};
    for (int i = 0; i < lane_count; i++) read_sources(&r, &lanes[i].records);
    whole_record record = {0};
    bool ok = true;
    for (lane_records *lane; ok && (lane = earliest(lanes, lane_count));) {
        const char *bytes = lane->records.bytes + lane->at;
        size_t length = record_bytes(bytes, lane->records.length - lane->at);
        memcpy(&record, bytes, length);
        lane->at += length;
        ok = (apply(&r, lane, &record) || RH_REFUSE(builder->error, "holds a damaged record")) &&
             !builder->failed;
    }
    rh_text_free(&r.requests);
    bool has_active = rh_index_map_free(&r.active),
         has_persistent = rh_index_map_free(&r.persistent);
    bool has_sites = rh_index_map_free(&r.site_at);
    return ok && ((has_active && has_sites && has_persistent) || rh_out_of_memory(builder->error));
}

typedef struct {
    rh_builder *builder;
    FILE *file;
    const char *path;
    rh_rank_block block;
    rh_pending_rank *rank; /* NULL before the first */
    rh_text lanes;
    bool is_short; /* the file ended inside a block */
} reading;

static bool take(reading *r, void *bytes, size_t length) {
    r->is_short |= fread(bytes, 1, length, r->file) < length;
    return !r->is_short;
}

static bool end_rank(reading *r) {
    lane_records *lanes = RH_ITEMS(lane_records, r->lanes);
    int count = RH_LENGTH(lane_records, r->lanes);
    bool ok = !r->rank || (!r->builder->failed && replay_rank(r->builder, &r->block, lanes, count));
    for (int i = 0; i < count; i++) rh_text_free(&lanes[i].records);
    r->lanes.length = 0;
    if (!ok || !r->rank) return ok;
    r->rank->rank.is_cut_off = r->is_short || !count || r->block.state != RH_RANK_ENDED;
    r->rank->is_out_of_room = r->block.state == RH_RANK_OUT_OF_ROOM;
    rh_builder_end_rank(r->builder);
    r->rank = NULL;
    return true;
}

static bool read_rank(reading *r, const rh_block_head *head) {
    rh_builder *builder = r->builder;
    rh_rank_block *block = &r->block;
    if (!end_rank(r)) return false;
    if (!take(r, &block->rank, sizeof *block - sizeof *head)) return true;
    if (block->rank < RH_ABSENT)
        return RH_REFUSE(builder->error, "is damaged: it claims to hold rank %d", block->rank);
    if (!rh_builder_note_rank(builder, block->rank, block->rank_count)) return false;
    r->rank = rh_builder_rank(builder, r->path);
    if (!r->rank) return false;
    rh_arena *arena = &builder->trace->arena;
    r->rank->rank.number = block->rank;
    r->rank->rank.host = rh_arena_format(arena, "%.*s", (int)sizeof block->host, block->host);
    builder->trace->knows_blocks = head->magic[sizeof head->magic - 1] > '1';
    if (!builder->trace->origin)
        builder->trace->origin =
            rh_arena_format(arena, "%.*s", (int)sizeof block->origin, block->origin);
    return fseek(r->file, (long)(head->bytes - sizeof *block), SEEK_CUR) == 0;
}

static rh_text *records_of(reading *r, const rh_lane_block *block) {
    int lane = rh_builder_lane(r->builder, block->track, (int)block->number);
    if (lane == RH_ABSENT) return NULL;
    int index = lane - r->rank->rank.first_lane;
    if (index == RH_LENGTH(lane_records, r->lanes))
        rh_builder_append(r->builder, &r->lanes, &(lane_records){.lane = lane},
                          sizeof(lane_records));
    return r->builder->failed ? NULL : &RH_ITEMS(lane_records, r->lanes)[index].records;
}

static bool read_lane(reading *r, const rh_block_head *head) {
    rh_lane_block block;
    if (!take(r, &block.track, sizeof block - sizeof *head)) return true;
    if (block.track >= RH_TRACK_COUNT) return RH_REFUSE(r->builder->error, "is damaged");
    rh_text *records = records_of(r, &block);
    if (!records) return false;
    size_t at = records->length;
    for (size_t left = head->bytes - sizeof block; left && !r->is_short;) {
        char chunk[1 << 16];
        size_t wanted = left < sizeof chunk ? left : sizeof chunk;
        size_t length = fread(chunk, 1, wanted, r->file);
        rh_text_add(records, chunk, length);
        r->is_short = length < wanted;
        left -= length;
    }
    if (!rh_text_ok(records, r->builder->error)) return false;
    for (size_t length = 1; length && at < records->length; at += length)
        length = record_bytes(records->bytes + at, records->length - at);
    records->length = at;
    return true;
}

static bool read_block(reading *r, const rh_block_head *head) {
    static const char MAGIC[] = RH_TRACE_MAGIC;
    rh_error *error = r->builder->error;
    /* A writer that was killed may have made room for a block and no more. */
    if (r->rank && !head->kind) return r->is_short = true;
    bool is_ours = memcmp(head->magic, MAGIC, sizeof MAGIC - 1) == 0;
    if (is_ours && head->magic[sizeof MAGIC - 1] > MAGIC[sizeof MAGIC - 1])
        return RH_REFUSE(error, "was written by a newer Rehearse");
    if (is_ours && head->kind == RH_BLOCK_RANK && head->bytes >= sizeof(rh_rank_block))
        return read_rank(r, head);
    if (is_ours && head->kind == RH_BLOCK_LANE && head->bytes >= sizeof(rh_lane_block) && r->rank)
        return read_lane(r, head);
    return RH_REFUSE(error,
                     "byte %ld: is damaged, or no trace of Rehearse's; copy traces as "
                     "binary files",
                     ftell(r->file) - (long)sizeof *head);
}

static bool read_file(rh_builder *builder, FILE *file, const char *path) {
    reading r = {.builder = builder, .file = file, .path = path};
    int ranks_before = builder->trace->rank_count;
    bool ok = true;
    while (ok && !r.is_short) {
        rh_block_head head;
        size_t length = fread(&head, 1, sizeof head, file);
        if (!length) break;
        r.is_short = length < sizeof head;
        ok = r.is_short || read_block(&r, &head);
    }
    builder->failed |= !ok;
    ok = end_rank(&r) && ok;
    rh_text_free(&r.lanes);
    if (ok && builder->trace->rank_count == ranks_before)
        rh_builder_warn(builder, "%s is cut off before its first event", path);
    return ok;
}

const rh_trace_format rh_native_format = {"Rehearse's", RH_TRACE_SUFFIX, "RHTRACE",
                                          .read = read_file};
