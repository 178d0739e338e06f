/* Runs emitted code on the callbacks and buffers of a results folder's workload or graph.
 *
 * usage: emitted-harness check|create|unmatched|time FOLDER GLUE.so DEVICE
 *        emitted-harness draw FOLDER SEED
 * "check" brings its own streams, events and staging buffers, and exits with 1 on a wrong result.
 * "create" has the emitted code make them, and checks the described order too; it prints the
 * most communicators and captures of any rank. "unmatched" leaves a message of rank 0 out, which
 * the making must refuse. "time" prints the
 * microseconds a step of the library and of the emitted function, and the median of their
 * difference, over alternating regions. */
#include "base/os/clock.h"
#include "base/os/file.h"
#include "base/statistics.h"
#include "model/machine/machine.h"
#include "runtime/devices/emulated.h"
#include "runtime/synthetic/synthetic.h"
#include "runtime/timing/timing.h"
#include "search/space/priorities.h"
#include "tests/emitted/binding.h"
#include "tests/emitted/emulated_cuda.h"
#include "tests/real/support/random_rewrites.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CHECKED_STEPS = 3, STEPS_IN_A_ROW = 5, ROUNDS = 101 };

static rh_step *step;
static glue_functions glue;
static bool loses_a_message;
static int *mark; /* device memory that every launch sets; NULL for none */
static rh_error error;

