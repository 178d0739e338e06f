/* Which ranks an op has, in the forms that the search asks for. */
#include "search/space/space.h"

rh_op_list *rh_list_op_sets_by_op(const rh_graph *graph, rh_arena *arena) {
    rh_op_list *lists = RH_NEW(arena, rh_op_list, graph->op_count);
    for (int index = 0; lists && index < graph->op_count; index++) {
        const rh_op *op = &graph->ops[index];
        rh_op_list *own = &lists[index];
        if (index && op->on == op[-1].on) {
            *own = own[-1];
            continue;
        }
        for (int set = 0; set < graph->op_sets.count; set++)
            if (rh_op_runs_on_rank(op, graph->op_sets.items[set]))
                (void)RH_APPEND(arena, own->items, own->count, set);
    }
    return arena->failed ? NULL : lists;
}

bool rh_runs_wherever(const rh_graph *graph, int other, int op) {
    const bool *on = graph->ops[other].on;
    if (!on || on == graph->ops[op].on) return true;
    RH_EACH (rank, graph->op_sets)
        if (!on[*rank] && rh_op_runs_on_rank(&graph->ops[op], *rank)) return false;
    return true;
}
