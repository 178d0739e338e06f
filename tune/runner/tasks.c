/* The runner's end of tune/task.h. */
#include "tune/runner/tasks.h"

#include "base/file.h"
#include "calibrate/probes/calibrate.h"
#include "calibrate/probes/ops.h"
#include "calibrate/probes/parts.h"
#include "runtime/stand_in.h"
#include "tune/runner/watch.h"
#include "validate/guidelines/duels.h"
#include "validate/trial.h"

#include <rehearse/checker_hooks.h>
#include <stdio.h>

typedef struct {
    const char *folder;
    int rank;
    bool has_answered;
    rh_json json;
    rh_arena arena;
    rh_origin origin;
    rh_graph *graph;
    rh_instance instance; /* owns the step, with or without a workload */
    rh_placement placement;
    rh_validation validation;
    rh_writer answer;
} runner;

static const cJSON *given(const runner *r, const char *key) {
    return rh_json_at(r->json.root, key);
}

static bool load_workload(runner *r, rh_settings *settings, rh_error *error) {
    rh_step *step = r->instance.step;
    const char *path = NULL;
    if (!rh_json_string(&r->json, given(r, "path"), &path) ||
        !rh_origin_from_json(&r->json, given(r, "workload"), &r->origin, &r->arena) ||
        !rh_json_string(&r->json, given(r, "source"), &r->json.source))
        return false;
    if (!path && !(r->graph = rh_graph_from_json(&r->json, given(r, "graph")))) return false;
    const rh_workload *workload =
        path ? rh_workload_load(path, rh_step_device(step), error) : &rh_stand_in;
    if (!workload) return false;
    step->graph->source = step->graph->name = path ? workload->name : r->graph->source;
    *settings = (rh_settings){workload, &r->origin, r->graph};
    return true;
}

static bool create_instance(runner *r, rh_error *error) {
    rh_settings settings;
    return load_workload(r, &settings, error) &&
           rh_instance_create(&r->instance, r->instance.step, &settings, error);
}

static bool calibrate(runner *r, rh_error *error) {
    rh_machine machine;
    rh_pace pace = {0};
    if (!rh_json_number(&r->json, given(r, "seconds"), (rh_range){0, 1e9, false}, &pace.seconds) ||
        !rh_json_bool(&r->json, given(r, "unhurried"), &pace.unhurried) ||
        !rh_calibrate(r->instance.step, &r->placement, pace, &machine, error))
        return false;
    rh_machine_write(&machine, &r->answer, "result");
    return true;
}

static void write_graph(runner *r, const rh_step *step) {
    step->graph->origin = r->origin;
    step->graph->origin.device = rh_step_device(step);
    rh_graph_write(step->graph, &r->answer, "result");
}

/* Any other ranks that the launcher started only wait. */
static bool measure_parts(runner *r, int ranks, rh_error *error) {
    int most_timed = 0;
    rh_settings settings;
    rh_instance whole = {0};
    bool ok = r->instance.step->rank > 0;
    if (!ok && rh_json_int(&r->json, given(r, "parts"), 1, RH_MAX_RANKS, &most_timed) &&
        load_workload(r, &settings, error) &&
        (ok = rh_measure_parts(&whole, r->instance.step, &settings, ranks, most_timed, error))) {
        rh_write_number(&r->answer, "timed_parts", most_timed < ranks ? most_timed : ranks);
        write_graph(r, whole.step);
    }
    rh_instance_free(&whole);
    if (ok) rh_idle_barrier(MPI_COMM_WORLD);
    return ok;
}

static bool measure(runner *r, rh_error *error) {
    int ranks = 0;
    if (!rh_json_int(&r->json, given(r, "whole_ranks"), 0, RH_MAX_RANKS, &ranks)) return false;
    if (ranks && ranks != rh_size_of(MPI_COMM_WORLD)) return measure_parts(r, ranks, error);
    if (!create_instance(r, error) || !rh_measure_instance(&r->instance, RH_USUAL_BUDGET_US, error))
        return false;
    write_graph(r, r->instance.step);
    return true;
}

