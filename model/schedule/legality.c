/* Judges whether a given schedule is legal for its graph.
 *
 * It is legal if it has each op of one selection once and no other, gives streams and pieces only
 * to ops that can have them, puts each op after all that it needs, and cannot deadlock. */
#include "model/schedule/schedule.h"

bool rh_entry_check(const rh_graph *graph, rh_entry entry, const bool *listed, rh_error *error) {
    const rh_op *op = &graph->ops[entry.op];
    if (rh_op_has_members(op) && graph->is_rewritten &&
        op->kind != graph->described->ops[op->derived.sources.items[0]].kind)
        return RH_REFUSE(error, "\"%s\" is cut by the rewrites; list its parts, such as \"%s\"",
                         op->name, op[1].name);
    if (rh_op_has_members(op))
        return RH_REFUSE(error, "\"%s\" is a %s; list the ops inside it", op->name,
                         rh_op_kind_name(op->kind));
    if (listed[entry.op]) return RH_REFUSE(error, "\"%s\" is listed twice", op->name);
    if (entry.stream && !rh_op_is_on_stream(op))
        return RH_REFUSE(error, "\"%s\" is a %s op, which runs on no stream", op->name,
                         rh_op_kind_name(op->kind));
    if (entry.pieces > op->pieces)
        return RH_REFUSE(error, "\"%s\" is cut into %d pieces, but the graph allows %d", op->name,
                         entry.pieces, op->pieces);
    return true;
}

static bool check_ops_are_the_chosen(const rh_selection *selection, const bool *listed,
                                     rh_error *error) {
    const rh_graph *graph = selection->graph;
    RH_EACH (index, graph->in_file_order) {
        const rh_op *op = &graph->ops[*index];
        if (!listed[*index] || selection->active[*index]) continue;
        bool needless = rh_op_is_staging(op) && !rh_graph_stages(graph);
        return RH_REFUSE(error, "has \"%s\", %s", op->name,
                         needless ? "but this machine's MPI is GPU-aware and needs no such copy"
                                  : "which belongs to an alternative that is not chosen");
    }
    RH_EACH (index, graph->in_file_order) {
        const rh_op *op = &graph->ops[*index];
        if (listed[*index] || !selection->active[*index]) continue;
        return RH_REFUSE(error, "lacks \"%s\"%s", graph->ops[rh_graph_owner(graph, *index)].name,
                         rh_op_is_staging(op) ? ", a copy that is needed where MPI is not GPU-aware"
                                              : "");
    }
    return true;
}

/* One play of the whole is far quicker than one for each op, which is needed to name the fault. */
static bool is_legal_order(const rh_schedule *schedule, rh_ordering *ordering) {
    for (const rh_entry *entry = schedule->order; entry < schedule->order + schedule->length;
         entry++) {
        RH_TRY(rh_ordering_is_ready(ordering, entry->op));
        RH_TRY(!rh_ordering_opens_a_ring(ordering, entry->op));
        rh_ordering_place(ordering, entry->op);
    }
    return !rh_ordering_has_deadlock(ordering);
}

bool rh_schedule_check(const rh_schedule *schedule, const bool *listed, rh_ordering *ordering,
                       int *place, rh_error *error) {
    *place = RH_NONE;
    RH_TRY(check_ops_are_the_chosen(&ordering->selection, listed, error));
    if (is_legal_order(schedule, ordering)) return true;
    rh_ordering_cut(ordering, 0);
    const rh_op *ops = ordering->selection.graph->ops;
    for (*place = 0; *place < schedule->length; ++*place) {
        int op = schedule->order[*place].op;
        RH_EACH (need, ops[op].needs)
            if (ordering->selection.active[*need] && ordering->position[*need] == RH_NONE)
                return RH_REFUSE(error, "\"%s\" comes before \"%s\", which it needs", ops[op].name,
                                 ops[*need].name);
        if (rh_ordering_push_given(ordering, op)) continue;
        RH_REFUSE(error,
                  "can deadlock: ranks wait in \"%s\" for each other's \"%s\"; post that "
                  "before \"%s\"",
                  ops[ordering->stuck].name,
                  ops[rh_selection_other_end(&ordering->selection, ordering->stuck)].name,
                  ops[op].name);
        rh_ordering_advise(ordering, error);
        return false;
    }
    return true;
}
