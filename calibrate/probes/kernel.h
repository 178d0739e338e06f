/* Finds out how a kernel shares a GPU, by running it beside kernels whose needs are known. */
#ifndef RH_CALIBRATE_PROBES_KERNEL_H
#define RH_CALIBRATE_PROBES_KERNEL_H

#include "calibrate/probes/stopwatch.h"
#include "model/graph.h"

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

enum { RH_KERNEL_FIGURE_COUNT = 4 };

/** The figures of a gpu op that are measured on each rank, and of which a graph keeps the mean. */
static inline double *rh_kernel_figure(rh_op *op, int which) {
    double *figures[RH_KERNEL_FIGURE_COUNT] = {&op->share, &op->wave_us, &op->bandwidth_share,
                                               &op->host_us};
    return figures[which];
}

/** Sets those figures. */
void rh_kernel_describe(const rh_kernel_times *times, rh_op *op);

#endif
