/* Iteratively reweighted Levenberg-Marquardt, from several starts. */
#include "calibrate/refit/solve.h"

#include "base/os/clock.h"
#include "base/random.h"

#include <math.h>
#include <string.h>

enum { LEAST_STEPS = 2, MOST_DAMPINGS = 6, MOST_STARTS = 300 };

/* The errors are taken to follow Student's t. A descent begins with so many degrees of freedom that
 * it gives up on none of them, and with differences that reach over the nearest kinks. */
typedef struct {
    double freedom;
    double difference; /* by which a figure is changed to find its effect */
    int steps;
} descent;

static const descent COARSE = {400, 0.2, 7}, FINE = {4, 0.03, 20};

/* A start goes on to the fine phase only if it is by then within this factor of the best. */
static const double PROMISING = 1.5;

/* A move's penalty is nearly its size up to about FAR, and grows only slowly from there. It is
 * rounded off below NEAR. */
static const double NEAR = 0.1, FAR = 2;

static const double LEAST_GAIN = 0.02,
                    LEAST_WORTH = 0.25; /* in the penalty: of a step, of a move */

typedef struct {
    double moves[RH_MAX_UNCERTAIN];
    double *residuals; /* in each time's errors */
    double penalty;
} point;

typedef struct {
    const rh_solver_task *task;
    int size;
    long trials;
    const descent *phase;
    double least_coarse; /* penalty, of any start */
    double *slopes;      /* of the residuals, by figure and then by schedule */
    point tried;
    double normal[RH_MAX_UNCERTAIN][RH_MAX_UNCERTAIN], gradient[RH_MAX_UNCERTAIN];
    rh_error *error;
} solver;

static double size_of(double move) { return hypot(move, NEAR); }

static bool evaluate(solver *s, point *p) {
    const rh_solver_task *task = s->task;
    s->trials++;
    RH_TRY(rh_simulate_moved(task->problem, task->figures, p->moves, task->schedules, task->count,
                             p->residuals, s->error));
    p->penalty = 0;
    for (int i = 0; i < task->count; i++) {
        p->residuals[i] = log(fmax(1e-6, p->residuals[i]) / task->wanted_us[i]) / task->errors[i];
        p->penalty += (s->phase->freedom + 1) / 2 *
                      log1p(p->residuals[i] * p->residuals[i] / s->phase->freedom);
    }
    for (int f = 0; f < s->size; f++)
        p->penalty += FAR * log1p((size_of(p->moves[f]) - NEAR) / FAR);
    return true;
}

static void copy_point(const solver *s, point *to, const point *from) {
    memcpy(to->moves, from->moves, sizeof to->moves);
    memcpy(to->residuals, from->residuals, (size_t)s->task->count * sizeof *to->residuals);
    to->penalty = from->penalty;
}

/* The differences go up and down in turn, since a kink may lie on either side. */
static bool find_slopes(solver *s, const point *at, int step) {
    for (int f = 0; f < s->size; f++) {
        const rh_uncertain_figure *figure = &s->task->figures->items[f];
        if (rh_is_switch(figure)) continue;
        double change = (figure->typical > 0 ? 3 * s->phase->difference
                                             : s->phase->difference / figure->spread) *
                        (step % 2 ? -1 : 1);
        if (rh_figure_allowed(figure, at->moves[f] + change) != at->moves[f] + change)
            change = -change;
        memcpy(s->tried.moves, at->moves, sizeof at->moves);
        s->tried.moves[f] += change;
        RH_TRY(evaluate(s, &s->tried));
        for (int i = 0; i < s->task->count; i++)
            s->slopes[f * s->task->count + i] = (s->tried.residuals[i] - at->residuals[i]) / change;
    }
    return true;
}

/* A figure at the end of its range, which would go further, is left out. */
static void form_equations(solver *s, const point *at) {
    int count = s->task->count;
    for (int f = 0; f < s->size; f++) {
        double size = size_of(at->moves[f]), weight = 1 / (size * (1 + (size - NEAR) / FAR));
        const double *own = s->slopes + (ptrdiff_t)f * count;
        memset(s->normal[f], 0, sizeof *s->normal);
        s->normal[f][f] = weight;
        s->gradient[f] = weight * at->moves[f];
        for (int i = 0; i < count; i++) {
            double r = at->residuals[i],
                   part = own[i] * (s->phase->freedom + 1) / (s->phase->freedom + r * r);
            s->gradient[f] += part * r;
            for (int g = 0; g <= f; g++) s->normal[f][g] += part * s->slopes[g * count + i];
        }
        const rh_uncertain_figure *figure = &s->task->figures->items[f];
        if (rh_is_switch(figure) ||
            at->moves[f] == (s->gradient[f] > 0 ? figure->least : figure->most))
            s->normal[f][f] = 1e30;
    }
}

