/* The tasks: to calibrate, measure or validate, or to time the guidelines. */
#include "base/os/clock.h"
#include "calibrate/measure/measure.h"
#include "model/graph/findings.h"
#include "programs/runner/runner.h"
#include "runtime/synthetic/synthetic.h"
#include "validate/guidelines/run/guidelines.h"

#include <rehearse/checker_hooks.h>

static bool load_workload(rh_runner *r, rh_settings *settings, rh_error *error) {
    rh_step *step = r->instance.step;
    const char *path = NULL;
    RH_TRY(rh_json_string(&r->json, rh_given(r, "path"), &path));
    RH_TRY(rh_origin_from_json(&r->json, rh_given(r, "workload"), &r->origin, &r->arena));
    RH_TRY(rh_json_string(&r->json, rh_given(r, "source"), &r->json.source));
    if (!path) RH_TRY(r->graph = rh_graph_from_json(&r->json, rh_given(r, "graph")));
    const rh_workload *workload =
        path ? rh_workload_load(path, rh_step_device(step), error) : &rh_synthetic_workload;
    if (!workload) return false;
    step->graph->source = step->graph->name = path ? workload->name : r->graph->source;
    *settings = (rh_settings){workload, &r->origin, r->graph};
    return true;
}

static bool create_instance(rh_runner *r, rh_error *error) {
    rh_settings settings;
    return load_workload(r, &settings, error) &&
           rh_instance_create(&r->instance, r->instance.step, &settings, error);
}

static bool calibrate(rh_runner *r, rh_error *error) {
    rh_machine machine;
    rh_calibration calibration;
    rh_pace pace = {0};
    RH_TRY(
        rh_json_number(&r->json, rh_given(r, "seconds"), (rh_range){0, 1e9, false}, &pace.seconds));
    RH_TRY(rh_json_bool(&r->json, rh_given(r, "unhurried"), &pace.unhurried));
    RH_TRY(rh_calibrate(r->instance.step, &r->placement, pace, &machine, &calibration, error));
    rh_machine_write(&machine, &calibration, &r->answer, "result");
    return true;
}

static void write_graph(rh_runner *r, const rh_step *step) {
    step->graph->origin = r->origin;
    step->graph->origin.device = rh_step_device(step);
    rh_graph_write(step->graph, &r->answer, "result");
}

static bool measure_parts(rh_runner *r, int ranks, rh_error *error) {
    int most_timed = 0;
    rh_settings settings;
    RH_CLEANUP(rh_instance_free) rh_instance whole = {0};
    RH_TRY(rh_json_int(&r->json, rh_given(r, "parts"), 1, RH_MAX_RANKS, &most_timed));
    RH_TRY(load_workload(r, &settings, error));
    RH_TRY(rh_measure_parts(&whole, r->instance.step, &settings, ranks, most_timed, error));
    rh_write_number(&r->answer, "timed_parts", most_timed < ranks ? most_timed : ranks);
    write_graph(r, whole.step);
    return true;
}

static bool check_dependences(const rh_instance *instance, rh_error *error) {
    rh_step *step = instance->step;
    rh_graph *graph = step->graph;
    rh_dependence_findings result =
        rh_check_dependences(instance, RH_ALL_ORDERS, RH_WORKLOAD_CHECK_S);
    rh_error fault = {0};
    rh_cause_explain(result.cause, graph, &fault);
    if (rh_dependences_passed(result)) graph->findings.checked = rh_graph_fingerprint(graph);
    if (*fault.message) graph->findings.fault = rh_arena_string(&graph->arena, fault.message);
    return rh_step_report(step, error) && rh_arena_ok(&graph->arena, error);
}

static bool measure(rh_runner *r, rh_error *error) {
    int ranks = 0;
    if (!rh_json_int(&r->json, rh_given(r, "whole_ranks"), 0, RH_MAX_RANKS, &ranks)) return false;
    if (ranks && ranks != rh_size_of(MPI_COMM_WORLD)) {
        /* Any other ranks that the launcher started only wait. */
        if (r->rank == 0) RH_TRY(measure_parts(r, ranks, error));
        rh_idle_barrier(MPI_COMM_WORLD);
        return true;
    }
    RH_TRY(create_instance(r, error));
    RH_TRY(rh_measure_instance(&r->instance, RH_USUAL_BUDGET_US, error));
    if (cJSON_IsTrue(rh_given(r, "checks_dependences")))
        RH_TRY(check_dependences(&r->instance, error));
    write_graph(r, r->instance.step);
    return true;
}

static bool read_schedules(rh_runner *r, rh_error *error) {
    rh_step *step = r->instance.step;
    rh_schedule **schedule = r->validation.schedules;
    for (const cJSON *item = rh_given(r, "schedules")->child; item; item = item->next)
        if (!(*schedule++ = rh_schedule_from_json(&r->json, item, step->graph, &r->arena)))
            return rh_error_append(
                error,
                "\nThe graph does not match %s on device \"%s\": measure it again, or remove "
                "its \"workload\" to run it without bodies",
                step->graph->name, rh_step_device(step));
    return true;
}

/* A validation's rounds are saved as they are timed, in case the run is cut short. */
typedef struct {
    const char *path; /* NULL to save nothing */
    const rh_validation *validation;
    const rh_graph *graph;
    double saved_s;
    int saved_rounds;
} unfinished_rounds;

