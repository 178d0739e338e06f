/* The table of rewrites, and all that goes through it: reading, writing, naming and applying. */
#include "model/rewrites/layout.h"

/* In the order in which they mark a layout. */
static const rh_rewrite_kind_info *const KINDS[RH_REWRITE_KIND_COUNT] = {
    [RH_CHUNK] = &rh_chunk_rewrite,
    [RH_SPLIT] = &rh_split_rewrite,
    [RH_FUSE] = &rh_fuse_rewrite,
    [RH_ROTATE] = &rh_rotate_rewrite};

static bool read_item(const rh_json *json, const cJSON *item, const rh_graph *graph,
                      rh_structure *structure, rh_arena *arena) {
    RH_TRY(rh_json_object(json, item));
    int kind = 0, earlier = structure->count;
    while (kind < RH_REWRITE_KIND_COUNT && !rh_json_at(item, KINDS[kind]->name)) kind++;
    if (kind == RH_REWRITE_KIND_COUNT) {
        RH_JSON_REFUSE(json, item, "is no rewrite; it needs one of the keys");
        for (kind = 0; kind < RH_REWRITE_KIND_COUNT; kind++)
            rh_error_append(json->error, "%s \"%s\"", kind ? "," : "", KINDS[kind]->name);
        return false;
    }
    RH_TRY(KINDS[kind]->read(json, item, graph, structure, arena));
    RH_TRY(rh_arena_ok(arena, json->error));
    for (; earlier < structure->count; earlier++) {
        const rh_rewrite *added = &structure->items[earlier];
        if (rh_structure_find(*structure, added->kind, added->subject) != added)
            return RH_JSON_REFUSE(json, item, "names something to %s a second time",
                                  KINDS[kind]->name);
    }
    return true;
}

bool rh_structure_from_json(const rh_json *json, const cJSON *list, const rh_graph *described,
                            rh_structure *structure, rh_arena *arena) {
    const cJSON *item = NULL;
    *structure = (rh_structure){0};
    RH_TRY(rh_json_list(json, list, &(int){0}));
    cJSON_ArrayForEach (item, list) RH_TRY(read_item(json, item, described, structure, arena));
    rh_structure_tidy(structure);
    return true;
}

void rh_rewrites_write(const rh_graph *graph, rh_writer *writer, const char *key) {
    rh_structure all = graph->structure;
    if (!all.count) return;
    rh_write_list(writer, key, RH_INLINE);
    for (int i = 0; i < all.count; i++)
        KINDS[all.items[i].kind]->write(graph->described, all, all.items[i], writer);
    rh_write_list_end(writer);
}

void rh_rewrites_describe(const rh_graph *graph, rh_text *text) {
    rh_structure all = graph->structure;
    for (int i = 0; i < all.count; i++) {
        RH_CLEANUP(rh_text_free) rh_text phrase = {0};
        KINDS[all.items[i].kind]->describe(graph->described, all, all.items[i], &phrase);
        if (phrase.length) rh_text_format(text, "%s%s", i ? "; " : "", rh_text_string(&phrase));
        text->failed |= phrase.failed;
    }
}

bool rh_rewrite_touches(const rh_graph *graph, rh_rewrite rewrite, int op) {
    return op < graph->declared_count && !rh_op_has_members(&graph->ops[op]) &&
           KINDS[rewrite.kind]->touches(graph->described, rewrite, &graph->ops[op]);
}

static bool apply(const rh_graph *described, rh_structure structure, rh_graph *rewritten,
                  rh_error *error) {
    RH_CLEANUP(rh_arena_free) rh_arena scratch = {0};
    rh_layout_marks layout = {described, RH_NEW(&scratch, rh_op_layout, described->op_count),
                              RH_NEW(&scratch, rh_cuts, described->channel_count)};
    RH_TRY(rh_arena_ok(&scratch, error));
    for (int op = 0; op < described->op_count; op++)
        layout.ops[op] = (rh_op_layout){1, RH_NONE, RH_NONE, false};
    for (int i = 0; i < described->channel_count; i++) layout.channels[i] = (rh_cuts){1, 1, 1};
    for (int i = 0; i < structure.count; i++)
        RH_TRY(KINDS[structure.items[i].kind]->mark(&layout, structure.items[i], error));
    rewritten->described = described;
    rewritten->structure =
        (rh_structure){rh_arena_copy(&rewritten->arena, structure.items, (size_t)structure.count,
                                     sizeof *structure.items),
                       structure.count};
    RH_TRY(rh_arena_ok(&rewritten->arena, error));
    return rh_layout_build(&layout, rewritten, error) && rh_graph_resolve(rewritten, error);
}

rh_graph *rh_graph_rewrite(const rh_graph *described, rh_structure structure, rh_error *error) {
    rh_graph *rewritten = rh_graph_create(described->source, error);
    if (rewritten && apply(described, structure, rewritten, error)) return rewritten;
    rh_graph_free(rewritten);
    return NULL;
}

const rh_graph *rh_graph_keep_rewritten(const rh_graph *described, rh_structure structure,
                                        rh_error *error) {
    rh_rewritten_graphs *kept = described->rewritten;
    if (!structure.count) return described;
    for (const rh_graph *graph = kept->newest; graph; graph = graph->older)
        if (rh_structure_equal(graph->structure, structure) &&
            graph->is_mpi_gpu_aware == described->is_mpi_gpu_aware)
            return graph;
    rh_graph *graph = rh_graph_rewrite(described, structure, error);
    if (graph && kept->bind && !kept->bind(graph, kept->binding, error)) {
        rh_graph_free(graph);
        return NULL;
    }
    if (!graph) return NULL;
    graph->older = kept->newest;
    graph->number = 1 + (kept->newest ? kept->newest->number : 0);
    return kept->newest = graph;
}
