/* Collects ranks, lanes and spans as they are read. */
#include "trace/read/builder.h"

#include "base/random.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

static int give_up(rh_builder *builder) {
    builder->failed = true;
    return RH_ABSENT;
}

static int exceed(rh_builder *builder, int limit, const char *what) {
    RH_REFUSE(builder->error, "the trace has more than the limit of %d %s", limit, what);
    return give_up(builder);
}

static int lack_memory(rh_builder *builder) {
    rh_out_of_memory(builder->error);
    return give_up(builder);
}

uint64_t rh_message_key(uint64_t context, int from, int to, int tag) {
    uint64_t pair = (uint64_t)from << 32 | (uint32_t)to;
    return rh_hash(rh_hash(rh_hash(0, context), pair), (uint64_t)tag);
}

bool rh_builder_begin(rh_builder *builder) {
    rh_arena arena = {0};
    rh_trace *trace = builder->trace = RH_NEW(&arena, rh_trace, 1);
    if (!builder->trace) return rh_out_of_memory(builder->error);
    builder->trace->arena = arena;
    rh_trace_region outside = {"(outside any region)", RH_ACTIVITY_WORK};
    if (!RH_APPEND(&trace->arena, trace->regions, trace->region_count, outside))
        lack_memory(builder);
    return true;
}

int rh_builder_append(rh_builder *builder, rh_text *array, const void *item, size_t size) {
    if (builder->failed) return RH_ABSENT;
    size_t index = array->length / size;
    if (index == RH_MAX_SPANS) return exceed(builder, RH_MAX_SPANS, "events");
    rh_text_add(array, item, size);
    return rh_text_ok(array, builder->error) ? (int)index : give_up(builder);
}

int rh_builder_region(rh_builder *builder, const char *name, rh_activity activity) {
    int *known =
        rh_index_map_at(&builder->region_of_name, rh_hash(rh_hash_string(0, name), activity));
    if (*known != RH_ABSENT) return *known;
    rh_trace *trace = builder->trace;
    rh_trace_region region = {rh_arena_string(&trace->arena, name), activity};
    if (!region.name || !RH_APPEND(&trace->arena, trace->regions, trace->region_count, region))
        return lack_memory(builder);
    return *known = trace->region_count - 1;
}

int rh_builder_site(rh_builder *builder, rh_trace_site site) {
    uint64_t key = rh_hash_string(rh_hash_string((uint64_t)site.line, site.function), site.file);
    int *known = rh_index_map_at(&builder->site_of_name, key);
    if (*known != RH_ABSENT) return *known;
    rh_trace *trace = builder->trace;
    site.function = rh_arena_string(&trace->arena, site.function);
    site.file = rh_arena_string(&trace->arena, site.file);
    if (trace->arena.failed || !RH_APPEND(&trace->arena, trace->sites, trace->site_count, site))
        return lack_memory(builder);
    return *known = trace->site_count - 1;
}

void rh_builder_block(rh_builder *builder, rh_side *side, rh_trace_block block) {
    side->detail = 1 + rh_builder_append(builder, &builder->blocks, &block, sizeof block);
}

static rh_pending_rank *latest_rank(const rh_builder *builder) {
    return &builder->ranks[builder->trace->rank_count - 1];
}

rh_pending_rank *rh_builder_rank(rh_builder *builder, const char *path) {
    if (builder->trace->rank_count == RH_MAX_TRACE_RANKS)
        exceed(builder, RH_MAX_TRACE_RANKS, "ranks");
    rh_pending_rank pending = {.rank = {.number = RH_ABSENT,
                                        .host = "",
                                        .first_lane = builder->trace->lane_count,
                                        .start_us = INFINITY,
                                        .end_us = -INFINITY},
                               .path = rh_arena_string(&builder->trace->arena, path),
                               .last_region = RH_ABSENT};
    if (!RH_APPEND(&builder->scratch, builder->ranks, builder->trace->rank_count, pending))
        lack_memory(builder);
    return builder->failed ? NULL : latest_rank(builder);
}

bool rh_builder_note_rank(rh_builder *builder, long rank, long world_size) {
    if (rank >= RH_MAX_TRACE_RANKS || world_size > RH_MAX_TRACE_RANKS) {
        exceed(builder, RH_MAX_TRACE_RANKS, "ranks");
    } else if (world_size > 0 && builder->world_size && world_size != builder->world_size) {
        RH_REFUSE(builder->error,
                  "is of a run with %ld ranks, and an earlier file of one with %d; give the files "
                  "of one run",
                  world_size, builder->world_size);
        give_up(builder);
    } else if (world_size > 0) {
        builder->world_size = (int)world_size;
    }
    return !builder->failed;
}

