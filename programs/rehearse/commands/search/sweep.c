/* Repeats a search over the values of one figure. */
#include "programs/rehearse/commands/search/search.h"
#include "simulate/evaluator.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double TIE = 1.001;

void rh_sweep_free(rh_sweep *sweep) {
    rh_folder_lock_release(&sweep->lock);
    for (int i = 0; i < sweep->count; i++) rh_searched_free(&sweep->points[i].search);
    rh_graph_free(sweep->unvaried.graph);
    rh_arena_free(&sweep->arena);
}

/* Takes one KEY=A,B,C apart. */
static bool parse_key(rh_sweep *sweep, char *values, const char *text, rh_error *error) {
    if (sweep->key_count == RH_MAX_SWEEP_KEYS)
        return RH_REFUSE(error, "--sweep takes at most %d keys", RH_MAX_SWEEP_KEYS);
    int index = sweep->key_count++, count = 0;
    values += strspn(values, " ");
    const char *key = sweep->keys[index] = strsep(&values, "=");
    bool is_whole = *key && values;
    while (is_whole && values) {
        if (count == RH_MAX_SWEEP_POINTS)
            return RH_REFUSE(error, "--sweep takes at most %d values", RH_MAX_SWEEP_POINTS);
        values += strspn(values, " ");
        const char *value = sweep->points[count++].values[index] = strsep(&values, ",");
        is_whole = *value;
    }
    if (!is_whole) return RH_REFUSE(error, "--sweep takes KEY=A,B,C, not \"%s\"", text);
    if (!index) sweep->count = count;
    for (int other = 0; other < index; other++)
        if (strcmp(key, sweep->keys[other]) == 0)
            return RH_REFUSE(error, "--sweep has \"%s\" twice", key);
    return count == sweep->count ||
           RH_REFUSE(error, "--sweep has %d values of \"%s\" but %d of \"%s\"; keys move together",
                     sweep->count, sweep->keys[0], count, key);
}

static bool parse(rh_sweep *sweep, const char *text, rh_error *error) {
    char *rest = rh_arena_string(&sweep->arena, text);
    sweep->points = RH_NEW(&sweep->arena, rh_sweep_point, RH_MAX_SWEEP_POINTS);
    RH_TRY(rh_arena_ok(&sweep->arena, error));
    while (rest) RH_TRY(parse_key(sweep, strsep(&rest, ";"), text, error));
    return true;
}

static bool set_ranks(rh_input_options *input, const char *value, rh_error *error) {
    char *end = NULL;
    long ranks = strtol(value, &end, 10);
    input->ranks = (int)ranks;
    return (!*end && ranks >= 1 && ranks <= RH_MAX_RANKS) ||
           RH_REFUSE(error, "ranks are a whole number from 1 to %d", RH_MAX_RANKS);
}

static bool set_parameter(rh_input_options *input, rh_variation variation, rh_arena *arena,
                          rh_error *error) {
    rh_origin given = input->settings;
    if (!rh_names_workload(input->subject))
        return RH_REFUSE(
            error, "a graph file has no parameters; sweep \"ranks\", a figure of the machine such "
                   "as \"network.latency_us\", or one of the graph such as \"ops.NAME.time_us\"");
    input->settings = (rh_origin){0};
    for (int i = 0; i < given.setting_count; i++)
        rh_origin_set(&input->settings, given.keys[i], given.values[i], arena);
    rh_origin_set(&input->settings, variation.key, variation.value, arena);
    return rh_arena_ok(arena, error);
}

static bool needs_measuring(const char *key, const char *subject) {
    if (strcmp(key, "ranks") == 0) return rh_names_workload(subject);
    return !rh_varies_graph(key) && !rh_varies_machine(key);
}

