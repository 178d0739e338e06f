/* Enters, times and picks the finalists. */
#include "search/finalists.h"

#include "search/search.h"
#include "simulate/prediction.h"

#include <math.h>

enum { LEAST_STEPS = 2, LEAST_DRAWS = 4 };
static const double CHEAP_US = 1e6;

static void enter(rh_finalists *f, const rh_ranking *ranking, const rh_schedule *baseline) {
    for (int i = 0; i < ranking->count && f->count < RH_MAX_FINALISTS; i++) {
        rh_schedule *schedule = ranking->items[i].schedule;
        if (rh_schedule_equal(schedule, baseline) ||
            rh_find_schedule(f->schedules, f->count, schedule) < f->count)
            continue;
        f->schedules[f->count] = schedule;
        f->times_us[f->count++] = fmax(ranking->items[i].time_us, ranking->items[i].prediction.us);
    }
}

void rh_finalists_enter(rh_finalists *finalists, const rh_search_result *search,
                        const rh_graph *graph) {
    *finalists = (rh_finalists){graph, .searched_steps = (double)search->evaluated * search->steps};
    enter(finalists, &search->variety, search->baseline.schedule);
    finalists->kind_count = finalists->count;
    enter(finalists, &search->top, search->baseline.schedule);
}

bool rh_finalists_predict(rh_finalists *finalists, rh_problem problem, int jobs,
                          const rh_observer *observer, rh_error *error) {
    if (finalists->count < 2) return true;
    int steps = problem.options.steps, draws = rh_noise_draws(&problem);
    if (draws) problem.options.folded_ranks = 0;
    double affordable = fmax(CHEAP_US / rh_simulation_cost_us(&problem) * steps,
                             RH_PART_FOR_FINALISTS * finalists->searched_steps) /
                        finalists->count;
    while (draws > LEAST_DRAWS && affordable / draws < steps) draws -= 2;
    affordable /= fmax(1, draws);
    if (affordable < fmin(steps, LEAST_STEPS)) return true;
    problem.options.steps = (int)fmin(steps, affordable);
    if (draws)
        return rh_simulate_noise(problem, draws, finalists->schedules, finalists->count,
                                 finalists->times_us, error);
    return rh_simulate(problem, (rh_evaluator_options){RH_ENGINE_LEAN, .jobs = jobs},
                       finalists->schedules, finalists->count, finalists->times_us, observer,
                       error);
}

/* A hash of which messages are in flight during each op that does work. */
static uint64_t overlap_of(const rh_schedule *schedule, const rh_graph *graph) {
    uint64_t in_flight = 0;
    uint64_t overlap = (uint64_t)schedule->rewritten;
    graph = rh_graph_of(schedule, graph);
    for (const rh_entry *entry = schedule->order; entry < schedule->order + schedule->length;
         entry++) {
        const rh_op *op = &graph->ops[entry->op];
        if (rh_in_flight_change(op))
            in_flight ^= rh_hash(
                0, (uint64_t)(op->has_wait ? rh_graph_owner(graph, entry->op) : op->target));
        else
            overlap += rh_hash(in_flight, (uint64_t)entry->op);
    }
    return overlap;
}

void rh_finalists_pick(rh_finalists *finalists, int most) {
    enum { FASTEST, NEW_KIND, NEW_OVERLAP, OTHER };
    const rh_finalists all = *finalists;
    int by_time[RH_MAX_FINALISTS] = {0};
    uint64_t overlaps[RH_MAX_FINALISTS]; /* in that order, as the merits are */
    double merits[RH_MAX_FINALISTS];
    for (int i = 0; i < all.count; i++) by_time[rh_sorted_place(all.times_us, all.count, i)] = i;
    for (int i = 0; i < all.count; i++) {
        overlaps[i] = overlap_of(all.schedules[by_time[i]], all.graph);
        int alike = 0;
        while (overlaps[alike] != overlaps[i]) alike++;
        merits[i] = by_time[i] < all.kind_count ? NEW_KIND : alike == i ? NEW_OVERLAP : OTHER;
        if (all.times_us[by_time[i]] > RH_WORTH_A_RUN * all.times_us[by_time[0]]) merits[i] = OTHER;
    }
    merits[0] = FASTEST;
    finalists->count = 0;
    for (int i = 0; i < all.count; i++) {
        if (rh_sorted_place(merits, all.count, i) >= most) continue;
        finalists->schedules[finalists->count] = all.schedules[by_time[i]];
        finalists->times_us[finalists->count++] = all.times_us[by_time[i]];
    }
}
