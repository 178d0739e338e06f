/* Orders schedules by time and then by simplicity, and keeps the best of those that are offered. */
#include "search/result.h"

#include <math.h>

enum { FEW_PIECES = 4 };

void rh_ranking_init(rh_ranking *ranking, rh_identity identity, int capacity, const rh_graph *graph,
                     rh_arena *arena) {
    size_t size = rh_schedule_size(graph->op_count);
    *ranking = (rh_ranking){
        identity, RH_NEW(arena, rh_candidate, capacity),        0,
        capacity, rh_arena_take(arena, (size_t)capacity, size), (size_t)capacity * size};
    if (arena->failed) return;
    for (int i = 0; i < capacity; i++) ranking->items[i].offset = (size_t)i * size;
    rh_ranking_mend_pointers(ranking);
}

void rh_ranking_make_room(rh_ranking *ranking, int length, rh_arena *arena) {
    size_t size = rh_schedule_size(length), capacity = (size_t)ranking->capacity;
    char *store =
        size * capacity > ranking->store_size ? rh_arena_take(arena, capacity, size) : NULL;
    if (!store) return;
    for (int i = 0; i < ranking->capacity; i++) {
        rh_candidate *item = &ranking->items[i];
        item->offset = (size_t)i * size;
        if (i < ranking->count)
            rh_schedule_copy((rh_schedule *)(store + item->offset), item->schedule);
    }
    ranking->store = store;
    ranking->store_size = size * capacity;
    rh_ranking_mend_pointers(ranking);
}

void rh_ranking_keep(rh_ranking *ranking, rh_snapshot *snapshot) {
    RH_KEEP(snapshot, ranking->count);
    rh_snapshot_add(snapshot, ranking->items, (size_t)ranking->capacity * sizeof *ranking->items);
    rh_snapshot_add(snapshot, ranking->store, ranking->store_size);
}

void rh_ranking_mend_pointers(rh_ranking *ranking) {
    for (rh_candidate *item = ranking->items; item < ranking->items + ranking->capacity; item++)
        item->schedule = (rh_schedule *)(ranking->store + item->offset);
}

/* The model knows when each poll is needed, but real ranks drift apart and miss a lone poll. So
 * cutting as finely as is allowed is a kind of its own, and gets a real run. */
static uint64_t kind_of(const rh_schedule *schedule, const rh_graph *graph) {
    int cuts = 0;
    graph = rh_graph_of(schedule, graph);
    for (int i = 0; i < schedule->length; i++) {
        rh_entry entry = schedule->order[i];
        int level = entry.pieces > 1;
        if (entry.pieces > FEW_PIECES) level = entry.pieces < graph->ops[entry.op].pieces ? 2 : 3;
        cuts = level > cuts ? level : cuts;
    }
    uint64_t streams =
        2 * (uint64_t)rh_schedule_stream_count(schedule) + (schedule->high_priority_streams != 0);
    streams |= (uint64_t)schedule->cuda_graph << 32 | (uint64_t)schedule->rewritten << 33;
    return rh_hash(rh_hash(rh_identify_choices(schedule), (uint64_t)cuts), streams);
}

/* Slack, the room between posts and their waits, hides delays that the model does not know of. */
static double complexity_of(const rh_schedule *schedule, const rh_graph *graph) {
    double cuts = 0;
    double slack = 0;
    graph = rh_graph_of(schedule, graph);
    double rewriting = schedule->rewritten ? schedule->length * 1e11 : 0;
    for (int i = 0; i < schedule->length; i++) {
        const rh_op *op = &graph->ops[schedule->order[i].op];
        cuts += schedule->order[i].pieces - 1;
        slack -= i * rh_in_flight_change(op);
    }
    int urgent_streams = __builtin_popcount(schedule->high_priority_streams);
    return rewriting + rh_schedule_stream_count(schedule) * 1e9 + schedule->cuda_graph * 5e8 +
           urgent_streams * 1e7 + cuts + 1 / (1 + slack);
}

/* Whether `a` is nearer to the order of the file. */
static bool comes_first(const rh_schedule *a, const rh_schedule *b) {
    for (int i = 0; i < a->length && i < b->length; i++)
        if (a->order[i].op != b->order[i].op) return a->order[i].op < b->order[i].op;
    if (a->length != b->length) return a->length < b->length;
    for (int i = 0; i < a->length; i++)
        if (rh_form_of(a->order[i]) != rh_form_of(b->order[i]))
            return rh_form_of(a->order[i]) < rh_form_of(b->order[i]);
    return a->high_priority_streams < b->high_priority_streams;
}

static bool is_better(const rh_ranking *ranking, const rh_candidate *a, const rh_candidate *b) {
    if (ranking->identity == RH_BY_HASH) return a->identity < b->identity;
    if (a->time_us != b->time_us) return a->time_us < b->time_us;
    return a->complexity != b->complexity ? a->complexity < b->complexity
                                          : comes_first(a->schedule, b->schedule);
}

void rh_ranking_offer(rh_ranking *ranking, const rh_graph *graph, const rh_schedule *schedule,
                      double time_us, bool wins_ties) {
    rh_candidate *items = ranking->items;
    bool is_full = ranking->count == ranking->capacity;
    rh_candidate offered = {(rh_schedule *)schedule, time_us, .complexity = -(double)INFINITY};
    if (ranking->identity != RH_BY_HASH) {
        if (is_full && time_us > items[ranking->count - 1].time_us) return;
        if (!wins_ties) offered.complexity = complexity_of(schedule, graph);
    }
    offered.identity =
        ranking->identity == RH_BY_KIND ? kind_of(schedule, graph) : rh_schedule_hash(schedule);
    if (is_full && !is_better(ranking, &offered, &items[ranking->count - 1])) return;
    /* It replaces the item that it is the same as, or else takes a free place, or else the last. */
    int place = 0;
    while (place < ranking->count && items[place].identity != offered.identity) place++;
    if (place < ranking->count && !is_better(ranking, &offered, &items[place])) return;
    if (place == ranking->capacity) place--;
    if (place == ranking->count) ranking->count++;
    offered.schedule = items[place].schedule;
    offered.offset = items[place].offset;
    rh_schedule_copy(offered.schedule, schedule);
    for (; place > 0 && is_better(ranking, &offered, &items[place - 1]); place--)
        items[place] = items[place - 1];
    items[place] = offered;
}

double rh_ranking_limit_us(const rh_ranking *ranking, const rh_graph *graph,
                           const rh_schedule *schedule) {
    if (ranking->identity == RH_BY_KIND) {
        uint64_t kind = kind_of(schedule, graph);
        for (int i = 0; i < ranking->count; i++)
            if (ranking->items[i].identity == kind) return ranking->items[i].time_us;
    }
    if (ranking->count < ranking->capacity) return INFINITY;
    const rh_candidate *last = &ranking->items[ranking->count - 1];
    if (ranking->identity != RH_BY_HASH) return last->time_us;
    return rh_schedule_hash(schedule) < last->identity ? (double)INFINITY : 0;
}

void rh_ranking_retime(rh_ranking *ranking, rh_schedule *const *schedules, const double *times_us,
                       int count) {
    rh_candidate *items = ranking->items;
    for (int i = 0; i < ranking->count; i++) {
        rh_candidate item = items[i];
        int found = rh_find_schedule(schedules, count, item.schedule);
        if (found < count) item.time_us = times_us[found];
        int place = i;
        for (; place > 0 && is_better(ranking, &item, &items[place - 1]); place--)
            items[place] = items[place - 1];
        items[place] = item;
    }
}
