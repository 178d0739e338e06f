/* Checks a workload's hand-written step and its tuned one, and times them in alternating rounds.
 * Prints a line a round: microseconds a step by hand, and tuned.
 *
 * usage: by-hand WORKLOAD.so FOLDER ROUNDS      (FOLDER is what `rehearse tune` has written) */
#include "base/os/clock.h"
#include "base/os/file.h"
#include "runtime/workload.h"
#include "steps.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { CHECKED_STEPS = 2, LEAST_STEPS = 3 };
static const double REGION_US = 20e3;

static rh_instance instance;
static rh_instructions tuned;
static rh_error error;

static void require(bool ok) {
    if (ok) return;
    fprintf(stderr, "by-hand: %s\n", error.message);
    MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

__attribute__((format(printf, 1, 0))) static rh_body find_body(const char *format, va_list values) {
    const rh_step *step = instance.step;
    char name[64];
    vsnprintf(name, sizeof name, format, values);
    int op = rh_graph_find(step->graph, name);
    bool is_own = op != RH_NONE && rh_op_runs_on_rank(&step->graph->ops[op], step->rank);
    return is_own ? step->bodies[op] : (rh_body){0};
}

#define FIND(body, format)                    \
    va_list values;                           \
    va_start(values, format);                 \
    rh_body body = find_body(format, values); \
    va_end(values)

kernel find_kernel(const char *format, ...) {
    FIND(body, format);
    return (kernel){body.cpu, body.data};
}

messages find_messages(const char *format, ...) {
    FIND(body, format);
    messages found = {.count = body.buffer_count};
    require(found.count <= MOST_PEERS || RH_FAIL(&error, "an op has too many messages"));
    for (int i = 0; i < found.count; i++) {
        found.items[i].address = body.buffers[i].address;
        found.items[i].count = body.buffers[i].count;
        found.items[i].type = body.buffers[i].type;
        found.items[i].peer = body.buffers[i].peer;
    }
    return found;
}

sums find_sums(const char *format, ...) {
    FIND(body, format);
    return (sums){body.collective.input, body.collective.output, body.collective.count};
}

static void tuned_step(void) {
    require(rh_step_execute(instance.step, tuned) || rh_step_report(instance.step, &error));
}

static void check_results(step_function step) {
    for (int number = 0; number < CHECKED_STEPS; number++) {
        rh_check check = {0};
        rh_instance_prepare(&instance, number);
        step();
        rh_step_end_rotation(instance.step);
        rh_instance_check(&instance, number, &check);
        error = check.fault;
        require(error.status == RH_OK);
    }
}

static double time_steps(step_function step, int steps) {
    rh_instance_prepare(&instance, 0);
    step();
    MPI_Barrier(MPI_COMM_WORLD);
    double start_us = rh_clock_us();
    for (int i = 0; i < steps; i++) step();
    double time_us = (rh_clock_us() - start_us) / steps;
    rh_step_end_rotation(instance.step);
    return rh_largest(MPI_COMM_WORLD, time_us);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    require(argc == 4 || RH_REFUSE(&error, "usage: by-hand WORKLOAD.so FOLDER ROUNDS"));
    rh_graph *graph = rh_graph_read(rh_path_join(argv[2], "graph.json").text, &error);
    require(graph);
    rh_settings settings = {rh_workload_load(argv[1], "none", &error), &graph->origin, graph};
    require(settings.workload);
    rh_step *step =
        rh_step_open(MPI_COMM_WORLD, &(rh_step_options){"by-hand", .device = "none"}, &error);
    require(step && rh_instance_create(&instance, step, &settings, &error));
    step_function steps[] = {prepare_by_hand(settings.workload->name), tuned_step};
    require(steps[0] || RH_REFUSE(&error, "no step is written for %s", argv[1]));
    const rh_schedule *winner = rh_schedule_read(rh_path_join(argv[2], "winner.json").text,
                                                 step->graph, &step->graph->arena, &error);
    require(winner && (rh_step_compile(step, winner, &tuned) || rh_step_report(step, &error)));
    check_results(steps[0]);
    check_results(steps[1]);
    int count = (int)fmax(LEAST_STEPS, REGION_US / time_steps(tuned_step, LEAST_STEPS));
    for (long round = 0; round < strtol(argv[3], NULL, 10); round++) {
        double times_us[2];
        for (long turn = round; turn < round + 2; turn++)
            times_us[turn % 2] = time_steps(steps[turn % 2], count);
        if (step->rank == 0) printf("%g %g\n", times_us[0], times_us[1]);
    }
    rh_instance_free(&instance);
    rh_graph_free(graph);
    MPI_Finalize();
    return 0;
}
