/* A validation as JSON: a launch's orders to the runner, its raw runs, and validate.json. */
#include "validate/verdict/validation.h"

#include "model/graph/findings.h"

#include <math.h>

static const rh_range NOT_NEGATIVE = {0, INFINITY, false};

static void write_times(const double *times_us, int count, rh_writer *writer, const char *key) {
    rh_write_list(writer, key, RH_INLINE);
    for (int round = 0; round < count; round++) rh_write_measured(writer, NULL, times_us[round]);
    rh_write_list_end(writer);
}

static void write_run(const rh_validation *validation, int candidate, rh_writer *writer) {
    rh_write_bool(writer, "correct", validation->rounds.correct[candidate]);
    if (validation->faults[candidate])
        rh_write_string(writer, "fault", validation->faults[candidate]);
    rh_figures_write(&validation->checks[candidate], writer, "checks");
    write_times(rh_rounds_of(&validation->rounds, candidate), validation->rounds.round_count,
                writer, "samples_us");
}

static void write_conditions(const rh_validation *validation, rh_writer *writer) {
    const rh_rounds *rounds = &validation->rounds;
    rh_write_string(writer, "timer", validation->timer->name);
    rh_write_number(writer, "steps", validation->steps);
    rh_write_number(writer, "launches", rounds->launch_count);
    rh_write_list(writer, "launch_rounds", RH_INLINE);
    for (int launch = 0; launch < rounds->launch_count; launch++)
        rh_write_number(writer, NULL,
                        rounds->launch_ends[launch] - rh_launch_start(rounds, launch));
    rh_write_list_end(writer);
    rh_write_bool(writer, "times_meaningless", validation->meaningless);
    if (validation->checks_dependences)
        rh_write_bool(writer, "hunt_cut_short", validation->check_cut_short);
    if (validation->inputs_are_constant) rh_write_bool(writer, "inputs_are_constant", true);
    rh_fingerprint_write(validation->checked, writer, "checked_description");
    if (validation->diagnosis) rh_write_string(writer, "diagnosis", validation->diagnosis);
    if (validation->lacking_op) {
        rh_write_object(writer, "missing_dependence", RH_INLINE);
        rh_write_string(writer, "op", validation->lacking_op);
        rh_write_string(writer, validation->needs_previous ? "after_previous" : "after",
                        validation->needed_op);
        rh_write_object_end(writer);
    }
    rh_write_object(writer, "fresh_rounds", RH_MULTILINE);
    rh_write_number(writer, "leader", rounds->leader);
    rh_write_number(writer, "rival", rounds->rival);
    if (rounds->rival != RH_NONE) {
        write_times(rounds->fresh_us, rounds->fresh_count, writer, "leader_us");
        write_times(rh_rounds_of_rival(rounds), rounds->fresh_count, writer, "rival_us");
    }
    rh_write_object_end(writer);
}

void rh_validation_write_runs(const rh_validation *validation, rh_writer *writer, const char *key) {
    rh_write_object(writer, key, RH_INLINE);
    write_conditions(validation, writer);
    rh_write_list(writer, "candidates", RH_INLINE);
    for (int candidate = 0; candidate < validation->rounds.candidate_count; candidate++) {
        rh_write_object(writer, NULL, RH_INLINE);
        write_run(validation, candidate, writer);
        rh_write_object_end(writer);
    }
    rh_write_list_end(writer);
    rh_write_object_end(writer);
}

static bool check_length(const rh_json *json, const cJSON *list, int expected) {
    int count = 0;
    return rh_json_list(json, list, &count) &&
           (count == expected || RH_JSON_REFUSE(json, list, "should have %d items", expected));
}

static bool read_times(const rh_json *json, const cJSON *list, int count, double *times_us) {
    if (!list) return true;
    if (!check_length(json, list, count)) return false;
    for (const cJSON *item = list->child; item; item = item->next)
        if (!rh_json_number(json, item, NOT_NEGATIVE, times_us++)) return false;
    return true;
}

static bool read_run(const rh_json *json, const cJSON *item, rh_validation *v, int candidate) {
    rh_rounds *rounds = &v->rounds;
    rh_figures_from_json(rh_json_at(item, "checks"), &v->checks[candidate]);
    RH_TRY(rh_json_bool(json, rh_json_at(item, "correct"), &rounds->correct[candidate]));
    RH_TRY(rh_json_copy(json, rh_json_at(item, "fault"), &v->arena, &v->faults[candidate]));
    return read_times(json, rh_json_at(item, "samples_us"), rounds->round_count,
                      rh_rounds_of(rounds, candidate));
}

