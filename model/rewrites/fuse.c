/* Fuses collectives: those of a bucket travel as one of their summed size, with one wait. */
#include "model/rewrites/layout.h"

#include <string.h>

static bool is_fusable(const rh_graph *graph, int index) {
    const rh_op *op = &graph->ops[index];
    if (!op->fuse || (op->has_wait && !rh_has_own_wait(graph, index))) return false;
    for (int rank = 0; op->bytes.each && rank < graph->ranks; rank++)
        if (op->memberships[rank].shape.bytes.each) return false;
    return true;
}

static bool have_same_teams(const rh_graph *graph, const rh_op *a, const rh_op *b) {
    for (int rank = 0; a->memberships != b->memberships && rank < graph->ranks; rank++) {
        const rh_membership *own = &a->memberships[rank], *other = &b->memberships[rank];
        if (own->shape.ranks != other->shape.ranks) return false;
        if (own->shape.ranks && own->members[0] != other->members[0]) return false;
    }
    return rh_ops_have_same_ranks(graph, a, b);
}

/* NULL if there is none. */
static const char *find_obstacle(const rh_graph *graph, int first, int second) {
    const rh_op *a = &graph->ops[first], *b = &graph->ops[second];
    if (!a->fuse || !b->fuse || strcmp(a->fuse, b->fuse) != 0) return "have no \"fuse\" in common";
    if (a->call != b->call || a->root != b->root) return "differ in their call or its root";
    if (a->memory != b->memory || a->via != b->via) return "differ in \"memory\" or \"via\"";
    if (rh_alternative_of(graph, first) != rh_alternative_of(graph, second))
        return "are not always chosen together";
    if (!have_same_teams(graph, a, b)) return "differ in their teams";
    if (!is_fusable(graph, first) || !is_fusable(graph, second))
        return "include a vector form, or one whose wait lies in an alternative";
    return NULL;
}

bool rh_can_fuse(const rh_graph *graph, int a, int b) { return !find_obstacle(graph, a, b); }

static bool read_bucket(const rh_json *json, const cJSON *item, const rh_graph *graph,
                        rh_structure *structure, rh_arena *arena) {
    static const char *const keys[] = {"fuse"};
    const cJSON *list = rh_json_at(item, "fuse");
    RH_TRY(rh_json_keys(json, item, RH_WORDS(keys)) && rh_json_list(json, list, &(int){0}));
    rh_rewrite rewrite = {.kind = RH_FUSE};
    for (const cJSON *name = list->child; name; name = name->next) {
        RH_TRY(rh_read_op_name(json, name, graph, &rewrite.subject));
        if (name == list->child) rewrite.number = rewrite.subject;
        rh_structure_add(structure, rewrite, arena);
    }
    return true;
}

static bool is_in_bucket(const rh_rewrite *rewrite, int bucket) {
    return rewrite->kind == RH_FUSE && rewrite->number == bucket;
}

static void write_bucket(const rh_graph *graph, rh_structure structure, rh_rewrite rewrite,
                         rh_writer *writer) {
    if (rewrite.subject != rewrite.number) return;
    rh_write_object(writer, NULL, RH_INLINE);
    rh_write_list(writer, "fuse", RH_INLINE);
    for (const rh_rewrite *r = structure.items; r < structure.items + structure.count; r++)
        if (is_in_bucket(r, rewrite.number))
            rh_write_string(writer, NULL, graph->ops[r->subject].name);
    rh_write_list_end(writer);
    rh_write_object_end(writer);
}

static void describe(const rh_graph *graph, rh_structure structure, rh_rewrite rewrite,
                     rh_text *text) {
    enum { MOST_NAMED = 4 };
    if (rewrite.subject != rewrite.number) return;
    int count = 0;
    for (const rh_rewrite *r = structure.items; r < structure.items + structure.count; r++)
        if (is_in_bucket(r, rewrite.number) && count++ < MOST_NAMED)
            rh_text_format(text, "%s%s", count > 1 ? ", " : "", graph->ops[r->subject].name);
    if (count > MOST_NAMED) rh_text_format(text, " and %d more", count - MOST_NAMED);
    rh_text_format(text, " fused");
}

static bool mark(rh_layout_marks *layout, rh_rewrite rewrite, rh_error *error) {
    const rh_graph *graph = layout->graph;
    const rh_op *op = &graph->ops[rewrite.subject];
    const char *obstacle = rewrite.subject == rewrite.number
                               ? NULL
                               : find_obstacle(graph, rewrite.number, rewrite.subject);
    if (obstacle)
        return RH_REFUSE(error, "\"%s\" and \"%s\" cannot be fused: they %s",
                         graph->ops[rewrite.number].name, op->name, obstacle);
    if (layout->ops[rewrite.subject].chunks > 1)
        return RH_REFUSE(error, "\"%s\" cannot be both fused and cut into chunks", op->name);
    layout->ops[rewrite.subject].bucket = rewrite.number;
    int wait = rh_only_wait(graph, rewrite.subject);
    if (wait != RH_NONE) layout->ops[wait].bucket = rewrite.number;
    return true;
}

static bool touches(const rh_graph *described, rh_rewrite rewrite, const rh_op *op) {
    (void)described;
    return op->derived.sources.count > 1 && op->derived.sources.items[0] == rewrite.number;
}

const rh_rewrite_kind_info rh_fuse_rewrite = {"fuse",   read_bucket, write_bucket,
                                              describe, mark,        touches};
