/* Resolves a graph: looks its names up, plans collectives and adds the staging copies. */
#include "model/graph/graph.h"

#include "base/os/free_memory.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_ENDS = 4000000, /* a channel, and an op with messages, has an end on each rank */
    MOST_PIECES = 1000000,
    MOST_TWINS_TRIED = 64
};

/* Refuses parts that multiply to more than the limits, before memory is taken for them. */
static bool check_size(const rh_graph *graph, rh_error *error) {
    long users = graph->channel_count;
    long pieces = 0;
    for (int op = 0; op < graph->op_count; op++) {
        users += rh_op_has_messages(&graph->ops[op]);
        pieces += graph->ops[op].pieces;
        if (pieces > MOST_PIECES)
            return RH_OP_REFUSE(graph, op, error,
                                "the ops so far have more \"pieces\" than the limit of %d",
                                MOST_PIECES);
    }
    return users * graph->ranks <= MOST_ENDS ||
           RH_REFUSE(error,
                     "%s: %d ranks times %ld channels and ops with messages is more than the limit "
                     "of %d",
                     graph->source, graph->ranks, users, MOST_ENDS);
}

/* The ops within a group or choice, at any depth; 1 for any other op. */
static long breadth(const rh_graph *graph, int op) {
    return rh_op_has_members(&graph->ops[op]) ? graph->ops[op].end - op - 1 : 1;
}

/* Unknown names count for nothing. */
static bool check_dependence_count(const rh_graph *graph, rh_error *error) {
    long count = 0;
    for (int op = 0; op < graph->op_count; op++)
        for (int i = -graph->ops[op].after_previous_count; i < graph->ops[op].after_count; i++) {
            const rh_op *later = &graph->ops[op];
            int named =
                rh_graph_find(graph, i < 0 ? later->after_previous[-i - 1] : later->after[i]);
            if (named == RH_NONE) return true;
            count += breadth(graph, op) * breadth(graph, named);
            if (count > RH_MAX_DEPENDENCES)
                return RH_OP_REFUSE(graph, op, error, "more dependences than the limit of %d",
                                    RH_MAX_DEPENDENCES);
        }
    return true;
}

static int compare_ops(const void *a, const void *b) {
    const rh_op *left = *(const rh_op *const *)a;
    const rh_op *right = *(const rh_op *const *)b;
    int order = strcmp(left->name, right->name);
    return order ? order : (left > right) - (left < right);
}

static bool index_names(rh_graph *graph, rh_error *error) {
    const rh_op **sorted = RH_NEW(&graph->arena, const rh_op *, graph->op_count);
    if (!sorted) return rh_out_of_memory(error);
    for (int op = 0; op < graph->op_count; op++) sorted[op] = &graph->ops[op];
    qsort(sorted, (size_t)graph->op_count, sizeof(rh_op *), compare_ops);
    graph->by_name = sorted;
    for (int i = 1; i < graph->op_count; i++)
        if (strcmp(sorted[i - 1]->name, sorted[i]->name) == 0)
            return RH_OP_REFUSE(graph, (int)(sorted[i] - graph->ops), error,
                                "the name \"%s\" is used twice", sorted[i]->name);
    return true;
}

static bool resolve_wait(rh_graph *graph, int op, rh_error *error) {
    int target = rh_graph_find_named(graph, op, "for", graph->ops[op].subject, error);
    if (target == RH_NONE) return false;
    if (!rh_op_can_be_awaited(&graph->ops[target]))
        return RH_OP_REFUSE(
            graph, op, error,
            "\"for\" names \"%s\", a %s op; a wait is for a send, recv, collective or exchange",
            graph->ops[target].name, rh_op_kind_name(graph->ops[target].kind));
    if (graph->ops[target].via == RH_VIA_NCCL)
        return RH_OP_REFUSE(graph, op, error,
                            "\"for\" names \"%s\", which goes via NCCL and so has no wait; name it "
                            "in the \"after\" of what needs it",
                            graph->ops[target].name);
    graph->ops[op].target = target;
    for (int i = target; i < graph->ops[target].end; i++) graph->ops[i].has_wait = true;
    return rh_graph_settle_wait_ranks(graph, op, error);
}