/* By Cholesky's method, on the lower triangle. */
static void take_step(solver *s, const point *at, double damping) {
    double lower[RH_MAX_UNCERTAIN][RH_MAX_UNCERTAIN] = {0}, step[RH_MAX_UNCERTAIN] = {0};
    for (int f = 0; f < s->size; f++) {
        for (int g = 0; g <= f; g++) {
            double sum = s->normal[f][g] + (f == g ? damping : 0);
            for (int k = 0; k < g; k++) sum -= lower[f][k] * lower[g][k];
            lower[f][g] = f == g ? sqrt(fmax(sum, 1e-12)) : sum / lower[g][g];
        }
        step[f] = -s->gradient[f];
        for (int k = 0; k < f; k++) step[f] -= lower[f][k] * step[k];
        step[f] /= lower[f][f];
    }
    for (int f = s->size - 1; f >= 0; f--) {
        for (int k = f + 1; k < s->size; k++) step[f] -= lower[k][f] * step[k];
        step[f] /= lower[f][f];
        s->tried.moves[f] = rh_figure_allowed(&s->task->figures->items[f], at->moves[f] + step[f]);
    }
}

static bool is_over(const solver *s) {
    return s->trials >= s->task->trials || rh_clock_s() > s->task->deadline_s ||
           rh_should_stop(s->task->observer);
}

static bool descend(solver *s, const descent *phase, point *at, int least_steps) {
    s->phase = phase;
    double damping = 1;
    RH_TRY(evaluate(s, at));
    for (int step = 0, idle = 0; step < phase->steps && idle < 2; step++) {
        if (rh_should_stop(s->task->observer) || (step >= least_steps && is_over(s))) break;
        RH_TRY(find_slopes(s, at, step));
        form_equations(s, at);
        double before = at->penalty;
        for (int attempt = 0; attempt < MOST_DAMPINGS && at->penalty == before; attempt++) {
            take_step(s, at, damping);
            RH_TRY(evaluate(s, &s->tried));
            bool gains = s->tried.penalty < before;
            if (gains) copy_point(s, at, &s->tried);
            damping = gains ? damping / 3 : damping * 6;
        }
        if (at->penalty == before) damping = 1;
        idle = before - at->penalty < LEAST_GAIN ? idle + 1 : 0;
    }
    return true;
}

static bool try_start(solver *s, point *at, point *best, int least_steps) {
    RH_TRY(descend(s, &COARSE, at, least_steps));
    s->least_coarse = fmin(s->least_coarse, at->penalty);
    if (at->penalty > PROMISING * s->least_coarse) return true;
    RH_TRY(descend(s, &FINE, at, least_steps));
    if (at->penalty < best->penalty) copy_point(s, best, at);
    return true;
}

/* Takes back the moves that explain next to nothing. */
static bool prune(solver *s, point *best) {
    s->phase = &FINE;
    for (int f = 0; f < s->size; f++) {
        if (best->moves[f] == 0) continue;
        memcpy(s->tried.moves, best->moves, sizeof best->moves);
        s->tried.moves[f] = 0;
        RH_TRY(evaluate(s, &s->tried));
        if (s->tried.penalty < best->penalty + LEAST_WORTH) copy_point(s, best, &s->tried);
    }
    return true;
}

/* Every other start is the best so far with some of its figures drawn anew. */
static void draw_start(const solver *s, const point *best, int start, rh_random *random,
                       point *at) {
    for (int f = 0; f < s->size; f++) {
        double normal = 2 * (rh_random_fraction(random) + rh_random_fraction(random) +
                             rh_random_fraction(random) - 1.5);
        bool keeps = start % 2 == 0 && rh_random_below(random, 4) > 0;
        const rh_uncertain_figure *figure = &s->task->figures->items[f];
        if (rh_is_switch(figure)) keeps = start % 2 == 0 && rh_random_below(random, 2);
        at->moves[f] =
            keeps ? best->moves[f]
                  : rh_figure_allowed(figure, rh_is_switch(figure) ? 1 + normal : 1.5 * normal);
    }
}

bool rh_solve(const rh_solver_task *task, double *moves, rh_error *error) {
    RH_CLEANUP(rh_arena_free) rh_arena arena = {0};
    int size = task->figures->count;
    solver s = {task, size, .slopes = RH_NEW(&arena, double, (ptrdiff_t)size * task->count),
                .tried.residuals = RH_NEW(&arena, double, task->count), .error = error};
    point best = {.residuals = RH_NEW(&arena, double, task->count)};
    point at = {.residuals = RH_NEW(&arena, double, task->count)};
    RH_TRY(rh_arena_ok(&arena, error));
    s.least_coarse = best.penalty = INFINITY;
    RH_TRY(try_start(&s, &at, &best, LEAST_STEPS));
    for (int f = 0; f < size && !is_over(&s); f++) {
        if (!rh_is_switch(&task->figures->items[f])) continue;
        memset(at.moves, 0, sizeof at.moves);
        at.moves[f] = task->figures->items[f].most;
        RH_TRY(try_start(&s, &at, &best, 0));
    }
    rh_random random = {task->seed};
    for (int start = 1; start < MOST_STARTS && !is_over(&s); start++) {
        draw_start(&s, &best, start, &random, &at);
        RH_TRY(try_start(&s, &at, &best, 0));
    }
    RH_TRY(prune(&s, &best));
    memcpy(moves, best.moves, sizeof best.moves);
    return true;
}
