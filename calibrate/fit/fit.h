/* Turns timed samples into the figures of a machine or a graph. Needs no MPI.
 *
 * The probes and the importer both end here. A link's samples become piecewise linear curves
 * (curve_fit.c). A collective's become an algorithm and a
 * cost for each size (collective_fit.h). A copy's become a latency and a bandwidth. The costs go
 * into the machine, and the samples, with the fit's errors at sizes left out, into its calibration.
 */
#ifndef RH_CALIBRATE_FIT_FIT_H
#define RH_CALIBRATE_FIT_FIT_H

#include "model/machine/machine.h"

enum { RH_MAX_KNOWN_BREAKS = 8, RH_MAX_SIZES = 32, RH_MAX_PASSES = 15 };

/** The standard deviation of a normal distribution over its median absolute deviation. */
#define RH_DEVIATIONS_PER_MAD 1.4826

typedef struct {
    double bytes, time_us;
} rh_size_sample;

typedef struct {
    const rh_size_sample *samples; /* in any order; a size that repeats counts by its median */
    int sample_count;
    /* Sizes at which a new piece is known to start, such as an eager limit plus one. */
    double breaks_bytes[RH_MAX_KNOWN_BREAKS];
    int break_count;
} rh_curve_data;

typedef struct {
    rh_curve curve;
    /* Relative errors at sizes that were left out of the fit in turn: all but the smallest and the
     * largest. Both are NaN with fewer than three sizes. */
    double median_error, worst_error;
} rh_curve_fit;

/** Fits lines to runs of sizes, in relative error, with as many runs as the noise justifies. One
 *  stray size is passed over. Between two runs the curve bends where their lines cross, jumps at a
 *  known break, and otherwise goes straight from one to the other, down as well as up. Beyond the
 *  largest size it rises, at most in proportion to the size.
 *
 *  Fails when there is no sample, or one that is not finite. */
bool rh_fit_curve(const rh_curve_data *data, rh_curve_fit *fit, rh_error *error);

/** Leaves each size once, in order, with its median time. Returns how many there are. */
int rh_merge_repeats(rh_size_sample *samples, int count);

typedef enum {
    RH_ONE_WAY,
    RH_GAP,
    RH_SEND_OVERHEAD,
    RH_RECEIVE_OVERHEAD,
    RH_EXCHANGE,
    RH_SAMPLE_KINDS
} rh_sample_kind;

/** Up to this size, RH_EXCHANGE is timed over a wire too, where it only serves for `return_us`. */
enum { RH_SMALL_SWAP_BYTES = 512 };

typedef struct {
    int counts[RH_SAMPLE_KINDS];
    rh_size_sample of[RH_SAMPLE_KINDS][RH_MAX_SIZES * RH_MAX_PASSES];
} rh_link_samples;

/** Fits each kind that has samples, RH_ONE_WAY among them, into one of the machine's links, which
 *  has its protocol. Adds the samples to the calibration, and raises the machine's noise to theirs.
 */
bool rh_fit_link(const rh_link_samples *samples, rh_memory memory, rh_link *link,
                 rh_machine *machine, rh_calibration *calibration, rh_error *error);

/** Fits latency + size / bandwidth to 2 to RH_MAX_SIZES sizes, the smallest first: the bandwidth to
 *  the larger half, where it decides the time, and the latency to the smallest. One stray sample
 *  among those moves neither much. */
rh_transfer_cost rh_fit_transfer(const rh_size_sample *samples, int count);

/** Whether two pieces of work overlap, from their times alone and together. */
bool rh_fit_overlap(double first_us, double second_us, double together_us);

/** The part of the device that an op fills, from its time alone and from the times, without it and
 *  beside it, of a longer kernel that fills the device and yields to it. */
double rh_fit_share(double op_us, double filler_us, double filler_beside_us);

/** What the host pays to learn that a kernel has ended, from the time to launch an empty one,
 * record an event and wait for it. */
double rh_fit_host_sync_us(const rh_gpu *gpu, double round_trip_us);

/** The standard deviation of at least two times in a row, as a fraction. It goes by the difference
 *  from each to the next, which leaves out a slow drift. Overwrites the times. */
double rh_fit_jitter(double *times_us, int count);

/** Adds a series with its samples, and the errors of the fit to them. */
void rh_fit_keep(rh_calibration *calibration, const char *name, const rh_size_sample *samples,
                 int count, double median_error, double worst_error);

/** Rounds to the four digits that a measurement can carry. */
double rh_fit_round(double value);

#endif
