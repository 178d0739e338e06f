/* A whole search: the described structure, then the others, and then the best of those. */
#include "base/os/file.h"
#include "search/rewrites/structures.h"
#include "search/stages.h"
#include "simulate/folding/fold.h"

#include <stdio.h>

/* The parts of the limits by which the first two stages end. */
static const double UNTIL_STRUCTURES = 0.2, UNTIL_LAST = 0.6;

/* Three stages need at least so many simulations. */
enum { LEAST_EVALUATIONS = 200, LEAST_AFFORDABLE = 50 };

/* Structures are compared on a reduced problem where the time does not last for so many. */
static const double SIMULATIONS_FOR_STRUCTURES = 4000;

typedef struct {
    const rh_problem *problem;
    const rh_search_options *options;
    const rh_observer *observer;
    rh_search_result *result;
    rh_arena arena;
    rh_sites sites;
    double bound_us;
    double seconds;            /* for all stages; 0 for no limit */
    double zero_s, end_s;      /* on the clock: the search's start, and the end of the structures */
    rh_path saved, checkpoint; /* of the structures, and of the last stage; empty for none */
    bool was_saved;
    rh_found_structures found;
} staged_search;

static void close_search(staged_search *s) { rh_arena_free(&s->arena); }

static bool is_stopped(const staged_search *s) {
    const char *stop_file = s->options->stop_file;
    return rh_should_stop(s->observer) || (stop_file && rh_is_file(stop_file));
}

static bool is_over(void *context) {
    const staged_search *s = context;
    return rh_clock_s() > s->end_s || rh_should_stop(s->observer);
}

static bool save_structures(const staged_search *s, rh_error *error) {
    const rh_found_structures *found = &s->found;
    int counts[] = {found->structures.searched, found->structures.priced_out};
    rh_writer writer = {0};
    rh_write_object(&writer, NULL, RH_MULTILINE);
    rh_write_number(&writer, "seconds", rh_clock_s() - s->zero_s);
    rh_write_number(&writer, "evaluated", (double)found->evaluated);
    rh_write_ints(&writer, "structures", counts, RH_COUNT(counts));
    rh_write_bool(&writer, "settled", found->is_settled);
    rh_write_list(&writer, "schedules", RH_MULTILINE);
    for (int i = 0; i < found->count; i++)
        rh_schedule_write(found->schedules[i], s->problem->graph, &writer, NULL);
    rh_write_list_end(&writer);
    rh_write_object_end(&writer);
    return rh_writer_save(&writer, s->saved.text, error);
}

static bool restore_structures(staged_search *s, rh_error *error) {
    static const rh_range amount = {0, 0x1p62, false};
    RH_CLEANUP(rh_json_free) rh_json json = {0};
    rh_found_structures *found = &s->found;
    double seconds = 0, evaluated = 0;
    RH_TRY(rh_json_read(&json, s->saved.text, error));
    const cJSON *counts = rh_json_at(json.root, "structures"), *item = NULL;
    RH_TRY(rh_json_number(&json, rh_json_at(json.root, "seconds"), amount, &seconds));
    RH_TRY(rh_json_number(&json, rh_json_at(json.root, "evaluated"), amount, &evaluated));
    RH_TRY(rh_json_int(&json, cJSON_GetArrayItem(counts, 0), 0, INT32_MAX,
                       &found->structures.searched));
    RH_TRY(rh_json_int(&json, cJSON_GetArrayItem(counts, 1), 0, INT32_MAX,
                       &found->structures.priced_out));
    RH_TRY(rh_json_bool(&json, rh_json_at(json.root, "settled"), &found->is_settled));
    cJSON_ArrayForEach (item, rh_json_at(json.root, "schedules"))
        if (found->count < RH_MOST_FOUND)
            RH_TRY(found->schedules[found->count++] =
                       rh_schedule_from_json(&json, item, s->problem->graph, &s->arena));
    found->evaluated = (long)evaluated;
    s->zero_s = rh_clock_s() - seconds;
    return s->was_saved = true;
}

static bool search_described(staged_search *s, rh_error *error) {
    rh_search_options options = *s->options;
    options.seconds = UNTIL_STRUCTURES * s->seconds + (1 - UNTIL_STRUCTURES) * options.spent_s;
    if (s->seconds == 0) options.seconds = 0;
    options.part_for_later = 0;
    options.evaluations = lround(UNTIL_STRUCTURES * (double)options.evaluations);
    options.saves_at_once = true;
    RH_TRY(rh_search_orders(s->problem, &options, NULL, s->observer, s->result, error));
    s->zero_s = rh_clock_s() - s->result->seconds;
    s->result->needed_seconds = ceil(s->result->needed_seconds / UNTIL_STRUCTURES);
    return true;
}

