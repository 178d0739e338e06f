/* Runs the legal orders that are most likely to show a forgotten dependence.
 *
 * Of two ops that the graph leaves unordered, the later passes the earlier when it runs as early as
 * it can. An op that spoils a buffer between its writer and its reader gets there when the reader
 * runs as late as it can. Each op has these turns among the first alternatives, then among the
 * second, and so on: what it must not pass may be in any of them.
 *
 * Where steps run ahead, an op passes most of the step before when it runs as early as it can, and
 * all that it need not wait for lags on a stream of its own. */
#include "base/os/clock.h"
#include "model/schedule/serial.h"
#include "validate/run/run.h"

typedef enum { AS_DESCRIBED, EARLY, LATE, IN_THREE, IN_MOST_PIECES, CAPTURED, OVERTAKING } move;

enum { LAGGING_STREAM = 1 };

typedef struct {
    const rh_instance *instance;
    const rh_graph *graph;
    rh_arena arena;
    rh_reorderer orders;
    uint64_t *tried; /* the hashes of the schedules so far */
    int tried_count;
    bool *had_turn; /* by op */
    bool *lags;     /* by op */
    int rank;       /* on which an op is to overtake */
    bool has_lagged;
    int pass_count;
    double end_s;
    rh_dependence_findings result;
} order_check;

/* Gives each choice its alternative `number`, or its first if it has none. Returns whether any has.
 * The algorithms of an exchange all use the same buffers, so their own turns are enough. */
static bool choose_everywhere(order_check *c, int number) {
    const rh_op *ops = c->graph->ops;
    rh_selection *selection = &c->orders.ordering.selection;
    bool any = false;
    rh_selection_reset(selection);
    for (int op = 0; op < c->graph->declared_count; op++) {
        if (!rh_op_picks_one(&ops[op]) || rh_op_has_algorithms(&ops[op])) continue;
        int alternative = op + 1;
        for (int i = 0; i < number && alternative < ops[op].end; i++)
            alternative = ops[alternative].end;
        if (alternative == ops[op].end) continue;
        selection->chosen[op] = alternative;
        any = true;
    }
    return any;
}

static bool set_up(order_check *c) {
    rh_step *step = c->instance->step;
    if (!rh_reorderer_init(&c->orders, step, &c->arena)) return false;
    c->pass_count = 1;
    while (choose_everywhere(c, c->pass_count)) c->pass_count++;
    c->lags = RH_NEW(&c->arena, bool, c->graph->op_count);
    c->had_turn = RH_NEW(&c->arena, bool, c->graph->op_count);
    return rh_step_agree(step, rh_arena_ok(&c->arena, &step->error));
}

static void cut(order_check *c, int most) {
    rh_schedule *schedule = c->orders.schedule;
    for (rh_entry *entry = schedule->order; entry < schedule->order + schedule->length; entry++) {
        int allowed = c->graph->ops[entry->op].pieces;
        entry->pieces = allowed < most ? allowed : most;
    }
}

static bool is_own(const order_check *c, int op) {
    return c->orders.ordering.selection.active[op] &&
           rh_op_runs_on_rank(&c->graph->ops[op], c->rank);
}

/* Puts first all that must have ended in the step before, once `op` begins: what it needs in
 * either step, what NCCL runs ahead of those, and what the host waits for. The rest lags. */
static void put_first_to_overtake(order_check *c, int op) {
    const rh_op *ops = c->graph->ops;
    rh_reorder_put_first_with_needs(&c->orders, op);
    for (int i = 0, count = c->orders.first_count; i < count; i++) {
        const rh_op *early = &ops[c->orders.first[i]];
        if (!is_own(c, c->orders.first[i])) continue;
        RH_EACH (need, early->needs_previous)
            if (is_own(c, *need)) rh_reorder_put_first_with_needs(&c->orders, *need);
        RH_EACH (other, c->graph->in_file_order)
            if (rh_op_is_nccl(early) && rh_op_is_nccl(&ops[*other]) && is_own(c, *other) &&
                rh_op_nccl_team(early, c->rank) == rh_op_nccl_team(&ops[*other], c->rank))
                rh_reorder_put_first_with_needs(&c->orders, *other);
    }
    RH_EACH (other, c->graph->in_file_order)
        if (is_own(c, *other) && !rh_op_is_on_stream(&ops[*other]))
            rh_reorder_put_first_with_needs(&c->orders, *other);
    RH_EACH (other, c->graph->in_file_order)
        c->lags[*other] = is_own(c, *other) && !c->orders.is_first[*other];
}

/* Returns whether any op lags. */
static bool move_laggards(order_check *c) {
    rh_schedule *schedule = c->orders.schedule;
    for (rh_entry *entry = schedule->order; entry < schedule->order + schedule->length; entry++)
        if (c->lags[entry->op]) entry->stream = LAGGING_STREAM;
    return rh_schedule_stream_count(schedule) > LAGGING_STREAM;
}

