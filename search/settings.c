/* Chooses the strategy, and how much of it runs side by side. */
#include "search/stages.h"

#include "search/strategies/timetable/timetable.h"

enum {
    LEAST_BREADTH = 8,
    OPS_IN_FLIGHT = 100000,
    ENOUGH_PER_OP = 10,

    /* A strategy that learns does better the sooner it gets its times. */
    LEAST_LAG_PER_JOB = 2,
    MOST_LAG_PER_JOB = 16,
    REPEATABLE_LAG = 16, /* where the result must not depend on the number of jobs */
    LEAST_FREE_LAG = 64  /* of a strategy that does not learn */
};

/* Each job needs about this much work at hand, while another proposes or is held up. */
static const double LAG_PER_JOB_US = 2000;

static int choose_lag(const rh_search_settings *settings, const rh_problem *problem,
                      const rh_search_options *options) {
    double most =
        fmax(LEAST_FREE_LAG, fmin(RH_MAX_LAG, OPS_IN_FLIGHT / (double)problem->graph->op_count));
    if (settings->strategy->is_exhaustive || !settings->strategy->observe) return (int)most;
    /* A timetabler's proposals take long to make, and those in flight at the end are lost. */
    if (settings->proposes_on_all_jobs) return (int)fmin(most, 2 * settings->breadth);
    if (options->evaluations) return REPEATABLE_LAG;
    double by_time = options->jobs > 1 ? LAG_PER_JOB_US / rh_simulation_cost_us(problem) : 0;
    return (int)fmin(RH_MAX_LAG,
                     (LEAST_LAG_PER_JOB + fmin(MOST_LAG_PER_JOB, by_time)) * options->jobs);
}

rh_search_settings rh_search_choose_settings(const rh_problem *problem,
                                             const rh_search_options *options, rh_space space) {
    rh_search_settings settings = {
        .strategy = options->strategy ? rh_strategy_named(options->strategy) : NULL};
    int jobs = options->jobs;
    int shards = options->shard.count; /* which must all choose alike, whatever cores each has */
    double affordable =
        options->seconds * 1e6 * (shards ? shards : jobs) / rh_simulation_cost_us(problem);
    if (options->evaluations) affordable = (double)options->evaluations * fmax(1, shards / 2.0);
    if (!settings.strategy && space.counted && (double)space.counted <= affordable)
        settings.strategy = &rh_exhaustive_strategy;
    if (!settings.strategy)
        settings.strategy = options->covers_range ? &rh_mcts_strategy : &rh_local_strategy;
    settings.proposes_on_all_jobs =
        settings.strategy == &rh_local_strategy && rh_timetabler_suits(problem);
    settings.breadth =
        options->evaluations ? LEAST_BREADTH : (LEAST_BREADTH + jobs - 1) / jobs * jobs;
    settings.lag = choose_lag(&settings, problem, options);
    settings.stops_at_bound =
        !options->covers_range && !(settings.strategy->is_exhaustive && space.counted);
    settings.enough =
        settings.proposes_on_all_jobs ? LEAST_BREADTH : ENOUGH_PER_OP * problem->graph->op_count;
    if (space.counted) settings.enough = fmin(settings.enough, (double)space.counted);
    return settings;
}