/* Finds the team whose first member is `rank`, if there is one, and its algorithm. */
static bool leads_team(const rh_op *op, int rank, const int *algorithms, rh_team *team,
                       int *algorithm) {
    const rh_membership *leader = &op->memberships[rank];
    if (!leader->shape.ranks || leader->place) return false;
    *team = (rh_team){leader->shape, leader->members, team->ranks_per_node};
    *algorithm = algorithms ? algorithms[rank] : rh_team_first_algorithm(team);
    return true;
}

long rh_graph_count_collective(rh_graph *graph, int index, const int *algorithms,
                               int ranks_per_node) {
    rh_team team = {.ranks_per_node = ranks_per_node};
    long count = 0;
    for (int rank = 0, algorithm = 0; rank < graph->ranks; rank++)
        if (leads_team(&graph->ops[index], rank, algorithms, &team, &algorithm))
            count += rh_collective_count(&team, algorithm, &graph->arena);
    return count;
}

bool rh_graph_plan_collective(rh_graph *graph, int index, const int *algorithms, int ranks_per_node,
                              rh_error *error) {
    rh_op *op = &graph->ops[index];
    rh_channel *plan = RH_NEW(&graph->arena, rh_channel, 1);
    op->channel = plan;
    long count = rh_graph_count_collective(graph, index, algorithms, ranks_per_node);
    RH_TRY(rh_arena_ok(&graph->arena, error));
    bool ok = rh_collective_reserve(plan, count, &graph->arena, error);
    rh_team team = {.ranks_per_node = ranks_per_node};
    for (int rank = 0, algorithm = 0; ok && rank < graph->ranks; rank++)
        if (leads_team(op, rank, algorithms, &team, &algorithm))
            ok = rh_collective_plan(&team, algorithm, plan, &graph->arena, error);
    if (!ok) return rh_graph_locate(graph, index, error);
    return rh_channel_index(plan, graph->ranks, &graph->arena) || rh_out_of_memory(error);
}

static bool are_equal(rh_per_rank a, rh_per_rank b, int ranks) {
    for (int rank = 0; rank < (a.each || b.each ? ranks : 1); rank++)
        if (rh_on_rank(a, rank) != rh_on_rank(b, rank)) return false;
    return true;
}

/* Equal calls share their teams and their messages. */
static int find_twin(const rh_graph *graph, int index) {
    const rh_op *op = &graph->ops[index];
    for (int earlier = index - 1, tried = 0; earlier >= 0 && tried < MOST_TWINS_TRIED; earlier--) {
        const rh_op *other = &graph->ops[earlier];
        if (!rh_op_has_call(other)) continue;
        if (other->call == op->call && other->root == op->root && other->via == op->via &&
            are_equal(other->bytes, op->bytes, graph->ranks) &&
            are_equal(other->team, op->team, graph->ranks))
            return other->twin;
        tried++;
    }
    return index;
}

static bool form_teams(rh_graph *graph, int index, rh_error *error) {
    rh_op *op = &graph->ops[index];
    rh_collective_shape whole = {op->call, graph->ranks, op->root, op->bytes};
    RH_TRY(rh_graph_restrict_team(graph, index, error));
    op->twin = find_twin(graph, index);
    op->memberships = op->twin == index ? rh_form_teams(&whole, op->team, &graph->arena)
                                        : graph->ops[op->twin].memberships;
    RH_TRY(rh_arena_ok(&graph->arena, error));
    for (int rank = 0; rank < graph->ranks && !rh_call_may_be_uneven(op->call); rank++)
        if (op->memberships[rank].shape.bytes.each)
            return RH_OP_REFUSE(graph, index, error,
                                "\"bytes\" must be the same on all ranks for %s",
                                rh_call_name(op->call));
    return !rh_op_is_nccl(op) || rh_graph_identify_teams(graph, index, error);
}

static bool resolve_post_ahead(rh_graph *graph, int op, rh_error *error) {
    int target = rh_graph_find_named(graph, op, "for", graph->ops[op].subject, error);
    if (target == RH_NONE) return false;
    if (!rh_op_only_receives(&graph->ops[target]))
        return RH_OP_REFUSE(graph, op, error, "only a recv can be posted ahead");
    graph->ops[op].target = target;
    graph->ops[target].is_posted_ahead = true;
    return true;
}