static void require(bool ok) {
    if (ok) return;
    fprintf(stderr, "emitted-harness: %s\n", error.message);
    MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

static int set_mark(void *data, void *stream) {
    (void)data, (void)stream;
    *mark = 1;
    return 0;
}

static int launch(void *data, void *stream) {
    const rh_body *body = data;
    if (mark) step->device->table->launch(step->device, *(int *)stream, set_mark, NULL, "mark");
    return !step->device->table->launch(step->device, *(int *)stream, body->gpu, body->data,
                                        "emitted");
}

typedef struct {
    const rh_body *body;
    int chunk, chunks;
} chunk_call;

static int call_chunk(void *data, void *stream) {
    const chunk_call *call = data;
    return call->body->gpu_chunk(call->body->chunk_data, stream, call->chunk, call->chunks);
}

static int launch_chunk(void *data, void *stream, int chunk, int chunks) {
    chunk_call *call =
        rh_arena_copy(&step->graph->arena, &(chunk_call){data, chunk, chunks}, 1, sizeof *call);
    return !call ||
           !step->device->table->launch(step->device, *(int *)stream, call_chunk, call, "emitted");
}

void *harness_stream(int index) { return &step->streams[index]; }

binding harness_bind(const char *op) {
    int index = rh_graph_find(step->graph, op);
    if (!rh_op_runs_on_rank(&step->graph->ops[index], step->rank)) return (binding){0};
    rh_body *body = &step->bodies[index];
    const rh_collective *c = &body->collective;
    int lost = loses_a_message && body->buffer_count;
    return (binding){body->cpu,
                     launch,
                     body->gpu ? body : body->data,
                     &body->event,
                     body->spans ? (void *)body->spans : (void *)body->buffers,
                     body->span_count + body->buffer_count + c->count - lost,
                     step->requests + body->first_request,
                     c->input,
                     c->output,
                     c->type,
                     c->op,
                     c->root,
                     c->comm,
                     c->input_counts,
                     body->input_offsets,
                     c->output_counts,
                     body->output_offsets,
                     body->incoming,
                     launch_chunk,
                     body->grains ? body->grains->grain : 0};
}

static void require_success(int status) {
    require((status == 0 && rh_step_is_sound(step)) ||
            RH_FAIL(&error, "emitted code failed with %d: %.200s", status, step->error.message));
}

static void check_step(const rh_instance *instance, int (*run)(void), int number, int runs) {
    rh_check check = {0};
    instance->workload->prepare(instance->state, number);
    for (int i = 0; i < runs; i++) require_success(run());
    require_success(glue.drain());
    instance->workload->check(instance->state, number, &check);
    error = check.fault;
    require(error.status == RH_OK);
}

/* A graph without bodies can repeat a step with nothing in between. */
static void check_steps(const rh_instance *instance, int (*run)(void)) {
    for (int number = 0; number < CHECKED_STEPS; number++) check_step(instance, run, number, 1);
    if (step->graph->runs_ahead && instance->workload == &rh_synthetic_workload)
        check_step(instance, run, CHECKED_STEPS, STEPS_IN_A_ROW);
}

static void check_emitted(const rh_instance *instance, const rh_schedule *schedule, int streams,
                          int (*run)(void)) {
    step->watched = rh_translator_select(step->translator, schedule)->active;
    for (int mode = 0; mode < (step->device ? rh_emulated_mode_count(streams) : 1); mode++) {
        if (step->device) rh_emulated_set_mode(step->device, mode, 1);
        check_steps(instance, run);
    }
}

static void require_all_freed(void) {
    require(!emulated_cuda.alive ||
            RH_FAIL(&error, "%d things were not freed", emulated_cuda.alive));
}

/* Each making fails in turn, until no rank has one left to. */
static void create_despite_failures(void) {
    emulated_cuda.is_creating = true;
    for (int failing = 1;; failing++) {
        emulated_cuda.fails_next = failing;
        int status = glue.create();
        require(status || emulated_cuda.fails_next || RH_FAIL(&error, "a failure went unnoticed"));
        if (rh_on_all(step->comm, emulated_cuda.fails_next)) {
            require_success(status);
            break;
        }
        if (!status) glue.free();
        require_all_freed();
    }
    emulated_cuda.fails_next = 0;
    emulated_cuda.is_creating = false;
}

static bool has_kernel(const rh_schedule *schedule) {
    for (int i = 0; i < schedule->length; i++) {
        const rh_op *op = &step->graph->ops[schedule->order[i].op];
        if (rh_op_is_kernel(op) && rh_op_runs_on_rank(op, step->rank)) return true;
    }
    return false;
}

static void check_comparison_of_device_memory(const rh_instance *instance, int *array) {
    int left = 0;
    instance->workload->prepare(instance->state, 0);
    rh_step_transfer(step, array, &left, sizeof left);
    require(glue.compare(array, error.message) == 0);
    rh_step_transfer(step, &left, array, sizeof left);
    require(!left || RH_FAIL(&error, "the comparison did not put its array back"));
}

static void check_created(const rh_instance *instance, const rh_schedule *schedule) {
    const rh_schedule *described = rh_schedule_baseline(step->graph, &step->graph->arena, &error);
    step->translator = rh_translator_create(step->graph, RH_MAX_STREAMS, &step->graph->arena);
    int *array = rh_step_allocate(step, RH_DEVICE, sizeof *array);
    require(described && step->translator && array);
    if (has_kernel(schedule) && has_kernel(described)) mark = array;
    if (step->device) {
        step->device->mpi_reads_it = !rh_graph_stages(step->graph);
        rh_emulated_number_streams(step->device, emulated_cuda.streams);
    }
    create_despite_failures();
    rh_stream_set chosen = ~(rh_stream_set)0 >> (32 - rh_schedule_stream_count(schedule));
    require((emulated_cuda.high_priority_streams & chosen) == schedule->high_priority_streams ||
            RH_FAIL(&error, "the streams have other priorities than the schedule's"));
    check_emitted(instance, schedule, emulated_cuda.stream_count, glue.step);
    check_steps(instance, glue.guarded);
    check_emitted(instance, described, emulated_cuda.stream_count, glue.step_as_described);
    if (!rh_on_all(step->comm, !mark)) check_comparison_of_device_memory(instance, array);
    glue.free();
    require_all_freed();
    double teams = rh_largest(step->comm, emulated_cuda.team_count);
    double captures = rh_largest(step->comm, emulated_cuda.capture_count);
    if (step->rank == 0) printf("%g communicators, %g captures\n", teams, captures);
}

/* The two orders take turns, since receives that were posted ahead must be taken back. */
static void check_rewritten(const rh_instance *instance) {
    if (step->device) {
        step->device->mpi_reads_it = !rh_graph_stages(step->graph);
        rh_emulated_number_streams(step->device, emulated_cuda.streams);
    }
    create_despite_failures();
    int modes = step->device ? rh_emulated_mode_count(emulated_cuda.stream_count) : 1;
    for (int mode = 0; mode < modes; mode++) {
        if (step->device) rh_emulated_set_mode(step->device, mode, 1);
        check_steps(instance, glue.step);
        if (mode == 0) check_steps(instance, glue.guarded);
        if (mode == 0) check_steps(instance, glue.step_as_described);
    }
    check_steps(instance, glue.step);
    glue.free();
    require_all_freed();
}

/* Writes a random schedule with random rewrites as the folder's winner. */
static int draw_winner(const char *folder, uint64_t seed) {
    enum { STREAMS = 3 };
    rh_machine machine;
    rh_graph *graph = rh_graph_read(rh_path_join(folder, "graph.json").text, &error);
    require(graph &&
            rh_machine_read(rh_path_join(folder, "machine.json").text, &machine, NULL, &error));
    rh_graph_bind_mpi(graph, machine.gpu.aware_mpi);
    rh_random random = {seed};
    rh_problem problem = {
        draw_rewritten(graph, &random), &machine, {.steps = 1, .streams = STREAMS}};
    rh_priorities priorities;
    rh_priorities_init(&priorities, &problem, &graph->arena);
    rh_schedule *schedule = rh_schedule_create(problem.graph, &graph->arena);
    require(rh_arena_ok(&graph->arena, &error));
    rh_draw_schedule(&priorities, &random, schedule);
    require(rh_schedule_save(schedule, graph, rh_path_join(folder, "winner.json").text, &error));
    rh_graph_free(graph);
    return 0;
}

static void check_refusal(void) {
    emulated_cuda.is_creating = true;
    require(glue.create() == MPI_ERR_COUNT || RH_FAIL(&error, "a lost message went unnoticed"));
    require_all_freed();
    require(glue.step() == MPI_ERR_ARG || RH_FAIL(&error, "a step ran without its resources"));
}

static double time_region(const rh_instance *instance, bool emitted, int steps) {
    instance->workload->prepare(instance->state, 0);
    MPI_Barrier(step->comm);
    double start_us = rh_clock_us();
    for (int i = 0; i < steps; i++) require(emitted ? glue.step() == 0 : rh_step_run(step, &error));
    return rh_largest(step->comm, (rh_clock_us() - start_us) / steps);
}

static void time_both(const rh_instance *instance, const char *folder) {
    rh_step_skip_checks(step); /* the workload's own check has held it to its reference */
    require(rh_step_load(step, folder, &error));
    double times_us[3][ROUNDS];
    int steps = rh_region_steps(time_region(instance, false, 10));
    for (int round = 0; round < ROUNDS; round++) {
        for (int turn = round; turn < round + 2; turn++)
            times_us[turn % 2][round] = time_region(instance, turn % 2, steps);
        times_us[2][round] = times_us[0][round] - times_us[1][round];
    }
    if (step->rank == 0)
        printf("%g %g %g\n", rh_median(times_us[0], ROUNDS), rh_median(times_us[1], ROUNDS),
               rh_median(times_us[2], ROUNDS));
}

static void load_glue(const char *path) {
    void *module = dlopen(path, RTLD_NOW);
    require(module || RH_FAIL(&error, "%s", dlerror()));
    glue = *(const glue_functions *)dlsym(module, "glue");
    glue.bind(step->comm);
    emulated_cuda.device = step->device;
    emulated_cuda.runs_ahead = step->graph->runs_ahead;
}

static const rh_workload *workload_of(const rh_graph *graph) {
    char name[256];
    if (!graph->origin.name) return &rh_synthetic_workload;
    if (strchr(graph->origin.name, '/'))
        return rh_workload_load(graph->origin.name, "none", &error);
    snprintf(name, sizeof name, "lib/rehearse/workloads/%s.so", graph->origin.name);
    return rh_workload_load(rh_path_installed(name).text, "none", &error);
}

int main(int argc, char **argv) {
    if (argc == 4 && strcmp(argv[1], "draw") == 0)
        return draw_winner(argv[2], strtoull(argv[3], NULL, 10));
    MPI_Init(&argc, &argv);
    require(argc == 5 || RH_REFUSE(&error, "usage: emitted-harness MODE FOLDER GLUE.so DEVICE"));
    rh_machine machine;
    rh_graph *graph = rh_graph_read(rh_path_join(argv[2], "graph.json").text, &error);
    require(graph &&
            rh_machine_read(rh_path_join(argv[2], "machine.json").text, &machine, NULL, &error));
    bool creates = strcmp(argv[1], "create") == 0;
    /* A step that does not stage keeps the buffers in device memory, as a user has them. */
    rh_options options = {
        argv[4], rh_machine_stages(&machine) && !creates ? RH_STAGE_ALWAYS : RH_STAGE_NEVER, false};
    rh_settings settings = {workload_of(graph), &graph->origin, graph};
    rh_instance instance;
    step = rh_step_create(MPI_COMM_WORLD, graph->name, &options, &error);
    require(step && settings.workload && rh_instance_create(&instance, step, &settings, &error));
    rh_graph_bind_mpi(step->graph, machine.gpu.aware_mpi);
    const rh_schedule *schedule = rh_schedule_read(rh_path_join(argv[2], "winner.json").text,
                                                   step->graph, &graph->arena, &error);
    require(schedule && (creates || rh_step_compile(step, schedule, &(rh_instructions){0})));
    bool is_unmatched = strcmp(argv[1], "unmatched") == 0;
    loses_a_message = is_unmatched && step->rank == 0;
    load_glue(argv[3]);
    if (strcmp(argv[1], "time") == 0)
        time_both(&instance, argv[2]);
    else if (is_unmatched)
        check_refusal();
    else if (schedule->rewritten)
        check_rewritten(&instance);
    else if (creates)
        check_created(&instance, schedule);
    else
        check_emitted(&instance, schedule, rh_schedule_stream_count(schedule), glue.step);
    rh_instance_free(&instance);
    rh_graph_free(graph);
    MPI_Finalize();
    return 0;
}
