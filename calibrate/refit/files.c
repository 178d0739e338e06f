/* Reads the timed schedules of a refit, and writes and describes its result. */
#include "calibrate/refit/refit.h"

#include <math.h>
#include <string.h>

enum { MOST_DESCRIBED = 20 };

static bool read_timer(const rh_json *json, int *steps) {
    static const char *const timers[] = {"multistep", "region", "window", "barrier", "nobarrier"};
    enum { MULTISTEP, LAST_OF_WHOLE_STEPS = 2 };
    const cJSON *item = rh_json_at(json->root, "timer");
    int timer = MULTISTEP;
    RH_TRY(rh_json_word(json, item, RH_WORDS(timers), &timer));
    if (timer > LAST_OF_WHOLE_STEPS)
        return RH_JSON_REFUSE(json, item,
                              "times only a part of each step; a refit needs whole ones");
    RH_TRY(rh_json_require(json, json->root, "steps"));
    RH_TRY(rh_json_int(json, rh_json_at(json->root, "steps"), 1, RH_MAX_STEPS, steps));
    if (timer != MULTISTEP) *steps = 1;
    return true;
}

static bool read_candidate(const rh_json *json, const cJSON *item, const rh_graph *graph,
                           rh_timed_schedules *timed, rh_arena *arena) {
    static const rh_range times = {1e-6, RH_MAX_TIME_US, false};
    const cJSON *interval = rh_json_at(item, "interval_us");
    bool is_correct = true;
    double time_us = 0, ends_us[2] = {0};
    RH_TRY(rh_json_object(json, item));
    RH_TRY(rh_json_bool(json, rh_json_at(item, "correct"), &is_correct));
    if (!is_correct) return true;
    RH_TRY(rh_json_require(json, item, "schedule") && rh_json_require(json, item, "measured_us"));
    RH_TRY(rh_json_number(json, rh_json_at(item, "measured_us"), times, &time_us));
    RH_TRY(rh_json_list(json, interval, &(int){0}));
    for (int end = 0; end < 2; end++)
        RH_TRY(rh_json_number(json, cJSON_GetArrayItem(interval, end), times, &ends_us[end]));
    RH_TRY(timed->schedules[timed->count] =
               rh_schedule_from_json(json, rh_json_at(item, "schedule"), graph, arena));
    timed->times_us[timed->count] = time_us;
    timed->errors[timed->count++] =
        ends_us[1] > 0 ? fabs(ends_us[1] - ends_us[0]) / 4 / time_us : 0;
    return true;
}

bool rh_timed_schedules_read(const char *path, const rh_graph *graph, rh_timed_schedules *timed,
                             rh_arena *arena, rh_error *error) {
    RH_CLEANUP(rh_json_free) rh_json json = {0};
    RH_TRY(rh_json_read(&json, path, error));
    RH_TRY(rh_json_object(&json, json.root));
    if (rh_json_at(json.root, "format")) RH_TRY(rh_json_format(&json, json.root, "validation"));
    if (cJSON_IsTrue(rh_json_at(json.root, "times_meaningless")))
        return RH_REFUSE(error, "%s: was timed on the emulated device, whose times mean nothing",
                         path);
    RH_TRY(rh_json_require(&json, json.root, "candidates"));
    int ranks = graph->ranks;
    RH_TRY(rh_json_int(&json, rh_json_at(json.root, "ranks"), 1, RH_MAX_RANKS, &ranks));
    if (ranks != graph->ranks)
        return RH_REFUSE(error, "%s: was timed on %d ranks, but %s has %d", path, ranks,
                         graph->source, graph->ranks);
    RH_TRY(read_timer(&json, &timed->steps));
    const cJSON *list = rh_json_at(json.root, "candidates");
    int count = 0;
    RH_TRY(rh_json_list(&json, list, &count));
    if (count > RH_MAX_TIMED_SCHEDULES)
        return RH_JSON_REFUSE(&json, list, "has %d schedules; the limit is %d", count,
                              RH_MAX_TIMED_SCHEDULES);
    timed->schedules = RH_NEW(arena, rh_schedule *, count);
    timed->times_us = RH_NEW(arena, double, count);
    timed->errors = RH_NEW(arena, double, count);
    RH_TRY(rh_arena_ok(arena, error));
    for (const cJSON *item = list->child; item; item = item->next)
        RH_TRY(read_candidate(&json, item, graph, timed, arena));
    return timed->count || RH_JSON_REFUSE(&json, list, "has no schedule that ran correctly");
}

