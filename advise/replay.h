/* Simulates a run, or a step of it, on a machine.
 *
 * A run is too long for one graph, and may be too long to simulate whole. So it is cut into
 * windows, at the edges of steps where it has any, and each window is simulated from a common
 * start with the times that its own steps had. Of too many windows a sample is taken, in which each
 * is as likely as its time is long by a rough count, and stands for those that were left out. */
#ifndef RH_ADVISE_REPLAY_H
#define RH_ADVISE_REPLAY_H

#include "base/observer.h"
#include "model/scaling/scaling.h"
#include "simulate/prediction.h"
#include "trace/infer/sketch.h"

/** Where a run is replayed. It owns nothing, and may be copied to vary it. */
typedef struct {
    const rh_run *run;
    const rh_machine *profiled, *machine;
    const rh_calibration *calibration; /* of the second */
    bool buffers_sends;                /* as in an rh_lowering */
    bool is_scaled;
    rh_scaling scaling;
} rh_scenario;

static inline int rh_scenario_ranks(const rh_scenario *scenario) {
    return scenario->is_scaled ? scenario->scaling.ranks : scenario->run->trace->world_size;
}

/** The machine that a run shows, with its collectives' tables. */
bool rh_find_profiled_machine(const rh_run *run, rh_machine *machine, rh_calibration *calibration,
                              rh_error *error);

/** Scales a scenario to so many ranks, or refuses a run whose pattern cannot be continued. */
bool rh_scenario_scale(rh_scenario *scenario, int ranks, bool is_strong, rh_error *error);

/** A sketch that is ready to be simulated. Starts as {0}. */
typedef struct {
    rh_graph *graph;
    const int *origins; /* by op that was declared: that of the sketch, or RH_NONE */
    rh_problem problem;
    rh_schedule *schedule;
    double stray_part; /* see rh_graph_scale() */
} rh_replay;

/** `how` needs no machine. The caller frees the replay in any case. */
bool rh_replay_prepare(rh_replay *replay, const rh_sketch *sketch, const rh_scenario *scenario,
                       rh_lowering how, rh_error *error);
static inline void rh_replay_free(rh_replay *replay) { rh_graph_free(replay->graph); }

/** The time of one of so many steps in a row. */
bool rh_replay_time(const rh_replay *replay, int steps, double *time_us, rh_error *error);

/** A time; and the same with cheap messages and dear work, and the other way round. */
enum { RH_AS_GIVEN, RH_CHEAP_MESSAGES, RH_DEAR_MESSAGES, RH_VARIANTS };

typedef struct {
    double us[RH_VARIANTS];
} rh_varied_time;

bool rh_replay_vary(const rh_replay *replay, const rh_scenario *scenario, rh_varied_time *time,
                    rh_error *error);

typedef struct {
    rh_slot_range slots;
    double weight; /* how many such windows it stands for */
} rh_run_window;

typedef struct {
    rh_run_window *items;
    int count;
    bool is_sample;
} rh_run_windows;

/** The run's windows, or a sample whose simulation takes about `budget_us`. Check the arena. */
rh_run_windows rh_cut_windows(const rh_scenario *scenario, double budget_us, rh_arena *arena);

/** What the last rank to finish spends at one label. */
typedef struct {
    double work_us; /* after it */
    double call_us; /* in it, waiting included */
} rh_label_time;

typedef struct {
    rh_prediction time;
    double messages, bytes; /* on channels */
    rh_label_time *labels;
} rh_run_prediction;

/** Its parts lie in `arena`, and what it assumes is added to `assumptions`. */
bool rh_predict_run(const rh_scenario *scenario, const rh_observer *observer,
                    rh_run_prediction *prediction, rh_assumptions *assumptions, rh_arena *arena,
                    rh_error *error);

/** Of the rank that finishes last. NULL on failure. */
rh_timeline *rh_replay_timeline(const rh_replay *replay, rh_arena *arena, rh_error *error);

/** Adds the messages on a resolved graph's channels, and their bytes, so many times. */
void rh_count_traffic(const rh_graph *graph, double times, double *messages, double *bytes);

#endif
