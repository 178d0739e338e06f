/* Fits a collective call's algorithm and cost to its measured times.
 *
 * The algorithm carries to other jobs where at least 4 ranks were timed, it explains the time
 * within 15%, every other one is 1.25 times slower or 1.5 times quicker (more on a noisy
 * machine), and a neighbouring size shows the same. A round is of another size in another job,
 * so there it costs a fixed time and a time for each byte received. The first is the median
 * round_us of blocks up to 2 KiB, and the second the median over blocks from 32 KiB.
 */
#ifndef RH_CALIBRATE_FIT_COLLECTIVE_FIT_H
#define RH_CALIBRATE_FIT_COLLECTIVE_FIT_H

#include "calibrate/fit/fit.h"
#include "simulate/evaluator.h"

/** Times from a common start to the last rank's end, by the size of a block. */
typedef struct {
    rh_lone_call call;
    const rh_size_sample *items; /* at least one, in any order; a size counts by its median */
    int count;
} rh_collective_samples;

/** Gives a machine that has its links the table of that call and job. The calibration gets the
 *  samples, unless it is NULL or has those of a larger job.
 *
 *  At each size it takes the algorithm whose messages explain the time best, or the usual one where
 *  that does about as well, and charges the hosts with the rest. It marks the algorithms that the
 *  times tell from all others. */
bool rh_fit_collective(const rh_collective_samples *samples, rh_machine *machine,
                       rh_calibration *calibration, rh_error *error);

/** Fits each table that has its times again, as is needed after the links have changed. */
bool rh_fit_collectives_again(rh_machine *machine, rh_error *error);

#endif
