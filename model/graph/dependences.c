/* Turns "after" and "after_previous" into dependences between the ops that get scheduled. */
#include "model/graph/graph.h"

/* The choice that hides `named` from `op`, or RH_NONE. */
static int hiding_choice(const rh_graph *graph, int op, int named) {
    for (int inner = named; graph->ops[inner].parent != RH_NONE; inner = graph->ops[inner].parent) {
        int outer = graph->ops[inner].parent;
        if (rh_op_picks_one(&graph->ops[outer]) && !rh_graph_is_within(graph, op, inner))
            return outer;
    }
    return RH_NONE;
}

int rh_graph_find_named(const rh_graph *graph, int op, const char *key, const char *name,
                        rh_error *error) {
    int named = rh_graph_find(graph, name);
    if (named == RH_NONE || rh_op_is_staging(&graph->ops[named])) {
        int declared = graph->declared_count ? graph->declared_count : graph->op_count;
        RH_OP_REFUSE(graph, op, error, "\"%s\" names \"%.200s\", which is no op", key, name);
        rh_words_suggest(RH_WORDS_N(graph->ops, declared), name, error);
        return RH_NONE;
    }
    int choice = hiding_choice(graph, op, named);
    if (choice == RH_NONE) return named;
    RH_OP_REFUSE(
        graph, op, error,
        "\"%s\" names \"%s\", which is inside an alternative of \"%s\" and may not be chosen", key,
        name, graph->ops[choice].name);
    return RH_NONE;
}

/* A lack of memory sticks to the arena. Each op gets all its needs before the next gets any, so one
 * that has `needed` already is the last in its `needed_by`. */
static void add_need(rh_graph *graph, int op, int needed) {
    if (needed == RH_NONE) return;
    rh_op_list *needs = &graph->ops[op].needs, *users = &graph->ops[needed].needed_by;
    if (users->count && users->items[users->count - 1] == op) return;
    (void)RH_APPEND(&graph->arena, needs->items, needs->count, needed);
    (void)RH_APPEND(&graph->arena, users->items, users->count, op);
}

/* The staging copy that brings to the device what has arrived once `op` is done, or RH_NONE. */
static int copy_after(const rh_graph *graph, int index) {
    const rh_op *op = &graph->ops[index];
    if (rh_op_is_wait(op)) return graph->ops[op->target].to_device;
    return rh_op_is_blocking_collective(op) ? op->to_device : RH_NONE;
}

/* The host has ended its own ops of the step before, so only those on streams can be outstanding.
 */
static void add_previous_need(rh_graph *graph, int op, int needed) {
    if (needed == RH_NONE || !rh_op_is_on_stream(&graph->ops[needed])) return;
    rh_op_list *needs = &graph->ops[op].needs_previous;
    (void)RH_APPEND(&graph->arena, needs->items, needs->count, needed);
}

static bool are_other_chunks(const rh_op *a, const rh_op *b) {
    return a->derived.group != RH_NONE && a->derived.group == b->derived.group &&
           a->derived.chunk.index != b->derived.chunk.index;
}

/* A post ahead belongs to the next step, so nothing in this one needs it. */
static void need_members(rh_graph *graph, int op, int named, bool is_previous) {
    void (*add)(rh_graph *, int, int) = is_previous ? add_previous_need : add_need;
    for (int member = named; member < graph->ops[named].end; member++) {
        if (rh_op_has_members(&graph->ops[member]) || rh_op_posts_ahead(&graph->ops[member]))
            continue;
        if (!is_previous && are_other_chunks(&graph->ops[op], &graph->ops[member])) continue;
        if (!rh_ops_share_a_rank(graph, &graph->ops[op], &graph->ops[member])) continue;
        add(graph, op, member);
        add(graph, op, copy_after(graph, member));
    }
}

/* Makes `op` need the op that `holder` names. */
static bool need_named(rh_graph *graph, int op, int holder, const char *name, bool is_previous,
                       rh_error *error) {
    const char *key = is_previous ? "after_previous" : "after";
    int named = rh_graph_find_named(graph, holder, key, name, error);
    if (named == RH_NONE) return false;
    int rank = rh_graph_rank_without(graph, op, named);
    if (rank != RH_NONE && !rh_ops_share_a_rank(graph, &graph->ops[holder], &graph->ops[named]))
        return RH_OP_REFUSE(graph, holder, error,
                            "\"%s\" names \"%s\", which runs on none of its ranks; ranks wait for "
                            "each other only through messages, so add a send and a recv",
                            key, name);
    if (rank != RH_NONE && !graph->ops[holder].after_where_present)
        return RH_OP_REFUSE(
            graph, holder, error,
            "\"%s\" names \"%s\", which does not run on rank %d, as \"%s\" does; "
            "ranks wait for each other only through messages. If the other ranks need "
            "nothing, add \"after_where_present\": true",
            key, name, rank, graph->ops[rh_graph_owner(graph, op)].name);
    need_members(graph, op, named, is_previous);
    return true;
}