static void write_errors(rh_errors errors, rh_writer *writer, const char *key) {
    rh_write_object(writer, key, RH_INLINE);
    rh_write_measured(writer, "median_error", errors.median);
    rh_write_measured(writer, "p90_error", errors.ninetieth);
    rh_write_object_end(writer);
}

static void write_value(double number, const char *word, rh_writer *writer, const char *key) {
    if (word)
        rh_write_string(writer, key, word);
    else
        rh_write_number(writer, key, number);
}

void rh_refit_write(const rh_refit_result *result, rh_writer *writer, const char *key) {
    rh_write_object(writer, key, RH_MULTILINE);
    rh_write_string(writer, "format", "rehearse-refit/1");
    rh_write_number(writer, "schedules", result->schedule_count);
    rh_write_number(writer, "figures", result->figure_count);
    write_errors(result->before, writer, "before");
    write_errors(result->after, writer, "after");
    write_errors(result->fitted, writer, "fitted");
    rh_write_list(writer, "changed", RH_MULTILINE);
    for (int i = 0; i < result->moved_count; i++) {
        const rh_moved_figure *moved = &result->moved[i];
        rh_write_object(writer, NULL, RH_INLINE);
        rh_write_string(writer, "in", moved->op ? "graph" : "machine");
        if (moved->op) rh_write_string(writer, "op", moved->op);
        rh_write_string(writer, "key", moved->key);
        write_value(moved->from, moved->from_word, writer, "from");
        write_value(moved->to, moved->to_word, writer, "to");
        rh_write_object_end(writer);
    }
    rh_write_list_end(writer);
    rh_write_object_end(writer);
}

static void describe_moved(const rh_moved_figure *moved, rh_text *text) {
    if (moved->from_word) {
        rh_text_format(text, "  %-40s %10s -> %s\n", moved->key, moved->from_word, moved->to_word);
        return;
    }
    int width = moved->op ? 38 - (int)strlen(moved->op) : 40;
    rh_text_format(text, "  %s%s%-*s %10.4g -> %-10.4g", moved->op ? moved->op : "",
                   moved->op ? ": " : "", width > 0 ? width : 0, moved->key, moved->from,
                   moved->to);
    if (moved->from > 0 && isfinite(moved->from))
        rh_text_format(text, " %+.0f%%", 100 * (moved->to / moved->from - 1));
    rh_text_format(text, "\n");
}

void rh_refit_describe(const rh_refit_result *result, rh_text *text) {
    if (result->is_repeated) {
        rh_text_format(text, "The figures were refitted to these times already, and stay.\n");
        return;
    }
    if (result->obstacle) {
        rh_text_format(text, "The figures stay. %s\n", result->obstacle);
        return;
    }
    rh_text_format(text, "Refitted to %d timed schedule%s. The median error was %.1f%%",
                   result->schedule_count, result->schedule_count == 1 ? "" : "s",
                   100 * result->before.median);
    if (!result->moved_count)
        rh_text_format(text, ", and no other figures predict better, so these stay.\n");
    else if (isnan(result->after.median))
        rh_text_format(text,
                       ". One schedule cannot show whether the new figures predict better:\n");
    else
        rh_text_format(text,
                       ", and is now %.1f%% on schedules that were left out of the fit (90th "
                       "percentile: %.1f%%, now %.1f%%). These figures moved:\n",
                       100 * result->after.median, 100 * result->before.ninetieth,
                       100 * result->after.ninetieth);
    for (int i = 0; i < result->moved_count && i < MOST_DESCRIBED; i++)
        describe_moved(&result->moved[i], text);
    if (result->moved_count > MOST_DESCRIBED)
        rh_text_format(text, "  and %d more, by less\n", result->moved_count - MOST_DESCRIBED);
}
