/* The jitter of a simulated time.
 *
 * A time is multiplied by a log-normal factor whose median is 1. The factor follows from what is
 * timed, and not from when, so every schedule meets the same ones. Draws come in pairs that mirror
 * each other, so that a few of them have no bias. */
#ifndef RH_SIMULATE_CORE_NOISE_H
#define RH_SIMULATE_CORE_NOISE_H

#include "base/random.h"
#include "simulate/core/simulation.h"

/** The sum of four even parts of a hash is near enough to normal, and has no far outliers. */
static inline double rh_noise_factor(int draw, double noise, uint64_t subject, int step) {
    uint64_t bits = rh_hash(rh_hash(rh_hash((uint64_t)(draw + 1) / 2, 0), subject), (uint64_t)step);
    double sum = 0;
    for (int part = 0; part < 4; part++) sum += (double)(bits >> 16 * part & 0xFFFF) / 0xFFFF;
    return exp((draw % 2 ? noise : -noise) * (sum - 2) * sqrt(3));
}

/** The time of an op's body, or of a piece of it, in one step. */
static inline rh_ticks rh_jitter_work(const rh_simulation *simulation, rh_ticks time, int op,
                                      int rank, int step) {
    const rh_problem *problem = &simulation->problem;
    if (!problem->options.noise_draw) return time;
    double noise = rh_op_noise(&problem->graph->ops[op], problem->machine);
    uint64_t subject = (uint64_t)op << 32 | (uint64_t)rank;
    return rint(time * rh_noise_factor(problem->options.noise_draw, noise, subject, step));
}

/** A part of the time of a message, which has its place among the transfers. */
static inline rh_ticks rh_jitter_message(const rh_simulation *simulation, rh_ticks time,
                                         int transfer, int step) {
    const rh_problem *problem = &simulation->problem;
    if (!problem->options.noise_draw) return time;
    return rint(time * rh_noise_factor(problem->options.noise_draw, problem->machine->noise,
                                       ~(uint64_t)transfer, step));
}

#endif
