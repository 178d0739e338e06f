/* Ranks the schedules that tie for the best by what lost races cost them.
 *
 * Two kernels or copies race if they become ready within two launches of each other, or within
 * 2% of the step. The best schedule is simulated once more with every race reversed. If that
 * costs time, so are those that tie with it, under every choice of priorities. Shards leave this
 * to the merge.
 */
#include "search/search.h"
#include "simulate/rewritten.h"

#include <math.h>

enum { MOST_TIES = 128, LEAST_TIES = 2 };

static const double CHEAP_US = 1e5; /* the ties may always take this long to simulate */

/* A race is close within so many launches, or within this part of the step. */
static const double CLOSE_LAUNCHES = 2;
static const double CLOSE_PART = 0.02;

typedef struct {
    rh_schedule *schedules[MOST_TIES]; /* the best first, then the simpler before the others */
    double times_us[MOST_TIES], raced_us[MOST_TIES];
    int count, room;
    rh_arena *arena;
    int rewritten; /* as the best is */
} ties;

static void add(ties *t, const rh_schedule *schedule) {
    if (t->count == t->room || rh_find_schedule(t->schedules, t->count, schedule) < t->count)
        return;
    t->schedules[t->count] =
        rh_arena_copy(t->arena, schedule, 1, rh_schedule_size(schedule->length));
    t->count += t->schedules[t->count] != NULL;
}

/* A ranking holds few of many ties, and not those that differ only in stream priorities. */
static void add_ties(ties *t, const rh_ranking *ranking, double best_us, const rh_graph *graph) {
    rh_schedule *variant = rh_schedule_create(graph, t->arena);
    for (const rh_candidate *tie = ranking->items;
         variant && tie < ranking->items + ranking->count && rh_meets_bound(tie->time_us, best_us);
         tie++) {
        if (tie->schedule->rewritten != t->rewritten) continue;
        add(t, tie->schedule);
        rh_schedule_copy(variant, tie->schedule);
        variant->high_priority_streams = 0;
        do add(t, variant);
        while (t->count < t->room && rh_next_stream_priorities(variant, graph));
    }
}

static void promote_best(const ties *t, rh_search_result *result, const rh_graph *graph) {
    int best = 0;
    for (int i = 1; i < t->count; i++) {
        bool loses_less = !rh_meets_bound(t->raced_us[best], fmax(t->raced_us[i], t->times_us[i]));
        if (t->times_us[i] == t->times_us[best] ? loses_less : t->times_us[i] < t->times_us[best])
            best = i;
    }
    if (!best) return;
    double time_us = result->top.items[0].time_us;
    if (t->times_us[best] < t->times_us[0]) time_us = fmin(time_us, t->times_us[best]);
    rh_ranking_offer(&result->top, graph, t->schedules[best], time_us, true);
    rh_ranking_offer(&result->variety, graph, t->schedules[best], time_us, true);
    rh_search_curve_add(&result->curve, (rh_curve_point){result->evaluated, time_us});
}

static bool compare_ties(rh_problem problem, rh_problem raced, const rh_graph *described,
                         rh_evaluator_options options, rh_search_result *result, rh_error *error) {
    double affordable = fmax(CHEAP_US / rh_simulation_cost_us(&problem),
                             RH_PART_FOR_RACES * (double)result->evaluated);
    double best_us = result->top.items[0].time_us;
    ties t = {.room = (int)fmax(LEAST_TIES, fmin(MOST_TIES, affordable / 2)),
              &result->arena,
              result->top.items[0].schedule->rewritten};
    add_ties(&t, &result->top, best_us, problem.graph);
    add_ties(&t, &result->variety, best_us, problem.graph);
    RH_TRY(rh_arena_ok(t.arena, error));
    RH_TRY(
        rh_simulate(problem, options, t.schedules, t.count, t.times_us, &(rh_observer){0}, error));
    RH_TRY(rh_simulate(raced, options, t.schedules, t.count, t.raced_us, &(rh_observer){0}, error));
    promote_best(&t, result, described);
    return true;
}

bool rh_avoid_races(rh_problem problem, rh_evaluator_options options, rh_search_result *result,
                    rh_error *error) {
    rh_candidate best = result->top.items[0];
    problem.options.steps = result->steps;
    problem.options.streams = result->streams;
    problem.options.folded_ranks = result->folded_ranks;
    RH_CLEANUP(rh_arena_free) rh_arena arena = {0};
    const rh_graph *described = problem.graph;
    RH_TRY(rh_problem_for(&problem, best.schedule, &arena, error));
    if (rh_schedule_stream_count(best.schedule) == 1 || !rh_streams_compete(&problem)) return true;
    const rh_gpu *gpu = &problem.machine->gpu;
    rh_problem raced = problem;
    raced.options.race_us =
        fmax(CLOSE_LAUNCHES * (gpu->launch_us + gpu->event_record_us + gpu->stream_wait_us),
             CLOSE_PART * best.time_us);
    double raced_us = 0;
    RH_TRY(rh_simulate(raced, options, &best.schedule, 1, &raced_us, &(rh_observer){0}, error));
    return rh_meets_bound(raced_us, best.time_us) ||
           compare_ties(problem, raced, described, options, result, error);
}
