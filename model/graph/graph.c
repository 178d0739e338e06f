/* Builds a graph, and looks things up in it. */
#include "model/graph/graph.h"

#include <stdlib.h>
#include <string.h>

static const char *const memory_names[] = {[RH_HOST] = "host", [RH_DEVICE] = "device"};

const rh_op rh_default_op = {
    .share = 1,
    .noise = -1,
    .host_us = -1,
    .pieces = 1,
    .chunks = 1,
    .derived = {.chunk = {0, 1}, .group = RH_NONE, .bundle = {0, 1}, .piece = {0, 1}},
    .call_factor = 1,
    .target = RH_NONE,
    .to_host = RH_NONE,
    .to_device = RH_NONE};

rh_words rh_memory_names(void) { return RH_WORDS(memory_names); }
const char *rh_memory_name(rh_memory memory) { return memory_names[memory]; }

rh_graph *rh_graph_create(const char *source, rh_error *error) {
    rh_arena arena = {0};
    rh_graph *graph = RH_NEW(&arena, rh_graph, 1);
    const char *copy = rh_arena_string(&arena, source);
    rh_rewritten_graphs *rewritten = RH_NEW(&arena, rh_rewritten_graphs, 1);
    if (!rh_arena_ok(&arena, error)) {
        rh_arena_free(&arena);
        return NULL;
    }
    *graph = (rh_graph){
        .arena = arena, .source = copy, .name = "graph", .ranks = 1, .rewritten = rewritten};
    return graph;
}

void rh_graph_free(rh_graph *graph) {
    if (!graph) return;
    for (rh_graph *kept = graph->rewritten->newest, *older; kept; kept = older) {
        older = kept->older;
        rh_graph_free(kept);
    }
    rh_arena_free(&graph->arena);
}

/* Checks a channel or an op that is to join `count` others. */
static bool check_new(const char *name, int count, const char *what, rh_error *error) {
    if (!name || !*name) return RH_REFUSE(error, "a name cannot be empty");
    if (strlen(name) > RH_MAX_NAME_BYTES)
        return RH_REFUSE(error, "a name is longer than the limit of %d bytes", RH_MAX_NAME_BYTES);
    for (; *name; name++)
        if ((unsigned char)*name < ' ' || *name == 0x7F)
            return RH_REFUSE(error, "a name cannot hold control characters");
    return count < RH_MAX_OPS || RH_REFUSE(error, "more %s than the limit of %d", what, RH_MAX_OPS);
}

rh_channel *rh_graph_add_channel(rh_graph *graph, const char *name, rh_error *error) {
    if (!check_new(name, graph->channel_count, "channels", error)) return NULL;
    rh_channel channel = {.name = rh_arena_string(&graph->arena, name)};
    if (channel.name)
        (void)RH_APPEND(&graph->arena, graph->channels, graph->channel_count, channel);
    return rh_arena_ok(&graph->arena, error) ? &graph->channels[graph->channel_count - 1] : NULL;
}

rh_op *rh_graph_add_op(rh_graph *graph, const char *name, rh_op_kind kind, int parent,
                       rh_error *error) {
    bool declared = graph->declared_count == 0;
    if (declared && !check_new(name, graph->op_count, "ops", error)) return NULL;
    int depth = 0;
    for (int outer = parent; outer != RH_NONE; outer = graph->ops[outer].parent) depth++;
    if (depth > RH_MAX_NESTING) {
        RH_REFUSE(error, "groups and choices nest deeper than the limit of %d", RH_MAX_NESTING);
        return NULL;
    }
    rh_op op = rh_default_op;
    op.name = rh_arena_string(&graph->arena, name);
    op.kind = kind;
    op.parent = parent;
    op.end = graph->op_count + 1;
    if (parent != RH_NONE) {
        op.on = graph->ops[parent].on;
        op.stream = graph->ops[parent].stream;
        op.capturable = graph->ops[parent].capturable;
    }
    if (!graph->arena.failed) (void)RH_APPEND(&graph->arena, graph->ops, graph->op_count, op);
    if (!rh_arena_ok(&graph->arena, error)) return NULL;
    for (; declared && parent != RH_NONE; parent = graph->ops[parent].parent)
        graph->ops[parent].end = op.end;
    return &graph->ops[op.end - 1];
}

