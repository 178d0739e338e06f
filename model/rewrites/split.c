/* Splits a staged channel: gives bundles of a rank's messages, or pieces of each message, their own
 * staging copies, posts and waits. What needs the channel's data still needs all of it. */
#include "model/rewrites/layout.h"

static bool is_mpi_end(const rh_op *op, const rh_channel *channel) {
    return rh_op_is_point_to_point(op) && op->channel == channel && op->via == RH_VIA_MPI;
}

rh_split_limits rh_split_limits_of(const rh_graph *graph, int index) {
    const rh_channel *channel = &graph->channels[index];
    rh_split_limits limits = {0, true};
    bool is_staged = false;
    for (const rh_op *op = graph->ops; op < graph->ops + graph->declared_count; op++) {
        if (!is_mpi_end(op, channel)) continue;
        is_staged |= op->memory == RH_DEVICE && rh_graph_stages(graph);
        limits.has_pieces &= op->memory == RH_DEVICE;
    }
    for (int rank = 0; is_staged && rank < graph->ranks; rank++) {
        int count = channel->sent.first[rank + 1] - channel->sent.first[rank];
        if (count > limits.neighbours) limits.neighbours = count;
    }
    limits.has_pieces &= is_staged;
    return limits;
}

int rh_message_bundle(const rh_channel *channel, int message, int bundles) {
    const int *first = &channel->sent.first[channel->messages[message].from];
    int low = first[0], count = first[1] - first[0];
    for (int high = first[1] - 1; low < high;) {
        int middle = (low + high) / 2;
        if (channel->sent.messages[middle] < message)
            low = middle + 1;
        else
            high = middle;
    }
    return (int)((long)(low - first[0]) * bundles / (count > bundles ? count : bundles));
}

static bool read_split(const rh_json *json, const cJSON *item, const rh_graph *graph,
                       rh_structure *structure, rh_arena *arena) {
    static const char *const keys[] = {"split", "neighbours", "pieces"};
    rh_rewrite rewrite = {RH_SPLIT, .number = 1, .pieces = 1};
    RH_TRY(rh_json_keys(json, item, RH_WORDS(keys)));
    RH_TRY(rh_json_word(json, rh_json_at(item, "split"),
                        RH_WORDS_N(graph->channels, graph->channel_count), &rewrite.subject));
    RH_TRY(rh_json_int(json, rh_json_at(item, "neighbours"), 1, RH_MAX_CHUNKS, &rewrite.number));
    RH_TRY(rh_json_int(json, rh_json_at(item, "pieces"), 1, RH_MAX_CHUNKS, &rewrite.pieces));
    rh_structure_add(structure, rewrite, arena);
    return true;
}

static void write_split(const rh_graph *graph, rh_structure structure, rh_rewrite rewrite,
                        rh_writer *writer) {
    (void)structure;
    rh_write_object(writer, NULL, RH_INLINE);
    rh_write_string(writer, "split", graph->channels[rewrite.subject].name);
    if (rewrite.number > 1) rh_write_number(writer, "neighbours", rewrite.number);
    if (rewrite.pieces > 1) rh_write_number(writer, "pieces", rewrite.pieces);
    rh_write_object_end(writer);
}

static void describe(const rh_graph *graph, rh_structure structure, rh_rewrite rewrite,
                     rh_text *text) {
    (void)structure;
    rh_text_format(text, "channel %s split", graph->channels[rewrite.subject].name);
    if (rewrite.number > 1) rh_text_format(text, " in %d by neighbour", rewrite.number);
    if (rewrite.number > 1 && rewrite.pieces > 1) rh_text_format(text, ", and");
    if (rewrite.pieces > 1) rh_text_format(text, " into %d pieces a message", rewrite.pieces);
}

static bool mark(rh_layout_marks *layout, rh_rewrite rewrite, rh_error *error) {
    const char *name = layout->graph->channels[rewrite.subject].name;
    rh_split_limits limits = rh_split_limits_of(layout->graph, rewrite.subject);
    if (!limits.neighbours)
        return RH_REFUSE(error,
                         "channel \"%s\" cannot be split, since it has no send or recv whose "
                         "messages are staged through host memory",
                         name);
    if (rewrite.pieces > 1 && !limits.has_pieces)
        return RH_REFUSE(error,
                         "channel \"%s\" can be split only by neighbour, since it has a send or "
                         "recv in host memory, whose datatypes may have gaps",
                         name);
    layout->channels[rewrite.subject].bundles = rewrite.number;
    layout->channels[rewrite.subject].pieces = rewrite.pieces;
    return true;
}

static bool touches(const rh_graph *described, rh_rewrite rewrite, const rh_op *op) {
    return op->derived.bundle.count * op->derived.piece.count > 1 &&
           described->ops[op->derived.sources.items[0]].channel ==
               &described->channels[rewrite.subject];
}

const rh_rewrite_kind_info rh_split_rewrite = {"split",  read_split, write_split,
                                               describe, mark,       touches};
