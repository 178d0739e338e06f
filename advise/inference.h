/* The graphs of a run's kinds of step, and how well they replay. */
#ifndef RH_ADVISE_INFERENCE_H
#define RH_ADVISE_INFERENCE_H

#include "advise/replay.h"

enum { RH_MOST_INFERRED_KINDS = 4 };

typedef struct {
    int kind;
    rh_replay replay;
    bool has_polls;     /* its schedule then differs from its baseline */
    double replayed_us; /* with the ranks that were profiled */
    double messages, bytes;
} rh_inferred_step;

/** Starts as {0}. */
typedef struct {
    rh_arena arena;
    rh_trace *trace;
    rh_run *run;
    rh_machine *machine; /* the profiled one */
    rh_calibration *calibration;
    rh_scenario scenario; /* on that machine */
    rh_assumptions assumptions;
    int steps_in_a_row; /* that a replay takes */
    int step_count;
    rh_inferred_step steps[RH_MOST_INFERRED_KINDS]; /* the main one first */
} rh_inference;

/** Takes the trace over, and finds its run and its machine. With `ranks` above 0 the scenario is
 *  scaled. The caller frees the inference in any case. */
bool rh_inference_begin(rh_inference *inference, rh_trace *trace, int ranks, bool is_strong,
                        rh_error *error);

/** Adds the steps: the main kind, and those others that recur and take most time. */
bool rh_inference_add_steps(rh_inference *inference, rh_error *error);

void rh_inference_free(rh_inference *inference);

#endif
