/* Sorts the ranks by the ops of a schedule that they run, and names sets of ranks. */
#include "model/schedule/op_sets.h"

enum { MOST_RANGES = 6 };

rh_op_sets rh_op_sets_of(const rh_graph *graph, const rh_schedule *a, const rh_schedule *b,
                         rh_arena *arena) {
    const rh_op *a_ops = rh_graph_of(a, graph)->ops, *b_ops = rh_graph_of(b, graph)->ops;
    rh_graph scheduled = *graph;
    scheduled.ops = RH_NEW(arena, rh_op, a->length + b->length);
    scheduled.op_count = 0;
    if (!scheduled.ops) return (rh_op_sets){0};
    for (int i = 0; i < a->length + b->length; i++)
        scheduled.ops[scheduled.op_count++] =
            i < a->length ? a_ops[a->order[i].op] : b_ops[b->order[i - a->length].op];
    if (!rh_graph_find_op_sets(&scheduled, arena)) return (rh_op_sets){0};
    return (rh_op_sets){graph->ranks, scheduled.op_set_of, scheduled.op_sets};
}

int rh_op_sets_spread(rh_op_sets sets, int picked[RH_MOST_SHOWN_OP_SETS]) {
    int all = sets.firsts.count, count = all < RH_MOST_SHOWN_OP_SETS ? all : RH_MOST_SHOWN_OP_SETS;
    for (int i = 0; i < count; i++) picked[i] = i ? i * (all - 1) / (count - 1) : 0;
    return count;
}

/* The ranks of a set if there is one, and else those of an op. */
typedef struct {
    int ranks;
    const bool *on;
    const int *set_of;
    int set;
} some_ranks;

static bool has(some_ranks some, int rank) {
    if (rank >= some.ranks) return false;
    return some.set_of ? some.set_of[rank] == some.set : !some.on || some.on[rank];
}

static void format(some_ranks some, rh_text *text) {
    int left = 0;
    for (int rank = 0; rank < some.ranks; rank++) left += has(some, rank);
    rh_text_format(text, left == 1 ? "rank" : "ranks");
    for (int first = 0, ranges = 0; left && ranges < MOST_RANGES; first++) {
        if (!has(some, first)) continue;
        int last = first;
        while (has(some, last + 1)) last++;
        rh_text_format(text, "%s %d", ranges++ ? "," : "", first);
        if (last > first) rh_text_format(text, "-%d", last);
        left -= last - first + 1;
        first = last;
    }
    if (left) rh_text_format(text, " and %d more", left);
}

void rh_op_set_format(rh_op_sets sets, int set, rh_text *text) {
    format((some_ranks){sets.ranks, .set_of = sets.set_of, .set = set}, text);
}

void rh_op_ranks_format(const rh_graph *graph, const rh_op *op, rh_text *text) {
    format((some_ranks){graph->ranks, .on = op->on}, text);
}
