/* Gathers what a search, or its shards, find. */
#include "search/result.h"

#include <math.h>

enum { KINDS_PER_TOP = 4, MOST_KINDS = 64, MOST_MILESTONES = 8 };
enum { MOST_IN_SUBSET = 2000, MOST_OPS_IN_SUBSET = 100000 };

void rh_search_result_init(rh_search_result *result, const rh_graph *graph, int top) {
    rh_arena *arena = &result->arena;
    rh_ranking_init(&result->top, RH_BY_SCHEDULE, top, graph, arena);
    rh_ranking_init(&result->variety, RH_BY_KIND, (int)fmin(KINDS_PER_TOP * top, MOST_KINDS), graph,
                    arena);
    rh_ranking_init(&result->milestones, RH_BY_SCHEDULE, MOST_MILESTONES, graph, arena);
    rh_ranking_init(&result->random_subset, RH_BY_HASH,
                    (int)fmin(MOST_IN_SUBSET, MOST_OPS_IN_SUBSET / (double)graph->op_count), graph,
                    arena);
}

void rh_search_result_free(rh_search_result *result) { rh_arena_free(&result->arena); }

void rh_search_result_make_room(rh_search_result *result, int length) {
    rh_ranking_make_room(&result->top, length, &result->arena);
    rh_ranking_make_room(&result->variety, length, &result->arena);
    rh_ranking_make_room(&result->random_subset, length, &result->arena);
}

void rh_search_curve_add(rh_search_curve *curve, rh_curve_point point) {
    if (curve->count && point.best_us >= curve->points[curve->count - 1].best_us) return;
    if (curve->count == RH_MAX_CURVE_POINTS) {
        curve->count = 0;
        for (int i = 0; i < RH_MAX_CURVE_POINTS; i += 2)
            curve->points[curve->count++] = curve->points[i];
    }
    curve->points[curve->count++] = point;
}

void rh_search_result_add(rh_search_result *result, const rh_graph *graph,
                          const rh_schedule *schedule, double time_us) {
    result->stopped += isinf(time_us) != 0;
    if (isinf(time_us)) return;
    bool is_baseline = result->evaluated++ == 0;
    rh_ranking_offer(&result->top, graph, schedule, time_us, is_baseline);
    rh_ranking_offer(&result->random_subset, graph, schedule, time_us, false);
    rh_search_curve_add(&result->curve, (rh_curve_point){result->evaluated, time_us});
    if (is_baseline) return;
    rh_ranking_offer(&result->variety, graph, schedule, time_us, false);
    const rh_candidate *best = &result->top.items[0];
    if (!(result->evaluated & (result->evaluated - 1)))
        rh_ranking_offer(&result->milestones, graph, best->schedule, best->time_us, false);
}

double rh_search_result_limit_us(const rh_search_result *result, const rh_graph *graph,
                                 const rh_schedule *schedule) {
    return fmax(rh_ranking_limit_us(&result->random_subset, graph, schedule),
                fmax(rh_ranking_limit_us(&result->top, graph, schedule),
                     rh_ranking_limit_us(&result->variety, graph, schedule)));
}

static void merge_curve(rh_search_curve *curve, const rh_search_curve *other) {
    rh_search_curve own = *curve;
    curve->count = 0;
    for (int i = 0, j = 0; i < own.count || j < other->count;) {
        bool own_is_next = j == other->count ||
                           (i < own.count && own.points[i].evaluated <= other->points[j].evaluated);
        rh_search_curve_add(curve, own_is_next ? own.points[i++] : other->points[j++]);
    }
}

/* Every shard simulates the baseline, and it counts once. */
static void adopt(rh_search_result *result, const rh_search_result *shard) {
    const rh_schedule *baseline = shard->baseline.schedule;
    result->strategy = rh_arena_string(&result->arena, shard->strategy);
    result->steps = shard->steps;
    result->streams = shard->streams;
    result->baseline = shard->baseline;
    result->baseline.schedule =
        rh_arena_copy(&result->arena, baseline, 1, rh_schedule_size(baseline->length));
    result->evaluated = 1;
    result->exhaustive = true;
    result->space = shard->space;
    result->folded_ranks = shard->folded_ranks;
    result->reduced.ranks = shard->reduced.ranks;
    result->lower_bound_us = shard->lower_bound_us;
}

