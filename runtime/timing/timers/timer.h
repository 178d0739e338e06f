/* Ways to time a step. A new one is a file, and a row in timer.c. They need no MPI themselves, so
 * that `rehearse` can name them and predict what they measure, which it does by
 * `sees_operation_only` and `starts_together`. region.c is the shortest. */
#ifndef RH_RUNTIME_TIMING_TIMERS_TIMER_H
#define RH_RUNTIME_TIMING_TIMERS_TIMER_H

#include <stdbool.h>

/** The parts of a step, as a set. Its operation is the part that communicates. */
enum {
    RH_PART_BEFORE = 1,
    RH_PART_OPERATION = 2,
    RH_PART_AFTER = 4,
    RH_WHOLE_STEP = RH_PART_BEFORE | RH_PART_OPERATION | RH_PART_AFTER
};

/** What is timed. A part may leave work running on a device; settle() waits for that. So may a
 * whole step that runs ahead; drain() waits for that, and belongs to the time. Both may be NULL. */
typedef struct {
    void (*run)(void *context, int parts);
    void (*settle)(void *context);
    void *context;
    void (*drain)(void *context);
} rh_subject;

/** The ranks that time it together. All but now_us() is collective. */
typedef struct rh_timer_ranks {
    void (*barrier)(struct rh_timer_ranks *ranks);
    double (*largest)(struct rh_timer_ranks *ranks, double value);
    double (*now_us)(struct rh_timer_ranks *ranks);
    /** Makes now_us() agree between the ranks, for some time to come. */
    void (*set_clocks)(struct rh_timer_ranks *ranks);
} rh_timer_ranks;

typedef struct {
    const char *name, *summary;
    bool sees_operation_only;
    bool starts_together; /* whether the ranks begin what it sees at one time, in every step */
    /** One sample, the same on all ranks: the mean over so many steps. */
    double (*sample_us)(rh_timer_ranks *ranks, rh_subject subject, int steps);
} rh_timer;

extern const rh_timer rh_multistep_timer, rh_region_timer, rh_barrier_timer, rh_nobarrier_timer,
    rh_window_timer;

/** The timer at `index` in the table, or NULL past its end. */
const rh_timer *rh_timer_at(int index);

/** The default for NULL, and NULL if there is none of that name. */
const rh_timer *rh_timer_named(const char *name);

#endif
