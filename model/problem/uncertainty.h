/* How well the figures behind a prediction are known.
 *
 * The figures fall into a few sources of error, within each of which they err together. A spread is
 * the standard deviation of the logarithm of a cost. It comes from the noise that was measured,
 * from the errors of the fits, and from how far the job lies from what was measured. A refit
 * replaces all but the noise by the error that it found. simulate/prediction.h turns this into an
 * interval.
 */
#ifndef RH_MODEL_PROBLEM_UNCERTAINTY_H
#define RH_MODEL_PROBLEM_UNCERTAINTY_H

#include "model/problem/problem.h"

typedef enum {
    RH_FROM_WORK,
    RH_FROM_MESSAGES,
    RH_FROM_GPU_CALLS,
    RH_ERROR_SOURCE_COUNT
} rh_error_source;

typedef struct {
    double links, gpu_calls; /* spreads; those of work and of collectives go by op */
    bool is_refitted;
    /* The parts by which the model itself may be too slow and too quick, with exact figures. */
    double model_below, model_above;
} rh_uncertainty;

rh_uncertainty rh_uncertainty_of(const rh_problem *problem, const rh_calibration *calibration);

/** The largest spread of any figure of that source that the problem uses. */
double rh_largest_spread(const rh_problem *problem, const rh_uncertainty *uncertainty,
                         rh_error_source source);

/** The problem with that source's costs moved by so many spreads. What it needs beside the old one
 *  lies in `arena`, which the caller checks. */
rh_problem rh_problem_varied(rh_problem problem, const rh_uncertainty *uncertainty,
                             rh_error_source source, double spreads, rh_arena *arena);

/** A copy of a quantity, times `factor`. */
rh_per_rank rh_scaled_times(rh_per_rank times_us, int ranks, double factor, rh_arena *arena);

/** Makes all that a collective op costs so many times as much. */
void rh_op_scale_call(rh_op *op, double factor);

/** A hash of the graph's description, times and sizes, and of the machine's main figures. */
uint64_t rh_figures_digest(const rh_graph *graph, const rh_machine *machine);

#endif
