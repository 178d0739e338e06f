/* rehearse simulate */
#include "emit/emit.h"
#include "programs/rehearse/commands/command.h"
#include "simulate/evaluator.h"
#include "simulate/prediction.h"
#include "trace/steps.h"

enum { MOST_TRACED_RANKS = 64 };

static bool save_trace(const rh_inputs *inputs, const rh_schedule *schedule, const char *path,
                       rh_error *error) {
    rh_timeline *timelines[MOST_TRACED_RANKS];
    rh_traced_step step = {rh_graph_of(schedule, inputs->graph), schedule, timelines,
                           inputs->graph->ranks, "simulated"};
    if (step.rank_count > MOST_TRACED_RANKS) step.rank_count = MOST_TRACED_RANKS;
    rh_problem problem = inputs->problem;
    problem.options.steps = 1;
    RH_TRY(rh_simulate_ranks(problem, RH_ENGINE_SIMGRID, schedule, NULL, step.rank_count, timelines,
                             &inputs->graph->arena, error));
    return rh_step_save_trace(&step, path, error);
}

static void write_json(const rh_problem *problem, rh_candidate predicted,
                       const rh_assumptions *assumptions, rh_writer *writer) {
    rh_write_object(writer, NULL, RH_MULTILINE);
    rh_prediction_write(predicted.prediction, writer, "predicted");
    if (predicted.time_us != predicted.prediction.us)
        rh_write_number(writer, "noiseless_us", predicted.time_us);
    rh_write_number(writer, "steps", problem->options.steps);
    rh_assumptions_write(assumptions, writer);
    rh_schedule_write(predicted.schedule, problem->graph, writer, "schedule");
    rh_write_object_end(writer);
}

static bool run(const rh_request *request, rh_writer *output, rh_error *error) {
    if (request->schedules.count > 1) return RH_REFUSE(error, "simulate takes one schedule");
    RH_TRY(rh_request_check_output(request, request->output, error));
    RH_TRY(rh_request_check_output(request, request->trace, error));
    RH_CLEANUP(rh_inputs_free) rh_inputs inputs = {0};
    RH_TRY(rh_inputs_get(&request->input, &request->launch, &request->observer, &inputs, error));
    rh_graph *graph = inputs.graph;
    rh_candidate p = {0};
    RH_TRY(p.schedule = rh_schedule_baseline(graph, &graph->arena, error));
    if (request->schedules.count)
        RH_TRY(p.schedule = rh_read_schedule(graph, request->schedules.items[0],
                                             request->input.streams, error));
    RH_TRY(rh_require_simulator(error));
    RH_TRY(rh_simulate(inputs.problem, (rh_evaluator_options){0}, &p.schedule, 1, &p.time_us,
                       &request->observer, error));
    RH_TRY(rh_predict(&inputs.problem, &inputs.calibration, &p.schedule, &p.time_us, 1,
                      &p.prediction, error));
    if (request->trace) RH_TRY(save_trace(&inputs, p.schedule, request->trace, error));
    rh_assumptions assumptions = {0};
    rh_assumptions_find(&assumptions, &inputs.problem, &inputs.calibration, &graph->arena);
    RH_TRY(rh_arena_ok(&graph->arena, error));
    if (request->output) {
        rh_writer writer = {0};
        write_json(&inputs.problem, p, &assumptions, &writer);
        RH_TRY(rh_writer_save(&writer, request->output, error));
    }
    if (request->json) {
        write_json(&inputs.problem, p, &assumptions, output);
    } else {
        rh_text_format(&output->text, "%s on %s: %.1f us a step, predicted, for\n", graph->name,
                       inputs.problem.machine->name, p.prediction.us);
        rh_summarise_schedule(p.schedule, graph, &output->text);
        rh_text_format(&output->text, "A measured time should lie between %.1f and %.1f us.\n",
                       p.prediction.low_us, p.prediction.high_us);
        rh_assumptions_print(&assumptions, &output->text);
    }
    return true;
}

const rh_command rh_simulate_command = {
    .name = "simulate",
    .subject = "GRAPH",
    .usage = "--machine M [--schedule S]",
    .summary = "Predicts the time of one schedule",
    .flags = RH_FLAGS_OUTPUT | RH_FLAGS_GRAPH | RH_FLAGS_SCHEDULES | RH_FLAGS_TRACE,
    .own_help = {{"-o", "a file to save the JSON in"},
                 {"--schedule", "a schedule file (default: the baseline)"}},
    .run = run,
};
