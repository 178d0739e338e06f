/* Adds noise to simulated times, and finds their intervals. */
#include "simulate/prediction.h"

#include "model/problem/uncertainty.h"
#include "model/ticks.h"

#include <math.h>

enum { LEAST_DRAWS = 2, MOST_DRAWS = 32, SURE_COUNT = 2 };

/* So many spreads each way hold nine times in ten. */
static const double SPREADS = 1.65;

/* What the simulations may cost, by rh_simulation_cost_us(): the draws of one schedule, one draw,
 * the draws of a list, and its intervals. */
static const double DRAWS_US = 5e4, MOST_FOR_A_DRAW_US = 1e6, LIST_US = 1e6, INTERVALS_US = 5e5;

/* SimGrid has to be started for the routes of a platform file. */
static double cost_us(const rh_problem *problem) {
    bool asks_simgrid = problem->machine->topology.kind == RH_PLATFORM_FILE;
    return rh_simulation_cost_us(problem) + (asks_simgrid ? 5e4 : 0);
}

static double largest_noise(const rh_problem *problem) {
    double noise = rh_graph_has_messages(problem->graph) ? problem->machine->noise : 0;
    for (int op = 0; op < problem->graph->op_count; op++)
        noise = fmax(noise, rh_op_noise(&problem->graph->ops[op], problem->machine));
    return noise;
}

bool rh_problem_has_noise(const rh_problem *problem) { return largest_noise(problem) > 0; }

static rh_problem unfolded(rh_problem problem) {
    problem.options.folded_ranks = problem.options.reduced_ranks = 0;
    return problem;
}

int rh_noise_draws(const rh_problem *problem) {
    rh_problem whole = unfolded(*problem);
    double each_us = cost_us(&whole);
    if (!rh_problem_has_noise(problem) || each_us > MOST_FOR_A_DRAW_US) return 0;
    return (int)fmax(LEAST_DRAWS, fmin(MOST_DRAWS, DRAWS_US / each_us)) & ~1;
}

/* `deviations_us` may be NULL. */
static bool draw(rh_problem problem, int draws, rh_schedule *const *schedules, int count,
                 double *means_us, double *deviations_us, rh_error *error) {
    RH_CLEANUP(rh_arena_free) rh_arena arena = {0};
    double *times_us = RH_NEW(&arena, double, count), *squares = RH_NEW(&arena, double, count);
    RH_TRY(rh_arena_ok(&arena, error));
    problem = unfolded(problem);
    for (int i = 0; i < count; i++) means_us[i] = 0;
    for (problem.options.noise_draw = 1; problem.options.noise_draw <= draws;
         problem.options.noise_draw++) {
        RH_TRY(rh_simulate_lean(problem, schedules, count, times_us, error));
        for (int i = 0; i < count; i++) {
            means_us[i] += times_us[i] / draws;
            squares[i] += times_us[i] * times_us[i] / draws;
        }
    }
    for (int i = 0; deviations_us && i < count; i++)
        deviations_us[i] = sqrt(fmax(0, squares[i] - means_us[i] * means_us[i]));
    return true;
}

bool rh_simulate_noise(rh_problem problem, int draws, rh_schedule *const *schedules, int count,
                       double *times_us, rh_error *error) {
    return draw(problem, draws, schedules, count, times_us, NULL, error);
}

typedef struct {
    const rh_problem *problem;
    rh_uncertainty uncertainty;
    rh_schedule *const *schedules;
    const double *noiseless_us;
    int count;
    double *means_us, *times_us;
    double *below, *above; /* sums of the squares of logarithms */
} predictor;

static int affordable(const predictor *p, double budget_us, double each_us) {
    return (int)fmin(p->count, fmax(SURE_COUNT, budget_us / each_us));
}

static double log_ratio(double a, double b) { return a > 0 && b > 0 ? log(a / b) : 0; }

static void widen(const predictor *p, int i, double down, double up) {
    p->below[i] += down * down;
    p->above[i] += up * up;
}

