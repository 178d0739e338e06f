/* Carries an order over from one structure to another, and searches briefly from it. */
#include "search/rewrites/structures.h"

#include "base/map.h"
#include "search/space/priorities.h"
#include "search/strategies/strategy.h"

#include <math.h>

enum { LAG = 8, MOST_REPEATS = 400 };
static const double WORTH_THREADS_US = 100; /* a simulation */

/* A bucket goes by its last member, in whose place it stands. */
static rh_remembered_op remember(const rh_graph *graph, rh_entry entry) {
    const rh_op *op = &graph->ops[entry.op];
    const rh_graph *described = rh_as_described(graph);
    rh_derivation part = graph->ops[op->target == RH_NONE ? entry.op : op->target].derived;
    double fraction = (part.piece.index + 0.5) / part.piece.count;
    fraction = (part.bundle.index + fraction) / part.bundle.count;
    fraction = (part.chunk.index + fraction) / part.chunk.count;
    int source = entry.op;
    if (graph != described) {
        rh_op_list own = rh_op_is_staging(op) ? part.sources : op->derived.sources;
        source = own.items[own.count - 1];
        const rh_op *whole = &described->ops[source];
        if (rh_op_is_staging(op))
            source = op->memory == RH_HOST ? whole->to_host : whole->to_device;
        if (rh_op_posts_ahead(op)) source += described->op_count;
    }
    return (rh_remembered_op){source, fraction, entry.stream, entry.pieces};
}

rh_remembered_order rh_remember_order(const rh_schedule *schedule, const rh_graph *graph,
                                      rh_arena *arena) {
    rh_remembered_order order = {RH_NEW(arena, rh_remembered_op, schedule->length), 0,
                                 schedule->high_priority_streams, schedule->cuda_graph};
    for (; order.ops && order.count < schedule->length; order.count++)
        order.ops[order.count] = remember(graph, schedule->order[order.count]);
    return order;
}

/* The place of the nearest part of the same op, or RH_NONE. */
static int find_like(rh_remembered_order order, rh_remembered_op op) {
    int found = RH_NONE;
    for (int i = 0; i < order.count; i++)
        if (order.ops[i].source == op.source &&
            (found == RH_NONE || fabs(order.ops[i].fraction - op.fraction) <
                                     fabs(order.ops[found].fraction - op.fraction)))
            found = i;
    return found;
}

static void choose_for_rewrites(rh_selection *selection) {
    const rh_graph *graph = selection->graph;
    for (int i = 0; i < graph->structure.count; i++) {
        rh_selection_update(selection, &(rh_error){0});
        int first = RH_NONE;
        bool is_used = false;
        for (int op = graph->declared_count - 1; op >= 0; op--) {
            if (!rh_rewrite_touches(graph, graph->structure.items[i], op)) continue;
            is_used |= selection->active[op];
            first = op;
        }
        if (!is_used && first != RH_NONE) rh_selection_include(selection, first);
    }
}

/* An op that had no place follows the one before it in the file, as far as it can. */
rh_schedule *rh_recall_order(rh_remembered_order order, const rh_problem *problem,
                             rh_arena *arena) {
    const rh_graph *graph = problem->graph;
    rh_priorities p;
    rh_priorities_init(&p, problem, arena);
    rh_schedule *schedule = rh_schedule_create(graph, arena);
    if (arena->failed) return NULL;
    rh_op_priority latest = {0, 0, 1};
    RH_EACH (op, graph->in_file_order) {
        int place = find_like(order, remember(graph, (rh_entry){.op = *op}));
        if (place != RH_NONE) {
            latest = (rh_op_priority){place, order.ops[place].stream, order.ops[place].pieces};
            rh_selection_include(&p.ordering.selection, *op);
        }
        p.by_op[*op] = latest;
        if (latest.pieces > graph->ops[*op].pieces) p.by_op[*op].pieces = graph->ops[*op].pieces;
    }
    p.high_priority_streams = order.high_priority_streams;
    p.cuda_graph = order.cuda_graph;
    choose_for_rewrites(&p.ordering.selection);
    if (rh_priorities_to_schedule(&p, schedule)) return schedule;
    rh_selection_reset(&p.ordering.selection);
    return rh_priorities_to_schedule(&p, schedule) ? schedule : NULL;
}

