/* Finds the moves of the figures that explain measured times best.
 *
 * It minimises a penalty on the errors, which gives up on a few outliers, plus one on the moves,
 * which would rather move one figure far than many a little. A simulated time is piecewise linear
 * in the figures, and flat in those that are off its critical path. So damped Gauss-Newton steps
 * descend from the given figures and from random ones, and the best end is taken. */
#ifndef RH_CALIBRATE_REFIT_SOLVE_H
#define RH_CALIBRATE_REFIT_SOLVE_H

#include "calibrate/refit/figures.h"

typedef struct {
    const rh_problem *problem;
    const rh_uncertain_figures *figures;
    rh_schedule *const *schedules;
    const double *wanted_us; /* of rh_simulate_moved() */
    const double *errors;    /* that a right model would still have, as fractions */
    int count;
    long trials;       /* that it may take, beyond a first few */
    double deadline_s; /* by rh_clock_s(), at which it ends with what it has */
    uint64_t seed;
    const rh_observer *observer;
} rh_solver_task;

bool rh_solve(const rh_solver_task *task, double *moves, rh_error *error);

#endif