static bool read_schedules(runner *r, rh_error *error) {
    rh_step *step = r->instance.step;
    rh_schedule **schedule = r->validation.schedules;
    for (const cJSON *item = given(r, "schedules")->child; item; item = item->next)
        if (!(*schedule++ =
                  rh_schedule_from_json(&r->json, item, step->graph, step->staged, &r->arena)))
            return rh_error_append(
                error,
                "\nThe graph does not match %s on device \"%s\": measure it again, or remove "
                "its \"workload\" to run it without bodies",
                step->graph->name, rh_step_device(step));
    return true;
}

static bool validate(runner *r, rh_error *error) {
    const rh_json *json = &r->json;
    rh_validation *validation = &r->validation;
    int count = 0;
    int most_steps = 1;
    double seed = 0;
    bool ok =
        rh_json_require(json, json->root, "schedules") &&
        rh_json_list(json, given(r, "schedules"), &count) &&
        rh_validation_init(validation, count, RH_MAX_ROUNDS, error) &&
        rh_json_int(json, given(r, "reference"), 0, count - 1, &validation->rounds.reference) &&
        rh_json_int(json, given(r, "steps"), 0, RH_MAX_STEPS, &validation->steps) &&
        rh_json_int(json, given(r, "most_steps"), 1, RH_MAX_STEPS, &most_steps) &&
        rh_json_number(json, given(r, "seed"), (rh_range){0, UINT32_MAX, true}, &seed) &&
        rh_json_bool(json, given(r, "hunts"), &validation->hunts) &&
        rh_validation_read_plan(json, given(r, "plan"), validation) && create_instance(r, error) &&
        read_schedules(r, error);
    validation->pause_checker = rh_checker_pause;
    if (!ok || !rh_try_candidates(&r->instance, validation, most_steps, (uint64_t)seed, error))
        return false;
    rh_validation_write_runs(validation, &r->answer, "result");
    rh_recordings_write(&validation->recordings, r->instance.step->graph, &r->answer, "timelines");
    return true;
}

static bool guidelines(runner *r, rh_error *error) {
    const rh_json *json = &r->json;
    rh_range amount = {0, UINT32_MAX, false};
    rh_duel_plan plan = {.timer = rh_timer_named(cJSON_GetStringValue(given(r, "timer")))};
    double seed = 0;
    bool ok = rh_json_string(json, given(r, "only"), &plan.only) &&
              rh_json_number(json, given(r, "bytes"), amount, &plan.most_bytes) &&
              rh_json_number(json, given(r, "seconds"), amount, &plan.seconds) &&
              rh_json_int(json, given(r, "rounds"), 0, RH_MAX_ROUNDS, &plan.rounds) &&
              rh_json_number(json, given(r, "seed"), amount, &seed);
    plan.seed = (uint64_t)seed;
    return ok && rh_run_duels(r->instance.step->comm, &plan, &r->answer, "result", error);
}

static const struct {
    const char *name;
    bool (*run)(runner *r, rh_error *error);
} tasks[] = {{"calibrate", calibrate},
             {"measure", measure},
             {"validate", validate},
             {"guidelines", guidelines}};

static bool check_ranks(const runner *r, rh_error *error) {
    int ranks = 0;
    int started = rh_size_of(MPI_COMM_WORLD);
    if (!rh_json_int(&r->json, given(r, "ranks"), 0, RH_MAX_RANKS, &ranks)) return false;
    if (!ranks || ranks == started) return true;
    return RH_REFUSE(
        error, "%d ranks are needed, but the launcher started %d%s", ranks, started,
        started == 1 ? "; does it belong to the MPI library that Rehearse was built with?" : "");
}

static bool open_step(runner *r, rh_error *error) {
    rh_step_options options = {"the job", "auto", RH_STAGE_IF_NEEDED, true};
    const cJSON *staged = given(r, "staged");
    if (staged) options.staging = cJSON_IsTrue(staged) ? RH_STAGE_ALWAYS : RH_STAGE_NEVER;
    if (!rh_json_string(&r->json, given(r, "device"), &options.device)) return false;
    r->instance.step = rh_step_open(MPI_COMM_WORLD, &options, error);
    if (r->instance.step) r->placement = rh_find_placement(r->instance.step);
    return r->instance.step && rh_json_int(&r->json, given(r, "ranks_per_node"), 1, RH_MAX_RANKS,
                                           &r->instance.step->ranks_per_node);
}

