/* Turns the events of a Caliper file into the spans and messages of one rank. */
#include "base/random.h"
#include "trace/read/caliper.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The setting with which Caliper records all that an analysis needs. */
#define RECIPE "CALI_CONFIG_PROFILE=mpi-msg-trace"

static const double LEAST_TIME_US = 1e-6, MOST_TIME_US = 1e18;

typedef struct {
    rh_builder *builder;
    rh_pending_rank *rank;
    rh_index_map threads; /* from Caliper's names for them to their numbers */
    int thread_count, unnamed_thread;
    double clocks_us[RH_MAX_LANES_A_RANK];
    int collective; /* the side of the latest collective call */
    rh_text posts;  /* the spans of MPI_Irecv */
    int posts_used;
    bool has_events, has_globals, is_version_1;
} reading;

static long whole(const char *text) { return text ? strtol(text, NULL, 10) : -1; }

static int number(const char *text, int otherwise) {
    long value = whole(text);
    return value < 0 || value > INT_MAX ? otherwise : (int)value;
}

static bool note_process(reading *r, const rh_cali_record *record) {
    const char *const *values = record->values;
    rh_trace_rank *rank = &r->rank->rank;
    if (!rh_builder_note_rank(r->builder, whole(values[RH_CALI_RANK]),
                              whole(values[RH_CALI_WORLD_SIZE])))
        return false;
    int stated = number(values[RH_CALI_RANK], rank->number);
    if (rank->number != RH_ABSENT && stated != rank->number && !record->is_globals)
        return RH_REFUSE(r->builder->error,
                         "holds ranks %d and %d; have Caliper write a file a rank", rank->number,
                         stated);
    if (rank->number == RH_ABSENT) rank->number = stated;
    if (values[RH_CALI_HOST] && rank->host && !*rank->host)
        rank->host = rh_arena_string(&r->builder->trace->arena, values[RH_CALI_HOST]);
    r->has_globals |= record->is_globals;
    r->is_version_1 |= number(values[RH_CALI_VERSION], 0) == 1;
    return true;
}

/* Threads are written one after another, so where they have no names a leap back tells them apart.
 */
static int thread_of(reading *r, const rh_cali_record *record, double time_us) {
    const char *name = record->values[RH_CALI_THREAD];
    if (name) {
        int *thread = rh_index_map_at(&r->threads, rh_hash_string(0, name));
        if (*thread == RH_ABSENT) *thread = r->thread_count++;
        return *thread;
    }
    if (record->values[RH_CALI_BEGIN] && time_us < r->clocks_us[r->unnamed_thread] / 2)
        r->unnamed_thread = ++r->thread_count;
    return r->unnamed_thread;
}

static void begin(reading *r, int lane, const char *name, double time_us) {
    rh_builder *builder = r->builder;
    rh_activity activity = rh_activity_of_name(name);
    int span = rh_builder_open(builder, lane, rh_builder_region(builder, name, activity), time_us);
    if (strcmp(name, "MPI_Irecv") == 0) rh_builder_append(builder, &r->posts, &span, sizeof span);
    r->collective = RH_ABSENT;
    if (activity != RH_ACTIVITY_COLLECTIVE && strcmp(name, "MPI_Init") != 0 &&
        strcmp(name, "MPI_Init_thread") != 0)
        return;
    rh_side side = {.calls = {span, span}, .type = RH_RECORD_COLLECTIVE};
    r->collective = rh_builder_append(builder, &builder->sides, &side, sizeof side);
}

/* Annotations need not nest: those that began inside the one that ends are ended with it. */
static void end(reading *r, int lane, const char *name, double time_us) {
    rh_builder *builder = r->builder;
    const rh_span *spans = RH_ITEMS(rh_span, builder->spans);
    const rh_trace_region *regions = builder->trace->regions;
    int span = builder->lanes[lane].open, count = 1;
    for (; span != RH_ABSENT && strcmp(regions[spans[span].region].name, name) != 0; count++)
        span = spans[span].parent;
    while (span != RH_ABSENT && count--) rh_builder_close(builder, lane, time_us, 1);
}

/* Caliper does not say which call posted a receive; the oldest that is left is taken. */
static int posting_call(reading *r, int span) {
    int region = RH_ITEMS(rh_span, r->builder->spans)[span].region;
    bool blocks = strcasestr(r->builder->trace->regions[region].name, "recv");
    if (blocks || r->posts_used == RH_LENGTH(int, r->posts)) return span;
    return RH_ITEMS(int, r->posts)[r->posts_used++];
}

/* Caliper lists a communicator's world ranks byte by byte, lowest first: "03:0:0:0:1a:0:0:0:". */
static int world_rank(const char *members, int rank) {
    if (!members || rank == RH_ABSENT) return rank;
    for (long skipped = 0; skipped < 4L * rank && *members; members++) skipped += *members == ':';
    unsigned long found = 0;
    for (int shift = 0; shift < 32; shift += 8) {
        char *rest = NULL;
        found |= strtoul(members, &rest, 16) << shift;
        if (*rest != ':') return RH_ABSENT;
        members = rest + 1;
    }
    return found < RH_MAX_TRACE_RANKS ? (int)found : RH_ABSENT;
}