int rh_builder_lane(rh_builder *builder, rh_track track, int number) {
    if (builder->failed) return RH_ABSENT;
    rh_trace_rank *rank = &latest_rank(builder)->rank;
    for (int i = rank->first_lane; i < rank->first_lane + rank->lane_count; i++)
        if (builder->lanes[i].lane.track == track && builder->lanes[i].number == number) return i;
    if (rank->lane_count == RH_MAX_LANES_A_RANK)
        return exceed(builder, RH_MAX_LANES_A_RANK, "threads in a rank");
    rank->lane_count++;
    rh_pending_lane pending = {
        .lane = {.track = track}, .number = number, .open = RH_ABSENT, .now_us = -INFINITY};
    if (!RH_APPEND(&builder->scratch, builder->lanes, builder->trace->lane_count, pending))
        return lack_memory(builder);
    return builder->trace->lane_count - 1;
}

static void advance(rh_builder *builder, rh_pending_lane *lane, double time_us) {
    rh_trace_rank *rank = &latest_rank(builder)->rank;
    lane->now_us = fmax(lane->now_us, time_us);
    rank->start_us = fmin(rank->start_us, lane->now_us);
    rank->end_us = fmax(rank->end_us, lane->now_us);
}

int rh_builder_open(rh_builder *builder, int lane, int region, double time_us) {
    if (builder->failed) return RH_ABSENT;
    rh_pending_lane *pending = &builder->lanes[lane];
    rh_span span = {
        .region = region, .lane = lane, .parent = pending->open, .calls = 1, .site = RH_ABSENT};
    if (span.parent != RH_ABSENT)
        span.depth = RH_ITEMS(rh_span, builder->spans)[span.parent].depth + 1;
    if (span.depth == RH_MAX_DEPTH) return exceed(builder, RH_MAX_DEPTH, "regions in one another");
    advance(builder, pending, time_us);
    span.start_us = pending->now_us;
    pending->lane.span_count++;
    pending->mpi_calls += rh_is_communication(builder->trace->regions[region].activity);
    return pending->open = rh_builder_append(builder, &builder->spans, &span, sizeof span);
}

void rh_builder_close(rh_builder *builder, int lane, double time_us, int calls) {
    if (builder->failed) return;
    rh_pending_lane *pending = &builder->lanes[lane];
    advance(builder, pending, time_us);
    if (pending->open == RH_ABSENT) return;
    rh_span *span = &RH_ITEMS(rh_span, builder->spans)[pending->open];
    span->end_us = pending->now_us;
    span->calls = calls;
    pending->open = span->parent;
}

void rh_builder_end_rank(rh_builder *builder) {
    if (builder->failed) return;
    rh_pending_rank *pending = latest_rank(builder);
    if (!pending->rank.lane_count) rh_builder_lane(builder, RH_TRACK_THREAD, 0);
    for (int i = 0; i < pending->rank.lane_count && !builder->failed; i++) {
        int lane = pending->rank.first_lane + i;
        const int *open = &builder->lanes[lane].open;
        if (*open != RH_ABSENT && pending->last_region == RH_ABSENT)
            pending->last_region = RH_ITEMS(rh_span, builder->spans)[*open].region;
        while (*open != RH_ABSENT) rh_builder_close(builder, lane, pending->rank.end_us, 1);
    }
}

void rh_builder_warn(rh_builder *builder, const char *format, ...) {
    rh_trace *trace = builder->trace;
    char text[2 * PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    RH_APPEND(&trace->arena, trace->warnings, trace->warning_count,
              rh_arena_string(&trace->arena, text));
}

/* MPI's functions are sorted by the words in their names. */
rh_activity rh_activity_of_name(const char *name) {
    static const struct {
        const char *word;
        rh_activity activity;
    } WORDS[] = {
        {"_File_", RH_ACTIVITY_OTHER_MPI},    {"_Win_", RH_ACTIVITY_OTHER_MPI},
        {"_local", RH_ACTIVITY_OTHER_MPI},    {"reduce", RH_ACTIVITY_COLLECTIVE},
        {"gather", RH_ACTIVITY_COLLECTIVE},   {"scatter", RH_ACTIVITY_COLLECTIVE},
        {"alltoall", RH_ACTIVITY_COLLECTIVE}, {"barrier", RH_ACTIVITY_COLLECTIVE},
        {"bcast", RH_ACTIVITY_COLLECTIVE},    {"scan", RH_ACTIVITY_COLLECTIVE},
        {"send", RH_ACTIVITY_MESSAGES},       {"recv", RH_ACTIVITY_MESSAGES},
        {"probe", RH_ACTIVITY_MESSAGES},      {"_Wait", RH_ACTIVITY_MESSAGES},
        {"_Test", RH_ACTIVITY_MESSAGES},      {"_Start", RH_ACTIVITY_MESSAGES},
    };
    if (strncmp(name, "MPI_", strlen("MPI_")) != 0) return RH_ACTIVITY_WORK;
    for (int i = 0; i < RH_COUNT(WORDS); i++)
        if (strcasestr(name, WORDS[i].word)) return WORDS[i].activity;
    return RH_ACTIVITY_OTHER_MPI;
}
