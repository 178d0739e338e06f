/* rehearse show, and rehearse emit: a graph or one schedule, as text, Graphviz or C. */
#include "emit/emit.h"
#include "programs/rehearse/commands/command.h"
#include "simulate/op_set_timelines.h"
#include "validate/verdict/validation_findings.h"

#include <string.h>

/* Gets the graph, the machine if there is one, and one schedule: that of the request, else a
 * folder's winner, else the baseline if `wants_schedule`, else none. */
static bool pick(const rh_request *request, bool wants_schedule, rh_inputs *inputs,
                 const rh_schedule **schedule, rh_error *error) {
    const rh_input_options *options = &request->input;
    const rh_observer *observer = &request->observer;
    bool is_folder = rh_is_folder(options->subject);
    if (request->schedules.count > 1) return RH_REFUSE(error, "--schedule takes one file here");
    RH_TRY(rh_request_check_output(request, request->output, error));
    if (is_folder) {
        RH_TRY(rh_inputs_load(options->subject, options, observer, inputs, error));
    } else {
        if (options->machine) RH_TRY(rh_inputs_read_machine(options, inputs, error));
        RH_TRY(rh_inputs_get_graph(options, &request->launch, observer, inputs, error));
        if (options->machine) RH_TRY(rh_inputs_bind(inputs, options, observer, error));
    }
    rh_path winner = rh_item_path(options->subject, RH_ITEM_WINNER);
    const char *path = request->schedules.count ? request->schedules.items[0] : winner.text;
    if (request->schedules.count || is_folder)
        RH_TRY(*schedule = rh_read_schedule(inputs->graph, path, options->streams, error));
    else if (wants_schedule)
        RH_TRY(*schedule = rh_schedule_baseline(inputs->graph, &inputs->graph->arena, error));
    return true;
}

/* Saves or prints the text. JSON has the schedule too, for code that was emitted from one. */
static bool deliver(const rh_request *request, const rh_text *text, const rh_emitted_step *step,
                    rh_writer *output, rh_error *error) {
    RH_TRY(rh_text_ok(text, error));
    if (request->output) RH_TRY(rh_file_write(request->output, text, error));
    if (request->json) {
        rh_write_object(output, NULL, RH_MULTILINE);
        if (step) rh_schedule_write(step->chosen, step->graph, output, "schedule");
        rh_write_string(output, step ? "code" : "text", rh_text_string(text));
        rh_write_object_end(output);
    } else if (!request->output) {
        rh_text_format(&output->text, "%s", rh_text_string(text));
    }
    return true;
}

static bool run_show(const rh_request *request, rh_writer *output, rh_error *error) {
    RH_CLEANUP(rh_inputs_free) rh_inputs inputs = {0};
    RH_CLEANUP(rh_text_free) rh_text text = {0};
    const char *subject = request->input.subject;
    const rh_schedule *schedule = NULL;
    bool as_dot = request->format && strcmp(request->format, "dot") == 0;
    RH_TRY(pick(request, request->input.machine != NULL, &inputs, &schedule, error));
    rh_graph *graph = inputs.graph;
    if (!request->schedules.count && rh_is_folder(subject))
        RH_TRY(rh_folder_allows(subject, graph, schedule, error));
    const rh_graph *own = schedule ? rh_graph_of(schedule, graph) : graph;
    if (schedule)
        (as_dot ? rh_graphviz_schedule : rh_outline_schedule)(own, schedule, &text);
    else
        (as_dot ? rh_graphviz_graph : rh_outline_graph)(graph, &text);
    if (schedule && !as_dot && inputs.has_machine) {
        rh_op_set_timelines shown;
        RH_TRY(rh_simulate_op_sets(inputs.problem, RH_ENGINE_SIMGRID, schedule, &shown,
                                   &graph->arena, error));
        rh_outline_timelines(own, &shown, &text);
    }
    return deliver(request, &text, NULL, output, error);
}

/* A typed graph has no program behind it that could be checked; an edited one has. */
static bool admit_unchecked_order(const rh_graph *graph, const rh_observer *observer,
                                  rh_error *error) {
    if (graph->findings.outdated)
        return RH_REFUSE(
            error,
            "%s: its ranks, ops or dependences were edited after it was checked for "
            "forgotten dependences, so this order may give wrong results. Measure the "
            "step again; or remove the key \"checked\", and call the emitted comparison "
            "on your own data",
            graph->source);
    rh_tell(observer, RH_NOTE_WARNING,
            "%s was not checked for forgotten dependences; call the emitted comparison on "
            "your own data before you rely on this order",
            graph->source);
    return true;
}

static bool run_emit(const rh_request *request, rh_writer *output, rh_error *error) {
    RH_CLEANUP(rh_inputs_free) rh_inputs inputs = {0};
    RH_CLEANUP(rh_text_free) rh_text code = {0};
    const char *subject = request->input.subject;
    const rh_schedule *schedule = NULL;
    RH_TRY(pick(request, true, &inputs, &schedule, error));
    rh_graph *graph = inputs.graph;
    rh_emitted_step step = {graph, schedule, NULL, graph->findings.checked != 0};
    RH_TRY(rh_folder_allows(rh_is_folder(subject) ? subject : NULL, graph, step.chosen, error));
    RH_TRY(step.described = rh_schedule_baseline(graph, &graph->arena, error));
    if (!step.is_checked && !rh_schedule_equal(step.chosen, step.described))
        RH_TRY(admit_unchecked_order(graph, &request->observer, error));
    rh_emit_c(&step, &code);
    return deliver(request, &code, &step, output, error);
}

const rh_command rh_show_command = {
    .name = "show",
    .subject = "DIR|GRAPH",
    .usage = "[--machine M] [--schedule S] [--format dot]",
    .summary = "Prints a graph, or a schedule with its timeline",
    .flags = RH_FLAGS_OUTPUT | RH_FLAGS_GRAPH | RH_FLAGS_SCHEDULES | RH_FLAGS_FORMAT,
    .own_help = {{"-o", "the file to write (default: standard output)"},
                 {"--schedule", "a schedule file (default: a folder's winner)"}},
    .run = run_show,
};

const rh_command rh_emit_command = {
    .name = "emit",
    .subject = "DIR|GRAPH",
    .usage = "[--schedule S] [-o FILE]",
    .summary = "Writes the winner as plain C",
    .flags = RH_FLAGS_OUTPUT | RH_FLAGS_GRAPH | RH_FLAGS_SCHEDULES,
    .own_help = {{"-o", "the file to write (default: standard output)"},
                 {"--schedule", "a schedule file (default: a folder's winner, or the baseline)"}},
    .run = run_emit,
};