/* Where the workload stays the same it is measured once, so that noise changes no winner. */
static bool get_graph(const rh_sweep_options *options, const rh_observer *observer, rh_sweep *sweep,
                      rh_sweep_point *point, rh_error *error) {
    rh_inputs *inputs = &point->search.inputs;
    rh_input_options input = options->input;
    bool is_measured = false;
    for (int i = 0; i < sweep->key_count; i++) {
        rh_variation variation = {sweep->keys[i], point->values[i]};
        if (!needs_measuring(variation.key, input.subject)) continue;
        is_measured = true;
        RH_TRY(strcmp(variation.key, "ranks") == 0
                   ? set_ranks(&input, variation.value, error)
                   : set_parameter(&input, variation, &sweep->arena, error));
    }
    if (is_measured) return rh_inputs_get_graph(&input, &options->launch, observer, inputs, error);
    if (!sweep->unvaried.graph)
        RH_TRY(rh_inputs_get_graph(&input, &options->launch, observer, &sweep->unvaried, error));
    inputs->graph = rh_graph_vary(sweep->unvaried.graph, (rh_variation){0}, error);
    return inputs->graph != NULL;
}

static bool vary_graph(rh_inputs *inputs, rh_variation variation, rh_error *error) {
    rh_graph *varied = rh_graph_vary(inputs->graph, variation, error);
    rh_graph_free(inputs->graph);
    return (inputs->graph = varied) != NULL;
}

static bool prepare(const rh_sweep_options *options, const rh_observer *observer, rh_sweep *sweep,
                    rh_sweep_point *point, rh_error *error) {
    rh_inputs *inputs = &point->search.inputs;
    *inputs = sweep->unvaried;
    inputs->graph = NULL;
    for (int i = 0; i < sweep->key_count; i++)
        if (rh_varies_machine(sweep->keys[i]))
            RH_TRY(rh_machine_vary(&inputs->machine, &inputs->calibration,
                                   (rh_variation){sweep->keys[i], point->values[i]}, error));
    RH_TRY(get_graph(options, observer, sweep, point, error));
    for (int i = 0; i < sweep->key_count; i++)
        if (rh_varies_graph(sweep->keys[i]) &&
            !needs_measuring(sweep->keys[i], options->input.subject))
            RH_TRY(vary_graph(inputs, (rh_variation){sweep->keys[i], point->values[i]}, error));
    RH_TRY(rh_inputs_bind(inputs, &options->input, observer, error));
    return rh_problem_check_costs(&inputs->problem, &inputs->calibration, error);
}

/* Predicts at one point a schedule from another. Its time is NaN if it is not legal there. */
static bool carry_over(const rh_sweep_point *from, const rh_sweep_point *to,
                       const rh_observer *observer, rh_candidate *carried, rh_error *error) {
    rh_graph *graph = to->search.inputs.graph;
    rh_writer writer = {0};
    RH_CLEANUP(rh_json_free) rh_json json = {0};
    rh_schedule_write(from->winner.schedule, from->search.inputs.graph, &writer, NULL);
    RH_TRY(rh_reparse(&writer, &json, "a winner", error));
    json.error = &(rh_error){0};
    *carried = (rh_candidate){.time_us = NAN};
    carried->schedule = rh_schedule_from_json(&json, json.root, graph, &graph->arena);
    RH_TRY(rh_arena_ok(&graph->arena, error));
    rh_evaluator_options options = {.engine = rh_search_result_engine(&to->search.result)};
    return !carried->schedule || rh_simulate(to->search.inputs.problem, options, &carried->schedule,
                                             1, &carried->time_us, observer, error);
}

static bool ties(const rh_sweep_point *point, double time_us) {
    return time_us <= TIE * point->search.result.top.items[0].time_us;
}

/* The old winner may have been one of several equals. If the new one ties wherever that won, it
 * takes its place, and nothing has changed. */
