/* Finds where a schedule puts each op, and all the parts of one that is cut. */
#include "search/rules/placement.h"

const rh_op *rh_served_op(const rh_graph *graph, int index) {
    const rh_op *op = &graph->ops[index];
    return rh_op_is_staging(op) || rh_op_posts_ahead(op) ? &graph->ops[op->target] : op;
}

int rh_part_count(const rh_graph *graph, int op) {
    const rh_op *served = rh_served_op(graph, op);
    return rh_op_is_cut(served) ? graph->ops[served->parent].end - served->parent - 1 : 1;
}

int rh_part_index(const rh_graph *graph, int op) {
    const rh_op *served = rh_served_op(graph, op);
    return rh_op_is_cut(served) ? (int)(served - graph->ops) - served->parent - 1 : 0;
}

int rh_nth_part(const rh_graph *graph, int op, int index) {
    const rh_op *served = rh_served_op(graph, op);
    if (!rh_op_is_cut(served)) return op;
    const rh_op *wanted = &graph->ops[served->parent + 1 + index];
    if (!rh_op_is_staging(&graph->ops[op])) return op + (int)(wanted - served);
    return op == served->to_host ? wanted->to_host : wanted->to_device;
}

rh_extent rh_extent_of(const rh_op_placement *own) {
    return (rh_extent){own->place,
                       own->place,
                       own->stream == RH_NONE ? 0 : rh_stream_set_of(own->stream),
                       own->priority == RH_NORMAL_PRIORITY,
                       own->priority == RH_HIGH_PRIORITY,
                       own->pieces,
                       own->pieces};
}

static void extend(rh_extent *extent, rh_extent more) {
    if (more.first < extent->first) extent->first = more.first;
    if (more.last > extent->last) extent->last = more.last;
    if (more.least_pieces < extent->least_pieces) extent->least_pieces = more.least_pieces;
    if (more.most_pieces > extent->most_pieces) extent->most_pieces = more.most_pieces;
    extent->streams |= more.streams;
    extent->has_normal_priority |= more.has_normal_priority;
    extent->has_high_priority |= more.has_high_priority;
}

void rh_find_op_placements(rh_op_placement *placements, const rh_schedule *schedule,
                           const rh_graph *graph) {
    for (int op = 0; op < graph->op_count; op++)
        placements[op] = (rh_op_placement){RH_NONE, RH_NONE, .pieces = 1};
    for (int place = schedule->length - 1; place >= 0; place--) {
        rh_entry entry = schedule->order[place];
        const rh_op *placed = &graph->ops[entry.op];
        rh_op_placement placement = {place, rh_op_is_on_stream(placed) ? entry.stream : RH_NONE,
                                     .pieces = entry.pieces};
        if (rh_op_heeds_priority(placed))
            placement.priority = rh_stream_set_has(schedule->high_priority_streams, entry.stream)
                                     ? RH_HIGH_PRIORITY
                                     : RH_NORMAL_PRIORITY;
        placement.parts = rh_extent_of(&placement);
        placements[entry.op] = placement;
        if (rh_op_is_staging(placed)) continue;
        for (int op = placed->parent; op != RH_NONE; op = graph->ops[op].parent)
            placements[op] = placement;
    }
    for (const rh_entry *e = schedule->order; e < schedule->order + schedule->length; e++) {
        int next = rh_part_index(graph, e->op) + 1;
        extend(&placements[rh_nth_part(graph, e->op, 0)].parts, placements[e->op].parts);
        placements[e->op].next_part =
            next < rh_part_count(graph, e->op) ? rh_nth_part(graph, e->op, next) : RH_NONE;
    }
    if (!rh_has_capturable_op(schedule, graph)) return;
    for (int op = 0; op < graph->op_count; op++)
        placements[op].capture = schedule->cuda_graph ? RH_WITH_GRAPHS : RH_WITHOUT_GRAPHS;
}
