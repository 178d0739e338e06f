/* The stages of rh_search(), what they share, and the settings that their loop runs with. */
#ifndef RH_SEARCH_STAGES_H
#define RH_SEARCH_STAGES_H

#include "base/os/clock.h"
#include "search/search.h"

#include <math.h>
#include <stdatomic.h>

/** What is needed for an answer goes on for so long after Ctrl-C, or after the time is up. */
enum { RH_GRACE_S = 2 };

/** As rh_search(), without rewrites. `starts` may be NULL. */
bool rh_search_orders(const rh_problem *problem, const rh_search_options *options,
                      const rh_ranking *starts, const rh_observer *observer,
                      rh_search_result *result, rh_error *error);

/** One such search. Its moments are in seconds since it started, which for one that is resumed is
 * since it first did. */
typedef struct {
    const rh_search_options *options;
    const rh_observer *observer;
    int jobs;
    double seconds;               /* the limit, or 0 */
    double zero_s;                /* on the clock */
    double ready_s;               /* when the first stage could begin */
    _Atomic double interrupted_s; /* INFINITY until then */
    struct rh_confirmation *confirmation;

    /* For rh_explore(). */
    int stage;                               /* how many were called for */
    bool resumes;                            /* from a checkpoint that is yet to be restored */
    bool keeps_checkpoint;                   /* of an earlier stage, which was interrupted */
    rh_snapshot_label label;                 /* of the checkpoint */
    rh_search_progress progress;             /* likewise */
    double own_starts_us[RH_MAX_OWN_STARTS]; /* see rh_strategy_context */
    double analysing_s; /* what all stages took before their first simulation */
    double shortfall;   /* how many times its time the search needed; 0 unless that ran out */
} rh_search_run;

static inline double rh_search_now_s(const rh_search_run *run) {
    return rh_clock_s() - run->zero_s;
}

static inline bool rh_search_is_interrupted(rh_search_run *run) {
    if (isinf(run->interrupted_s) && rh_should_stop(run->observer))
        run->interrupted_s = rh_search_now_s(run);
    return !isinf(run->interrupted_s);
}

enum { RH_MAX_SEEDS = 16 };

typedef struct {
    const rh_problem *problem;
    double until;     /* the part of the time for searching by which it ends; 1 for the last */
    long evaluations; /* 0 for no limit */
    const rh_ranking *seeds; /* the first so many are the strategy's starts; or NULL */
} rh_stage;

/** Runs one strategy on the lean engine. However late it is, it times the baseline and the first
 *  seed. The result is as for rh_search().
 *
 *  One checkpoint serves all stages. On a resume, those before the one that saved it leave their
 *  results empty, and that one takes its seeds from it. So which stages are run must depend on
 *  neither the clock nor their results. */
bool rh_explore(rh_search_run *run, rh_stage stage, rh_search_result *result, rh_error *error);

/** The stages before that of the whole problem, if it is large: they leave `seeds`, which starts
 *  as the first one's, and the result's `reduced`. */
bool rh_explore_reduced(rh_search_run *run, const rh_problem *whole, rh_ranking *seeds,
                        rh_search_result *result, rh_error *error);

/* Confirmation: SimGrid times the baseline beside the search, and the top after it. */

/** Sets SimGrid to work on the result's baseline. With one job, waits for it. */
bool rh_confirmation_begin(rh_search_run *run, const rh_problem *problem, rh_search_result *result,
                           rh_error *error);

/** SimGrid's evaluator, for the lean ones to run beside. */
const rh_evaluator *rh_confirmation_evaluator(const rh_search_run *run);

/** The time to leave for the top, by what the baseline took. Warns once if SimGrid is too slow. */
double rh_confirmation_reserve_s(rh_search_run *run);

/** Gives the baseline and the top SimGrid's times, and cuts the top where the time ran out. If
 *  there is none even for the best, they keep the lean engine's, and the result says so. */
bool rh_confirmation_finish(rh_search_run *run, const rh_graph *graph, rh_search_result *result,
                            rh_error *error);

/** The time that the baseline and the best need, as far as that is known. */
double rh_confirmation_least_s(const rh_search_run *run);

void rh_confirmation_close(rh_search_run *run);

typedef struct {
    const rh_strategy *strategy;
    int lag;     /* see rh_feed */
    int breadth; /* see rh_strategy_context */
    bool stops_at_bound;
    bool proposes_on_all_jobs; /* and so leaves none for simulating meanwhile */
    double enough;             /* schedules for a search that is worth the name */
} rh_search_settings;

/** The options' limits are those of the stage. With a limit of evaluations, the settings are the
 *  same for any number of jobs. */
rh_search_settings rh_search_choose_settings(const rh_problem *problem,
                                             const rh_search_options *options, rh_space space);

#endif