static void communicate(reading *r, const rh_cali_record *record, int span) {
    const char *const *values = record->values;
    const char *members = values[RH_CALI_MEMBERS]; /* only for others than the world */
    uint64_t context = members ? rh_hash_string(0, members) : 0;
    r->builder->names_communicators |= values[RH_CALI_COLLECTIVE] != NULL;
    if (values[RH_CALI_COLLECTIVE] && r->collective != RH_ABSENT)
        RH_ITEMS(rh_side, r->builder->sides)[r->collective].key = context;
    const char *from = values[RH_CALI_SOURCE], *peer = from ? from : values[RH_CALI_DESTINATION];
    /* The key lacks the ranks until this file's own is known, and `next` keeps the other. */
    rh_side side = {.key = rh_hash(context, (uint64_t)number(values[RH_CALI_TAG], 0)),
                    .bytes = fmax(0, (double)whole(values[RH_CALI_BYTES])),
                    .calls = {from ? posting_call(r, span) : span, span},
                    .type = from ? RH_RECORD_RECEIVE : RH_RECORD_SEND,
                    .next = world_rank(members, number(peer, RH_ABSENT))};
    if (side.next == RH_ABSENT) return;
    rh_builder_append(r->builder, &r->builder->sides, &side, sizeof side);
}

/* The number in a file's name, if it has just one. */
static int number_in_name(const char *path) {
    static const char DIGITS[] = "0123456789";
    const char *first = strpbrk(basename(path), DIGITS);
    if (!first || strpbrk(first + strspn(first, DIGITS), DIGITS)) return RH_ABSENT;
    return whole(first) < RH_MAX_TRACE_RANKS ? number(first, RH_ABSENT) : RH_ABSENT;
}

/* Older files name their rank only at the end, or not at all. */
static void address_messages(reading *r, int first_side, const char *path) {
    int *self = &r->rank->rank.number;
    if (*self == RH_ABSENT && r->has_events) *self = number_in_name(path);
    for (int i = first_side; i < RH_LENGTH(rh_side, r->builder->sides); i++) {
        rh_side *side = &RH_ITEMS(rh_side, r->builder->sides)[i];
        if (side->type == RH_RECORD_SEND)
            side->key = rh_message_key(side->key, *self, side->next, 0);
        if (side->type == RH_RECORD_RECEIVE)
            side->key = rh_message_key(side->key, side->next, *self, 0);
    }
}

static bool read_time(const char *text, double unit_us, double *time_us) {
    char *rest = NULL;
    *time_us = NAN;
    if (!text) return true;
    double read_us = strtod(text, &rest) * unit_us;
    *time_us = fabs(read_us) < LEAST_TIME_US ? 0 : read_us;
    return rest != text && !*rest && fabs(read_us) < MOST_TIME_US;
}

static bool take_snapshot(reading *r, const rh_cali_record *record) {
    const char *const *values = record->values;
    double time_us = 0, duration_us = 0;
    if (!read_time(values[RH_CALI_OFFSET], record->offset_unit_us, &time_us) ||
        !read_time(values[RH_CALI_DURATION], record->duration_unit_us, &duration_us))
        return RH_REFUSE(r->builder->error, "the time is no number; if it has a decimal comma, "
                                            "trace with LC_NUMERIC=C");
    if (isnan(time_us) && isnan(duration_us)) return true;
    int thread = thread_of(r, record, time_us);
    if (thread >= RH_MAX_LANES_A_RANK)
        return RH_REFUSE(r->builder->error, "has more than %d threads", RH_MAX_LANES_A_RANK);
    if (isnan(time_us)) time_us = r->clocks_us[thread] + duration_us;
    r->clocks_us[thread] = time_us;
    int lane = rh_builder_lane(r->builder, RH_TRACK_THREAD, thread);
    if (lane == RH_ABSENT || !rh_arena_ok(&r->builder->trace->arena, r->builder->error))
        return false;
    int open = r->builder->lanes[lane].open;
    r->has_events |= values[RH_CALI_BEGIN] != NULL;
    if (values[RH_CALI_BEGIN])
        begin(r, lane, values[RH_CALI_BEGIN], time_us);
    else if (values[RH_CALI_END])
        end(r, lane, values[RH_CALI_END], time_us);
    else if (open != RH_ABSENT)
        communicate(r, record, open);
    return true;
}

static bool read_file(rh_builder *builder, FILE *file, const char *path) {
    reading r = {
        .builder = builder, .rank = rh_builder_rank(builder, path), .collective = RH_ABSENT};
    if (!r.rank) return false;
    builder->trace->origin = "Caliper";
    builder->has_own_clocks = builder->is_selective = true;
    builder->advice = "Caliper records all that with " RECIPE;
    RH_CLEANUP(rh_cali_close) rh_cali_stream stream = {.builder = builder, .file = file};
    int first_side = RH_LENGTH(rh_side, builder->sides);
    bool ok = true;
    for (rh_cali_record record; ok && rh_cali_next(&stream, &record);)
        ok = (note_process(&r, &record) && (record.is_globals || take_snapshot(&r, &record))) ||
             rh_error_locate(builder->error, "line %ld", stream.line_number);
    r.rank->rank.is_cut_off = stream.is_short || !(r.has_globals || r.is_version_1);
    address_messages(&r, first_side, path);
    rh_builder_end_rank(builder);
    if (ok && !builder->failed && !r.has_events && !r.rank->rank.is_cut_off)
        ok = RH_REFUSE(builder->error, "holds no events with their times, as a profile does not; "
                                       "run with " RECIPE);
    rh_text_free(&r.posts);
    return (rh_index_map_free(&r.threads) || rh_out_of_memory(builder->error)) && ok;
}

const rh_trace_format rh_caliper_format = {"Caliper's", ".cali", "__rec=", .read = read_file};
