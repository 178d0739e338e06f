/* Writes a rank's description as bytes, and reads it. */
#include "runtime/describe/description.h"

#include "base/random.h"

#include <string.h>

const char *rh_trait_name(int trait) {
    static const char *const names[RH_TRAIT_COUNT] = {[RH_TRAIT_KIND] = "kind",
                                                      [RH_TRAIT_CALL] = "call",
                                                      [RH_TRAIT_MEMORY] = "memory",
                                                      [RH_TRAIT_VIA] = "rh_step_via_nccl()",
                                                      [RH_TRAIT_PIECES] = "rh_step_pieces()",
                                                      [RH_TRAIT_STREAM] = "rh_step_on_stream()",
                                                      [RH_TRAIT_CAPTURABLE] =
                                                          "rh_step_capturable()",
                                                      [RH_TRAIT_CHUNKS] = "rh_step_chunks()"};
    return names[trait];
}

rh_op rh_op_of_traits(const int traits[RH_TRAIT_COUNT]) {
    rh_op op = rh_default_op;
    op.kind = (rh_op_kind)traits[RH_TRAIT_KIND];
    op.call = (rh_call)traits[RH_TRAIT_CALL];
    op.memory = (rh_memory)traits[RH_TRAIT_MEMORY];
    op.via = (rh_via)traits[RH_TRAIT_VIA];
    op.pieces = traits[RH_TRAIT_PIECES];
    op.stream = traits[RH_TRAIT_STREAM];
    op.capturable = traits[RH_TRAIT_CAPTURABLE];
    op.chunks = traits[RH_TRAIT_CHUNKS];
    return op;
}

static void write_string(rh_text *bytes, const char *string) {
    rh_text_add(bytes, string ? string : "", string ? strlen(string) + 1 : 1);
}

static void write_op(const rh_graph *graph, const rh_op *op, rh_text *bytes) {
    int traits[RH_TRAIT_COUNT] = {
        [RH_TRAIT_KIND] = (int)op->kind,        [RH_TRAIT_CALL] = (int)op->call,
        [RH_TRAIT_MEMORY] = (int)op->memory,    [RH_TRAIT_VIA] = (int)op->via,
        [RH_TRAIT_PIECES] = op->pieces,         [RH_TRAIT_STREAM] = op->stream,
        [RH_TRAIT_CAPTURABLE] = op->capturable, [RH_TRAIT_CHUNKS] = op->chunks};
    int name_counts[] = {op->after_count, op->after_previous_count};
    rh_text_add(bytes, traits, sizeof traits);
    rh_text_add(bytes, name_counts, sizeof name_counts);
    write_string(bytes, op->name);
    write_string(bytes, op->parent == RH_NONE ? NULL : graph->ops[op->parent].name);
    write_string(bytes, rh_op_has_call(op) ? op->fuse : op->subject);
    for (int i = 0; i < op->after_count; i++) write_string(bytes, op->after[i]);
    for (int i = 0; i < op->after_previous_count; i++) write_string(bytes, op->after_previous[i]);
}

uint64_t rh_description_write(const rh_graph *graph, rh_text *bytes) {
    rh_description_head head = {0, graph->runs_ahead, graph->baseline.cuda_graph, {0}};
    const rh_op *end = graph->ops + graph->op_count;
    for (const rh_op *op = graph->ops; op < end; op++) {
        head.op_count += !rh_op_is_algorithm(op);
        if (rh_op_is_on_stream(op)) head.by_priority[false] |= rh_stream_set_of(op->stream);
    }
    head.by_priority[true] = graph->baseline.high_priority_streams;
    head.by_priority[false] &= ~head.by_priority[true];
    rh_text_add(bytes, &head, sizeof head);
    for (const rh_op *op = graph->ops; op < end; op++)
        if (!rh_op_is_algorithm(op)) write_op(graph, op, bytes);
    uint64_t hash = 0;
    for (size_t i = 0; i < bytes->length; i++) hash = rh_hash(hash, (unsigned char)bytes->bytes[i]);
    return hash;
}

static void read_bytes(const char **at, void *to, size_t size) {
    memcpy(to, *at, size);
    *at += size;
}

static const char *read_string(const char **at) {
    const char *string = *at;
    *at += strlen(string) + 1;
    return string;
}

rh_description_head rh_description_read_head(const char **at) {
    rh_description_head head;
    read_bytes(at, &head, sizeof head);
    return head;
}

rh_described_op rh_description_read_op(const char **at) {
    rh_described_op op;
    read_bytes(at, op.traits, sizeof op.traits);
    read_bytes(at, op.name_counts, sizeof op.name_counts);
    op.name = read_string(at);
    op.group = read_string(at);
    op.subject = read_string(at);
    op.names = *at;
    for (int i = 0; i < op.name_counts[0] + op.name_counts[1]; i++) read_string(at);
    return op;
}