/* The others that were found, with their times on the whole problem. */
static bool offer_found(staged_search *s, rh_error *error) {
    rh_search_result *result = s->result;
    rh_found_structures *found = &s->found;
    rh_problem problem = *s->problem;
    double times_us[RH_MOST_FOUND];
    problem.options.folded_ranks = result->folded_ranks;
    RH_TRY(rh_simulate_lean(problem, found->schedules, found->count, times_us, error));
    for (int i = 0; i < found->count; i++) {
        rh_search_result_make_room(result, found->schedules[i]->length);
        RH_TRY(rh_arena_ok(&result->arena, error));
        rh_ranking_offer(&result->variety, problem.graph, found->schedules[i], times_us[i], false);
    }
    /* A reduced problem may have put them in another order. */
    int best = 0;
    for (int i = 1; i < found->count; i++)
        if (!rh_meets_bound(times_us[best], times_us[i])) best = i;
    rh_schedule *first = found->schedules[0];
    found->schedules[0] = found->schedules[best];
    found->schedules[best] = first;
    return true;
}

static bool search_structures(staged_search *s, rh_error *error) {
    const rh_search_options *options = s->options;
    if (s->was_saved) return true;
    double seconds = s->seconds > 0 || options->evaluations ? s->seconds : RH_DEFAULT_SECONDS;
    s->end_s = s->seconds > 0 ? s->zero_s + UNTIL_LAST * seconds
               : seconds > 0  ? rh_clock_s() + seconds
                              : (double)INFINITY;
    rh_climb_options climbing = {rh_hash(options->seed, (uint64_t)options->shard.index),
                                 options->jobs ? options->jobs : rh_core_count(),
                                 .bound_us = s->bound_us, .context = s, .is_over = is_over};
    if (options->evaluations)
        climbing.evaluations =
            lround(UNTIL_LAST * (double)options->evaluations) - s->result->evaluated;
    rh_problem problem = *s->problem;
    rh_machine machine;
    double most_us = options->evaluations
                         ? (double)INFINITY
                         : 1e6 * climbing.jobs * seconds / SIMULATIONS_FOR_STRUCTURES;
    RH_TRY(rh_shrink_like_search(&problem, s->result, most_us, &machine, s->observer, error));
    RH_TRY(rh_climb_structures(&problem, s->sites, s->result->top.items[0], &climbing, &s->found,
                               &s->arena, error));
    if (problem.options.reduced_ranks) {
        s->result->reduced.simulated += s->found.evaluated;
        s->found.evaluated = 0;
    }
    if (!*s->saved.text || is_stopped(s)) return true;
    rh_error unwritable;
    s->was_saved = save_structures(s, &unwritable);
    if (!s->was_saved) rh_tell(s->observer, RH_NOTE_WARNING, "%s", unwritable.message);
    return true;
}

static bool take_ranking(staged_search *s, rh_ranking *to, const rh_ranking *from,
                         const rh_graph *graph, rh_error *error) {
    for (const rh_candidate *c = from->items; c < from->items + from->count; c++) {
        const rh_schedule *schedule = rh_adopt_schedule(c->schedule, graph, &s->arena, error);
        RH_TRY(schedule);
        rh_ranking_offer(to, s->problem->graph, schedule, c->time_us, false);
    }
    return true;
}

static bool take_result(staged_search *s, const rh_search_result *last, const rh_graph *graph,
                        rh_error *error) {
    rh_search_result *result = s->result;
    rh_search_result_make_room(result, graph->op_count);
    RH_TRY(rh_arena_ok(&result->arena, error));
    RH_TRY(take_ranking(s, &result->top, &last->top, graph, error));
    RH_TRY(take_ranking(s, &result->variety, &last->variety, graph, error));
    RH_TRY(take_ranking(s, &result->random_subset, &last->random_subset, graph, error));
    for (int i = 0; i < last->curve.count; i++) {
        rh_curve_point point = last->curve.points[i];
        point.evaluated += result->evaluated;
        rh_search_curve_add(&result->curve, point);
    }
    result->evaluated += last->evaluated;
    result->stopped += last->stopped;
    result->reduced.simulated += last->reduced.simulated;
    result->is_unconfirmed |= last->is_unconfirmed;
    if (!graph->is_rewritten) {
        result->exhaustive |= last->exhaustive;
        if (last->needed_seconds == 0) result->needed_seconds = 0;
    }
    return true;
}