static bool try_backwards(rh_sweep *sweep, int index, const rh_observer *observer,
                          rh_error *error) {
    rh_sweep_point *point = &sweep->points[index];
    rh_candidate carried[RH_MAX_SWEEP_POINTS];
    int first = index;
    do {
        first--;
        RH_TRY(carry_over(point, &sweep->points[first], observer, &carried[first], error));
        if (!ties(&sweep->points[first], carried[first].time_us)) return true;
    } while (first && !sweep->points[first].changed);
    carried[index] = point->winner;
    point->changed = false;
    for (int i = first; i <= index; i++) {
        sweep->points[i].winner = carried[i];
        if (i > first) sweep->points[i].previous_us = carried[i].time_us;
    }
    return true;
}

static bool find_winner(rh_sweep *sweep, int index, const rh_observer *observer, rh_error *error) {
    rh_sweep_point *point = &sweep->points[index];
    point->winner = point->search.result.top.items[0];
    point->previous_us = NAN;
    if (!index) return true;
    rh_candidate previous;
    RH_TRY(carry_over(point - 1, point, observer, &previous, error));
    point->previous_us = previous.time_us;
    point->changed = !ties(point, previous.time_us);
    if (point->changed) return try_backwards(sweep, index, observer, error);
    point->winner = previous;
    return true;
}

static bool conclude(rh_sweep *sweep, rh_error *error) {
    sweep->conclusive = true;
    for (rh_sweep_point *point = sweep->points; point < sweep->points + sweep->count; point++) {
        const rh_search_result *search = &point->search.result;
        point->searched =
            rh_search_result_is_optimal(search) ||
            point->winner.time_us <= TIE * search->lower_bound_us ||
            (search->evaluated >= RH_LEAST_SWEEP_SCHEDULES && search->needed_seconds == 0) ||
            search->evaluated == search->space.counted;
        sweep->conclusive &= point->searched;
        rh_assumptions_merge(&sweep->assumptions, &search->assumptions, &sweep->arena);
    }
    return rh_arena_ok(&sweep->arena, error);
}

bool rh_run_sweep(const rh_sweep_options *options, const rh_observer *observer, rh_sweep *sweep,
                  rh_error *error) {
    const char *folder = options->each.folder;
    RH_TRY(parse(sweep, options->text, error));
    RH_TRY(rh_inputs_read_machine(&options->input, &sweep->unvaried, error));
    RH_TRY(rh_folder_lock_take(&sweep->lock, folder, error));
    /* A wrong value should be refused before the first search is paid for. */
    for (int i = 0; i < sweep->count; i++)
        if (!prepare(options, observer, sweep, &sweep->points[i], error))
            return rh_error_locate(error, "--sweep %s=%s", sweep->keys[0],
                                   sweep->points[i].values[0]);
    rh_new_results coming = options->each.search.resumes ? RH_RESUMED_SEARCH : RH_NEW_SWEEP;
    if (folder) RH_TRY(rh_results_put_aside(folder, coming, observer, error));
    for (int i = 0; folder && i < sweep->count; i++)
        RH_TRY(rh_folder_make(rh_sweep_point_folder(folder, i).text, error));
    for (int i = 0; i < sweep->count; i++) {
        rh_tell(observer, RH_NOTE_STAGE, "%s = %s", sweep->keys[0], sweep->points[i].values[0]);
        rh_path inner = rh_sweep_point_folder(folder ? folder : "", i);
        rh_resumable_options each = options->each;
        if (folder) each.folder = inner.text;
        RH_TRY(rh_search_resumably(each, observer, &sweep->points[i].search, error));
        RH_TRY(find_winner(sweep, i, observer, error));
        for (rh_sweep_point *point = sweep->points; point <= sweep->points + i; point++)
            if (point->winner.prediction.us == 0)
                rh_predict_like_best(&point->search.result, &point->winner);
    }
    RH_TRY(conclude(sweep, error));
    sweep->has_result = true;
    if (!folder) return true;
    rh_writer writer = {0};
    rh_sweep_write(sweep, &writer);
    return rh_writer_save(&writer, rh_item_path(folder, RH_ITEM_SWEEP).text, error);
}