static void begin_answer(runner *r) {
    const rh_device *device = r->instance.step->device;
    rh_setup setup = {0};
    rh_describe_setup(r->instance.step, &setup);
    rh_write_object(&r->answer, NULL, RH_MULTILINE);
    rh_setup_write(&setup, &r->answer, "setup");
    rh_write_list(&r->answer, "warnings", RH_MULTILINE);
    if (!r->placement.in_order)
        rh_write_string(
            &r->answer, NULL,
            "the launcher does not fill the nodes with ranks in order, as predictions assume");
    if (r->placement.shares_gpus)
        rh_write_string(
            &r->answer, NULL,
            "ranks share a GPU; without MPS they take turns on it, and predictions will be off");
    if (r->instance.step->no_gpu.status != RH_OK && rh_is_file("/dev/nvidiactl")) {
        rh_error reason = r->instance.step->no_gpu;
        rh_error_locate(&reason, "this node has an NVIDIA driver, but the run is without a GPU");
        rh_write_string(&r->answer, NULL, reason.message);
    }
    if (device && !device->table->is_real) rh_write_string(&r->answer, NULL, RH_EMULATED_WARNING);
    rh_write_list_end(&r->answer);
}

static bool save_answer(rh_writer *answer, const char *folder, const char *name, rh_error *error) {
    remove(rh_path_join(folder, "reserve").text);
    return rh_writer_save(answer, rh_path_join(folder, name).text, error);
}

static void leave_error(const void *context, const rh_error *error) {
    const runner *r = context;
    char name[32];
    snprintf(name, sizeof name, "error-%d.json", r->rank);
    rh_writer writer = {0};
    rh_write_object(&writer, NULL, RH_INLINE);
    rh_write_number(&writer, "status", error->status);
    rh_write_string(&writer, "message", error->message);
    rh_write_object_end(&writer);
    rh_error unwritable;
    save_answer(&writer, r->folder, name, &unwritable);
    if (!r->has_answered)
        rh_file_write(rh_path_join(r->folder, "failed").text, &(rh_text){0}, &unwritable);
}

static bool watch(runner *r, rh_error *error) {
    rh_watch_plan plan = {r->rank, .report = leave_error, .context = r};
    return rh_json_number(&r->json, given(r, "deadline_s"), (rh_range){0, 1e18, false},
                          &plan.deadline_s) &&
           (r->instance.step->callback = rh_watch_callbacks(plan, error));
}

static bool serve(runner *r, const char *task_path, rh_error *error) {
    bool leads = r->rank == 0;
    int task = 0;
    if ((leads && !rh_file_write(rh_path_join(r->folder, "started").text, &(rh_text){0}, error)) ||
        !rh_json_read(&r->json, task_path, error) ||
        !rh_json_word(&r->json, given(r, "task"), RH_WORDS(tasks), &task) ||
        !check_ranks(r, error) || !open_step(r, error) || !watch(r, error))
        return false;
    begin_answer(r);
    if (!tasks[task].run(r, error)) return false;
    rh_write_object_end(&r->answer);
    return !leads || save_answer(&r->answer, r->folder, "result.json", error);
}

/* The answer is saved before any rank gives its workload the chance to crash. */
static void tear_down(runner *r) {
    MPI_Barrier(MPI_COMM_WORLD);
    r->has_answered = true;
    rh_instance_free(&r->instance);
}

bool rh_runner_serve(const char *folder, rh_error *error) {
    runner r = {folder, .rank = rh_rank_in(MPI_COMM_WORLD)};
    rh_path task_path = rh_path_join(folder, "task.json");
    bool ok = serve(&r, task_path.text, error);
    /* Freeing a step is collective, and after a failure the other ranks may never come. */
    if (ok)
        tear_down(&r);
    else
        leave_error(&r, error);
    rh_validation_free(&r.validation);
    rh_graph_free(r.graph);
    rh_text_free(&r.answer.text);
    rh_arena_free(&r.arena);
    rh_json_free(&r.json);
    return ok;
}
