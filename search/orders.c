/* The stages of a search for the orders of one structure. */
#include "base/os/file.h"
#include "search/stages.h"
#include "simulate/folding/fold.h"

enum { LEAST_FOR_RACES = 50 }; /* schedules; with fewer in the time, races would take too much */

double rh_search_limit_s(const rh_search_options *options) {
    const rh_strategy *named = options->strategy ? rh_strategy_named(options->strategy) : NULL;
    bool has_end = options->seconds > 0 || options->evaluations || (named && named->is_exhaustive);
    return has_end ? options->seconds : RH_DEFAULT_SECONDS;
}

/* Where SimGrid was given up, twice what it was allowed is a guess. */
static void note_needed_time(rh_search_run *run, double searched_s, rh_search_result *result) {
    if (run->seconds == 0 || rh_search_is_interrupted(run)) return;
    if (run->shortfall <= 1 && !result->is_unconfirmed) return;
    double needed_s = run->ready_s + run->analysing_s +
                      fmax(1, run->shortfall) * (searched_s - run->analysing_s) +
                      rh_confirmation_least_s(run) * (result->is_unconfirmed ? 2 : 1);
    needed_s = fmax(needed_s, 2 * run->seconds) / (1 - run->options->part_for_later);
    double unit_s = fmax(1, pow(10, floor(log10(needed_s)) - 1));
    result->needed_seconds = ceil(needed_s / unit_s) * unit_s;
}

bool rh_search_orders(const rh_problem *problem, const rh_search_options *options,
                      const rh_ranking *starts, const rh_observer *observer,
                      rh_search_result *result, rh_error *error) {
    int jobs = options->jobs ? options->jobs : rh_core_count();
    RH_CLEANUP(rh_confirmation_close)
    rh_search_run run = {options,
                         observer,
                         jobs,
                         rh_search_limit_s(options) * (1 - options->part_for_later),
                         .zero_s = rh_clock_s() - options->spent_s,
                         .interrupted_s = INFINITY,
                         .resumes = options->resumes && rh_is_file(options->checkpoint),
                         .label.jobs = jobs};
    if (run.resumes) {
        RH_TRY(rh_snapshot_read_label(options->checkpoint, &run.label, error));
        RH_TRY(rh_snapshot_read_progress(options->checkpoint, &run.progress, error));
    }
    if (!result->baseline.schedule)
        RH_TRY(result->baseline.schedule =
                   rh_schedule_baseline(problem->graph, &result->arena, error));

    if (!options->no_fold)
        RH_TRY(rh_folding_find(problem->graph, problem->machine, &result->folded_ranks, error));
    rh_problem folded = *problem;
    folded.options.folded_ranks = result->folded_ranks;
    run.zero_s -= run.progress.seconds;
    RH_TRY(rh_confirmation_begin(&run, &folded, result, error));

    /* With one job that was a wait for SimGrid, which must not use up the first stages' time. */
    double began_s = run.ready_s = rh_search_now_s(&run) - run.progress.seconds;
    rh_ranking seeds = starts ? *starts : (rh_ranking){0};
    if (!options->no_fold) RH_TRY(rh_explore_reduced(&run, &folded, &seeds, result, error));
    RH_TRY(rh_explore(&run, (rh_stage){&folded, 1, options->evaluations, &seeds}, result, error));
    double searched_s = rh_search_now_s(&run) - began_s;

    bool has_time = run.shortfall == 0 || result->evaluated >= LEAST_FOR_RACES;
    rh_evaluator_options lean = {RH_ENGINE_LEAN, jobs, rh_confirmation_evaluator(&run)};
    if (has_time && !options->shard.count && !rh_should_stop(observer))
        RH_TRY(rh_avoid_races(*problem, lean, result, error));
    RH_TRY(rh_confirmation_finish(&run, problem->graph, result, error));
    note_needed_time(&run, searched_s, result);
    result->seconds = rh_search_now_s(&run);
    return true;
}