void rh_search_result_merge(rh_search_result *result, const rh_search_result *shard,
                            const rh_graph *graph) {
    if (!result->evaluated) adopt(result, shard);
    for (const rh_graph *kept = graph->rewritten->newest; kept; kept = kept->older)
        rh_search_result_make_room(result, kept->op_count);
    if (result->arena.failed) return;
    result->structures.searched += shard->structures.searched;
    result->structures.priced_out += shard->structures.priced_out;
    result->structures.are_left_out |= shard->structures.are_left_out;
    result->lower_bound_us = fmin(result->lower_bound_us, shard->lower_bound_us);
    rh_ranking *own[] = {&result->top, &result->variety, &result->random_subset};
    const rh_ranking others[] = {shard->top, shard->variety, shard->random_subset};
    for (int r = 0; r < RH_COUNT(others); r++)
        for (const rh_candidate *c = others[r].items; c < others[r].items + others[r].count; c++)
            rh_ranking_offer(own[r], graph, c->schedule, c->time_us,
                             rh_schedule_equal(c->schedule, shard->baseline.schedule));
    merge_curve(&result->curve, &shard->curve);
    rh_assumptions_merge(&result->assumptions, &shard->assumptions, &result->arena);
    result->evaluated += shard->evaluated - 1;
    result->stopped += shard->stopped;
    result->reduced.simulated += shard->reduced.simulated;
    result->exhaustive &= shard->exhaustive;
    result->is_unconfirmed |= shard->is_unconfirmed;
    result->needed_seconds = fmax(result->needed_seconds, shard->needed_seconds);
    result->seconds = fmax(result->seconds, shard->seconds);
}

void rh_predict_like_best(const rh_search_result *result, rh_candidate *candidate) {
    const rh_candidate *best = result->top.items;
    double us = candidate->time_us;
    candidate->prediction = best->time_us > 0
                                ? rh_prediction_scaled(best->prediction, us / best->time_us)
                                : (rh_prediction){us, us, us};
    if (best->prediction.us == best->time_us) candidate->prediction.us = us;
}

/* With noise the first need not be the fastest without it. */
static double least_noiseless_us(const rh_search_result *result) {
    double least_us = INFINITY;
    for (int i = 0; i < result->top.count; i++)
        least_us = fmin(least_us, result->top.items[i].time_us);
    return least_us;
}

bool rh_search_result_is_optimal(const rh_search_result *result) {
    return (result->exhaustive && result->shard.count < 2) ||
           rh_meets_bound(least_noiseless_us(result), result->lower_bound_us);
}

void rh_search_describe_optimality(const rh_search_result *result, const rh_graph *graph,
                                   rh_text *text) {
    double left = 100 * (1 - result->lower_bound_us / least_noiseless_us(result));
    if (rh_search_result_is_optimal(result))
        rh_text_format(text, "no schedule is faster");
    else
        rh_text_format(
            text, left < 10 ? "at most %.2g%% is left to gain" : "at most %.0f%% is left to gain",
            left);
    const rh_candidate *best = result->top.items;
    if (best->prediction.us > 0 && best->prediction.us != best->time_us)
        rh_text_format(text, ", noise aside,");
    if (result->structures.are_left_out) rh_text_format(text, " without rewrites");
    if (result->steps == 1)
        rh_text_format(text, " for one step");
    else
        rh_text_format(text, " for %d steps in a row", result->steps);
    if (rh_graph_first_gpu_user(graph) == RH_NONE) return;
    if (result->streams == 1)
        rh_text_format(text, " on one stream");
    else
        rh_text_format(text, " on up to %d streams", result->streams);
}

void rh_search_describe_savings(const rh_search_result *result, const rh_graph *graph,
                                rh_text *text) {
    int folded = result->folded_ranks;
    if (folded)
        rh_text_format(text, "  folded: %d rank%s stood for all %d, exactly\n", folded,
                       folded == 1 ? "" : "s", graph->ranks);
    if (result->structures.searched)
        rh_text_format(text, "  structures: %d searched, and %d ruled out by their lower bounds\n",
                       result->structures.searched, result->structures.priced_out);
    if (result->reduced.simulated)
        rh_text_format(text,
                       "  those were on all %d ranks, after %ld on reduced problems of up to %d\n",
                       graph->ranks, result->reduced.simulated, result->reduced.ranks);
}

void rh_search_describe_shortage(const rh_search_result *result, rh_text *text) {
    if (result->is_unconfirmed)
        rh_text_format(text,
                       "The times are the lean engine's: SimGrid had no time to confirm them.\n");
    if (result->needed_seconds > 0)
        rh_text_format(text, "The search had too little time: it needs --seconds %.0f or more.\n",
                       result->needed_seconds);
}
