/* Sets workloads up, and draws and checks their schedules, for the tests that run under MPI. */
#include "tests/real/support/job.h"

#include "base/os/file.h"
#include "runtime/devices/emulated.h"
#include "runtime/synthetic/synthetic.h"
#include "search/space/priorities.h"
#include "tests/real/support/every_op.h"
#include "tests/real/support/random_rewrites.h"
#include "validate/run/run.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SKIPPED = 77, SEED = 2024 };

struct job {
    rh_arena arena;
    rh_graph *without_bodies;
    rh_instance instance;
    rh_machine machine;
    rh_priorities priorities[JOB_MOST_STREAMS];
    rh_random randoms[JOB_MOST_STREAMS];
    rh_schedule *schedule;
    uint64_t check_count;
    rh_error error;
};

static void require(bool truth, const rh_error *error) {
    if (truth) return;
    fprintf(stderr, "the test cannot go on: %s\n", error->message);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    abort();
}

static rh_step *open_step(const char *device, bool gpu_aware) {
    rh_error error = {0};
    rh_step_options options = {"test", device, gpu_aware ? RH_STAGE_NEVER : RH_STAGE_ALWAYS, true};
    rh_step *step = rh_step_open(MPI_COMM_WORLD, &options, &error);
    if (!step &&
        (strstr(error.message, "no GPU can be used") || strstr(error.message, "without CUDA"))) {
        job_say("%s\n", error.message);
        MPI_Finalize();
        exit(SKIPPED);
    }
    require(step, &error);
    return step;
}

static rh_graph *make_every_op(const rh_step *step, rh_error *error) {
    rh_text text = {0};
    rh_json json = {0};
    every_op_write(&text, step->graph->ranks, step->device);
    rh_graph *graph = rh_json_parse(&json, rh_text_string(&text), "every-op", error)
                          ? rh_graph_from_json(&json, json.root)
                          : NULL;
    rh_json_free(&json);
    rh_text_free(&text);
    return graph;
}

static const rh_workload *load(job *j, const rh_step *step, const char *name) {
    bool is_file = strstr(name, ".json");
    if (is_file || strcmp(name, "every-op") == 0) {
        j->without_bodies =
            is_file ? rh_graph_read(name, &j->error) : make_every_op(step, &j->error);
        return j->without_bodies ? &rh_synthetic_workload : NULL;
    }
    if (!strchr(name, '/')) name = rh_arena_format(&j->arena, "lib/rehearse/workloads/%s.so", name);
    rh_path path = rh_path_installed(name);
    return rh_workload_load(path.text, rh_step_device(step), &j->error);
}

static rh_origin parse_settings(job *j, char *const *settings) {
    rh_origin origin = {0};
    for (; settings && *settings; settings++) {
        char *key = rh_arena_string(&j->arena, *settings);
        char *equals = strchr(key, '=');
        require(equals || RH_REFUSE(&j->error, "%s is not KEY=VALUE", key), &j->error);
        *equals = '\0';
        rh_origin_set(&origin, key, equals + 1, &j->arena);
    }
    return origin;
}

job *job_open(const job_options *options) {
    rh_step *step = open_step(options->device, options->gpu_aware);
    job *j = calloc(1, sizeof *j);
    require(j, &(rh_error){RH_FAILED, "out of memory"});
    const rh_workload *workload = load(j, step, options->workload);
    require(workload, &j->error);
    rh_origin given = parse_settings(j, options->settings);
    rh_settings settings = {workload, &given, j->without_bodies};
    require(rh_instance_create(&j->instance, step, &settings, &j->error), &j->error);
    j->machine.gpu.aware_mpi = options->gpu_aware;
    for (int streams = 1; streams <= JOB_MOST_STREAMS; streams++) {
        rh_problem problem = {.graph = step->graph,
                              .machine = &j->machine,
                              .options = {.steps = 1, .streams = streams}};
        rh_priorities_init(&j->priorities[streams - 1], &problem, &j->arena);
        j->randoms[streams - 1] = (rh_random){SEED + (uint64_t)streams};
    }
    require(rh_arena_ok(&j->arena, &j->error), &j->error);
    return j;
}

void job_close(job *j) {
    rh_instance_free(&j->instance);
    rh_graph_free(j->without_bodies);
    rh_arena_free(&j->arena);
    free(j);
}

bool job_can_be_gpu_aware(const char *device) {
    return strcmp(device, "emulated") == 0 ||
           (strcmp(device, "cuda") == 0 && rh_mpi_is_gpu_aware());
}

static rh_instructions compile(job *j) {
    rh_instructions program = {0};
    require(rh_step_compile(j->instance.step, j->schedule, &program), &j->instance.step->error);
    return program;
}

