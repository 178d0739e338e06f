/* Finds out how a kernel shares a GPU, by running it beside kernels whose needs are known.
 *
 * The graph keeps the means over the ranks, weighted by the op's time on each. The trials are:
 *
 * - share: The op runs at high priority beside a long kernel that fills all thread slots. The
 *   delay to that kernel, over the op's own time, is its share. From 0.9 on, or 2/3 for an op of
 *   several waves, it counts as 1.
 * - bandwidth_share: The same, beside a kernel that reads memory as fast as it can on few slots.
 *   That kernel borrows four to eight times the L2 cache's size of device memory, and keeps the
 *   op's data out of the cache.
 * - wave_us: An empty high-priority kernel comes just after the op has begun, and waits for its
 *   first block to end. An op that leaves room, and that a high-priority kernel cannot hold up,
 *   is one wave.
 */
#ifndef RH_CALIBRATE_MEASURE_KERNEL_H
#define RH_CALIBRATE_MEASURE_KERNEL_H

#include "calibrate/probes/gpu.h"
#include "model/graph/graph.h"

typedef struct {
    int (*body)(void *data, void *handle);
    void *data;
    const char *name;
} rh_kernel_body;

/** What a trial finds. All but the first need the kernel's time alone. */
typedef enum {
    RH_TRIAL_ALONE,     /* its time on an idle GPU */
    RH_TRIAL_SLOTS,     /* by how much it delays a kernel that wants all thread slots */
    RH_TRIAL_WAVE,      /* how long it keeps a high-priority kernel waiting */
    RH_TRIAL_BANDWIDTH, /* by how much it delays a kernel that wants all memory bandwidth */
    RH_TRIAL_COUNT
} rh_kernel_trial;

typedef struct {
    double found_us[RH_TRIAL_COUNT];
    double host_us; /* for issuing it; found along with its time alone */
} rh_kernel_times;

typedef struct {
    rh_stopwatch normal, urgent; /* by the priority of their streams */
    int event;
    double read_bytes_per_us; /* of the kernel that wants all bandwidth; 0 until it is needed */
} rh_kernel_prober;

/** Failures, here and below, go to the device's error. Close the prober even if this fails. */
bool rh_kernel_prober_open(rh_kernel_prober *prober, rh_device *device);

/** Gives back the device memory that the trials borrowed. */
void rh_kernel_prober_close(rh_kernel_prober *prober);

/** Waits for the device, runs the kernel exactly once, waits again, and updates what the trial
 *  finds in `times`. Those start as zeros. */
bool rh_kernel_try(rh_kernel_prober *prober, const rh_kernel_body *kernel, rh_kernel_trial trial,
                   rh_kernel_times *times);

/** Sets a gpu op's `share`, `wave_us`, `bandwidth_share` and `host_us` for one rank. */
void rh_kernel_describe(const rh_kernel_times *times, rh_op *op);

enum { RH_KERNEL_TERM_COUNT = 6 };

/** A graph has those figures once for all ranks. Each rank has terms, which are added up. */
typedef struct {
    double values[RH_KERNEL_TERM_COUNT];
} rh_kernel_terms;

/** Those of a rank on which the kernel has the op's figures, and takes `time_us`. */
rh_kernel_terms rh_kernel_terms_of(const rh_op *op, double time_us);

/** Sets the figures from the sum of the ranks' terms. A rank counts by how long it keeps its GPU,
 *  so that one with little to do cannot make a kernel that fills the others' seem to leave room. */
void rh_kernel_pool(const rh_kernel_terms *sum, rh_op *op);

#endif