static bool make_schedule(order_check *c, move how, int op, int pass) {
    rh_error illegal;
    rh_selection *selection = &c->orders.ordering.selection;
    choose_everywhere(c, pass);
    rh_selection_include(selection, op);
    if (!rh_selection_update(selection, &illegal) || !selection->active[op]) {
        c->had_turn[op] |=
            rh_op_is_staging(&c->graph->ops[op]) && !rh_graph_stages(selection->graph);
        return false;
    }
    if (how == EARLY) rh_reorder_put_first_with_needs(&c->orders, op);
    if (how == OVERTAKING) put_first_to_overtake(c, op);
    RH_EACH (other, c->graph->in_file_order)
        if (how == LATE && *other != op) rh_reorder_put_first(&c->orders, *other);
    if (!rh_reorder_finish(&c->orders)) return false;
    if (how == IN_THREE || how == IN_MOST_PIECES) cut(c, how == IN_THREE ? 3 : RH_MAX_PIECES);
    c->orders.schedule->cuda_graph = how == CAPTURED;
    c->had_turn[op] = true;
    return how != OVERTAKING || move_laggards(c);
}

static bool is_new(order_check *c) {
    uint64_t hash = rh_schedule_hash(c->orders.schedule);
    for (int i = 0; i < c->tried_count; i++)
        if (c->tried[i] == hash) return false;
    (void)RH_APPEND(&c->arena, c->tried, c->tried_count, hash);
    return true;
}

static bool blame(order_check *c, const rh_schedule *wrong) {
    if (rh_step_is_sound(c->instance->step))
        c->result = (rh_dependence_findings){rh_find_cause(c->instance, wrong), true, true};
    return false;
}

static bool is_right(order_check *c, move how, rh_check *check) {
    const rh_schedule *schedule = c->orders.schedule;
    c->has_lagged |= how == OVERTAKING;
    if (how == OVERTAKING) return rh_check_lagging(c->instance, schedule, LAGGING_STREAM, check);
    return (how == CAPTURED ? rh_check_schedule : rh_check_order)(c->instance, schedule, check);
}

/* These return whether the check goes on. */

static bool take_turn(order_check *c, move how, int op, int pass) {
    rh_step *step = c->instance->step;
    if (!make_schedule(c, how, op, pass) || !is_new(c)) return true;
    RH_TRY(rh_step_agree_ready(step, &c->arena));
    if (c->tried_count > 1 && rh_largest(step->comm, rh_clock_s() - c->end_s) > 0) return false;
    rh_check check = {0};
    if (!is_right(c, how, &check)) return blame(c, c->orders.schedule);
    c->result.results_vary |= !rh_on_all(step->comm, !check.varies);
    return true;
}

static bool take_turns(order_check *c, move how) {
    for (int pass = 0; pass < c->pass_count; pass++)
        RH_EACH (index, c->graph->in_file_order) {
            const rh_op *op = &c->graph->ops[*index];
            if (how == CAPTURED && !rh_op_is_capturable(op)) continue;
            if (how != OVERTAKING || rh_op_runs_on_rank(op, c->rank))
                RH_TRY(take_turn(c, how, *index, pass));
        }
    return true;
}

static bool try_all_orders(order_check *c) {
    const rh_instance *instance = c->instance;
    const rh_step *step = instance->step;
    for (move how = AS_DESCRIBED; how < OVERTAKING; how++) RH_TRY(take_turns(c, how));
    RH_EACH (rank, c->graph->op_sets) {
        c->rank = *rank;
        if (c->graph->runs_ahead) RH_TRY(take_turns(c, OVERTAKING));
    }
    if (!rh_schedule_is_serial(step->baseline, c->graph) &&
        !rh_check_results(instance, step->baseline, step->baseline_program, 0, &(rh_check){0}))
        return blame(c, step->baseline);
    if (c->has_lagged && !instance->reference)
        c->result.results_vary &= rh_steps_in_a_row_differ(instance, step->baseline);
    return true;
}

rh_dependence_findings rh_check_dependences(const rh_instance *instance, rh_dependence_scope scope,
                                            double seconds) {
    order_check c = {instance, instance->step->graph, .end_s = rh_clock_s() + seconds,
                     .result.cause = RH_NO_CAUSE};
    if (set_up(&c) &&
        (scope == RH_ALL_ORDERS ? try_all_orders(&c) : take_turns(&c, AS_DESCRIBED))) {
        c.result.is_complete = true;
        RH_EACH (op, c.graph->in_file_order) c.result.is_complete &= c.had_turn[*op];
        if (scope == RH_ALL_ORDERS && c.result.is_complete)
            rh_check_promises(instance, c.end_s, &c.result);
    }
    rh_arena_free(&c.arena);
    return c.result;
}