static bool read_diagnosis(const rh_json *json, const cJSON *object, rh_validation *v) {
    const cJSON *pair = rh_json_at(object, "missing_dependence");
    rh_arena *arena = &v->arena;
    RH_TRY(rh_json_bool(json, rh_json_at(object, "hunt_cut_short"), &v->check_cut_short));
    RH_TRY(rh_json_bool(json, rh_json_at(object, "inputs_are_constant"), &v->inputs_are_constant));
    RH_TRY(rh_fingerprint_from_json(json, rh_json_at(object, "checked_description"), &v->checked));
    RH_TRY(rh_json_copy(json, rh_json_at(object, "diagnosis"), arena, &v->diagnosis));
    RH_TRY(rh_json_copy(json, rh_json_at(pair, "op"), arena, &v->lacking_op));
    const cJSON *previous = rh_json_at(pair, "after_previous");
    v->needs_previous = previous;
    return rh_json_copy(json, previous ? previous : rh_json_at(pair, "after"), arena,
                        &v->needed_op);
}

static bool read_launches(const rh_json *json, const cJSON *list, rh_rounds *rounds) {
    const cJSON *item = NULL;
    rounds->launch_count = rounds->round_count = 0;
    cJSON_ArrayForEach (item, list) {
        if (rounds->launch_count == RH_MAX_LAUNCHES)
            return RH_JSON_REFUSE(json, list, "has more than %d launches", RH_MAX_LAUNCHES);
        if (!rh_json_int(json, item, 1, rounds->room - rounds->round_count, &rounds->fresh_count))
            return false;
        rounds->round_count += rounds->fresh_count;
        rounds->launch_ends[rounds->launch_count++] = rounds->round_count;
    }
    return rounds->launch_count || RH_FAIL(json->error, "%s: has no rounds", json->source);
}

bool rh_validation_read_runs(const rh_json *json, const cJSON *object, rh_validation *validation) {
    rh_rounds *rounds = &validation->rounds;
    const cJSON *fresh = rh_json_at(object, "fresh_rounds");
    const cJSON *candidates = rh_json_at(object, "candidates");
    int last = rounds->candidate_count - 1;
    RH_TRY(rh_json_int(json, rh_json_at(object, "steps"), 1, RH_MAX_STEPS, &validation->steps));
    RH_TRY(rh_json_bool(json, rh_json_at(object, "times_meaningless"), &validation->meaningless));
    RH_TRY(rh_json_int(json, rh_json_at(fresh, "leader"), RH_NONE, last, &rounds->leader));
    RH_TRY(rh_json_int(json, rh_json_at(fresh, "rival"), RH_NONE, last, &rounds->rival));
    RH_TRY(read_launches(json, rh_json_at(object, "launch_rounds"), rounds));
    RH_TRY(read_times(json, rh_json_at(fresh, "leader_us"), rounds->fresh_count, rounds->fresh_us));
    RH_TRY(read_times(json, rh_json_at(fresh, "rival_us"), rounds->fresh_count,
                      rh_rounds_of_rival(rounds)));
    RH_TRY(read_diagnosis(json, object, validation));
    RH_TRY(check_length(json, candidates, rounds->candidate_count));
    int candidate = 0;
    for (const cJSON *item = candidates->child; item; item = item->next)
        RH_TRY(read_run(json, item, validation, candidate++));
    return true;
}

void rh_validation_write_launch(const rh_validation *validation, rh_writer *writer,
                                const char *key) {
    rh_launch_limits limits = validation->limits;
    rh_write_object(writer, key, RH_MULTILINE);
    rh_write_string(writer, "timer", validation->timer->name);
    rh_write_number(writer, "least_rounds", limits.least_rounds);
    rh_write_number(writer, "most_rounds", limits.most_rounds);
    rh_write_number(writer, "seconds", limits.seconds);
    rh_write_bool(writer, "strict", limits.is_strict);
    rh_write_bool(writer, "last", limits.is_last);
    rh_write_list(writer, "predicted_us", RH_INLINE);
    for (int i = 0; i < validation->rounds.candidate_count; i++)
        rh_write_number(writer, NULL, validation->predictions[i].us);
    rh_write_list_end(writer);
    if (validation->rounds.launch_count) rh_validation_write_runs(validation, writer, "earlier");
    rh_write_object_end(writer);
}

