/* Picks the schedules whose times the others foretell worst.
 *
 * The figures are drawn many times from their spreads, and every schedule is simulated under each
 * draw. The schedule whose time varies most over the draws is the one that is known least. Once it
 * is picked, what its time would tell is taken out of all the others, and so on. Draws see what
 * slopes would not, such as two kernels that overlap only if both leave room. */
#include "calibrate/refit/figures.h"

#include "base/random.h"

#include <math.h>
#include <string.h>

enum { LEAST_DRAWS = 8, MOST_DRAWS = 128, MOST_STEPS = 3 };
static const double BUDGET_US = 5e6; /* by rh_trial_cost_us() */
static const double TIMING_ERROR = 0.01;

typedef struct {
    double logs[MOST_DRAWS]; /* of its times, less their mean, over the root of the draws */
} variation;

static double product(const variation *a, const variation *b) {
    double sum = 0;
    for (int draw = 0; draw < MOST_DRAWS; draw++) sum += a->logs[draw] * b->logs[draw];
    return sum;
}

static bool vary(const rh_problem *problem, const rh_calibration *calibration,
                 rh_schedule *const *schedules, int count, variation *variations, double *times_us,
                 rh_error *error) {
    rh_uncertain_figures figures;
    rh_list_uncertain(problem, calibration, RH_MAX_UNCERTAIN, &figures);
    int draws =
        (int)fmax(LEAST_DRAWS, fmin(MOST_DRAWS, BUDGET_US / rh_trial_cost_us(problem, count)));
    rh_random random = {0};
    for (int draw = 0; draw < draws; draw++) {
        double moves[RH_MAX_UNCERTAIN];
        for (int f = 0; f < figures.count; f++)
            moves[f] =
                rh_figure_allowed(&figures.items[f], 4.5 * (rh_random_fraction(&random) - 0.5));
        RH_TRY(rh_simulate_moved(problem, &figures, moves, schedules, count, times_us, error));
        for (int i = 0; i < count; i++) variations[i].logs[draw] = log(fmax(1e-6, times_us[i]));
    }
    for (variation *v = variations; v < variations + count; v++) {
        double mean = 0;
        for (int draw = 0; draw < draws; draw++) mean += v->logs[draw] / draws;
        for (int draw = 0; draw < draws; draw++)
            v->logs[draw] = (v->logs[draw] - mean) / sqrt(draws);
    }
    return true;
}

/* The square-root form of a Kalman filter's update. */
static void learn(variation *variations, int count, int picked) {
    const variation seen = variations[picked];
    double total = product(&seen, &seen) + TIMING_ERROR * TIMING_ERROR;
    double gain = 1 / (total + TIMING_ERROR * sqrt(total));
    for (variation *v = variations; v < variations + count; v++) {
        double shared = gain * product(v, &seen);
        for (int draw = 0; draw < MOST_DRAWS; draw++) v->logs[draw] -= shared * seen.logs[draw];
    }
}

bool rh_pick_teaching(const rh_problem *problem, const rh_calibration *calibration,
                      rh_schedule **schedules, int count, int known, int wanted, rh_error *error) {
    RH_CLEANUP(rh_arena_free) rh_arena arena = {0};
    variation *variations = RH_NEW(&arena, variation, count);
    double *times_us = RH_NEW(&arena, double, count);
    RH_TRY(rh_arena_ok(&arena, error));
    rh_problem brief = *problem;
    if (brief.options.steps > MOST_STEPS) brief.options.steps = MOST_STEPS;
    RH_TRY(vary(&brief, calibration, schedules, count, variations, times_us, error));
    for (int place = 0; place < known + wanted && place < count; place++) {
        int least_known = place;
        for (int i = place; place >= known && i < count; i++)
            if (product(&variations[i], &variations[i]) >
                product(&variations[least_known], &variations[least_known]))
                least_known = i;
        rh_schedule *schedule = schedules[least_known];
        variation its = variations[least_known];
        schedules[least_known] = schedules[place];
        variations[least_known] = variations[place];
        schedules[place] = schedule;
        variations[place] = its;
        learn(variations, count, place);
    }
    return true;
}