/* Makes `op` need what `holder` and the groups and choices around it come after. */
static bool need_after(rh_graph *graph, int op, int holder, rh_error *error) {
    for (; holder != RH_NONE; holder = graph->ops[holder].parent) {
        const rh_op *later = &graph->ops[holder];
        for (int i = 0; i < later->after_count; i++)
            RH_TRY(need_named(graph, op, holder, later->after[i], false, error));
        for (int i = 0; i < later->after_previous_count; i++)
            RH_TRY(need_named(graph, op, holder, later->after_previous[i], true, error));
    }
    return true;
}

static bool derive_needs(rh_graph *graph, int index, rh_error *error) {
    const rh_op *op = &graph->ops[index];
    if (!rh_op_is_staging(op)) {
        RH_TRY(need_after(graph, index, index, error));
        if (op->target != RH_NONE) need_members(graph, index, op->target, false);
        add_need(graph, index, op->to_host);
        /* It receives where that copy reads. */
        add_previous_need(graph, index, op->to_device);
    } else if (op->memory == RH_HOST) {
        RH_TRY(need_after(graph, index, op->target, error));
        /* A call in place sends what that copy brought. */
        add_previous_need(graph, index, graph->ops[op->target].to_device);
    } else {
        for (int arrival = 0; arrival < graph->declared_count; arrival++)
            if (copy_after(graph, arrival) == index) add_need(graph, index, arrival);
    }
    return rh_arena_ok(&graph->arena, error);
}

/* A staging copy stands beside the first op that it serves. */
static void list_in_file_order(rh_graph *graph, int *listed) {
    int count = 0;
    for (int op = 0; op < graph->declared_count; op++) {
        if (rh_op_has_members(&graph->ops[op])) continue;
        int before = graph->ops[op].to_host, after = copy_after(graph, op);
        if (before != RH_NONE && graph->ops[before].needed_by.items[0] == op)
            listed[count++] = before;
        listed[count++] = op;
        if (after != RH_NONE && graph->ops[after].needs.items[0] == op) listed[count++] = after;
    }
    graph->in_file_order = (rh_op_list){listed, count};
}

static int unsorted_need(const rh_graph *graph, int op, const int *missing) {
    RH_EACH (need, graph->ops[op].needs)
        if (missing[*need]) return *need;
    return op;
}

/* Every op that could not be sorted needs another such op, so following them ends in a cycle. */
static bool refuse_cycle(const rh_graph *graph, const int *missing, rh_error *error) {
    int start = 0;
    while (!missing[start]) start++;
    for (int i = 0; i < graph->op_count; i++) start = unsorted_need(graph, start, missing);
    RH_OP_REFUSE(graph, start, error, "is on a cycle of dependences: \"%s\"",
                 graph->ops[start].name);
    int op = start;
    do {
        op = unsorted_need(graph, op, missing);
        rh_error_append(error, " after \"%s\"", graph->ops[op].name);
    } while (op != start);
    return false;
}

bool rh_graph_derive_dependences(rh_graph *graph, rh_error *error) {
    for (int op = 0; op < graph->op_count; op++)
        if (!rh_op_has_members(&graph->ops[op])) RH_TRY(derive_needs(graph, op, error));
    int *listed = RH_NEW(&graph->arena, int, graph->op_count);
    int *missing = RH_NEW(&graph->arena, int, graph->op_count);
    int *sorted = RH_NEW(&graph->arena, int, graph->op_count);
    RH_TRY(rh_arena_ok(&graph->arena, error));
    list_in_file_order(graph, listed);
    int count = 0;
    RH_EACH (op, graph->in_file_order) {
        missing[*op] = graph->ops[*op].needs.count;
        if (!missing[*op]) sorted[count++] = *op;
    }
    for (int next = 0; next < count; next++)
        RH_EACH (later, graph->ops[sorted[next]].needed_by)
            if (--missing[*later] == 0) sorted[count++] = *later;
    graph->in_dependence_order = (rh_op_list){sorted, count};
    return count == graph->in_file_order.count || refuse_cycle(graph, missing, error);
}