rh_op *rh_graph_add_member(rh_graph *graph, int parent, const char *name, rh_op_kind kind,
                           rh_error *error) {
    const char *whole = rh_arena_format(&graph->arena, "%s/%s", graph->ops[parent].name, name);
    return rh_arena_ok(&graph->arena, error) ? rh_graph_add_op(graph, whole, kind, parent, error)
                                             : NULL;
}

bool rh_graph_add_after(rh_graph *graph, int op, const char *name, rh_error *error) {
    rh_op *later = &graph->ops[op];
    const char *copy = rh_arena_string(&graph->arena, name);
    return (copy && RH_APPEND(&graph->arena, later->after, later->after_count, copy)) ||
           rh_out_of_memory(error);
}

bool rh_graph_add_after_previous(rh_graph *graph, int op, const char *name, rh_error *error) {
    rh_op *later = &graph->ops[op];
    const char *copy = rh_arena_string(&graph->arena, name);
    return (copy &&
            RH_APPEND(&graph->arena, later->after_previous, later->after_previous_count, copy)) ||
           rh_out_of_memory(error);
}

static int compare_name(const void *name, const void *op) {
    return strcmp(name, (*(const rh_op *const *)op)->name);
}

int rh_graph_find(const rh_graph *graph, const char *name) {
    const rh_op *const *found =
        bsearch(name, graph->by_name, (size_t)graph->op_count, sizeof(rh_op *), compare_name);
    return found ? (int)(*found - graph->ops) : RH_NONE;
}

bool rh_graph_locate(const rh_graph *graph, int op, rh_error *error) {
    const rh_op *ops = graph->ops;
    if (rh_op_is_staging(&ops[op])) op = ops[op].target;
    for (op = rh_graph_owner(graph, op); op != RH_NONE; op = ops[op].parent) {
        int parent = ops[op].parent;
        int index = 0;
        for (int sibling = parent + 1; sibling < op; sibling = ops[sibling].end) index++;
        bool in_choice = parent != RH_NONE && rh_op_picks_one(&ops[parent]);
        rh_error_locate(error, "%s[%d] \"%s\"", in_choice ? "of" : "ops", index, ops[op].name);
    }
    return rh_error_locate(error, "%s", graph->source);
}

bool rh_graph_has_messages(const rh_graph *graph) {
    for (const rh_op *op = graph->ops; op < graph->ops + graph->op_count; op++)
        if (rh_op_sends(op) && op->channel->message_count) return true;
    return false;
}

bool rh_graph_count_messages(const rh_graph *graph, int op, long more, int limit, long *count,
                             rh_error *error) {
    *count += more;
    return *count <= limit ||
           RH_OP_REFUSE(graph, op, error, "more messages than the limit of %d a step", limit);
}

double rh_op_buffer_bytes(const rh_op *op, bool sends, int rank) {
    const rh_channel *channel = rh_op_named_channel(op);
    if (!rh_op_has_call(op))
        return rh_channel_bytes(channel, rh_channel_side(channel, sends), rank);
    const rh_membership *member = &op->memberships[rank];
    if (!member->shape.ranks) return 0;
    return (sends ? rh_collective_input_bytes : rh_collective_output_bytes)(&member->shape,
                                                                            member->place);
}

int rh_graph_first_gpu_user(const rh_graph *graph) {
    for (int op = 0; op < graph->op_count; op++)
        if (rh_op_is_on_stream(&graph->ops[op]) || graph->ops[op].memory == RH_DEVICE) return op;
    return RH_NONE;
}
