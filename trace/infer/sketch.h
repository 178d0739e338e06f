/* A sketch: a part of a run as ops in one order, which is easy to change and to make a graph of.
 *
 * Unlike a graph it has no names, and no dependences but those on streams. Its order is kept apart
 * from its ops, so an op keeps its number when others move. sketch.c makes one of a range of slots,
 * step.c the typical step, condense.c joins small kernels, and graph.c gives the graph. */
#ifndef RH_TRACE_INFER_SKETCH_H
#define RH_TRACE_INFER_SKETCH_H

#include "trace/infer/run.h"

typedef struct {
    rh_op_kind kind;
    int label;      /* of work, that of the call before it */
    int next_label; /* of work, that of the call after it; or RH_NONE */
    int step;       /* of the run; it tells only which ops are of one step */
    bool *on;
    double *time_us, *bytes; /* by rank; NULL where its kind has none */
    int pieces;
    int channel;                      /* of a send, a receive or an exchange; otherwise RH_NONE */
    int target;                       /* of a wait */
    rh_op_list needs, needs_previous; /* ops on streams */
    bool synchronises;                /* work that begins with the host's waiting for those */
    bool is_independent, is_rest;     /* the two parts of work that a change has split */
    double packing_bytes_per_s;
    rh_memory memory;

    rh_call call;
    int root;
    bool has_wait;
    double *team; /* by rank; NULL for one team */

    bool is_nccl, is_in_graph;
    int stream, launches; /* the second counts the kernels that it stands for */
    double share, host_us;
} rh_sketch_op;

typedef struct {
    rh_message *messages;
    int message_count;
    int ops[RH_MESSAGE_ENDS]; /* by rh_run_event_kind */
} rh_sketch_channel;

/** Starts as {0}. A lack of memory sticks to its arena. */
typedef struct {
    rh_arena arena;
    const rh_run *run;
    int op_count, channel_count;
    rh_sketch_op *ops;
    rh_sketch_channel *channels;
    rh_op_list order; /* ops that are not in it do not count */
    uint32_t high_priority_streams;
} rh_sketch;

static inline void rh_sketch_free(rh_sketch *sketch) { rh_arena_free(&sketch->arena); }

/** A message belongs to the range in which it is sent. Its ends outside the range move to the
 *  range's edges. */
void rh_sketch_slots(rh_sketch *sketch, const rh_run *run, rh_slot_range slots);

/** The mean of that kind's steps which are near its median; of any of them, where ranks shared
 * cores. */
void rh_sketch_step(rh_sketch *sketch, const rh_run *run, int kind);

/** Joins runs of small kernels on a stream, where a step has many. */
void rh_sketch_condense(rh_sketch *sketch);

/** One whose ops, channels and order can be changed. It shares their arrays with the original,
 * which must outlive it. */
void rh_sketch_copy(rh_sketch *copy, const rh_sketch *sketch);

/** Adds an op that runs nowhere and is not in the order. Returns RH_NONE without memory. */
int rh_sketch_add(rh_sketch *sketch, rh_op_kind kind, int label);

static inline bool rh_sketch_is_on_stream(const rh_sketch_op *op) {
    return op->kind == RH_OP_GPU || op->kind == RH_OP_COPY || op->is_nccl;
}

/** The op's time on the slowest rank. */
double rh_sketch_longest_us(const rh_sketch *sketch, const rh_sketch_op *op);

typedef struct {
    const rh_machine *profiled; /* a copy that its costs do not explain becomes a kernel */
    bool keeps_order;           /* by dependences; a simulation needs only the schedule */
    bool buffers_sends; /* a send's wait comes after its receive's post, as a legal order needs */
} rh_lowering;

#define RH_INFERRED_NAME "inferred"

/** A graph of the run's world size that is not yet resolved, with its ops in the sketch's order.
 *  `*origins` gets, by op of the graph, that of the sketch; it lies in the graph. NULL on failure.
 */
rh_graph *rh_sketch_to_graph(const rh_sketch *sketch, rh_lowering how, int **origins,
                             rh_error *error);

/** The order of such a graph once it is resolved, with the polls that were seen. It is not checked
 *  for legality. NULL without memory. */
rh_schedule *rh_sketch_schedule(rh_graph *graph);

#endif
