/* Makes legal orders that depart from the described one in a given way. */
#include "validate/run/run.h"

#include <string.h>

bool rh_reorderer_init(rh_reorderer *r, rh_step *step, rh_arena *arena) {
    const rh_graph *graph = step->graph;
    *r = (rh_reorderer){.schedule = rh_schedule_create(graph, arena),
                        .first = RH_NEW(arena, int, graph->op_count),
                        .is_first = RH_NEW(arena, bool, graph->op_count)};
    bool ok = rh_ordering_init(&r->ordering, graph, arena) && !arena->failed;
    return rh_step_agree(step, ok || rh_out_of_memory(&step->error));
}

void rh_reorder_put_first(rh_reorderer *r, int op) {
    if (!r->is_first[op]) r->first[r->first_count++] = op;
    r->is_first[op] = true;
}

void rh_reorder_put_first_with_needs(rh_reorderer *r, int op) {
    const rh_selection *selection = &r->ordering.selection;
    RH_EACH (need, selection->graph->ops[op].needs)
        if (!r->is_first[*need] && selection->active[*need])
            rh_reorder_put_first_with_needs(r, *need);
    rh_reorder_put_first(r, op);
}

/* An op may be described ahead of what it needs, so the order of the file is not always the one
 * that the description runs in. */
static void put_rest_as_described(rh_reorderer *r) {
    const rh_graph *graph = r->ordering.selection.graph;
    if (rh_ordering_begin(&r->ordering, &(rh_error){0})) {
        rh_ordering_follow(&r->ordering, graph->in_file_order);
        for (int place = 0; place < r->ordering.length; place++)
            rh_reorder_put_first(r, r->ordering.order[place]);
    }
    RH_EACH (op, graph->in_file_order) rh_reorder_put_first(r, *op);
}

bool rh_reorder_finish(rh_reorderer *r) {
    const rh_graph *graph = r->ordering.selection.graph;
    rh_error illegal;
    put_rest_as_described(r);
    bool legal = rh_ordering_begin(&r->ordering, &illegal);
    if (legal) rh_ordering_follow(&r->ordering, (rh_op_list){r->first, r->first_count});
    if (legal) rh_schedule_from_ordering(r->schedule, &r->ordering);
    memset(r->is_first, 0, (size_t)graph->op_count);
    r->first_count = 0;
    return legal;
}
