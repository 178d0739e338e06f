/* Puts ranks, lanes and spans into the order that a trace promises. */
#include "trace/read/builder.h"

#include <stdlib.h>

static int by_number(const void *a, const void *b) {
    const rh_trace_rank *x = a, *y = b;
    return x->number != y->number ? (x->number > y->number) - (x->number < y->number)
                                  : x->first_lane - y->first_lane;
}

static bool number_ranks(rh_builder *builder) {
    rh_pending_rank *pending = builder->ranks;
    int count = builder->trace->rank_count;
    qsort(pending, (size_t)count, sizeof *pending, by_number);
    int unknown = 0;
    while (unknown < count && pending[unknown].rank.number == RH_ABSENT) unknown++;
    for (int i = unknown + 1; i < count; i++)
        if (pending[i].rank.number == pending[i - 1].rank.number)
            return RH_REFUSE(builder->error,
                             "%s and %s both hold rank %d; give the files of one run, each once",
                             pending[i - 1].path, pending[i].path, pending[i].rank.number);
    /* Those that do not say take the free numbers. */
    for (int i = 0, number = 0, known = unknown; i < unknown; i++) {
        for (; known < count && pending[known].rank.number == number; known++) number++;
        pending[i].rank.number = number++;
    }
    if (unknown && count > 1)
        rh_builder_warn(builder,
                        "%d of the files, such as %s, name no rank, and are "
                        "numbered in order",
                        unknown, pending[0].path);
    qsort(pending, (size_t)count, sizeof *pending, by_number);
    return true;
}

static int number_of(const rh_pending_lane *pending) {
    return pending->lane.track == RH_TRACK_STREAM ? pending->number & ~RH_LANE_HIGH_PRIORITY
                                                  : pending->number;
}

static bool comes_first(const rh_pending_lane *a, const rh_pending_lane *b) {
    if (a->lane.track != b->lane.track) return a->lane.track < b->lane.track;
    if (a->mpi_calls != b->mpi_calls) return a->mpi_calls > b->mpi_calls;
    return number_of(a) != number_of(b) ? number_of(a) < number_of(b) : a->number < b->number;
}

static const char *lane_name(rh_arena *arena, const rh_pending_lane *pending, bool is_first) {
    static const char *const NAMES[RH_TRACK_COUNT] = {"thread", "stream", "link"};
    if (is_first && pending->lane.track == RH_TRACK_THREAD) return "host";
    return rh_arena_format(arena, "%s %d%s", NAMES[pending->lane.track], number_of(pending),
                           number_of(pending) != pending->number ? " (high priority)" : "");
}

/* Fills `new_lane` with the place of each lane as it was read. */
static void place_lanes(rh_builder *builder, int *new_lane) {
    rh_trace *trace = builder->trace;
    for (int r = 0, placed = 0; r < trace->rank_count; r++) {
        rh_trace_rank *rank = &trace->ranks[r];
        *rank = builder->ranks[r].rank;
        const rh_pending_lane *pending = builder->lanes + rank->first_lane;
        for (int i = 0; i < rank->lane_count; i++) {
            int place = placed;
            for (int other = 0; other < rank->lane_count; other++)
                place += comes_first(&pending[other], &pending[i]);
            new_lane[rank->first_lane + i] = place;
            trace->lanes[place] = pending[i].lane;
            trace->lanes[place].rank = r;
            trace->lanes[place].name = lane_name(&trace->arena, &pending[i], place == placed);
        }
        rank->first_lane = placed;
        placed += rank->lane_count;
    }
}

/* Renames every span, and then moves each to its place by swaps, so that no copy is needed. */
static void place_spans(rh_builder *builder, const int *new_lane, int *new_span) {
    rh_trace *trace = builder->trace;
    for (int i = 0, placed = 0; i < trace->lane_count; i++) {
        trace->lanes[i].first_span = placed;
        placed += trace->lanes[i].span_count;
        trace->lanes[i].span_count = 0;
    }
    for (int i = 0; i < trace->span_count; i++) {
        rh_span *span = &trace->spans[i];
        span->lane = new_lane[span->lane];
        new_span[i] = trace->lanes[span->lane].first_span + trace->lanes[span->lane].span_count++;
        if (span->parent != RH_ABSENT) span->parent = new_span[span->parent];
    }
    for (int i = 0; i < RH_LENGTH(rh_side, builder->sides); i++) {
        rh_calls *calls = &RH_ITEMS(rh_side, builder->sides)[i].calls;
        *calls = (rh_calls){new_span[calls->posted], new_span[calls->done]};
    }
    for (int i = 0; i < trace->device_op_count; i++) {
        rh_device_op *op = &trace->device_ops[i];
        op->span = new_span[op->span];
        if (op->launch != RH_ABSENT) op->launch = new_span[op->launch];
    }
    for (int i = 0; i < trace->device_wait_count; i++)
        trace->device_waits[i].span = new_span[trace->device_waits[i].span];
    for (int i = 0; i < trace->span_count; i++)
        for (int place = new_span[i]; place != i; place = new_span[i]) {
            rh_span displaced = trace->spans[place];
            trace->spans[place] = trace->spans[i];
            trace->spans[i] = displaced;
            new_span[i] = new_span[place];
            new_span[place] = place;
        }
}

bool rh_arrange(rh_builder *builder) {
    rh_trace *trace = builder->trace;
    trace->span_count = RH_LENGTH(rh_span, builder->spans);
    trace->spans = RH_ITEMS(rh_span, builder->spans);
    builder->spans = (rh_text){0};
    trace->ranks = RH_NEW(&trace->arena, rh_trace_rank, trace->rank_count);
    trace->lanes = RH_NEW(&trace->arena, rh_lane, trace->lane_count);

    int *new_lane = RH_NEW(&builder->scratch, int, trace->lane_count);
    int *new_span = RH_NEW(&builder->scratch, int, trace->span_count);
    if (trace->arena.failed || builder->scratch.failed) return rh_out_of_memory(builder->error);
    RH_TRY(number_ranks(builder));
    place_lanes(builder, new_lane);
    place_spans(builder, new_lane, new_span);
    return true;
}