/* A member has one number for its chunk. */
static bool check_chunks(const rh_graph *graph, int index, rh_error *error) {
    for (int outer = graph->ops[index].parent; outer != RH_NONE; outer = graph->ops[outer].parent)
        if (graph->ops[outer].chunks > 1)
            return RH_OP_REFUSE(graph, index, error,
                                "has \"chunks\", and so has \"%s\" around it; give them to one",
                                graph->ops[outer].name);
    return true;
}

static bool resolve_op(rh_graph *graph, int index, rh_error *error) {
    rh_op *op = &graph->ops[index];
    if (rh_op_is_wait(op)) return resolve_wait(graph, index, error);
    if (rh_op_posts_ahead(op)) return resolve_post_ahead(graph, index, error);
    if (op->chunks > 1) RH_TRY(check_chunks(graph, index, error));
    if (rh_op_has_members(op) && op->end == index + 1)
        return RH_OP_REFUSE(graph, index, error, "is empty; to do nothing, use a cpu op of 0 us");
    if (rh_op_has_key(op, RH_KEY_VIA)) RH_TRY(rh_graph_check_via(graph, index, error));
    graph->has_nccl |= rh_op_is_nccl(op);
    if (!rh_op_has_key(op, RH_KEY_CHANNEL)) return true;
    rh_words names = RH_WORDS_N(graph->channels, graph->channel_count);
    int channel = rh_words_find(names, op->subject);
    if (channel < 0) {
        RH_OP_REFUSE(graph, index, error,
                     "\"channel\" names \"%.200s\", which is not in \"channels\"", op->subject);
        return rh_words_suggest(names, op->subject, error);
    }
    *(rh_op_has_algorithms(op) ? &op->edges : &op->channel) = &graph->channels[channel];
    return rh_graph_check_message_ranks(graph, index, error);
}

/* Planning is slow, so an algorithm of an exchange is first taken to send each edge once. */
static bool resolve_ops(rh_graph *graph, rh_error *error) {
    long message_count = 0;
    for (int index = 0; index < graph->op_count; index++) {
        const rh_op *op = &graph->ops[index];
        RH_TRY(resolve_op(graph, index, error));
        const rh_channel *sent = rh_op_named_channel(&graph->ops[rh_graph_owner(graph, index)]);
        if (rh_op_sends(op) && sent)
            RH_TRY(rh_graph_count_messages(graph, index, sent->message_count, RH_MAX_MESSAGES,
                                           &message_count, error));
    }
    return true;
}

/* Plans the exchanges, and counts all messages. Those of the collectives are not yet written. */
static bool check_messages_fit(rh_graph *graph, rh_error *error) {
    long on_channels = 0, in_all = 0, unwritten = 0;
    for (int index = 0; index < graph->op_count; index++) {
        const rh_op *op = &graph->ops[index];
        if (!rh_op_sends(op)) continue;
        if (rh_op_is_algorithm(op)) RH_TRY(rh_graph_plan_exchange(graph, index, error));
        if (rh_op_has_call(op)) RH_TRY(form_teams(graph, index, error));
        long count = rh_op_has_call(op) ? rh_graph_count_collective(graph, index, NULL, 1)
                                        : op->channel->message_count;
        if (!rh_op_has_call(op))
            RH_TRY(
                rh_graph_count_messages(graph, index, count, RH_MAX_MESSAGES, &on_channels, error));
        else if (op->twin == index)
            unwritten += count;
        RH_TRY(rh_graph_count_messages(graph, index, count, RH_MAX_SIMULATED_MESSAGES, &in_all,
                                       error));
    }
    return rh_count_that_fits(1, (double)unwritten * RH_MESSAGE_BYTES, 0, "the graph", error) ||
           rh_error_locate(error, "%s", graph->source);
}

static bool plan_messages(rh_graph *graph, rh_error *error) {
    for (int channel = 0; channel < graph->channel_count; channel++)
        if (!rh_channel_index(&graph->channels[channel], graph->ranks, &graph->arena))
            return rh_out_of_memory(error);
    RH_TRY(check_messages_fit(graph, error));
    for (int index = 0; index < graph->op_count; index++) {
        rh_op *op = &graph->ops[index];
        if (!rh_op_has_call(op)) continue;
        if (op->twin == index) RH_TRY(rh_graph_plan_collective(graph, index, NULL, 1, error));
        op->first_plan = op->channel = graph->ops[op->twin].channel;
    }
    return true;
}

