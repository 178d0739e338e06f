/* Reads, translates and simulates many schedules at once, for the tests written in Python.
 *
 * usage: examine_schedules times|lean-times|instructions GRAPH MACHINE STEPS SCHEDULES [RACE_US]
 * SCHEDULES holds a list. Prints a list with a result for each, or the reason for its refusal. */
#include "model/schedule/instructions.h"
#include "simulate/evaluator.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const ACTIONS[] = {[RH_DO_RUN] = "run",
                                      [RH_DO_POLL] = "poll",
                                      [RH_DO_LAUNCH] = "launch",
                                      [RH_DO_LAUNCH_GRAPH] = "launch_graph",
                                      [RH_DO_RECORD] = "record",
                                      [RH_DO_STREAM_WAIT] = "stream_wait",
                                      [RH_DO_HOST_WAIT] = "host_wait",
                                      [RH_DO_POST] = "post",
                                      [RH_DO_WAIT] = "wait"};
static const char *const SCOPES[] = {
    [RH_NOT_CAPTURED] = "", [RH_WITHIN_CAPTURE] = "within", [RH_ACROSS_CAPTURE] = "across"};

typedef struct {
    rh_problem problem;
    rh_arena *arena;
    rh_translator *translator;
    rh_schedule **legal;
    const char **refusals; /* by item of the list; NULL for a legal one */
    double *times_us;      /* by legal schedule; NULL when instructions are wanted */
    int count, legal_count;
} batch;

static bool read_schedules(batch *b, const rh_json *list) {
    const rh_graph *graph = b->problem.graph;
    b->legal = RH_NEW(b->arena, rh_schedule *, cJSON_GetArraySize(list->root));
    b->refusals = RH_NEW(b->arena, const char *, cJSON_GetArraySize(list->root));
    b->translator = rh_translator_create(graph, RH_MAX_STREAMS, b->arena);
    for (cJSON *item = list->root->child; item && !b->arena->failed; item = item->next) {
        rh_json json = {item, "schedule", list->error};
        rh_schedule *schedule = rh_schedule_from_json(&json, item, graph, b->arena);
        if (schedule) b->legal[b->legal_count++] = schedule;
        b->refusals[b->count++] = schedule ? NULL : rh_arena_string(b->arena, list->error->message);
    }
    return rh_arena_ok(b->arena, list->error);
}

static bool simulate(batch *b, const char *what, rh_error *error) {
    b->times_us = RH_NEW(b->arena, double, b->legal_count);
    rh_evaluator_options options = {strcmp(what, "times") == 0 ? RH_ENGINE_SIMGRID : RH_ENGINE_LEAN,
                                    .jobs = 1};
    bool ok =
        rh_arena_ok(b->arena, error) && rh_simulate(b->problem, options, b->legal, b->legal_count,
                                                    b->times_us, &(rh_observer){0}, error);
    /* A deadline that a schedule just meets must not stop it. */
    bool has_deadlines =
        options.engine == RH_ENGINE_LEAN && b->problem.machine->topology.kind != RH_PLATFORM_FILE;
    for (int i = 0; ok && has_deadlines && i < b->legal_count; i++)
        ok = rh_simulate_here(&b->problem, b->legal[i], b->times_us[i], &b->times_us[i], error);
    return ok;
}

static const char *name_of(const rh_graph *graph, int op) {
    return op == RH_NONE ? "" : graph->ops[rh_graph_owner(graph, op)].name;
}

static void write_instruction(const rh_graph *graph, rh_instruction item, rh_writer *writer) {
    rh_write_list(writer, NULL, RH_INLINE);
    rh_write_string(writer, NULL, ACTIONS[item.action]);
    rh_write_string(writer, NULL, name_of(graph, item.op));
    if (item.action == RH_DO_LAUNCH_GRAPH)
        rh_write_number(writer, NULL, item.other);
    else
        rh_write_string(writer, NULL, name_of(graph, item.other));
    rh_write_number(writer, NULL, item.stream);
    rh_write_string(writer, NULL, SCOPES[item.scope]);
    rh_write_bool(writer, NULL, item.is_previous);
    rh_write_bool(writer, NULL, item.polls);
    rh_write_list_end(writer);
}

/* A list for each rank. */
static void write_instructions(const batch *b, const rh_schedule *schedule, rh_writer *writer) {
    const rh_graph *graph = b->problem.graph;
    rh_write_list(writer, NULL, RH_INLINE);
    for (int rank = 0; rank < graph->ranks; rank++) {
        rh_instructions list = rh_translate(b->translator, schedule, rank);
        rh_write_list(writer, NULL, RH_INLINE);
        for (int i = 0; i < list.count; i++) write_instruction(graph, list.items[i], writer);
        rh_write_list_end(writer);
    }
    rh_write_list_end(writer);
}

static void print_results(const batch *b) {
    rh_writer writer = {0};
    rh_write_list(&writer, NULL, RH_MULTILINE);
    for (int i = 0, legal = 0; i < b->count; i++) {
        if (b->refusals[i])
            rh_write_string(&writer, NULL, b->refusals[i]);
        else if (b->times_us)
            rh_write_number(&writer, NULL, b->times_us[legal++]);
        else
            write_instructions(b, b->legal[legal++], &writer);
    }
    rh_write_list_end(&writer);
    fputs(rh_text_string(&writer.text), stdout);
    rh_text_free(&writer.text);
}

int main(int argc, char **argv) {
    enum { MOST_STREAMS = 8 };
    if (argc != 6 && argc != 7) return RH_INVALID;
    rh_error error = {0};
    rh_arena arena = {0};
    rh_json list = {0};
    rh_machine machine;
    rh_graph *graph = rh_graph_read(argv[2], &error);
    batch b = {{graph, &machine, {(int)strtol(argv[4], NULL, 10), .streams = MOST_STREAMS}},
               .arena = &arena};
    b.problem.options.race_us = argc == 7 ? strtod(argv[6], NULL) : 0;
    bool ok = graph && rh_machine_read(argv[3], &machine, NULL, &error) &&
              rh_problem_bind(&b.problem, graph, &machine, rh_choose_collectives, &error) &&
              rh_json_read(&list, argv[5], &error) && read_schedules(&b, &list) &&
              (strcmp(argv[1], "instructions") == 0 || simulate(&b, argv[1], &error));
    if (ok) print_results(&b);
    if (!ok) fprintf(stderr, "%s\n", error.message);
    rh_json_free(&list);
    rh_arena_free(&arena);
    rh_graph_free(graph);
    return ok ? 0 : (int)error.status;
}