static rh_instructions draw(job *j, rh_priorities *priorities, int most_streams) {
    const rh_graph *graph = priorities->graph;
    rh_random *random = &j->randoms[most_streams - 1];
    j->schedule = rh_schedule_create(graph, &j->arena);
    require(rh_arena_ok(&j->arena, &j->error), &j->error);
    rh_draw_schedule(priorities, random, j->schedule);
    j->schedule->cuda_graph =
        rh_has_capturable_op(j->schedule, graph) && rh_random_below(random, 3) > 0;
    j->schedule->high_priority_streams = (rh_stream_set)rh_random_below(random, 1 << most_streams) &
                                         rh_schedule_used_streams(j->schedule, graph);
    return compile(j);
}

rh_instructions job_draw_schedule(job *j, int most_streams) {
    return draw(j, &j->priorities[most_streams - 1], most_streams);
}

rh_instructions job_draw_rewritten(job *j, int most_streams) {
    const rh_graph *graph = draw_rewritten(job_graph(j), &j->randoms[most_streams - 1]);
    rh_problem problem = {graph, &j->machine, {.steps = 1, .streams = most_streams}};
    rh_priorities priorities;
    rh_priorities_init(&priorities, &problem, &j->arena);
    return draw(j, &priorities, most_streams);
}

bool job_has_rewrites(const job *j) { return j->schedule->rewritten; }

rh_instructions job_parse_schedule(job *j, const char *text) {
    const rh_step *step = j->instance.step;
    rh_json json = {0};
    require(rh_json_parse(&json, text, "the test's schedule", &j->error), &j->error);
    j->schedule = rh_schedule_from_json(&json, json.root, step->graph, &j->arena);
    rh_json_free(&json);
    require(j->schedule, &j->error);
    return compile(j);
}

rh_instructions job_take_baseline(job *j) {
    j->schedule = (rh_schedule *)j->instance.step->baseline;
    return compile(j);
}

bool job_has_bodies(const job *j) { return !j->without_bodies; }
const rh_graph *job_graph(const job *j) { return rh_as_described(j->instance.step->graph); }

int job_stream_count(const job *j) { return rh_schedule_stream_count(j->schedule); }

const char *job_op_name(const job *j, int op) {
    return op == RH_NONE ? "the end" : j->instance.step->graph->ops[op].name;
}

rh_instructions job_without(job *j, rh_instructions program, int index) {
    rh_instructions rest = {RH_NEW(&j->arena, rh_instruction, program.count), 0,
                            program.high_priority_streams, program.graph};
    require(rest.items, &(rh_error){RH_FAILED, "out of memory"});
    for (int i = 0; i < program.count; i++) {
        rh_instruction kept = program.items[i];
        if (kept.action == RH_DO_LAUNCH_GRAPH && i < index && index <= i + kept.other) kept.other--;
        if (i != index) rest.items[rest.count++] = kept;
    }
    return rest;
}

/* A refusal would stick to the step, and fail every later check too. */
static bool conclude(job *j, bool right, const rh_check *check) {
    rh_step *step = j->instance.step;
    j->error = check->fault;
    if (rh_step_report(step, &j->error)) return right;
    step->error.status = RH_OK;
    if (step->device) rh_step_await_device(step);
    return false;
}

void job_forget_captures(job *j) { rh_step_forget_captures(j->instance.step); }

bool job_is_right(job *j, rh_instructions program) {
    rh_check check = {0};
    bool right = rh_check_results(&j->instance, j->schedule, program, j->check_count++, &check);
    return conclude(j, right, &check);
}

bool job_is_right_in_a_row(job *j, rh_instructions program, int steps) {
    const rh_instance *instance = &j->instance;
    rh_device *device = instance->step->device;
    bool emulated = device && !device->table->is_real;
    rh_check check = {0};
    for (int mode = 0; mode < (emulated ? rh_emulated_mode_count(job_stream_count(j)) : 1);
         mode++) {
        if (emulated) rh_emulated_set_mode(device, mode, SEED);
        instance->workload->prepare(instance->state, 0);
        for (int i = 0; i < steps; i++) rh_step_execute(instance->step, program);
        if (device) rh_step_await_device(instance->step);
        instance->workload->check(instance->state, steps - 1, &check);
    }
    return conclude(j, rh_agree(MPI_COMM_WORLD, check.fault.status == RH_OK, &check.fault), &check);
}

const char *job_fault(const job *j) { return j->error.message; }

void job_say(const char *format, ...) {
    if (rh_rank_in(MPI_COMM_WORLD) != 0) return;
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    fflush(stdout);
}

void job_say_schedule(const job *j) {
    rh_writer writer = {0};
    rh_schedule_write(j->schedule, j->instance.step->graph, &writer, NULL);
    job_say("%s\n", rh_text_string(&writer.text));
    rh_text_free(&writer.text);
}

bool job_accepts(void (*describe)(rh_step *step), bool gpu_aware, rh_error *error) {
    rh_step *step = open_step("emulated", gpu_aware);
    describe(step);
    bool accepted = rh_step_commit(step, error);
    rh_step_free(step);
    return accepted;
}
