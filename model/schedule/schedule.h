/* A schedule: one order of the chosen ops, with their streams and cuts. Each host issues those
 * of them that run on its rank.
 *
 * A selection (selection.c) picks an alternative of each choice, and pairs sends, receives and
 * waits. An ordering (ordering.c) places its ops one at a time, each after all that it needs and
 * where it cannot deadlock, so what the search builds with it is legal. A schedule that comes from
 * outside is judged in legality.c, by the same ordering. One translation (instructions.c) turns a
 * legal schedule into the instructions that the simulator, the runtime and the emitter follow. */
#ifndef RH_MODEL_SCHEDULE_SCHEDULE_H
#define RH_MODEL_SCHEDULE_SCHEDULE_H

#include "model/schedule/ordering.h"

#include <stdint.h>

typedef struct {
    int op, stream, pieces;
} rh_entry;

/** Bit s stands for stream s. */
typedef uint32_t rh_stream_set;
_Static_assert(RH_MAX_STREAMS <= 32, "a set of streams has a bit for each");

static inline rh_stream_set rh_stream_set_of(int stream) { return (rh_stream_set)1 << stream; }

static inline bool rh_stream_set_has(rh_stream_set set, int stream) { return set >> stream & 1; }

/** Adds the numbers of the streams, with `before` ahead of the first and commas between them. */
void rh_stream_set_format(rh_stream_set set, const char *before, rh_text *text);

/** The choices are not stored: they follow from the ops that are in the order. */
typedef struct {
    int length;
    rh_stream_set high_priority_streams; /* only streams that the order uses */
    int cuda_graph; /* 1 if runs of capturable ops are CUDA Graphs; an int leaves no padding */
    int rewritten;  /* the number of the rewritten graph whose ops it has, or 0 */
    rh_entry order[];
} rh_schedule;

/** The graph whose ops the schedule has: `graph`, or one that it keeps (model/rewrites/). A graph
 *  that is itself rewritten is taken to be the schedule's. */
static inline const rh_graph *rh_graph_of(const rh_schedule *schedule, const rh_graph *graph) {
    if (!schedule->rewritten || graph->is_rewritten) return graph;
    const rh_graph *kept = graph->rewritten->newest;
    while (kept->number != schedule->rewritten) kept = kept->older;
    return kept;
}

/** An empty schedule with room for any of the graph's, or NULL. */
rh_schedule *rh_schedule_create(const rh_graph *graph, rh_arena *arena);

static inline size_t rh_schedule_size(int length) {
    return sizeof(rh_schedule) + (size_t)length * sizeof(rh_entry);
}

void rh_schedule_copy(rh_schedule *to, const rh_schedule *from);
bool rh_schedule_equal(const rh_schedule *a, const rh_schedule *b);
uint64_t rh_schedule_hash(const rh_schedule *schedule);

/** One more than the highest stream that it uses. */
int rh_schedule_stream_count(const rh_schedule *schedule);

/** The streams on which it has an op. */
rh_stream_set rh_schedule_used_streams(const rh_schedule *schedule, const rh_graph *graph);

/** Takes over a complete order, on one stream, uncut and uncaptured. */
void rh_schedule_from_ordering(rh_schedule *schedule, const rh_ordering *ordering);

/** Sets `selection->chosen` to the schedule's choices. */
void rh_schedule_choose(const rh_schedule *schedule, rh_selection *selection);

/** The first legal order by position in the file, with each first alternative, uncut, and with
 *  the streams, the priorities and the CUDA Graphs that the graph names. NULL, with `error` set, if
 * those alternatives have no legal order. */
rh_schedule *rh_schedule_baseline(const rh_graph *graph, rh_arena *arena, rh_error *error);

/** Checks one entry. `listed` says, by op, which ones the entries before it have. */
bool rh_entry_check(const rh_graph *graph, rh_entry entry, const bool *listed, rh_error *error);

/** Checks a schedule of such entries by placing them in `ordering`, which was begun with its
 *  choices. On failure, `*place` is the entry at fault, or RH_NONE for the order as a whole. */
bool rh_schedule_check(const rh_schedule *schedule, const bool *listed, rh_ordering *ordering,
                       int *place, rh_error *error);

/** Read a schedule and check that it is legal. It lies in `arena`, and the described graph keeps
 *  the graph of its rewrites. NULL on failure. */
rh_schedule *rh_schedule_read(const char *path, const rh_graph *graph, rh_arena *arena,
                              rh_error *error);
rh_schedule *rh_schedule_from_json(const rh_json *json, const cJSON *object, const rh_graph *graph,
                                   rh_arena *arena);

void rh_schedule_write(const rh_schedule *schedule, const rh_graph *graph, rh_writer *writer,
                       const char *key);
bool rh_schedule_save(const rh_schedule *schedule, const rh_graph *graph, const char *path,
                      rh_error *error);

#endif