bool rh_validation_read_launch(const rh_json *json, const cJSON *object,
                               rh_validation *validation) {
    rh_launch_limits *limits = &validation->limits;
    const cJSON *earlier = rh_json_at(object, "earlier");
    int room = validation->rounds.room;
    const cJSON *predictions = rh_json_at(object, "predicted_us");
    for (int i = 0; i < validation->rounds.candidate_count && cJSON_GetArrayItem(predictions, i);
         i++)
        validation->predictions[i].us = cJSON_GetArrayItem(predictions, i)->valuedouble;
    validation->timer = rh_timer_named(cJSON_GetStringValue(rh_json_at(object, "timer")));
    validation->records = limits->is_last = cJSON_IsTrue(rh_json_at(object, "last"));
    RH_TRY(rh_json_int(json, rh_json_at(object, "least_rounds"), 1, room, &limits->least_rounds));
    RH_TRY(rh_json_int(json, rh_json_at(object, "most_rounds"), 1, room, &limits->most_rounds));
    RH_TRY(rh_json_number(json, rh_json_at(object, "seconds"), NOT_NEGATIVE, &limits->seconds));
    RH_TRY(rh_json_bool(json, rh_json_at(object, "strict"), &limits->is_strict));
    return !earlier || rh_validation_read_runs(json, earlier, validation);
}

static void write_estimate(rh_estimate estimate, rh_writer *writer, const char *key,
                           const char *interval_key) {
    rh_write_measured(writer, key, estimate.median);
    write_times((double[]){estimate.low, estimate.high}, 2, writer, interval_key);
}

static void write_verdict(const rh_validation *validation, rh_writer *writer) {
    rh_verdict verdict = rh_validation_judge(validation);
    RH_CLEANUP(rh_text_free) rh_text sentence = {0};
    rh_validation_summarise(validation, &sentence);
    writer->text.failed |= sentence.failed;
    rh_write_string(writer, "verdict", rh_text_string(&sentence));
    rh_write_number(writer, "winner", verdict.winner == RH_NONE ? (double)NAN : verdict.winner);
    rh_write_bool(writer, "significant", verdict.significant);
    if (verdict.significant) write_estimate(verdict.gain, writer, "gain", "gain_interval");
    if (validation->has_baseline) rh_write_number(writer, "baseline", validation->rounds.reference);
    rh_figures_write(&validation->checks[verdict.winner == RH_NONE ? 0 : verdict.winner], writer,
                     "checks");
}

static void write_accuracy(rh_accuracy accuracy, rh_writer *writer) {
    rh_write_object(writer, "accuracy", RH_MULTILINE);
    rh_write_measured(writer, "median_error", accuracy.median_error);
    rh_write_measured(writer, "p90_error", accuracy.p90_error);
    rh_write_measured(writer, "pairs_ordered", accuracy.pairs_ordered);
    rh_write_number(writer, "pairs", accuracy.pairs);
    rh_write_measured(writer, "regret", accuracy.regret);
    rh_write_object_end(writer);
}

static void write_mispredicted(const rh_mispredicted *found, const rh_graph *graph,
                               rh_writer *writer) {
    rh_write_list(writer, "mispredicted", RH_MULTILINE);
    for (const rh_op_times *times = found->ops; times < found->ops + found->count; times++) {
        rh_write_object(writer, NULL, RH_INLINE);
        rh_write_string(writer, "op", graph->ops[times->op].name);
        rh_write_measured(writer, "predicted_us", times->predicted_us);
        rh_write_measured(writer, "measured_us", times->measured_us);
        rh_write_number(writer, "candidate", found->candidate);
        rh_write_number(writer, "rank", found->rank);
        rh_write_object_end(writer);
    }
    rh_write_list_end(writer);
}

void rh_validation_write(const rh_validation *validation, const rh_graph *graph, rh_writer *writer,
                         const char *key) {
    const rh_rounds *rounds = &validation->rounds;
    rh_write_object(writer, key, RH_MULTILINE);
    rh_write_string(writer, "format", "rehearse-validation/1");
    write_verdict(validation, writer);
    rh_write_string(writer, "checked", validation->has_bodies ? "results" : "messages");
    rh_write_number(writer, "ranks", graph->ranks);
    write_accuracy(rh_validation_accuracy(validation), writer);
    const rh_mispredicted *found = &validation->mispredicted;
    write_mispredicted(
        found, found->count ? rh_graph_of(validation->schedules[found->candidate], graph) : graph,
        writer);
    rh_write_list(writer, "candidates", RH_MULTILINE);
    for (int candidate = 0; candidate < rounds->candidate_count; candidate++) {
        rh_write_object(writer, NULL, RH_MULTILINE);
        rh_schedule_write(validation->schedules[candidate], graph, writer, "schedule");
        rh_prediction_write(validation->predictions[candidate], writer, "predicted");
        write_estimate(rh_rounds_estimate(rounds, rh_rounds_of(rounds, candidate)), writer,
                       "measured_us", "interval_us");
        rh_write_number(writer, "outliers",
                        rh_rounds_outliers(rounds, rh_rounds_of(rounds, candidate)));
        write_run(validation, candidate, writer);
        rh_write_object_end(writer);
    }
    rh_write_list_end(writer);
    write_conditions(validation, writer);
    rh_setup_write(&validation->setup, writer, "measured");
    rh_write_object_end(writer);
}
