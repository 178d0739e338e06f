/* Compares the results of schedules with those of the described order, in extra steps. The program
 * is run as a workload whose reference is what its described order gives.
 *
 * Stale data pass for fresh ones wherever the two are equal: in a field that is zero or has
 * converged, or where the program changes a step's inputs only between steps. So the numbers of the
 * named state, and those that messages bring, are varied from step to step, alike for a schedule
 * and for its reference.
 *
 * Pieces and alternatives may form their sums in another way, and so round differently. An order
 * that only moves whole ops does the same arithmetic, but for ops that add to the same numbers. It
 * is compared closely: by what a step changes, which may be a tiny part of the numbers. Chunks and
 * buckets round differently too. So the described order of a rewritten step is held to the
 * reference, and its other orders are held closely to that.
 *
 * The reference is serial, whatever the baseline is: one op at a time, drained and uncaptured.
 * Between steps in a row, only what a program may change without draining is varied: its inputs
 * that the host alone reads. */
#ifndef RH_LIBRARY_ORDER_COMPARISON_H
#define RH_LIBRARY_ORDER_COMPARISON_H

#include "library/state.h"
#include "validate/run/run.h"

typedef struct {
    rh_array *items;
    int count;
} rh_array_list;

typedef enum { RH_VARY_NOTHING, RH_VARY_STATE, RH_VARY_MESSAGES_TOO } rh_varied_data;

/** What is done with the results of a run. */
typedef enum {
    RH_COMPARING, /* with the expected ones */
    RH_RECORDING, /* as the expected ones */
    RH_REPLACING, /* compared, and then recorded */
    RH_PROBING,   /* recorded so as to show whether they change from step to step */
    RH_REPEATING  /* the reference's own are compared, to show whether it repeats them */
} rh_reference_mode;

typedef struct {
    rh_instance instance; /* to check schedules with */
    /* Whether a step's results differ from those of the step before. If not, a buffer that is not
     * named may hold the right values from an earlier step, and a check may pass by luck. */
    bool is_sensitive;

    rh_state *state;
    rh_reorderer orders;
    rh_varied_data variation;
    int rewritten;       /* as in the schedule whose results are expected. If it is, messages are
                            not varied, since they arrive in parts */
    bool keeps_baseline; /* as the reference, in place of a schedule's own choices as described */
    bool repeats_closely, compares_closely;
    bool rounds_alike;       /* whether the expected results have the schedule's rewrites */
    size_t not_finite_count; /* in the results, when nothing is varied */
    rh_schedule *reference;
    rh_state_copy expected[RH_MOST_CHECKED_STEPS];
    rh_reference_mode mode;
    int number;              /* of the step that runs */
    rh_array_list *arrivals; /* by op: the buffers that its messages fill */
    rh_state_copy row;       /* the reference's results of steps in a row */
    bool *is_host_input;     /* by array of the state */
    const rh_array *hidden;  /* whose values the streams are not to see; they lie in `row` */
} rh_order_comparison;

/* All of these are collective. */

/** For a state that was saved, in whose arena it lies. Fails if the described order does not run,
 *  or does not repeat its results. */
bool rh_order_comparison_start(rh_order_comparison *c, rh_state *state, rh_error *error);

/** Whether the schedule gives the results of the reference. Its order is also compared closely,
 * with no op cut. */
bool rh_order_comparison_passes(rh_order_comparison *c, const rh_schedule *schedule,
                                rh_instructions program, rh_check *check);

/** From now on, compares with the baseline, so that alternatives are held to each other. They may
 *  pass the same data in different messages, so those are left as they come. */
void rh_order_comparison_keep_baseline(rh_order_comparison *c);

#endif
