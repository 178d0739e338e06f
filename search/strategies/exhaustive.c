/* Proposes every distinct schedule, but for those that a bound shows to be of no interest.
 *
 * Once the sample is full, it skips any start of a schedule that can neither enter the top, nor
 * be the best of its choices and within 15% of the best of all.
 */
#include "search/finalists.h"
#include "search/space/costs.h"
#include "search/strategies/strategy.h"

enum { STEPS_BETWEEN_PAUSES = 50 };

typedef struct {
    const rh_strategy_context *context;
    rh_walk walk;
    rh_estimator *estimator;
    bool is_resumed;
    struct {
        bool descends;
        uint64_t choices; /* of the latest proposal, or 0 if the walk has gone on to others */
        double best_us;   /* with those choices */
    } kept;
} explorer;

static void *create(const rh_strategy_context *context) {
    const rh_graph *graph = context->problem->graph;
    explorer *e = RH_NEW(context->arena, explorer, 1);
    if (!e || !rh_walk_init(&e->walk, context->problem, context->arena)) return NULL;
    e->context = context;
    e->estimator = rh_estimator_create(context->problem, RH_LEAST, context->arena);
    e->kept.descends = true;
    e->kept.best_us = INFINITY;
    RH_KEEP(context->snapshot, e->kept);
    rh_snapshot_add(context->snapshot, e->walk.prefix.schedule, rh_schedule_size(graph->op_count));
    rh_snapshot_add(context->snapshot, e->walk.prefix.ordering.selection.chosen,
                    (size_t)graph->op_count * sizeof(int));
    return e;
}

/* Works out all else from the walk's choices and schedule. */
static void resume(explorer *e) {
    rh_prefix *prefix = &e->walk.prefix;
    int length = prefix->schedule->length;
    rh_prefix_begin(prefix);
    rh_estimator_find_levels(e->estimator, &prefix->ordering.selection);
    for (int i = 0; i < length; i++) rh_prefix_push(prefix, prefix->schedule->order[i]);
    e->is_resumed = true;
}

/* Of interest is what can enter the top, or be the best of its choices and worth a real run. Until
 * the random subset is full all is, so that a small space is seen whole. */
static bool is_of_interest(explorer *e) {
    const rh_search_result *result = e->context->result;
    const rh_ranking *top = &result->top;
    if (e->context->covers_range || result->evaluated < result->random_subset.capacity ||
        top->count < top->capacity)
        return true;
    double worst_us = fmax(top->items[top->count - 1].time_us,
                           fmin(e->kept.best_us, RH_WORTH_A_RUN * top->items[0].time_us));
    return rh_meets_bound(rh_prefix_bound(&e->walk.prefix, e->estimator) / RH_TICKS_PER_US,
                          worst_us);
}

/* Subtrees are dealt out by a hash, at a depth where there are many. */
static bool is_in_shard(const explorer *e) {
    const rh_prefix *prefix = &e->walk.prefix;
    rh_shard shard = e->context->result->shard;
    int count = prefix->ordering.selection.count;
    if (!shard.count || prefix->schedule->length != count - count / 4) return true;
    return rh_schedule_hash(prefix->schedule) % (uint64_t)shard.count == (uint64_t)shard.index;
}

static rh_proposal propose(void *state, rh_schedule *schedule) {
    explorer *e = state;
    rh_prefix *prefix = &e->walk.prefix;
    if (!e->is_resumed) resume(e);
    for (int step = 0; step < STEPS_BETWEEN_PAUSES; step++) {
        if (!rh_walk_step(&e->walk, e->kept.descends)) return RH_NO_MORE;
        if (!prefix->schedule->length) {
            rh_estimator_find_levels(e->estimator, &prefix->ordering.selection);
            e->kept.choices = 0;
            e->kept.best_us = INFINITY;
        }
        e->kept.descends = is_in_shard(e) && is_of_interest(e);
        if (!e->kept.descends || !rh_prefix_is_complete(prefix)) continue;
        rh_schedule_copy(schedule, prefix->schedule);
        e->kept.choices = rh_identify_choices(schedule);
        return RH_PROPOSED;
    }
    return RH_NOT_YET;
}

static void observe(void *state, const rh_schedule *schedule, double time_us) {
    explorer *e = state;
    if (time_us < e->kept.best_us && rh_identify_choices(schedule) == e->kept.choices)
        e->kept.best_us = time_us;
}

const rh_strategy rh_exhaustive_strategy = {
    .name = "exhaustive",
    .summary = "every distinct schedule that a bound does not rule out",
    .is_exhaustive = true,
    .create = create,
    .propose = propose,
    .observe = observe};