typedef struct {
    rh_order_trial *trial;
    void *state; /* of the strategy */
    rh_index_map seen;
    long proposed, observed;
    bool is_opening;
} short_search;

static bool propose(void *context, rh_schedule *schedule) {
    short_search *s = context;
    rh_order_trial *trial = s->trial;
    if (s->is_opening && s->proposed) return false;
    if (s->proposed == trial->evaluations || rh_meets_bound(trial->best_us, trial->bound_us))
        return false;
    for (int repeats = 0; repeats < MOST_REPEATS; repeats++) {
        if (s->is_opening)
            rh_schedule_copy(schedule, trial->best);
        else if (rh_local_strategy.propose(s->state, schedule) != RH_PROPOSED)
            continue;
        if ((*rh_index_map_at(&s->seen, rh_schedule_hash(schedule)))++ != RH_NONE) continue;
        s->proposed++;
        return true;
    }
    return false;
}

static void observe(void *context, const rh_schedule *schedule, double time_us) {
    short_search *s = context;
    s->observed++;
    rh_local_strategy.observe(s->state, schedule, time_us);
    if (time_us >= s->trial->best_us) return;
    s->trial->best_us = time_us;
    rh_schedule_copy(s->trial->best, schedule);
}

static bool is_over(void *context) {
    const short_search *s = context;
    return s->trial->is_over(s->trial->context);
}

bool rh_try_orders(const rh_problem *problem, rh_order_trial *trial, rh_error *error) {
    RH_CLEANUP(rh_search_result_free) rh_search_result nothing = {0};
    rh_snapshot snapshot = {.arena = &nothing.arena};
    double own_starts_us[RH_MAX_OWN_STARTS] = {0};
    rh_strategy_context context = {
        problem,         &nothing,     &snapshot,    &nothing.arena,
        trial->seed,     .breadth = 1, .threads = 1, .own_starts_us = own_starts_us,
        .is_brief = true};
    short_search s = {trial, rh_local_strategy.create(&context), .is_opening = true};
    RH_TRY(rh_arena_ok(&nothing.arena, error));
    trial->best_us = INFINITY;
    int jobs = rh_simulation_cost_us(problem) > WORTH_THREADS_US ? trial->jobs : 1;
    rh_evaluator *evaluator =
        rh_evaluator_open(problem, (rh_evaluator_options){RH_ENGINE_LEAN, .jobs = jobs}, error);
    rh_feed feed = {&s, LAG, propose, observe, .is_over = is_over};
    bool ok = evaluator && rh_evaluator_run(evaluator, &feed, error);
    s.is_opening = false;
    /* A reduced problem may deadlock in an order that the whole does not. */
    if (ok && !isinf(trial->best_us)) ok = rh_evaluator_run(evaluator, &feed, error);
    rh_evaluator_close(evaluator);
    trial->evaluations = s.observed;
    return (rh_index_map_free(&s.seen) || rh_out_of_memory(error)) && ok;
}

static bool uses(const rh_schedule *schedule, const rh_graph *graph, rh_rewrite rewrite) {
    for (int place = 0; place < schedule->length; place++)
        if (rh_rewrite_touches(graph, rewrite, schedule->order[place].op)) return true;
    return false;
}

rh_schedule *rh_adopt_schedule(const rh_schedule *schedule, const rh_graph *graph, rh_arena *arena,
                               rh_error *error) {
    RH_CLEANUP(rh_arena_free) rh_arena scratch = {0};
    rh_structure used = {0};
    for (int i = 0; i < graph->structure.count; i++)
        if (uses(schedule, graph, graph->structure.items[i]))
            rh_structure_add(&used, graph->structure.items[i], &scratch);
    rh_schedule *adopted = rh_arena_copy(arena, schedule, 1, rh_schedule_size(schedule->length));
    if (!rh_arena_ok(&scratch, error) || !rh_arena_ok(arena, error)) return NULL;
    const rh_graph *kept = rh_graph_keep_rewritten(rh_as_described(graph), used, error);
    if (!kept) return NULL;
    adopted->rewritten = kept->number;
    for (rh_entry *entry = adopted->order; entry < adopted->order + adopted->length; entry++)
        entry->op = rh_graph_find(kept, graph->ops[entry->op].name);
    return adopted;
}
