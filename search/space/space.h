/* The space of a problem's schedules: its size, choices and useful streams, and which are distinct.
 *
 * Of schedules that must take the same time, one is canonical (canonical.c). There are two ways to
 * build a legal one. A prefix (prefix.h) grows an op at a time, for searches in a tree. Priorities
 * of ops (priorities.h) can be changed freely, and list scheduling makes a schedule of them. Quick
 * estimates of the ops' costs (costs.h) guide the strategies, and give lower bounds (bound.c), as
 * does the classic problem of tasks on equal streams (tasks.h). Nothing here simulates. */
#ifndef RH_SEARCH_SPACE_SPACE_H
#define RH_SEARCH_SPACE_SPACE_H

#include "base/random.h"
#include "model/problem/problem.h"

typedef struct {
    long counted; /* the number of distinct schedules, or 0 if there are too many to count */
    double log10; /* of that number, or else of an estimate in which harmless swaps count too */
} rh_space;

/** Counts them if that takes about a tenth of a second, and else estimates. The problem's baseline
 *  must be legal. Check the arena afterwards. */
rh_space rh_measure_space(const rh_problem *problem, rh_arena *arena);

/** A time that no schedule can beat: the largest of the longest chain of ops and messages, and the
 * work of the busiest host, GPU, copy engine, streams and link, under the choices for which that is
 * least, with CUDA Graphs or without. Check the arena afterwards. */
double rh_lower_bound_us(const rh_problem *problem, rh_arena *arena);

/** The same from the work alone, which holds however ops are cut. `most_parts` says by op into how
 *  many parts each of its messages may be. Where it is 0 for a collective of `described`, that may
 *  go by any algorithm and in any sizes, and the problem's graph has a free op in its place. */
double rh_work_bound_us(const rh_problem *problem, const rh_graph *described, const int *most_parts,
                        rh_arena *arena);

/** Whether a time equals the bound but for rounding. */
bool rh_meets_bound(double time_us, double bound_us);

/** A search passes over an alternative that has no legal order, which is likely a mistake. */
void rh_warn_of_unusable_alternatives(const rh_problem *problem, const rh_observer *observer,
                                      rh_arena *arena);

static inline bool rh_is_alternative(const rh_graph *graph, int op) {
    return graph->ops[op].parent != RH_NONE && rh_op_picks_one(&graph->ops[graph->ops[op].parent]);
}

/** The next choice after the op, or the first after RH_NONE, that lies in no alternative that is
 *  not chosen. RH_NONE after the last. */
int rh_next_choice(const rh_selection *selection, int op);

/** Returns the number of alternatives. */
int rh_choose_at_random(rh_selection *selection, int choice, rh_random *random);

/** By op, the op sets that run it. NULL if memory runs out. */
rh_op_list *rh_list_op_sets_by_op(const rh_graph *graph, rh_arena *arena);

/** Whether every rank that runs `op` runs `other` too. */
bool rh_runs_wherever(const rh_graph *graph, int other, int op);

/** Whether something is capturable, and the machine says what a CUDA Graph costs or the baseline
 *  has one. */
bool rh_tries_cuda_graphs(const rh_problem *problem);

/** The problem with enough streams to simulate the schedule, as a baseline may have more than a
 *  search is allowed. */
static inline rh_problem rh_with_streams_for(rh_problem problem, const rh_schedule *schedule) {
    int streams = rh_schedule_stream_count(schedule);
    if (streams > problem.options.streams) problem.options.streams = streams;
    return problem;
}

/** CUDA gives a process this many work queues unless it is told otherwise. Further streams share
 *  them, and then wait for each other in ways that no schedule states. */
enum { RH_MOST_DEFAULT_STREAMS = 8 };

/** How many streams the step can keep busy at once: no more than it has chains of device ops, nor
 *  than the kernels that fill the GPU once for each priority, a copy each way, and NCCL's teams.
 *  From 2 to RH_MOST_DEFAULT_STREAMS, unless the baseline has more. The problem's own number of
 *  streams plays no part. */
int rh_useful_streams(const rh_problem *problem);

