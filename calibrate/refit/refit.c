/* Fits the figures with all the schedules and without each part of them, and judges the result. */
#include "calibrate/refit/refit.h"

#include "base/os/clock.h"
#include "base/random.h"
#include "base/statistics.h"
#include "calibrate/refit/solve.h"
#include "model/problem/uncertainty.h"
#include "simulate/prediction.h"

#include <math.h>
#include <pthread.h>
#include <string.h>

enum {
    FOLDS = 5,
    FITS = FOLDS + 1,
    MOST_TRIAL_STEPS = 5,
    LEAST_FIGURES = 12,
    DEFAULT_SECONDS = 10
};

/* A descent takes about so many trials a figure. */
enum { TRIALS_A_FIGURE = 8 };

/* rh_simulation_cost_us() is about this many times too cautious for small problems. */
static const double CAUTION = 4;

/* What the model misses of any schedule, and the least that is claimed for new predictions. */
static const double MODEL_ERROR = 0.01, LEAST_CLAIMED_ERROR = 0.02;

/* Below so many schedules, those left out tell too little to narrow an interval by. */
enum { LEAST_TO_CLAIM = 6 };

/* One fit, with the schedules that it is given first and those left out behind them. */
typedef struct {
    rh_solver_task task;
    int *places; /* among the timed schedules */
    rh_schedule **schedules;
    double *wanted_us, *errors, *times_us;
    int total;
    double moves[RH_MAX_UNCERTAIN];
    rh_error error;
} fit;

typedef struct {
    const rh_timed_schedules *timed;
    rh_problem whole, trial; /* the second has fewer steps */
    rh_uncertain_figures figures;
    double *corrections; /* by schedule: a whole prediction over a trial's time */
    double *errors[3];   /* by schedule: before, when left out, and when fitted */
    fit fits[FITS];      /* the first has all the schedules */
    int fit_count;
    _Atomic int next_fit;
    rh_arena arena;
} refitter;

enum { BEFORE, LEFT_OUT, FITTED };

static bool predict(const rh_problem *problem, const rh_timed_schedules *timed, double *times_us,
                    rh_error *error) {
    int draws = rh_noise_draws(problem);
    return draws
               ? rh_simulate_noise(*problem, draws, timed->schedules, timed->count, times_us, error)
               : rh_simulate_lean(*problem, timed->schedules, timed->count, times_us, error);
}

static bool find_errors(const refitter *r, double *errors, rh_error *error) {
    RH_TRY(predict(&r->whole, r->timed, errors, error));
    for (int i = 0; i < r->timed->count; i++) errors[i] = errors[i] / r->timed->times_us[i] - 1;
    return true;
}

static bool prepare(refitter *r, rh_error *error) {
    const rh_timed_schedules *timed = r->timed;
    for (int i = 0; i < RH_COUNT(r->errors); i++)
        r->errors[i] = RH_NEW(&r->arena, double, timed->count);
    r->corrections = RH_NEW(&r->arena, double, timed->count);
    RH_TRY(rh_arena_ok(&r->arena, error));
    RH_TRY(find_errors(r, r->errors[BEFORE], error));
    RH_TRY(rh_simulate_moved(&r->trial, &r->figures, (double[RH_MAX_UNCERTAIN]){0},
                             timed->schedules, timed->count, r->corrections, error));
    for (int i = 0; i < timed->count; i++) {
        double predicted_us = (1 + r->errors[BEFORE][i]) * timed->times_us[i];
        r->corrections[i] = r->corrections[i] > 0 ? predicted_us / r->corrections[i] : 1;
    }
    return true;
}

/* The parts take the schedules in turn by their times, so that each has fast and slow ones. */
static int part_of(const refitter *r, int schedule) {
    int place = 0;
    const double *times_us = r->timed->times_us;
    for (int i = 0; i < r->timed->count; i++)
        place +=
            times_us[i] < times_us[schedule] || (times_us[i] == times_us[schedule] && i < schedule);
    return 1 + place % (r->fit_count - 1);
}

static void lay_out_fit(refitter *r, int index, rh_solver_task task) {
    const rh_timed_schedules *timed = r->timed;
    int total = timed->count;
    fit *f = &r->fits[index];
    *f = (fit){task,
               RH_NEW(&r->arena, int, total),
               RH_NEW(&r->arena, rh_schedule *, total),
               RH_NEW(&r->arena, double, total),
               RH_NEW(&r->arena, double, total),
               RH_NEW(&r->arena, double, total),
               .total = total};
    for (int i = 0, last = total; i < total && !r->arena.failed; i++) {
        int at = index && part_of(r, i) == index ? --last : f->task.count++;
        f->places[at] = i;
        f->schedules[at] = timed->schedules[i];
        f->wanted_us[at] = timed->times_us[i] / r->corrections[i];
        f->errors[at] = hypot(MODEL_ERROR, timed->errors[i]);
    }
    f->task.schedules = f->schedules;
    f->task.wanted_us = f->wanted_us;
    f->task.errors = f->errors;
}

