/* The changes that could be made to a program, as rewrites of a sketch.
 *
 * A change is a row of the table in changes.c. Its `find` says whether it applies at a place in a
 * sketch's order, and to which labels; its `apply` makes it there. All the places with the same
 * labels are the same lines of the program, and are changed together. A trace shows order and not
 * data dependence, so no change is known to be safe: each says what it assumes. */
#ifndef RH_ADVISE_CHANGES_CHANGE_H
#define RH_ADVISE_CHANGES_CHANGE_H

#include "trace/infer/sketch.h"

enum { RH_MOST_PLACE_LABELS = 12 };

/** Starts as {0}. */
typedef struct {
    int first, end;                                /* in the order */
    int labels[RH_MOST_PLACE_LABELS], label_count; /* ascending */
    int work_label, next_label; /* round the work that it overlaps or moves past, or RH_NONE */
    int detail;                 /* that tells such places apart, as a stream */
    double stake;               /* about how much is there to gain, in bytes or microseconds */
} rh_change_place;

/** How the work of the whole run is shared among its ranks. */
typedef struct rh_loads rh_loads;

typedef struct {
    rh_sketch *sketch;
    const rh_machine *machine;
    double small_us; /* work up to this is packing, and no work to overlap with */
    double part;     /* of the work, that is independent */
    const rh_loads *loads;
} rh_change_context;

typedef struct {
    const char *name;
    const char *action; /* "overlap this exchange with the work after it" */
    const char *assumes[2];
    int family;    /* of rows with one above 0, only the best is offered for the same lines */
    bool has_part; /* whether it needs some part of the work to be independent */
    bool needs_aware_mpi;

    /** Sets `place->end` and the rest from `place->first`. */
    bool (*find)(const rh_change_context *context, rh_change_place *place);

    /** May alter the order from `place->first` on, and before it but for its length. Returns where
     *  to go on looking. */
    int (*apply)(const rh_change_context *context, const rh_change_place *place);
} rh_change;

/** Those that assume least come first. NULL past the last. */
const rh_change *rh_change_at(int index);

bool rh_are_same_lines(const rh_change_place *a, const rh_change_place *b);

/** Makes the change wherever it finds the lines of `like`. Returns how often. */
int rh_change_apply_all(const rh_change *change, const rh_change_context *context,
                        const rh_change_place *like);

/** NULL without memory. */
const rh_loads *rh_find_loads(const rh_run *run, rh_arena *arena);

extern const rh_change rh_drop_barrier, rh_post_together, rh_receive_earlier, rh_add_polls,
    rh_receive_earlier_and_poll, rh_merge_messages, rh_merge_reductions, rh_overlap_exchange,
    rh_overlap_exchange_before, rh_overlap_collective, rh_overlap_collective_before, rh_balance,
    rh_balance_all, rh_drop_synchronisation, rh_use_aware_mpi, rh_use_nccl, rh_use_cuda_graph,
    rh_raise_priority, rh_overlap_kernel;

/* What the changes share. A lack of memory sticks to the sketch's arena. */

/** Into how many pieces work is cut so that MPI gets on meanwhile. */
enum { RH_POLLED_PIECES = 32 };

static inline rh_sketch_op *rh_op_in_order(const rh_change_context *c, int place) {
    return &c->sketch->ops[c->sketch->order.items[place]];
}

void rh_place_add_label(rh_change_place *place, int label);

/** Host work that waits for no stream; and such work that is not worth overlapping. */
bool rh_is_plain_work(const rh_sketch_op *op);
bool rh_is_small_work(const rh_change_context *c, const rh_sketch_op *op);

/** A send or a receive via MPI, or a wait for one. */
bool rh_is_message_op(const rh_sketch_op *op);

/** Finds the messages, with small work between them, that begin at the place and no earlier. */
bool rh_find_exchange(const rh_change_context *c, rh_change_place *place);

void rh_order_insert(rh_sketch *sketch, int place, int op);
void rh_order_remove(rh_sketch *sketch, int place);
void rh_order_move(rh_sketch *sketch, int from, int to);

/** Leaves the op `1 - part` of its time, and returns a new one with the rest. RH_NONE without
 *  memory. */
int rh_split_op(rh_sketch *sketch, int op, double part);

/** Makes one channel of those whose sends lie in the place, with one message for each pair of ranks
 *  if `sums`. Its ops stand where the first receive, the last send and the last waits did; the
 * other ops leave the order, and get RH_NONE in it until rh_order_close_up(). Returns the channel.
 */
int rh_join_channels(const rh_change_context *c, const rh_change_place *place, bool sums);

/** Returns what `place` has become. */
int rh_order_close_up(rh_sketch *sketch, int place);

#endif
