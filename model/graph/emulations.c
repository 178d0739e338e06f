/* The table of emulations, and the choice that they make in a graph. */
#include "model/graph/emulations.h"

#include <math.h>

#define STAGE(call, scale, from, to) \
    { RH_##call, RH_##scale, RH_USE_##from, RH_USE_##to }

/* clang-format off */
static const rh_emulation EMULATIONS[] = {
    {"scatter+allgather", RH_BCAST, 2, {
        STAGE(SCATTER, BLOCK_OVER_RANKS, OUTPUT, SCRATCH),
        STAGE(ALLGATHER, BLOCK_OVER_RANKS, SCRATCH, OUTPUT)}},
    {"allreduce", RH_REDUCE, 1, {
        STAGE(ALLREDUCE, SAME_BLOCK, INPUT, ROOTS_OUTPUT)}},
    {"reduce_scatter+gather", RH_REDUCE, 2, {
        STAGE(REDUCE_SCATTER, BLOCK_OVER_RANKS, INPUT, SCRATCH),
        STAGE(GATHER, BLOCK_OVER_RANKS, SCRATCH, OUTPUT)}},
    {"reduce+bcast", RH_ALLREDUCE, 2, {
        STAGE(REDUCE, SAME_BLOCK, INPUT, OUTPUT),
        STAGE(BCAST, SAME_BLOCK, OUTPUT, OUTPUT)}},
    {"reduce_scatter+allgather", RH_ALLREDUCE, 2, {
        STAGE(REDUCE_SCATTER, BLOCK_OVER_RANKS, INPUT, SCRATCH),
        STAGE(ALLGATHER, BLOCK_OVER_RANKS, SCRATCH, OUTPUT)}},
    {"reduce+scatter", RH_REDUCE_SCATTER, 2, {
        STAGE(REDUCE, BLOCK_TIMES_RANKS, INPUT, SCRATCH),
        STAGE(SCATTER, SAME_BLOCK, SCRATCH, OUTPUT)}},
    {"allgather", RH_GATHER, 1, {
        STAGE(ALLGATHER, SAME_BLOCK, INPUT, ROOTS_OUTPUT)}},
    {"gather+bcast", RH_ALLGATHER, 2, {
        STAGE(GATHER, SAME_BLOCK, INPUT, OUTPUT),
        STAGE(BCAST, BLOCK_TIMES_RANKS, OUTPUT, OUTPUT)}},
};
/* clang-format on */

const rh_emulation *rh_emulation_after(const rh_emulation *previous, rh_call call) {
    const rh_emulation *end = EMULATIONS + RH_COUNT(EMULATIONS);
    for (const rh_emulation *next = previous ? previous + 1 : EMULATIONS; next < end; next++)
        if (next->replaces == call) return next;
    return NULL;
}

double rh_stage_block(rh_emulation_stage stage, double block, int ranks) {
    if (stage.scale == RH_BLOCK_OVER_RANKS) return ceil(block / ranks);
    return stage.scale == RH_BLOCK_TIMES_RANKS ? block * ranks : block;
}

/* Without a `stage`, it is the replaced call itself. */
static bool add_call(rh_graph *graph, int parent, const char *name, const rh_op *whole,
                     const rh_emulation_stage *stage, rh_error *error) {
    rh_op *op = rh_graph_add_member(graph, parent, name, RH_OP_COLLECTIVE, error);
    if (!op) return false;
    double block = rh_on_rank(whole->bytes, 0);
    op->stage = stage;
    op->call = stage ? stage->call : whole->call;
    op->bytes.all = stage ? rh_stage_block(*stage, block, graph->ranks) : block;
    op->root = rh_call_has_root(op->call) ? whole->root : 0;
    op->memory = whole->memory;
    return true;
}

bool rh_graph_add_emulations(rh_graph *graph, const rh_op *whole, rh_error *error) {
    int choice = graph->op_count - 1;
    if (whole->fuse) return RH_REFUSE(error, "a call cannot be both fused and emulated");
    for (int outer = graph->ops[choice].parent; outer != RH_NONE; outer = graph->ops[outer].parent)
        if (graph->ops[outer].chunks > 1)
            return RH_REFUSE(error, "a call in a group with chunks cannot be emulated");
    bool divides = fmod(rh_on_rank(whole->bytes, 0), graph->ranks) == 0;
    RH_TRY(add_call(graph, choice, rh_call_name(whole->call), whole, NULL, error));
    for (const rh_emulation *e = NULL; (e = rh_emulation_after(e, whole->call));) {
        const rh_emulation_stage *first = &e->stages[0], *second = &e->stages[1];
        /* No stage's block may have to be rounded. */
        if (!divides &&
            (first->scale == RH_BLOCK_OVER_RANKS || second->scale == RH_BLOCK_OVER_RANKS))
            continue;
        if (e->stage_count == 1) {
            RH_TRY(add_call(graph, choice, e->name, whole, first, error));
            continue;
        }
        int group = graph->op_count;
        RH_TRY(rh_graph_add_member(graph, choice, e->name, RH_OP_GROUP, error));
        RH_TRY(add_call(graph, group, rh_call_name(first->call), whole, first, error));
        RH_TRY(add_call(graph, group, rh_call_name(second->call), whole, second, error));
        RH_TRY(rh_graph_add_after(graph, group + 2, graph->ops[group + 1].name, error));
    }
    return true;
}
