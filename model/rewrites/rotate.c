/* Rotates the loop: a receive is posted during the step before, once its own wait and its
 * "after_previous" are done there. Its own place in the order then serves only the first step. */
#include "model/rewrites/layout.h"

/* NULL if there is none. */
static const char *find_obstacle(const rh_graph *graph, int index) {
    const rh_op *op = &graph->ops[index];
    if (!rh_op_only_receives(op) || op->via != RH_VIA_MPI) return "is no recv via MPI";
    if (op->needs.count) return "comes after other ops of its own step";
    if (!op->after_previous_count)
        return "has no \"after_previous\", which would say when its buffers are free";
    if (!rh_has_own_wait(graph, index)) return "has its wait in an alternative";
    /* There the key leaves out the host's ops, and promises nothing of the time between steps. */
    if (graph->runs_ahead && !(op->memory == RH_DEVICE && rh_graph_stages(graph)))
        return "is not staged, and its step does not drain";
    return NULL;
}

bool rh_can_rotate(const rh_graph *graph, int op) { return !find_obstacle(graph, op); }

static bool read_rotation(const rh_json *json, const cJSON *item, const rh_graph *graph,
                          rh_structure *structure, rh_arena *arena) {
    static const char *const keys[] = {"rotate"};
    rh_rewrite rewrite = {RH_ROTATE, .number = 1};
    RH_TRY(rh_json_keys(json, item, RH_WORDS(keys)));
    RH_TRY(rh_read_op_name(json, rh_json_at(item, "rotate"), graph, &rewrite.subject));
    rh_structure_add(structure, rewrite, arena);
    return true;
}

static void write_rotation(const rh_graph *graph, rh_structure structure, rh_rewrite rewrite,
                           rh_writer *writer) {
    (void)structure;
    rh_write_object(writer, NULL, RH_INLINE);
    rh_write_string(writer, "rotate", graph->ops[rewrite.subject].name);
    rh_write_object_end(writer);
}

static void describe(const rh_graph *graph, rh_structure structure, rh_rewrite rewrite,
                     rh_text *text) {
    (void)structure;
    rh_text_format(text, "%s posted a step ahead", graph->ops[rewrite.subject].name);
}

static bool mark(rh_layout_marks *layout, rh_rewrite rewrite, rh_error *error) {
    const char *obstacle = find_obstacle(layout->graph, rewrite.subject);
    if (obstacle)
        return RH_REFUSE(error, "\"%s\" cannot be posted a step ahead: it %s",
                         layout->graph->ops[rewrite.subject].name, obstacle);
    layout->ops[rewrite.subject].is_rotated = true;
    return true;
}

static bool touches(const rh_graph *described, rh_rewrite rewrite, const rh_op *op) {
    (void)described;
    return op->is_posted_ahead && op->derived.sources.items[0] == rewrite.subject;
}

const rh_rewrite_kind_info rh_rotate_rewrite = {"rotate", read_rotation, write_rotation,
                                                describe, mark,          touches};