/** Whether a kernel can ever find too little of the GPU left by those on other streams. If not,
 *  neither stream priorities nor the order in which kernels become ready change any time. */
bool rh_kernels_compete(const rh_problem *problem);

/** Whether kernels compete, or two copies can be ready at once on different streams. */
bool rh_streams_compete(const rh_problem *problem);

/** By how much the op changes the number of ops whose messages are in flight. A cut only serves to
 *  poll, so it makes no new schedule where that number is 0. */
static inline int rh_in_flight_change(const rh_op *op) { return op->has_wait - rh_op_is_wait(op); }

/** Whether, after the schedule's first `length` ops, MPI has messages in flight on a rank of `op`.
 *  `everywhere` is the sum of their rh_in_flight_change(). */
bool rh_has_messages_in_flight(const rh_schedule *schedule, int length, int everywhere,
                               const rh_graph *graph, int op);

bool rh_has_capturable_op(const rh_schedule *schedule, const rh_graph *graph);

/** Numbers the streams in the order of their first use, and undoes cuts that poll for nothing, and
 *  stream priorities and CUDA Graphs that mean nothing. */
void rh_make_canonical(rh_schedule *schedule, const rh_graph *graph);

/** An op has a stream or cuts, never both, so one number from 0 says which form it takes. */
static inline int rh_form_of(rh_entry entry) { return entry.stream + entry.pieces - 1; }

/** Neighbours in the order that are of one of these sorts, and independent, can change places
 *  without changing any time. So can those of any sort that share no rank. */
typedef enum {
    RH_STAYS,
    RH_PLAIN_WORK, /* an uncut cpu op that waits for no stream */
    RH_FREE_LAUNCH /* one that costs the host nothing and is not NCCL's, where streams never compete
                      and nothing is captured; only with one on another stream */
} rh_swap_sort;

typedef struct {
    const rh_graph *graph;
    rh_swap_sort *sorts;          /* by op, when it is uncut */
    rh_op_list *sets;             /* by op: the op sets that run it */
    struct rh_op_set_view *views; /* by op set: scratch */
} rh_swaps;

/** Check the arena afterwards. */
void rh_swaps_init(rh_swaps *swaps, const rh_problem *problem, rh_arena *arena);

static inline rh_swap_sort rh_swap_sort_of(const rh_swaps *swaps, rh_entry entry) {
    return entry.pieces > 1 ? RH_STAYS : swaps->sorts[entry.op];
}

/** A hash that is the same for schedules that differ only in stream names and harmless swaps. */
uint64_t rh_identify(const rh_swaps *swaps, const rh_schedule *schedule);

/** A hash that is the same for schedules with the same choices. */
uint64_t rh_identify_choices(const rh_schedule *schedule);

/* A stream's priority orders kernels and nothing else, and means nothing if all have it. So the
 * high-priority streams are some of those that have kernels, but never all of them. */

/** NCCL's ops run as kernels. */
static inline bool rh_op_heeds_priority(const rh_op *op) {
    return rh_op_is_kernel(op) || rh_op_is_nccl(op);
}

/** The streams that have such an op. */
rh_stream_set rh_kernel_streams(const rh_schedule *schedule, const rh_graph *graph);

/** Goes on to the next way to give streams priority. After the last it returns false, and no stream
 *  has priority. */
bool rh_next_stream_priorities(rh_schedule *schedule, const rh_graph *graph);

/** Gives those streams priority, less the ones for which it means nothing. */
void rh_set_stream_priorities(rh_schedule *schedule, const rh_graph *graph, rh_stream_set wanted);

static inline void rh_stream_set_put(rh_stream_set *set, int stream, bool is_in) {
    *set = (*set & ~rh_stream_set_of(stream)) | (is_in ? rh_stream_set_of(stream) : 0);
}

/** The place of the value at `index` if all were sorted, with ties in the order that they have. */
static inline int rh_sorted_place(const double *values, int count, int index) {
    int place = 0;
    for (int i = 0; i < count; i++)
        place += values[i] < values[index] || (values[i] == values[index] && i < index);
    return place;
}

#endif