/* It has a graph of its own, whose schedules bear no number until they are adopted. */
static bool search_last(staged_search *s, const rh_schedule *start, rh_error *error) {
    rh_graph graph = *rh_graph_of(start, s->problem->graph);
    graph.number = 0;
    rh_problem problem = *s->problem;
    if (graph.is_rewritten) problem.graph = &graph;
    rh_search_options options = *s->options;
    options.seconds = s->seconds > 0 ? fmax(s->seconds - (rh_clock_s() - s->zero_s), 1e-3) : 0;
    options.spent_s = options.part_for_later = 0;
    options.seed++;
    if (options.evaluations)
        options.evaluations = (long)fmax(2, (double)(options.evaluations - s->result->evaluated));
    /* Nobody has asked to wait for all the orders of a larger graph. */
    const rh_strategy *named = options.strategy ? rh_strategy_named(options.strategy) : NULL;
    if (named && named->is_exhaustive && graph.is_rewritten) options.strategy = NULL;
    options.checkpoint = s->was_saved ? s->checkpoint.text : NULL;
    options.resumes &= s->was_saved;

    RH_CLEANUP(rh_search_result_free) rh_search_result last = {0};
    rh_ranking seeds;
    rh_ranking_init(&seeds, RH_BY_SCHEDULE, 1, problem.graph, &last.arena);
    rh_schedule *seed = rh_arena_copy(&last.arena, start, 1, rh_schedule_size(start->length));
    RH_TRY(rh_arena_ok(&last.arena, error));
    seed->rewritten = 0;
    rh_ranking_offer(&seeds, problem.graph, seed, 0, false);
    double began_s = rh_clock_s();
    RH_TRY(rh_search_orders(&problem, &options, &seeds, s->observer, &last, error));
    s->zero_s -= last.seconds - (rh_clock_s() - began_s); /* what it took before a resume */
    return take_result(s, &last, problem.graph, error);
}

static void remove_files(const staged_search *s) {
    if (!*s->saved.text) return;
    remove(s->saved.text);
    remove(s->checkpoint.text);
}

static bool search_in_stages(staged_search *s, rh_error *error) {
    const rh_search_options *options = s->options;
    rh_search_result *result = s->result;
    if (options->checkpoint) {
        s->saved = rh_path_format("%s.structures", options->checkpoint);
        s->checkpoint = rh_path_format("%s.last", options->checkpoint);
    }
    bool resumes = options->resumes && rh_is_file(options->checkpoint) && rh_is_file(s->saved.text);
    if (!resumes) remove_files(s);
    RH_TRY(search_described(s, error));
    if (resumes) RH_TRY(restore_structures(s, error));
    bool is_solved = rh_search_result_is_optimal(result);
    s->bound_us = rh_bound_over_rewrites_us(s->problem, s->sites, &s->arena);
    RH_TRY(rh_arena_ok(&s->arena, error));
    bool has_met_bound = rh_meets_bound(result->top.items[0].time_us, s->bound_us);
    if (!has_met_bound && !is_stopped(s)) RH_TRY(search_structures(s, error));
    result->evaluated += s->found.evaluated;
    if (s->found.count) RH_TRY(offer_found(s, error));
    const rh_schedule *best = s->found.count ? s->found.schedules[0] : NULL;
    if (best && (best->rewritten || !(is_solved || is_stopped(s))))
        RH_TRY(search_last(s, best, error));
    result->structures = s->found.structures;
    result->exhaustive &= s->found.is_settled;
    result->lower_bound_us = s->bound_us;
    result->seconds = rh_clock_s() - s->zero_s;
    if (!is_stopped(s)) remove_files(s);
    return true;
}

/* Each stage must have time to simulate the whole job, and to have SimGrid do so. */
static bool has_time_for_stages(const staged_search *s, bool *has_time, rh_error *error) {
    const rh_search_options *options = s->options;
    rh_problem folded = *s->problem;
    *has_time = !options->evaluations || options->evaluations >= LEAST_EVALUATIONS;
    double most_us = 1e6 * UNTIL_STRUCTURES * (s->seconds - options->spent_s) / LEAST_AFFORDABLE;
    if (!*has_time || s->seconds == 0 || rh_simulation_cost_us(&folded) <= most_us) return true;
    if (!options->no_fold)
        RH_TRY(rh_folding_find(folded.graph, folded.machine, &folded.options.folded_ranks, error));
    *has_time = rh_simulation_cost_us(&folded) <= most_us;
    if (!*has_time)
        rh_tell(
            s->observer, RH_NOTE_WARNING, "no rewrites are tried, as those need --seconds %.0f",
            ceil(rh_search_limit_s(options) * rh_simulation_cost_us(&folded) / fmax(1, most_us)));
    return true;
}

bool rh_search(const rh_problem *problem, const rh_search_options *options,
               const rh_observer *observer, rh_search_result *result, rh_error *error) {
    RH_CLEANUP(close_search)
    staged_search s = {problem, options, observer, result,
                       .seconds = rh_search_limit_s(options) * (1 - options->part_for_later)};
    s.sites = rh_list_sites(problem, &s.arena);
    RH_TRY(rh_arena_ok(&s.arena, error));
    bool rewrites = s.sites.count && !options->no_rewrites && !options->covers_range;
    if (rewrites) RH_TRY(has_time_for_stages(&s, &rewrites, error));
    if (rewrites) return search_in_stages(&s, error);
    result->structures.are_left_out = s.sites.count > 0;
    return rh_search_orders(problem, options, NULL, observer, result, error);
}
