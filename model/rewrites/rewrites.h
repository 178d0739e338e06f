/* Rewrites: changes of a graph's structure that keep its results.
 *
 * A structure is a list of rewrites of a described graph. Each kind of rewrite is one file and one
 * row of a table (rewrites.c). It marks in a layout (layout.h) what becomes of the ops and channels
 * that it touches, and apply.c builds the rewritten graph from all those marks, so that rewrites
 * combine. That graph is like any other, but each op knows what it was derived from. From that the
 * runtime and the emitter give it its part of the described op's body and buffers.
 *
 * A schedule that uses rewrites is an order of the rewritten graph. The described graph keeps and
 * numbers those that schedules were read or found for, and rh_graph_of() gives a schedule's. */
#ifndef RH_MODEL_REWRITES_REWRITES_H
#define RH_MODEL_REWRITES_REWRITES_H

#include "model/graph/graph.h"

typedef enum { RH_CHUNK, RH_SPLIT, RH_FUSE, RH_ROTATE, RH_REWRITE_KIND_COUNT } rh_rewrite_kind;

/** | kind   | `subject`    | `number`                                     |
 *  | chunk  | a group      | its chunks                                   |
 *  | split  | a channel    | the bundles of a sender's messages           |
 *  | fuse   | a collective | its bucket: the first op that it travels with |
 *  | rotate | a receive    | 1                                            | */
typedef struct rh_rewrite {
    rh_rewrite_kind kind;
    int subject, number;
    int pieces; /* into which a split cuts each message; otherwise 0 */
} rh_rewrite;

/** Adds a rewrite to a structure that starts as {0}. Check the arena afterwards. */
void rh_structure_add(rh_structure *structure, rh_rewrite rewrite, rh_arena *arena);

/** Sorts the rewrites, names each bucket after its first op, and drops what changes nothing. */
void rh_structure_tidy(rh_structure *structure);

/** Both take tidy structures. */
uint64_t rh_structure_hash(rh_structure structure);
bool rh_structure_equal(rh_structure a, rh_structure b);

/** NULL if it has none of that kind for the subject. */
const rh_rewrite *rh_structure_find(rh_structure structure, rh_rewrite_kind kind, int subject);

/** Builds and resolves a rewritten graph, which is not bound to a machine. It points into
 *  `described`, and the caller frees it with rh_graph_free() before that. NULL, with `error` set,
 *  if the graph does not allow the structure, which must be tidy. */
rh_graph *rh_graph_rewrite(const rh_graph *described, rh_structure structure, rh_error *error);

/** The same, but the described graph keeps it, numbers it, and has it bound as it is itself. An
 *  empty structure gives the described graph. */
const rh_graph *rh_graph_keep_rewritten(const rh_graph *described, rh_structure structure,
                                        rh_error *error);

/** Gives an op of a rewritten graph its part of the times of the op that it comes from. Check the
 *  arena afterwards. */
void rh_op_take_times(rh_op *op, const rh_graph *described, rh_arena *arena);

/** Reads a schedule's "rewrites", or none for NULL, into a tidy structure that lies in `arena`. */
bool rh_structure_from_json(const rh_json *json, const cJSON *list, const rh_graph *described,
                            rh_structure *structure, rh_arena *arena);

/** Both do nothing for a graph that is not rewritten. The second adds a phrase such as "pipe in 4
 *  chunks; a, b as one". */
void rh_rewrites_write(const rh_graph *graph, rh_writer *writer, const char *key);
void rh_rewrites_describe(const rh_graph *graph, rh_text *text);

/** Whether an op of a rewritten graph is what it is by that rewrite. */
bool rh_rewrite_touches(const rh_graph *graph, rh_rewrite rewrite, int op);

/* What a described graph allows. */

/** The group with "chunks" around the op, or RH_NONE. */
int rh_chunk_group_of(const rh_graph *graph, int op);

/** Whether chunking its group cuts an op. Other members stay whole, and need all chunks. */
bool rh_op_can_be_chunked(const rh_op *op);

/** Whether some group can cut the channel's sends and receives into chunks. */
bool rh_channel_can_be_chunked(const rh_graph *graph, int channel);

typedef struct {
    int neighbours;  /* the most messages that a rank sends; 0 if the channel cannot be split */
    bool has_pieces; /* whether all its ends are staged, so that messages can be cut anywhere */
} rh_split_limits;

rh_split_limits rh_split_limits_of(const rh_graph *graph, int index);

/** Whether two collectives could travel as one, if neither needs the other's result. */
bool rh_can_fuse(const rh_graph *graph, int a, int b);

bool rh_can_rotate(const rh_graph *graph, int op);

/* Where the cuts fall. Both ends of a message, the runtime and emitted code go by these. */

/** The first of `count` items that lies in the part; with `index` equal to its `count`, the end. */
static inline size_t rh_chunk_start(size_t count, rh_fraction chunk) {
    return count / (size_t)chunk.count * (size_t)chunk.index +
           count % (size_t)chunk.count * (size_t)chunk.index / (size_t)chunk.count;
}

enum { RH_PIECE_ALIGNMENT = 64 };

/** Likewise the first byte of a piece of a message. */
static inline size_t rh_piece_start(size_t bytes, rh_fraction piece) {
    if (piece.index == piece.count) return bytes;
    return rh_chunk_start(bytes, piece) / RH_PIECE_ALIGNMENT * RH_PIECE_ALIGNMENT;
}

static inline rh_fraction rh_next_fraction(rh_fraction part) {
    return (rh_fraction){part.index + 1, part.count};
}

/** Which of so many bundles a message of an indexed channel is in, by its place at its sender. */
int rh_message_bundle(const rh_channel *channel, int message, int bundles);

#endif
