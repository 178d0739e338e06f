/* Carries a problem's figures over to a rewritten graph. */
#include "simulate/rewritten.h"

#include "model/problem/uncertainty.h"
#include "model/rewrites/rewrites.h"
#include "simulate/folding/fold.h"

bool rh_problem_for(rh_problem *problem, const rh_schedule *schedule, rh_arena *arena,
                    rh_error *error) {
    const rh_graph *described = problem->graph, *kept = rh_graph_of(schedule, described);
    if (kept == described) return true;
    rh_graph *graph = rh_arena_copy(arena, kept, 1, sizeof *kept);
    rh_op *ops = rh_arena_copy(arena, kept->ops, (size_t)kept->op_count, sizeof *ops);
    RH_TRY(rh_arena_ok(arena, error));
    graph->ops = ops;
    graph->runs_ahead = described->runs_ahead;
    for (rh_op *op = ops; op < ops + graph->declared_count; op++) {
        rh_op_take_times(op, described, arena);
        double factor = described->ops[op->derived.sources.items[0]].call_factor;
        if (rh_op_has_call(op) && factor != 1) rh_op_scale_call(op, factor);
    }
    RH_TRY(rh_arena_ok(arena, error));
    problem->graph = graph;
    return !problem->options.folded_ranks ||
           rh_folding_find(graph, problem->machine, &problem->options.folded_ranks, error);
}
