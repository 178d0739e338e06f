/* Runs candidates for real, to check their results and to time them.
 *
 * run.c takes a validation through one launch of the job. Each candidate first runs a few steps
 * whose results are compared with a reference (results.c). One that runs ahead or is captured also
 * runs them in a row, against the same steps drained. If one is wrong, bisect.c narrows that
 * down to two ops. If all are right, dependences.c may go on to other legal orders, made by
 * reorder.c, that would show a forgotten dependence, and rewrites.c to rewritten ones. Then the
 * candidates are timed in rounds. What the times show is judged without MPI, in validate/verdict/.
 */
#ifndef RH_VALIDATE_RUN_RUN_H
#define RH_VALIDATE_RUN_RUN_H

#include "runtime/workload.h"
#include "validate/verdict/validation.h"

/** Fills in the runner's part of a validation that has its schedules and its reference. Where
 *  `validation->steps` is 0 it chooses a number, up to `most_steps`. Collective. */
bool rh_validation_run(const rh_instance *instance, rh_validation *validation, int most_steps,
                       uint64_t seed, rh_error *error);

enum { RH_MOST_CHECKED_STEPS = 3 };

/** Runs a few steps of `program`, the instructions of `schedule`, on inputs that change, and checks
 *  each: with shadow buffers and without, and on the emulated device in each of its modes. Where
 *  steps run ahead or are captured, it then does so for steps in a row.
 *  Collective. Returns whether all ranks found them right; if not, all have the same
 *  `check->fault`. A failure to run sticks to the step. */
bool rh_check_results(const rh_instance *instance, const rh_schedule *schedule,
                      rh_instructions program, uint64_t seed, rh_check *check);

/** The same for a schedule alone. Its instructions and CUDA Graphs stay with the step. */
bool rh_check_schedule(const rh_instance *instance, const rh_schedule *schedule, rh_check *check);

/** Places in a schedule, from `first` up to `end`. In a row they count on from step to step. */
typedef struct {
    int first, end;
} rh_window;

/** Checks single steps, or else steps in a row, uncaptured and with the device drained before each
 *  op outside `unfenced`. */
bool rh_check_fenced(const rh_instance *instance, const rh_schedule *schedule, rh_window unfenced,
                     bool in_a_row);

/** A quick form of the same: one op at a time, with shadow buffers only. */
bool rh_check_order(const rh_instance *instance, const rh_schedule *schedule, rh_check *check);

/** A quick form for steps in a row, in which one stream lags as far as it may. */
bool rh_check_lagging(const rh_instance *instance, const rh_schedule *schedule, int stream,
                      rh_check *check);

/** Whether a second step changes a workload's results, if nothing is prepared for it. */
bool rh_steps_in_a_row_differ(const rh_instance *instance, const rh_schedule *schedule);

/** RH_MOST_CHECKED_STEPS steps, one op at a time, without shadow buffers. It is for running a
 *  reference, so the instance is not told what to expect. */
bool rh_check_plainly(const rh_instance *instance, const rh_schedule *schedule, rh_check *check);

/** Makes legal orders that depart from the described one. Set the choices in `ordering.selection`,
 *  put ops first, and then finish. */
typedef struct {
    rh_ordering ordering;
    rh_schedule *schedule; /* the latest that was made, on one stream and uncut */
    int *first;
    int first_count;
    bool *is_first; /* by op */
} rh_reorderer;

/** Takes its memory from `arena`. Collective; a failure sticks. */
bool rh_reorderer_init(rh_reorderer *reorderer, rh_step *step, rh_arena *arena);

/** The op comes as early as it can, after those that were put first before it. */
void rh_reorder_put_first(rh_reorderer *reorderer, int op);

/** The same after all that it needs in an updated selection. */
void rh_reorder_put_first_with_needs(rh_reorderer *reorderer, int op);

/** Makes `schedule`, with the other ops as described, and starts afresh but for the choices.
 *  Returns false if those have no legal order. */
bool rh_reorder_finish(rh_reorderer *reorderer);

/** Why a result was wrong: either `op` should come after `needed`, or there is an explanation, or
 *  nothing was found. With an explanation, `op` may be in the alternative that it is about. */
typedef struct {
    int op, needed; /* or RH_NONE */
    const char *explanation;
    bool is_previous; /* whether it needs the other op's run in the step before */
    bool is_capture;  /* whether `op` is right only while it is not captured */
} rh_fault_cause;

#define RH_NO_CAUSE ((rh_fault_cause){RH_NONE, .needed = RH_NONE})

static inline bool rh_cause_is_found(rh_fault_cause cause) {
    return cause.op != RH_NONE || cause.explanation;
}

/** Bisects between a schedule that gave a wrong result and the ops' order of description.
 *  Collective; a failure to run sticks to the step. */
rh_fault_cause rh_find_cause(const rh_instance *instance, const rh_schedule *wrong);

/** Adds the finding to the end of the error's message. */
void rh_cause_explain(rh_fault_cause cause, const rh_graph *graph, rh_error *error);

typedef enum {
    RH_DESCRIBED_ORDERS, /* each alternative, in the described order */
    RH_ALL_ORDERS /* then each op as early and as late as the graph allows, in pieces, captured and
                     ahead of the step before; and the baseline on its own streams */
} rh_dependence_scope;

typedef struct {
    rh_fault_cause cause;
    bool is_complete;  /* whether every op had its turns, or a fault was found */
    bool results_vary; /* whether a workload's references differ from step to step, or a fault was
                          found */
} rh_dependence_findings;

enum { RH_WORKLOAD_CHECK_S = 10 };

/** Whether a workload's description has earned its record. */
static inline bool rh_dependences_passed(rh_dependence_findings result) {
    return result.is_complete && result.results_vary && !rh_cause_is_found(result.cause);
}

/** Looks, for as long as `seconds`, for faults of the description that a legal schedule could
 *  exploit. Collective; a failure to run sticks to the step. */
rh_dependence_findings rh_check_dependences(const rh_instance *instance, rh_dependence_scope scope,
                                            double seconds);

/** Its last part, for what the step promises of chunks and of receives that are posted ahead. It
 *  ends by `end_s` on the clock, and changes `result` if it does not get through. */
void rh_check_promises(const rh_instance *instance, double end_s, rh_dependence_findings *result);

#endif