/* Without draws, the slowest of many ranks gives the most that noise can add. */
static bool add_noise(const predictor *p, rh_error *error) {
    int draws = rh_noise_draws(p->problem);
    rh_problem whole = unfolded(*p->problem);
    int drawn = draws ? affordable(p, LIST_US, draws * cost_us(&whole)) : 0;
    if (drawn) RH_TRY(draw(whole, draws, p->schedules, drawn, p->means_us, p->times_us, error));
    double straggling = largest_noise(p->problem) * sqrt(2 * log(p->problem->graph->ranks));
    for (int i = 0; i < p->count; i++) {
        int like = i < drawn ? i : 0;
        double from_us = p->noiseless_us[like];
        if (i >= drawn)
            p->means_us[i] =
                p->noiseless_us[i] * (drawn && from_us > 0 ? p->means_us[0] / from_us : 1);
        /* Where noise decides a tie, real steps may all fall on one side of it. */
        double scatter = drawn && p->means_us[like] > 0 ? p->times_us[like] / p->means_us[like] : 0;
        double shift = log_ratio(p->means_us[i], p->noiseless_us[i]);
        widen(p, i, fmax(scatter, shift), drawn ? fmax(scatter, -shift) : straggling);
    }
    return true;
}

static bool add_source(const predictor *p, rh_error_source source, rh_error *error) {
    double spread = rh_largest_spread(p->problem, &p->uncertainty, source);
    double each_us = 2 * RH_ERROR_SOURCE_COUNT * cost_us(p->problem);
    if (spread == 0) return true;
    if (SURE_COUNT * each_us > INTERVALS_US) {
        /* Too large to try, so half the step is taken to hang on each source. */
        for (int i = 0; i < p->count; i++) widen(p, i, SPREADS * spread / 2, SPREADS * spread / 2);
        return true;
    }
    RH_CLEANUP(rh_arena_free) rh_arena arena = {0};
    int tried = affordable(p, INTERVALS_US, each_us);
    double *ends_us[] = {p->times_us, RH_NEW(&arena, double, tried)};
    for (int end = 0; end < 2; end++) {
        rh_problem varied = rh_problem_varied(*p->problem, &p->uncertainty, source,
                                              end ? SPREADS : -SPREADS, &arena);
        RH_TRY(rh_arena_ok(&arena, error));
        RH_TRY(rh_simulate_lean(varied, p->schedules, tried, ends_us[end], error));
    }
    for (int i = 0; i < p->count; i++) {
        int like = i < tried ? i : 0;
        double low = log_ratio(ends_us[0][like], p->noiseless_us[like]);
        double high = log_ratio(ends_us[1][like], p->noiseless_us[like]);
        widen(p, i, fmin(0, fmin(low, high)), fmax(0, fmax(low, high)));
    }
    return true;
}

bool rh_predict(const rh_problem *problem, const rh_calibration *calibration,
                rh_schedule *const *schedules, const double *noiseless_us, int count,
                rh_prediction *predictions, rh_error *error) {
    RH_CLEANUP(rh_arena_free) rh_arena arena = {0};
    predictor p = {problem,
                   rh_uncertainty_of(problem, calibration),
                   schedules,
                   noiseless_us,
                   count,
                   RH_NEW(&arena, double, count),
                   RH_NEW(&arena, double, count),
                   RH_NEW(&arena, double, count),
                   RH_NEW(&arena, double, count)};
    RH_TRY(rh_arena_ok(&arena, error));
    RH_TRY(add_noise(&p, error));
    for (rh_error_source source = 0; source < RH_ERROR_SOURCE_COUNT; source++)
        RH_TRY(add_source(&p, source, error));
    for (int i = 0; i < count; i++) {
        widen(&p, i, log1p(p.uncertainty.model_below), log1p(p.uncertainty.model_above));
        double us = p.means_us[i] == noiseless_us[i] ? noiseless_us[i]
                                                     : rh_to_ticks(p.means_us[i]) / RH_TICKS_PER_US;
        predictions[i] =
            (rh_prediction){us, us * exp(-sqrt(p.below[i])), us * exp(sqrt(p.above[i]))};
    }
    return true;
}
