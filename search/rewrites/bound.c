/* Bounds all the structures of a graph at once, by two graphs that no structure can beat.
 *
 * The first has all the work, and only its busiest resource counts. The second has the smallest
 * part of each op that can be cut, and so the chains that even one chunk must go through. The
 * algorithms of collectives go by their sizes. So of those that can be cut or fused, only the first
 * counts anything: the bytes that must leave and enter each node, and one latency. */
#include "search/rewrites/structures.h"

#include "model/problem/uncertainty.h"

#include <math.h>

static void make_free(rh_op *op) {
    *op = (rh_op){.name = op->name,
                  .kind = RH_OP_CPU,
                  .parent = op->parent,
                  .end = op->end,
                  .on = op->on,
                  .pieces = 1,
                  .target = RH_NONE,
                  .to_host = RH_NONE,
                  .to_device = RH_NONE,
                  .needs = op->needs,
                  .needed_by = op->needed_by};
}

static bool is_on_channel(const rh_graph *graph, const rh_op *op, int channel) {
    return rh_op_is_point_to_point(op) && op->channel == &graph->channels[channel];
}

/* A group cuts all the ends of its channels, also those outside it. */
static int most_chunks(const rh_graph *graph, int index) {
    const rh_op *op = &graph->ops[index];
    int most = 1;
    for (int other = 0; rh_op_can_be_chunked(op) && other < graph->declared_count; other++) {
        bool shares = rh_op_is_point_to_point(op) && graph->ops[other].channel == op->channel;
        int group = other == index || shares ? rh_chunk_group_of(graph, other) : RH_NONE;
        if (group != RH_NONE && graph->ops[group].chunks > most) most = graph->ops[group].chunks;
    }
    return most;
}

/* By op: the most parts into which it, or each of its messages, can be cut; 0 if it is free. */
static void count_parts(const rh_graph *graph, rh_sites sites, int *parts) {
    for (int index = 0; index < graph->declared_count; index++) {
        const rh_op *op = &graph->ops[index];
        parts[index] = most_chunks(graph, index);
        if (rh_op_has_call(op) && parts[index] > 1) parts[index] = 0;
        for (const rh_site *site = sites.items; site < sites.items + sites.count; site++) {
            if (site->kind == RH_FUSE && site->subject == index) parts[index] = 0;
            if (site->is_pieces && is_on_channel(graph, op, site->subject))
                parts[index] *= site->most;
        }
    }
    for (int index = 0; index < graph->op_count; index++)
        if (graph->ops[index].target != RH_NONE) parts[index] = parts[graph->ops[index].target];
}

static bool is_split(const rh_graph *graph, rh_sites sites, const rh_op *op) {
    for (const rh_site *site = sites.items; site < sites.items + sites.count; site++)
        if (site->kind == RH_SPLIT && is_on_channel(graph, op, site->subject)) return true;
    return false;
}

/* Each chunk of a kernel ends in a wave of its own, in which it holds less of the GPU. */
static void thin_out(rh_op *op, int parts, int ranks) {
    double held = 1;
    for (int rank = 0; op->wave_us > 0 && rank < ranks; rank++)
        held = fmin(held, 1 - (1 - RH_LAST_WAVE_HOLD) *
                                  fmin(0.5, parts * op->wave_us / rh_on_rank(op->time_us, rank)));
    op->share *= held;
    op->wave_us = 0;
}

static const rh_channel *smallest_part(const rh_channel *whole, int parts, rh_arena *arena) {
    rh_channel *part = rh_arena_copy(arena, whole, 1, sizeof *whole);
    rh_message *messages =
        rh_arena_copy(arena, whole->messages, (size_t)whole->message_count, sizeof *messages);
    if (arena->failed) return whole;
    for (int m = 0; m < whole->message_count; m++)
        messages[m].bytes = fmax(0, floor(messages[m].bytes / parts) - RH_PIECE_ALIGNMENT);
    part->messages = messages;
    return part;
}

/* The two ends of a channel must go on pointing to one. */
static void shrink(const rh_graph *whole, rh_op *ops, int index, int parts, rh_arena *arena) {
    rh_op *op = &ops[index];
    op->time_us = rh_scaled_times(op->time_us, whole->ranks, 1.0 / parts, arena);
    op->bytes = rh_scaled_times(op->bytes, whole->ranks, 1.0 / parts, arena);
    if (!rh_op_is_point_to_point(op) || op->channel != whole->ops[index].channel) return;
    const rh_channel *part = smallest_part(op->channel, parts, arena);
    for (int other = 0; other < whole->declared_count; other++)
        if (rh_op_is_point_to_point(&ops[other]) && ops[other].via == op->via &&
            ops[other].channel == whole->ops[index].channel)
            ops[other].channel = part;
}

double rh_bound_over_rewrites_us(const rh_problem *problem, rh_sites sites, rh_arena *arena) {
    const rh_graph *whole = problem->graph;
    rh_graph graph = *whole;
    rh_problem relaxed = *problem;
    relaxed.graph = &graph;
    graph.ops = rh_arena_copy(arena, whole->ops, (size_t)whole->op_count, sizeof *graph.ops);
    int *parts = RH_NEW(arena, int, whole->op_count);
    if (arena->failed) return 0;
    count_parts(whole, sites, parts);
    for (int op = 0; op < graph.op_count; op++) {
        if (!parts[op]) make_free(&graph.ops[op]);
        if (parts[op] > 1) thin_out(&graph.ops[op], parts[op], graph.ranks);
    }
    double work_us = rh_work_bound_us(&relaxed, whole, parts, arena);
    for (int index = 0; index < graph.op_count; index++) {
        rh_op *op = &graph.ops[index];
        if (parts[index] > 1) shrink(whole, graph.ops, index, parts[index], arena);
        if (rh_op_is_staging(op) && is_split(whole, sites, &whole->ops[op->target]))
            op->bytes = (rh_per_rank){0};
    }
    return arena->failed ? 0 : fmax(work_us, rh_lower_bound_us(&relaxed, arena));
}
