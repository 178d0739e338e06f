/* Iteratively reweighted Levenberg-Marquardt, from several starts. */
#include "calibrate/refit/solve.h"

#include "base/os/clock.h"
#include "base/random.h"

#include <math.h>
#include <string.h>

enum { MOST_STEPS = 25, LEAST_STEPS = 3, MOST_DAMPINGS = 6, MOST_STARTS = 40 };

/* The errors are taken to follow Student's t with so many degrees of freedom. */
static const double FREEDOM = 4;

/* A move's penalty is nearly its size up to about FAR, and grows only slowly from there. It is
 * rounded off below NEAR. */
static const double NEAR = 0.1, FAR = 2;

static const double DIFFERENCE = 0.03; /* by which a figure is changed to find its effect */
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
    double *slopes; /* of the residuals, by figure and then by schedule */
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
        p->penalty += (FREEDOM + 1) / 2 * log1p(p->residuals[i] * p->residuals[i] / FREEDOM);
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

static double within(const rh_uncertain_figure *figure, double move) {
    return fmax(figure->least, fmin(figure->most, move));
}

/* The differences go up and down in turn, since a kink may lie on either side. */
static bool find_slopes(solver *s, const point *at, int step) {
    for (int f = 0; f < s->size; f++) {
        const rh_uncertain_figure *figure = &s->task->figures->items[f];
        double change = (figure->typical > 0 ? 3 * DIFFERENCE : DIFFERENCE / figure->spread) *
                        (step % 2 ? -1 : 1);
        if (within(figure, at->moves[f] + change) != at->moves[f] + change) change = -change;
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
            double r = at->residuals[i], part = own[i] * (FREEDOM + 1) / (FREEDOM + r * r);
            s->gradient[f] += part * r;
            for (int g = 0; g <= f; g++) s->normal[f][g] += part * s->slopes[g * count + i];
        }
        const rh_uncertain_figure *figure = &s->task->figures->items[f];
        if (at->moves[f] == (s->gradient[f] > 0 ? figure->least : figure->most))
            s->normal[f][f] = 1e30;
    }
}

/* By Cholesky's method, on the lower triangle. */
static void take_step(solver *s, const point *at, double damping) {
    double lower[RH_MAX_UNCERTAIN][RH_MAX_UNCERTAIN], step[RH_MAX_UNCERTAIN] = {0};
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
        s->tried.moves[f] = within(&s->task->figures->items[f], at->moves[f] + step[f]);
    }
}

static bool is_over(const solver *s) {
    return s->trials >= s->task->trials || rh_clock_s() > s->task->deadline_s ||
           rh_should_stop(s->task->observer);
}

static bool descend(solver *s, point *at, int least_steps) {
    double damping = 1;
    RH_TRY(evaluate(s, at));
    for (int step = 0, idle = 0; step < MOST_STEPS && idle < 2; step++) {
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

/* Takes back the moves that explain next to nothing. */
static bool prune(solver *s, point *best) {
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
        at->moves[f] = keeps ? best->moves[f] : within(&s->task->figures->items[f], 1.5 * normal);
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
    RH_TRY(descend(&s, &best, LEAST_STEPS));
    rh_random random = {task->seed};
    for (int start = 1; start < MOST_STARTS && !is_over(&s); start++) {
        draw_start(&s, &best, start, &random, &at);
        RH_TRY(descend(&s, &at, 0));
        if (at.penalty < best.penalty) copy_point(&s, &best, &at);
    }
    RH_TRY(prune(&s, &best));
    memcpy(moves, best.moves, sizeof best.moves);
    return true;
}