static const double SAVE_EVERY_S = 2;

/* The rounds that are complete make a validation without a winner. A file that cannot be written
 * does not stop the timing. */
static void save_rounds(unfinished_rounds *unfinished) {
    rh_validation so_far = *unfinished->validation;
    rh_rounds *rounds = &so_far.rounds;
    if (!unfinished->path || rounds->round_count == unfinished->saved_rounds) return;
    if (rounds->round_count > rh_launch_start(rounds, rounds->launch_count))
        rounds->launch_ends[rounds->launch_count++] = rounds->round_count;
    rounds->leader = rounds->rival = RH_NONE;
    so_far.is_unfinished = true;
    rh_writer writer = {0};
    rh_error unwritable;
    rh_validation_write(&so_far, unfinished->graph, &writer, NULL);
    rh_writer_save(&writer, unfinished->path, &unwritable);
    unfinished->saved_rounds = rounds->round_count;
    unfinished->saved_s = rh_clock_s();
}

static void save_rounds_when_due(void *unfinished) {
    unfinished_rounds *u = unfinished;
    if (rh_clock_s() - u->saved_s >= SAVE_EVERY_S) save_rounds(u);
}

static bool try_candidates(rh_runner *r, int most_steps, uint64_t seed, rh_error *error) {
    const rh_step *step = r->instance.step;
    rh_validation *validation = &r->validation;
    unfinished_rounds unfinished = {step->rank ? NULL
                                               : cJSON_GetStringValue(rh_given(r, "unfinished")),
                                    validation, .graph = step->graph};
    validation->has_bodies = !r->graph;
    validation->pause_checker = rh_checker_pause;
    validation->after_round = save_rounds_when_due;
    validation->after_round_context = &unfinished;
    if (!rh_validation_run(&r->instance, validation, most_steps, seed, error)) return false;
    save_rounds(&unfinished);
    return true;
}

static bool validate(rh_runner *r, rh_error *error) {
    const rh_json *json = &r->json;
    rh_validation *validation = &r->validation;
    int count = 0;
    int most_steps = 1;
    double seed = 0;
    RH_TRY(rh_json_require(json, json->root, "schedules"));
    RH_TRY(rh_json_list(json, rh_given(r, "schedules"), &count));
    RH_TRY(rh_validation_init(validation, count, RH_MAX_ROUNDS, error));
    RH_TRY(
        rh_json_int(json, rh_given(r, "reference"), 0, count - 1, &validation->rounds.reference));
    RH_TRY(rh_json_int(json, rh_given(r, "steps"), 0, RH_MAX_STEPS, &validation->steps));
    RH_TRY(rh_json_int(json, rh_given(r, "most_steps"), 1, RH_MAX_STEPS, &most_steps));
    RH_TRY(rh_json_number(json, rh_given(r, "seed"), (rh_range){0, UINT32_MAX, true}, &seed));
    RH_TRY(rh_json_bool(json, rh_given(r, "has_baseline"), &validation->has_baseline));
    RH_TRY(rh_json_bool(json, rh_given(r, "checks_dependences"), &validation->checks_dependences));
    RH_TRY(rh_validation_read_launch(json, rh_given(r, "launch"), validation));
    RH_TRY(create_instance(r, error));
    RH_TRY(read_schedules(r, error));
    RH_TRY(try_candidates(r, most_steps, (uint64_t)seed, error));
    rh_validation_write_runs(validation, &r->answer, "result");
    rh_recordings_write(&validation->recordings, r->instance.step->graph, &r->answer, "timelines");
    return true;
}

static bool guidelines(rh_runner *r, rh_error *error) {
    const rh_json *json = &r->json;
    rh_range amount = {0, UINT32_MAX, false};
    rh_guideline_options options = {.timer =
                                        rh_timer_named(cJSON_GetStringValue(rh_given(r, "timer")))};
    double seed = 0;
    RH_TRY(rh_json_string(json, rh_given(r, "only"), &options.only));
    RH_TRY(rh_json_number(json, rh_given(r, "bytes"), amount, &options.most_bytes));
    RH_TRY(rh_json_number(json, rh_given(r, "seconds"), amount, &options.seconds));
    RH_TRY(rh_json_int(json, rh_given(r, "rounds"), 0, RH_MAX_ROUNDS, &options.rounds));
    RH_TRY(rh_json_number(json, rh_given(r, "seed"), amount, &seed));
    options.seed = (uint64_t)seed;
    return rh_time_guidelines(r->instance.step->comm, &options, &r->answer, "result", error);
}

/* Shows that the ranks find the libraries that a workload needs. */
static bool load(rh_runner *r, rh_error *error) {
    rh_write_object(&r->answer, "result", RH_INLINE);
    rh_write_object_end(&r->answer);
    return load_workload(r, &(rh_settings){0}, error);
}

static const rh_runner_task tasks[] = {{"calibrate", calibrate, false},
                                       {"load", load, false},
                                       {"measure", measure, true},
                                       {"validate", validate, true},
                                       {"guidelines", guidelines, false}};

const rh_runner_task *rh_runner_find_task(const rh_runner *r) {
    int task = 0;
    return rh_json_word(&r->json, rh_given(r, "task"), RH_WORDS(tasks), &task) ? &tasks[task]
                                                                               : NULL;
}
