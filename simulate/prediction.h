/* From the simulated times of schedules to predictions.
 *
 * A search ranks schedules by their times without noise, which fold and have bounds. What is shown
 * to a user has the noise in it: the mean over draws of every rank's and every step's jitter
 * (core/noise.h), which are the same for each schedule. So a schedule that is fast only if no rank
 * is late falls behind, and a large job waits for its stragglers.
 *
 * The interval comes from simulating each source of error (model/problem/uncertainty.h) at both its
 * ends, and adding the effects as independent errors, with the model's own. */
#ifndef RH_SIMULATE_PREDICTION_H
#define RH_SIMULATE_PREDICTION_H

#include "model/prediction.h"
#include "simulate/evaluator.h"

bool rh_problem_has_noise(const rh_problem *problem);

/** How many draws a prediction takes. It depends on the problem alone, so that a schedule gets the
 *  same time from every command. 0 without noise, or if the job is too large to draw it for. */
int rh_noise_draws(const rh_problem *problem);

/** The mean times under the first so many draws, with every rank simulated. */
bool rh_simulate_noise(rh_problem problem, int draws, rh_schedule *const *schedules, int count,
                       double *times_us, rh_error *error);

/** Predicts schedules whose times without noise are known. In a long list or on a large job, only
 *  the first two are sure to be simulated again; the rest may follow the first in proportion. */
bool rh_predict(const rh_problem *problem, const rh_calibration *calibration,
                rh_schedule *const *schedules, const double *noiseless_us, int count,
                rh_prediction *predictions, rh_error *error);

#endif
