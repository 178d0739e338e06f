/* Gets a graph and a machine, and binds them into a problem. */
#include "base/os/clock.h"
#include "programs/rehearse/stages/stages.h"
#include "search/space/space.h"
#include "simulate/evaluator.h"

#include <math.h>
#include <string.h>

enum { LOOP_STEPS = 12 };

void rh_size_machine(const rh_input_options *options, rh_machine *machine) {
    if (options->nodes) machine->nodes = options->nodes;
    if (options->ranks_per_node) machine->ranks_per_node = options->ranks_per_node;
}

static bool read_machine(const char *path, const rh_input_options *options, rh_inputs *inputs,
                         rh_error *error) {
    inputs->has_machine = rh_machine_read(path, &inputs->machine, &inputs->calibration, error);
    rh_size_machine(options, &inputs->machine);
    return inputs->has_machine;
}

bool rh_inputs_read_machine(const rh_input_options *options, rh_inputs *inputs, rh_error *error) {
    if (!options->machine)
        return RH_REFUSE(error, "--machine is needed: a file from \"rehearse calibrate -o FILE\", "
                                "or a name such as infiniband");
    rh_path path;
    RH_TRY(rh_find_machine(options->machine, &path, error));
    return read_machine(path.text, options, inputs, error);
}

/* A description that was shown wrong is so at any size. */
static bool scale_graph(const char *path, const rh_input_options *options, rh_inputs *inputs,
                        rh_error *error) {
    if (inputs->graph->findings.fault) return true;
    rh_graph_free(inputs->graph);
    inputs->graph = rh_graph_read_scaled(path, options->ranks, options->is_strong, error);
    return inputs->graph;
}

/* Refuses flags that contradict the file. */
static bool read_graph(const char *path, const rh_input_options *options, bool may_scale,
                       const rh_observer *observer, rh_inputs *inputs, rh_error *error) {
    double start_s = rh_clock_s();
    RH_TRY(inputs->graph = rh_graph_read(path, error));
    if (may_scale && options->ranks && options->ranks != inputs->graph->ranks)
        RH_TRY(scale_graph(path, options, inputs, error));
    inputs->spent_s += rh_clock_s() - start_s;
    const rh_graph *graph = inputs->graph;
    if (graph->findings.warning)
        rh_tell(observer, RH_NOTE_WARNING, "%s: %s", graph->source, graph->findings.warning);
    if (options->settings.setting_count && !graph->origin.name)
        return RH_REFUSE(error, "%s: is a graph without bodies, and has no parameters for --set",
                         graph->source);
    return !options->ranks || options->ranks == graph->ranks ||
           RH_REFUSE(error, "%s: has %d ranks, but --ranks is %d", graph->source, graph->ranks,
                     options->ranks);
}

bool rh_inputs_get_graph(const rh_input_options *options, const rh_launch_options *launch,
                         const rh_observer *observer, rh_inputs *inputs, rh_error *error) {
    const char *subject = options->subject;
    RH_TRY(rh_check_strong(options, error));
    if (options->is_strong && rh_names_workload(subject))
        return RH_REFUSE(error, "--strong scales a graph file, and %s is a workload", subject);
    if (rh_names_workload(subject))
        return rh_run_measurement(options, launch, observer, inputs, error);
    const char *suffix = strrchr(subject, '.');
    RH_TRY(rh_refuse_trace(subject, error));
    if (rh_is_program(subject))
        return RH_REFUSE(error,
                         "%s: is a program, not a graph; try: rehearse advise -- mpirun -np 2 %s",
                         subject, subject);
    if (suffix && strcmp(suffix, ".mtx") == 0)
        return RH_REFUSE(error, "%s: a matrix goes with a workload, as in: spmv --set matrix=%s",
                         subject, subject);
    return read_graph(subject, options, true, observer, inputs, error);
}

void rh_warn_of_idle_nodes(const rh_machine *machine, int ranks, const rh_input_options *options,
                           const rh_observer *observer) {
    int nodes_used = rh_machine_nodes_used(machine, ranks);
    if (options->nodes > nodes_used)
        rh_tell(observer, RH_NOTE_WARNING,
                "the job's %d ranks use %d of the %d nodes; --nodes sizes the machine, and --ranks "
                "the job",
                ranks, nodes_used, options->nodes);
}

bool rh_inputs_bind(rh_inputs *inputs, const rh_input_options *options, const rh_observer *observer,
                    rh_error *error) {
    double start_s = rh_clock_s();
    rh_problem *problem = &inputs->problem;
    RH_TRY(rh_problem_bind(problem, inputs->graph, &inputs->machine, rh_choose_collectives, error));
    rh_warn_of_idle_nodes(&inputs->machine, inputs->graph->ranks, options, observer);
    if (rh_times_are_emulated(problem->graph, &inputs->calibration))
        rh_tell(observer, RH_NOTE_WARNING, RH_EMULATED_WARNING);
    problem->options.steps = options->steps ? options->steps : 1;
    problem->options.streams = options->streams ? options->streams : rh_useful_streams(problem);
    inputs->loop = *problem;
    if (!options->steps)
        inputs->loop.options.steps = (int)fmin(LOOP_STEPS, rh_most_steps(inputs->graph));
    /* One step shows nothing of running ahead. */
    if (inputs->graph->runs_ahead) problem->options.steps = inputs->loop.options.steps;
    inputs->spent_s += rh_clock_s() - start_s;
    return true;
}

bool rh_inputs_get(const rh_input_options *options, const rh_launch_options *launch,
                   const rh_observer *observer, rh_inputs *inputs, rh_error *error) {
    RH_TRY(rh_inputs_read_machine(options, inputs, error));
    RH_TRY(rh_inputs_get_graph(options, launch, observer, inputs, error));
    RH_TRY(rh_inputs_bind(inputs, options, observer, error));
    return rh_problem_check_costs(&inputs->problem, &inputs->calibration, error);
}

bool rh_inputs_load(const char *folder, const rh_input_options *options,
                    const rh_observer *observer, rh_inputs *inputs, rh_error *error) {
    RH_TRY(rh_refuse_trace(folder, error));
    if (!rh_results_have_begun(folder))
        return RH_REFUSE(error, "%s: is no results folder, since it has no graph.json", folder);
    if (options->machine)
        RH_TRY(rh_inputs_read_machine(options, inputs, error));
    else
        RH_TRY(read_machine(rh_item_path(folder, RH_ITEM_MACHINE).text, options, inputs, error));
    RH_TRY(read_graph(rh_item_path(folder, RH_ITEM_GRAPH).text, options, false, observer, inputs,
                      error));
    RH_TRY(rh_inputs_bind(inputs, options, observer, error));
    /* A stored result stays readable, whatever costs its machine lacked. */
    bool is_as_stored = !options->machine && !options->nodes && !options->ranks_per_node;
    return is_as_stored || rh_problem_check_costs(&inputs->problem, &inputs->calibration, error);
}