static void *work(void *context) {
    refitter *r = context;
    for (int index; (index = r->next_fit++) < r->fit_count;) {
        fit *f = &r->fits[index];
        f->task.deadline_s += rh_clock_s();
        int given = f->task.count;
        if (rh_solve(&f->task, f->moves, &f->error) && index)
            rh_simulate_moved(&r->trial, &r->figures, f->moves, f->schedules + given,
                              f->total - given, f->times_us + given, &f->error);
    }
    return NULL;
}

/* A fit takes a number of trials that follows from the time allowed and not from the clock, so it
 * repeats. The clock ends only one that runs far longer than that foresaw. */
static bool run_fits(refitter *r, double fit_s, uint64_t seed, const rh_observer *observer,
                     rh_error *error) {
    long trials = (long)(CAUTION * 1e6 * fit_s / rh_trial_cost_us(&r->trial, r->timed->count));
    for (int i = 0; i < r->fit_count; i++)
        lay_out_fit(r, i,
                    (rh_solver_task){&r->trial, &r->figures, .trials = (i ? 1 : FOLDS) * trials,
                                     .deadline_s = 2 * (i ? 1 : FOLDS) * fit_s, seed, observer});
    RH_TRY(rh_arena_ok(&r->arena, error));
    pthread_t threads[FITS];
    int started = 0;
    while (started < fmin(r->fit_count, rh_core_count()) - 1 &&
           pthread_create(&threads[started], NULL, work, r) == 0)
        started++;
    work(r);
    while (started) pthread_join(threads[--started], NULL);
    for (const fit *f = r->fits; f < r->fits + r->fit_count; f++) {
        if (f->error.status != RH_OK) *error = f->error;
        RH_TRY(f->error.status == RH_OK);
        for (int at = f->task.count; at < f->total; at++)
            r->errors[LEFT_OUT][f->places[at]] = f->times_us[at] / f->wanted_us[at] - 1;
    }
    return !rh_should_stop(observer) || RH_FAIL(error, "interrupted");
}

/* Leaves the sizes of the errors in order. */
static rh_errors summarise(double *errors, int count) {
    for (int i = 0; i < count; i++) errors[i] = fabs(errors[i]);
    return (rh_errors){rh_median(errors, count), rh_quantile(errors, count, 0.9)};
}

static uint64_t hash_of(const rh_timed_schedules *timed) {
    uint64_t hash = 0;
    for (int i = 0; i < timed->count; i++)
        hash +=
            rh_hash(rh_schedule_hash(timed->schedules[i]), (uint64_t)(1e3 * timed->times_us[i]));
    return hash | 1;
}

/* The median error that new figures may leave; the error of a time whose interval is as wide as it.
 */
static const double MOST_UNEXPLAINED = 0.3, MOST_TIME_ERROR = 0.25;

static bool are_mostly_scatter(const rh_timed_schedules *timed) {
    int count = 0;
    for (int i = 0; i < timed->count; i++) count += timed->errors[i] > MOST_TIME_ERROR;
    return 2 * count >= timed->count;
}

/* A schedule that is listed twice would be predicted from itself when it is left out. */
static bool pick_usable(const rh_timed_schedules *all, rh_timed_schedules *usable, rh_arena *arena,
                        rh_error *error) {
    *usable =
        (rh_timed_schedules){all->steps, 0, RH_NEW(arena, rh_schedule *, all->count),
                             RH_NEW(arena, double, all->count), RH_NEW(arena, double, all->count)};
    int *repeats = RH_NEW(arena, int, all->count);
    RH_TRY(rh_arena_ok(arena, error));
    for (int i = 0; i < all->count; i++) {
        if (all->errors[i] > MOST_TIME_ERROR) continue;
        int at = 0;
        while (at < usable->count && !rh_schedule_equal(usable->schedules[at], all->schedules[i]))
            at++;
        if (at == usable->count) usable->schedules[usable->count++] = all->schedules[i];
        usable->times_us[at] += (all->times_us[i] - usable->times_us[at]) / ++repeats[at];
        usable->errors[at] = fmax(usable->errors[at], all->errors[i]);
    }
    return true;
}

