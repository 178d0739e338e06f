/* Runs the rewritten orders that are most likely to show a promise that the step does not keep.
 *
 * A chunk that needs another's results gets stale ones when the chunks run one after another,
 * either forwards or backwards. A receive that is posted too soon for the next step shows when it
 * is posted as soon as it may be. Splits and buckets only add dependences, and so need no turn. */
#include "model/rewrites/rewrites.h"

#include "base/os/clock.h"
#include "validate/run/run.h"

/* A body's own rule of cutting shows only where the chunks are unequal, and few sizes are multiples
 * of all these. Of many chunks, some may be empty. */
static const int CHUNK_COUNTS[] = {3, 7, 16};

typedef struct {
    const rh_instance *instance;
    double end_s;
    rh_dependence_findings *result;
    rh_arena arena;
    rh_reorderer orders;
    bool *had_turn; /* by op */
} promise_check;

static void close_check(promise_check *c) {
    rh_step *step = c->instance->step;
    rh_step_switch(step, step->described);
    rh_arena_free(&c->arena);
}

static void put_in_turn(promise_check *c, rh_rewrite rewrite, bool backwards) {
    const rh_selection *selection = &c->orders.ordering.selection;
    const rh_graph *graph = selection->graph;
    for (int turn = 0; turn < rewrite.number; turn++)
        RH_EACH (index, graph->in_dependence_order) {
            const rh_op *op = &graph->ops[*index];
            bool is_due = op->derived.group == rewrite.subject &&
                          op->derived.chunk.index == (backwards ? rewrite.number - 1 - turn : turn);
            if (selection->active[*index] &&
                (rewrite.kind == RH_CHUNK ? is_due : rh_op_posts_ahead(op)))
                rh_reorder_put_first_with_needs(&c->orders, *index);
        }
}

/* These return whether the check goes on. */

static bool check_with(promise_check *c, rh_rewrite rewrite, int op) {
    rh_step *step = c->instance->step;
    rh_selection *selection = &c->orders.ordering.selection;
    rh_selection_reset(selection);
    rh_selection_include(selection, op);
    if (!rh_selection_update(selection, &(rh_error){0})) return true;
    for (int other = 0; other < step->graph->op_count; other++)
        c->had_turn[other] |= selection->active[other];
    for (int backwards = 0; backwards <= (rewrite.kind == RH_CHUNK); backwards++) {
        put_in_turn(c, rewrite, backwards);
        if (!rh_reorder_finish(&c->orders)) continue;
        c->result->is_complete = rh_largest(step->comm, rh_clock_s() - c->end_s) <= 0;
        RH_TRY(c->result->is_complete);
        if (rh_check_order(c->instance, c->orders.schedule, &(rh_check){0})) continue;
        if (rh_step_is_sound(step))
            *c->result = (rh_dependence_findings){rh_find_cause(c->instance, c->orders.schedule),
                                                  true, true};
        return false;
    }
    return true;
}

/* One that the graph refuses, as when it makes too many ops, is in no schedule. */
static bool check_rewrite(promise_check start, rh_rewrite rewrite) {
    RH_CLEANUP(close_check) promise_check c = start;
    rh_step *step = c.instance->step;
    rh_error refusal = {0};
    const rh_graph *graph =
        rh_graph_keep_rewritten(step->graph, (rh_structure){&rewrite, 1}, &refusal);
    if (!graph && refusal.status != RH_INVALID) step->error = refusal;
    RH_TRY(rh_step_agree(step, graph ? rh_step_use_graph(step, graph) : rh_step_is_sound(step)));
    if (!graph) return true;
    c.had_turn = RH_NEW(&c.arena, bool, graph->op_count);
    RH_TRY(rh_reorderer_init(&c.orders, step, &c.arena));
    for (int op = 0; op < graph->declared_count; op++)
        if (!c.had_turn[op] && rh_rewrite_touches(graph, rewrite, op))
            RH_TRY(check_with(&c, rewrite, op));
    return true;
}

void rh_check_promises(const rh_instance *instance, double end_s, rh_dependence_findings *result) {
    const rh_graph *graph = instance->step->graph;
    promise_check start = {instance, end_s, .result = result};
    bool goes_on = true;
    for (int op = 0; goes_on && op < graph->declared_count; op++) {
        int most = graph->ops[op].chunks;
        for (int i = 0, chunks = 1; goes_on && chunks < most && i < RH_COUNT(CHUNK_COUNTS); i++) {
            chunks = CHUNK_COUNTS[i] < most ? CHUNK_COUNTS[i] : most;
            goes_on = check_rewrite(start, (rh_rewrite){RH_CHUNK, op, chunks, 0});
        }
        if (goes_on && rh_can_rotate(graph, op))
            goes_on = check_rewrite(start, (rh_rewrite){RH_ROTATE, op, 1, 0});
    }
}
