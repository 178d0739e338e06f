/* Chunks a group: cuts each member into equal parts, of which one needs only its like. */
#include "model/rewrites/layout.h"

int rh_chunk_group_of(const rh_graph *graph, int op) {
    for (op = graph->ops[op].parent; op != RH_NONE; op = graph->ops[op].parent)
        if (graph->ops[op].chunks > 1) return op;
    return RH_NONE;
}

/* A chunk of each block leaves gaps, which MPI's reduce_scatter and NCCL's calls do not take. An
 * exchange's plan is for whole blocks. */
bool rh_op_can_be_chunked(const rh_op *op) {
    if (rh_op_has_call(op) && op->via == RH_VIA_NCCL && rh_call_may_be_uneven(op->call))
        return false;
    if (rh_op_has_call(op)) return op->call != RH_BARRIER && op->call != RH_REDUCE_SCATTER;
    return rh_op_has_body(op) || rh_op_is_copy(op) || rh_op_is_point_to_point(op);
}

bool rh_channel_can_be_chunked(const rh_graph *graph, int channel) {
    for (int op = 0; op < graph->declared_count; op++)
        if (rh_op_is_point_to_point(&graph->ops[op]) &&
            graph->ops[op].channel == &graph->channels[channel] &&
            rh_chunk_group_of(graph, op) != RH_NONE)
            return true;
    return false;
}

static bool read_chunk(const rh_json *json, const cJSON *item, const rh_graph *graph,
                       rh_structure *structure, rh_arena *arena) {
    static const char *const keys[] = {"chunk", "chunks"};
    rh_rewrite rewrite = {.kind = RH_CHUNK};
    RH_TRY(rh_json_keys(json, item, RH_WORDS(keys)));
    if (!rh_json_at(item, "chunks"))
        return RH_JSON_REFUSE(json, item, "needs \"chunks\", the number of chunks");
    RH_TRY(rh_read_op_name(json, rh_json_at(item, "chunk"), graph, &rewrite.subject));
    RH_TRY(rh_json_int(json, rh_json_at(item, "chunks"), 1, RH_MAX_CHUNKS, &rewrite.number));
    rh_structure_add(structure, rewrite, arena);
    return true;
}

static void write_chunk(const rh_graph *graph, rh_structure structure, rh_rewrite rewrite,
                        rh_writer *writer) {
    (void)structure;
    rh_write_object(writer, NULL, RH_INLINE);
    rh_write_string(writer, "chunk", graph->ops[rewrite.subject].name);
    rh_write_number(writer, "chunks", rewrite.number);
    rh_write_object_end(writer);
}

static void describe(const rh_graph *graph, rh_structure structure, rh_rewrite rewrite,
                     rh_text *text) {
    (void)structure;
    rh_text_format(text, "%s in %d chunks", graph->ops[rewrite.subject].name, rewrite.number);
}

static bool mark(rh_layout_marks *layout, rh_rewrite rewrite, rh_error *error) {
    const rh_graph *graph = layout->graph;
    const rh_op *group = &graph->ops[rewrite.subject];
    if (group->chunks == 1)
        return RH_REFUSE(error, "\"%s\" is no group with \"chunks\"", group->name);
    if (rewrite.number > group->chunks)
        return RH_REFUSE(error, "\"%s\" is cut into %d chunks, but the graph allows %d",
                         group->name, rewrite.number, group->chunks);
    for (int index = rewrite.subject + 1; index < group->end; index++) {
        const rh_op *op = &graph->ops[index];
        layout->ops[index].group = rewrite.subject;
        if (rh_op_can_be_chunked(op)) layout->ops[index].chunks = rewrite.number;
        if (!rh_op_is_point_to_point(op)) continue;
        int *chunks = &layout->channels[op->channel - graph->channels].chunks;
        if (*chunks > 1 && *chunks != rewrite.number)
            return RH_REFUSE(error,
                             "\"%s\" cuts channel \"%s\" into %d chunks, but another group cuts it "
                             "into %d",
                             group->name, op->subject, rewrite.number, *chunks);
        *chunks = rewrite.number;
    }
    return true;
}

static bool touches(const rh_graph *described, rh_rewrite rewrite, const rh_op *op) {
    (void)described;
    return op->derived.chunk.count == rewrite.number &&
           (op->derived.group == rewrite.subject || op->derived.group == RH_NONE);
}

const rh_rewrite_kind_info rh_chunk_rewrite = {"chunk",  read_chunk, write_chunk,
                                               describe, mark,       touches};
