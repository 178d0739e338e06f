/* What the kinds of rewrite have in common: the layout that they mark, and their table's row. */
#ifndef RH_MODEL_REWRITES_LAYOUT_H
#define RH_MODEL_REWRITES_LAYOUT_H

#include "model/rewrites/rewrites.h"

/** Into how many parts an op or a channel falls: the product of these, each 1 or more. */
typedef struct {
    int chunks, bundles, pieces;
} rh_cuts;

/** What becomes of an op. A send, a receive and a wait are cut as their messages are. */
typedef struct {
    int chunks;
    int group;  /* in whose chunks it takes part, or RH_NONE */
    int bucket; /* of a fused collective, and of its wait; otherwise RH_NONE */
    bool is_rotated;
} rh_op_layout;

typedef struct {
    const rh_graph *graph; /* as it is described */
    rh_op_layout *ops;
    rh_cuts *channels;
} rh_layout_marks;

typedef struct {
    const char *name; /* its key in a schedule's "rewrites" */

    /** Adds an item of that list to the structure. The caller checks the arena. */
    bool (*read)(const rh_json *json, const cJSON *item, const rh_graph *graph,
                 rh_structure *structure, rh_arena *arena);

    /** These two are called for each rewrite, and may leave some to an earlier one. */
    void (*write)(const rh_graph *graph, rh_structure structure, rh_rewrite rewrite,
                  rh_writer *writer);
    void (*describe)(const rh_graph *graph, rh_structure structure, rh_rewrite rewrite,
                     rh_text *text);

    /** Refuses a rewrite that the graph, or an earlier mark, does not allow. */
    bool (*mark)(rh_layout_marks *layout, rh_rewrite rewrite, rh_error *error);

    /** Whether it has made an op that is no group what it is. */
    bool (*touches)(const rh_graph *described, rh_rewrite rewrite, const rh_op *op);
} rh_rewrite_kind_info;

extern const rh_rewrite_kind_info rh_chunk_rewrite, rh_split_rewrite, rh_fuse_rewrite,
    rh_rotate_rewrite;

/** Builds the graph that a marked layout stands for, up to resolving it. */
bool rh_layout_build(const rh_layout_marks *layout, rh_graph *rewritten, rh_error *error);

/** Reads the name of a declared op. */
static inline bool rh_read_op_name(const rh_json *json, const cJSON *item, const rh_graph *graph,
                                   int *op) {
    const char *name = "";
    RH_TRY(rh_json_string(json, item, &name));
    *op = rh_graph_find(graph, name);
    if (*op != RH_NONE && *op < graph->declared_count) return true;
    RH_JSON_REFUSE(json, item, "\"%.200s\" is no op of %s", name, graph->source);
    return rh_words_suggest(RH_WORDS_N(graph->ops, graph->declared_count), name, json->error);
}

/** The one wait that is for the op. RH_NONE if it has none, or one in each of some alternatives. */
static inline int rh_only_wait(const rh_graph *graph, int op) {
    int wait = RH_NONE;
    RH_EACH (later, graph->ops[op].needed_by) {
        if (!rh_op_is_wait(&graph->ops[*later]) || graph->ops[*later].target != op) continue;
        if (wait != RH_NONE) return RH_NONE;
        wait = *later;
    }
    return wait;
}

/** The innermost alternative that is the op or holds it, or RH_NONE. */
static inline int rh_alternative_of(const rh_graph *graph, int op) {
    for (; graph->ops[op].parent != RH_NONE; op = graph->ops[op].parent)
        if (rh_op_picks_one(&graph->ops[graph->ops[op].parent])) return op;
    return RH_NONE;
}

/** Whether the op has one wait, which is chosen whenever the op is. */
static inline bool rh_has_own_wait(const rh_graph *graph, int op) {
    int wait = rh_only_wait(graph, op);
    return wait != RH_NONE && rh_alternative_of(graph, wait) == rh_alternative_of(graph, op);
}

#endif
