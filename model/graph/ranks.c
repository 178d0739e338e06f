/* Which ranks run which ops: checks "on", and sorts the ranks into those with the same ops. */
#include "model/graph/graph.h"

#include <string.h>

bool rh_graph_set_ranks(rh_graph *graph, int index, const bool *on, rh_error *error) {
    rh_op *op = &graph->ops[index];
    int count = 0;
    for (int rank = 0; rank < graph->ranks; rank++) {
        if (on[rank] && op->parent != RH_NONE && !rh_op_runs_on_rank(&graph->ops[op->parent], rank))
            return RH_REFUSE(error, "has rank %d, but \"%s\" around it does not run there", rank,
                             graph->ops[op->parent].name);
        count += on[rank];
    }
    if (!count) return RH_REFUSE(error, "has no rank; leave \"on\" out for all ranks");
    if (count == graph->ranks) return true;
    if ((long)graph->ranks * ++graph->restricted_count > RH_MAX_RANKS_TIMES_ON)
        return RH_REFUSE(error, "%d ranks times %d ops with \"on\" is more than the limit of %d",
                         graph->ranks, graph->restricted_count, RH_MAX_RANKS_TIMES_ON);
    op->on = rh_arena_copy(&graph->arena, on, (size_t)graph->ranks, sizeof *on);
    return rh_arena_ok(&graph->arena, error);
}

bool rh_ops_have_same_ranks(const rh_graph *graph, const rh_op *a, const rh_op *b) {
    return a->on == b->on || (a->on && b->on && memcmp(a->on, b->on, (size_t)graph->ranks) == 0);
}

bool rh_ops_share_a_rank(const rh_graph *graph, const rh_op *a, const rh_op *b) {
    if (!a->on || !b->on) return true;
    RH_EACH (rank, graph->op_sets)
        if (a->on[*rank] && b->on[*rank]) return true;
    return false;
}

bool rh_graph_find_op_sets(rh_graph *graph, rh_arena *arena) {
    RH_CLEANUP(rh_arena_free) rh_arena scratch = {0};
    int *set_of = RH_NEW(arena, int, graph->ranks), *firsts = RH_NEW(arena, int, graph->ranks);
    int *renamed = RH_NEW(&scratch, int, 2 * graph->ranks); /* by set, and by whether it runs */
    arena->failed |= scratch.failed;
    if (arena->failed) return false;
    int count = 1;
    for (const rh_op *op = graph->ops; op < graph->ops + graph->op_count; op++) {
        if (!op->on || rh_op_has_members(op)) continue;
        for (int i = 0; i < 2 * count; i++) renamed[i] = RH_NONE;
        count = 0;
        for (int rank = 0; rank < graph->ranks; rank++) {
            int *set = &renamed[2 * set_of[rank] + op->on[rank]];
            if (*set == RH_NONE) firsts[ *set = count++] = rank;
            set_of[rank] = *set;
        }
    }
    graph->op_set_of = set_of;
    graph->op_sets = (rh_op_list){firsts, count};
    return true;
}

/* Whether something of it runs on the rank, whatever is chosen. */
static bool is_present(const rh_graph *graph, int index, int rank) {
    const rh_op *op = &graph->ops[index];
    if (!rh_op_has_members(op)) return rh_op_runs_on_rank(op, rank);
    for (int member = index + 1; member < op->end; member = graph->ops[member].end)
        if (is_present(graph, member, rank) != rh_op_picks_one(op)) return !rh_op_picks_one(op);
    return rh_op_picks_one(op);
}

int rh_graph_rank_without(const rh_graph *graph, int op, int named) {
    if (!graph->restricted_count) return RH_NONE;
    RH_EACH (rank, graph->op_sets)
        if (rh_op_runs_on_rank(&graph->ops[op], *rank) && !is_present(graph, named, *rank))
            return *rank;
    return RH_NONE;
}

bool rh_graph_settle_wait_ranks(rh_graph *graph, int index, rh_error *error) {
    rh_op *wait = &graph->ops[index];
    const rh_op *target = &graph->ops[wait->target];
    bool has_own = wait->on != (wait->parent == RH_NONE ? NULL : graph->ops[wait->parent].on);
    if (wait->on == target->on) return true;
    for (int rank = 0; rank < graph->ranks; rank++) {
        bool waits = rh_op_runs_on_rank(wait, rank);
        if (waits != rh_op_runs_on_rank(target, rank) && (has_own || !waits))
            return RH_OP_REFUSE(
                graph, index, error, "%s on rank %d, but \"%s\" %s; a wait runs where its op does",
                waits ? "runs" : "does not run", rank, target->name, waits ? "does not" : "does");
    }
    wait->on = target->on;
    return true;
}

bool rh_graph_check_message_ranks(const rh_graph *graph, int index, rh_error *error) {
    const rh_op *op = &graph->ops[index];
    const rh_channel *channel = rh_op_named_channel(op);
    for (int i = 0; op->on && i < channel->message_count; i++) {
        rh_message message = channel->messages[i];
        bool lacks_sender = !rh_op_only_receives(op) && !op->on[message.from];
        if (lacks_sender || (!rh_op_only_sends(op) && !op->on[message.to]))
            return RH_OP_REFUSE(graph, index, error,
                                "does not run on rank %d, but channel \"%s\" has a message from "
                                "rank %d to rank %d; add the rank to \"on\", or give that message "
                                "a channel of its own",
                                lacks_sender ? message.from : message.to, channel->name,
                                message.from, message.to);
    }
    return true;
}

bool rh_graph_restrict_team(rh_graph *graph, int index, rh_error *error) {
    rh_op *op = &graph->ops[index];
    if (!op->on) return true;
    double *team = RH_NEW(&graph->arena, double, graph->ranks);
    RH_TRY(rh_arena_ok(&graph->arena, error));
    for (int rank = 0; rank < graph->ranks; rank++)
        team[rank] = op->on[rank] ? rh_on_rank(op->team, rank) : -1;
    op->team.each = team;
    return true;
}

double rh_part_of_ranks(const rh_graph *graph, const rh_op *op) {
    if (!op->on) return 1;
    double count = 0;
    for (int rank = 0; rank < graph->ranks; rank++) count += op->on[rank];
    return count / graph->ranks;
}