static bool check_messages_end(const rh_graph *graph, rh_error *error) {
    for (int index = 0; index < graph->op_count; index++) {
        const rh_op *op = &graph->ops[index];
        if (!rh_op_is_point_to_point(op)) continue;
        if (!op->has_wait && !rh_op_is_nccl(op))
            return RH_OP_REFUSE(graph, index, error,
                                "has no wait; add a wait op that is \"for\" it");
        const rh_op *other = graph->ops, *end = graph->ops + graph->op_count;
        while (other < end && !rh_op_is_other_end(op, other)) other++;
        if (other == end)
            return RH_OP_REFUSE(graph, index, error, "channel \"%s\" has no %s op%s", op->subject,
                                rh_op_sends(op) ? "recv" : "send",
                                !graph->has_nccl    ? ""
                                : rh_op_is_nccl(op) ? " via NCCL"
                                                    : " via MPI");
    }
    return true;
}

/* `earlier` has the results for the lower ranks. */
static double staged_bytes(const rh_op *op, rh_memory to, int rank, const double *earlier) {
    /* These give all members the same, which takes long to add up where blocks differ. */
    bool is_shared = to == RH_DEVICE && (op->call == RH_ALLGATHER || op->call == RH_ALLTOALL);
    if (is_shared && op->memberships[rank].place) return earlier[op->memberships[rank].members[0]];
    return rh_op_buffer_bytes(op, to == RH_HOST, rank);
}

static bool add_staging_copy(rh_graph *graph, int op, rh_memory to, rh_error *error) {
    const char *name =
        rh_arena_format(&graph->arena, "%s/to_%s", graph->ops[op].name, rh_memory_name(to));
    double *bytes = RH_NEW(&graph->arena, double, graph->ranks);
    if (!rh_arena_ok(&graph->arena, error)) return false;
    rh_op *copy = rh_graph_add_op(graph, name, RH_OP_COPY, graph->ops[op].parent, error);
    if (!copy) return false;
    for (int rank = 0; rank < graph->ranks; rank++)
        bytes[rank] = staged_bytes(&graph->ops[op], to, rank, bytes);
    copy->bytes.each = bytes;
    copy->memory = to;
    copy->target = op;
    copy->derived = graph->ops[op].derived;
    copy->derived.sources = (rh_op_list){0};
    copy->on = graph->ops[op].on;
    copy->stream = graph->ops[op].stream;
    copy->capturable = graph->ops[op].capturable;
    for (rh_op *served = &graph->ops[op]; served < graph->ops + graph->ops[op].end; served++)
        *(to == RH_HOST ? &served->to_host : &served->to_device) = graph->op_count - 1;
    return true;
}

static bool add_staging_copies(rh_graph *graph, rh_error *error) {
    graph->declared_count = graph->op_count;
    for (int op = 0; op < graph->declared_count; op++) {
        const rh_op *served = &graph->ops[op];
        if (!rh_op_has_key(served, RH_KEY_MEMORY) || served->memory == RH_HOST) continue;
        if (served->via == RH_VIA_NCCL) continue;
        bool goes_out = !rh_op_only_receives(served), comes_in = !rh_op_only_sends(served);
        if (goes_out) RH_TRY(add_staging_copy(graph, op, RH_HOST, error));
        if (comes_in) RH_TRY(add_staging_copy(graph, op, RH_DEVICE, error));
    }
    return true;
}

bool rh_graph_resolve(rh_graph *graph, rh_error *error) {
    if (!graph->op_count) return RH_REFUSE(error, "%s: the graph has no ops", graph->source);
    RH_TRY(check_size(graph, error));
    RH_TRY(index_names(graph, error));
    RH_TRY(check_dependence_count(graph, error));
    RH_TRY(resolve_ops(graph, error));
    if (!rh_graph_find_op_sets(graph, &graph->arena)) return rh_out_of_memory(error);
    rh_graph_match_captures(graph);
    RH_TRY(plan_messages(graph, error));
    RH_TRY(add_staging_copies(graph, error));
    RH_TRY(index_names(graph, error)); /* now with those of the copies */
    RH_TRY(rh_graph_derive_dependences(graph, error));
    return check_messages_end(graph, error);
}