/* With one schedule nothing can be left out, and the figures are moved to match it. */
static bool improve(refitter *r, rh_graph *graph, rh_machine *machine, rh_refit_result *result,
                    rh_error *error) {
    int count = r->timed->count;
    if (count > 1) result->after = summarise(r->errors[LEFT_OUT], count);
    if (result->after.median > MOST_UNEXPLAINED)
        result->obstacle = "No figures explain these times. Are they microseconds a step, of this "
                           "graph on this machine?";
    if (result->obstacle || result->after.median + result->after.ninetieth >=
                                result->before.median + result->before.ninetieth) {
        result->after = result->before;
        memcpy(r->errors[LEFT_OUT], r->errors[BEFORE], (size_t)count * sizeof **r->errors);
        return true;
    }
    RH_TRY(rh_apply_moves(&r->figures, r->fits->moves, graph, machine, result, error));
    RH_TRY(rh_problem_bind(&r->whole, graph, machine, rh_choose_collectives, error));
    RH_TRY(find_errors(r, r->errors[FITTED], error));
    result->fitted = summarise(r->errors[FITTED], count);
    return true;
}

static void keep_wanted(rh_uncertain_figures *figures, rh_refit_options options) {
    int count = 0;
    for (int i = 0; i < figures->count; i++)
        if (!(figures->items[i].kind >= RH_ALL_HOST_WORK ? options.keeps_graph
                                                         : options.keeps_machine))
            figures->items[count++] = figures->items[i];
    figures->count = count;
}

static void close_refitter(refitter *r) { rh_arena_free(&r->arena); }

bool rh_refit(rh_graph *graph, rh_machine *machine, rh_calibration *calibration,
              const rh_timed_schedules *given, rh_refit_options options,
              const rh_observer *observer, rh_refit_result *result, rh_error *error) {
    rh_timed_schedules usable;
    const rh_timed_schedules *timed = &usable;
    RH_TRY(pick_usable(given, &usable, &result->arena, error));
    if (are_mostly_scatter(given)) {
        result->before = result->after = result->fitted = (rh_errors){NAN, NAN};
        result->obstacle = "Most of these times scatter by more than their own size. Time them "
                           "again when the machine is idle.";
        return true;
    }
    int count = timed->count, steps = (int)fmin(timed->steps, rh_most_steps(graph));
    RH_CLEANUP(close_refitter)
    refitter r = {timed,
                  {graph, machine, {.steps = steps}},
                  {graph, machine, {.steps = (int)fmin(steps, MOST_TRIAL_STEPS)}},
                  .fit_count = count > 1 ? 1 + (int)fmin(count, FOLDS) : 1};
    /* As on two cores, so that the result does not depend on how many there are: one has the fit
     * with all the schedules, and the other those without a part. */
    double fit_s = (options.seconds > 0 ? options.seconds : DEFAULT_SECONDS) / FOLDS;
    double affordable = CAUTION * 1e6 * fit_s / rh_trial_cost_us(&r.trial, count) / TRIALS_A_FIGURE;
    rh_list_uncertain(&r.whole, calibration,
                      (int)fmax(LEAST_FIGURES, fmin(RH_MAX_UNCERTAIN, affordable)), &r.figures);
    keep_wanted(&r.figures, options);
    RH_TRY(prepare(&r, error));
    result->schedule_count = count;
    result->figure_count = r.figures.count;
    result->fitted = result->before = summarise(r.errors[BEFORE], count);
    result->after = (rh_errors){NAN, NAN};
    result->is_repeated = calibration->refit.measured == hash_of(timed) &&
                          calibration->refit.figures == rh_figures_digest(graph, machine);
    if (result->is_repeated) {
        result->before = result->after;
        return true;
    }
    rh_tell(observer, RH_NOTE_STAGE, "refitting %d figures to %d timed schedule%s", r.figures.count,
            count, count == 1 ? "" : "s");
    RH_TRY(run_fits(&r, fit_s, options.seed, observer, error));
    RH_TRY(improve(&r, graph, machine, result, error));
    if (result->obstacle) return true;
    /* Each part was predicted from fewer schedules than the figures have now, and so errs more. */
    double claimed = fmax(LEAST_CLAIMED_ERROR, 1.1 * rh_quantile(r.errors[LEFT_OUT], count, 0.8));
    calibration->refit = (rh_refit_record){rh_figures_digest(graph, machine), hash_of(timed),
                                           count >= LEAST_TO_CLAIM ? claimed : 0};
    return true;
}

void rh_refit_free(rh_refit_result *result) { rh_arena_free(&result->arena); }
