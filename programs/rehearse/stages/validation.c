/* Has the runner check and time the candidates, and predicts what it timed. */
#include "model/graph/findings.h"
#include "programs/rehearse/stages/stages.h"
#include "simulate/prediction.h"
#include "simulate/rewritten.h"

#include <math.h>

/* The place of the rank's first post, where its operation begins. That of a rank without
 * messages is its whole step. */
static int operation_start(const rh_graph *graph, const rh_schedule *schedule, int rank) {
    int first = 0;
    for (int place = schedule->length - 1; place >= 0; place--) {
        const rh_op *op = &graph->ops[schedule->order[place].op];
        if (rh_op_runs_on_rank(op, rank) && rh_op_has_messages(op)) first = place;
    }
    return first;
}

/* Makes it 0 on the ranks whose operation starts after `place`. `starts` is by op set. */
static void waive(rh_per_rank *quantity, const rh_graph *graph, const int *starts, int place,
                  rh_arena *arena) {
    double *each = RH_NEW(arena, double, graph->ranks);
    for (int rank = 0; each && rank < graph->ranks; rank++)
        if (place >= starts[graph->op_set_of[rank]]) each[rank] = rh_on_rank(*quantity, rank);
    quantity->each = each;
}

typedef struct {
    const rh_calibration *calibration; /* NULL while the times without noise will do */
    rh_evaluator_options evaluator;
    const rh_observer *observer;
    rh_validation *validation;
} predictor;

/* A few at a time, so that each has its own noise and its own interval. */
static bool predict_some(const predictor *p, rh_problem problem, int first, int count,
                         rh_error *error) {
    enum { AT_A_TIME = 8 };
    double times_us[RH_MAX_CANDIDATES];
    rh_schedule **schedules = p->validation->schedules + first;
    rh_prediction *predictions = p->validation->predictions + first;
    RH_TRY(rh_simulate(problem, p->evaluator, schedules, count, times_us, p->observer, error));
    for (int i = 0; i < count; i++) predictions[i] = (rh_prediction){.us = times_us[i]};
    for (int i = 0; p->calibration && i < count; i += AT_A_TIME)
        RH_TRY(rh_predict(&problem, p->calibration, schedules + i, times_us + i,
                          (int)fmin(AT_A_TIME, count - i), predictions + i, error));
    return true;
}

/* A barrier before the operation makes it begin as if nothing before it took any time. */
static bool predict_after_barrier(const predictor *p, rh_problem problem, int candidate,
                                  rh_error *error) {
    rh_schedule *schedule = p->validation->schedules[candidate];
    RH_CLEANUP(rh_arena_free) rh_arena arena = {0};
    RH_TRY(rh_problem_for(&problem, schedule, &arena, error));
    rh_graph graph = *problem.graph;
    graph.ops = rh_arena_copy(&arena, graph.ops, (size_t)graph.op_count, sizeof *graph.ops);
    int *starts = RH_NEW(&arena, int, graph.op_sets.count);
    RH_TRY(rh_arena_ok(&arena, error));
    for (int set = 0; set < graph.op_sets.count; set++)
        starts[set] = operation_start(&graph, schedule, graph.op_sets.items[set]);
    for (int place = 0; place < schedule->length; place++) {
        rh_op *op = &graph.ops[schedule->order[place].op];
        if (rh_op_has_body(op)) waive(&op->time_us, &graph, starts, place, &arena);
        if (rh_op_is_copy(op)) waive(&op->bytes, &graph, starts, place, &arena);
    }
    RH_TRY(rh_arena_ok(&arena, error));
    problem.graph = &graph;
    return predict_some(p, problem, candidate, 1, error);
}

/* What the timer measures of each candidate, over so many steps. */
static bool predict(const predictor *p, rh_problem problem, int steps, rh_error *error) {
    const rh_validation *validation = p->validation;
    const rh_timer *timer = validation->timer;
    int count = validation->rounds.candidate_count;
    problem.options.steps = timer->starts_together ? 1 : steps;
    /* The host sees the end of NCCL's messages only by draining, so the operation of a graph that
     * has any is the whole step, drained. */
    rh_graph graph = *problem.graph;
    problem.options.times_operation = timer->sees_operation_only && !graph.has_nccl;
    if (timer->sees_operation_only && graph.has_nccl) {
        graph.runs_ahead = false;
        problem.graph = &graph;
    }
    if (!timer->starts_together || !problem.options.times_operation)
        return predict_some(p, problem, 0, count, error);
    for (int candidate = 0; candidate < count; candidate++)
        RH_TRY(predict_after_barrier(p, problem, candidate, error));
    return true;
}

static const rh_recording *most_mistaken(const rh_validation *validation) {
    const rh_recording *worst = NULL;
    double worst_error = RH_LARGE_ERROR;
    for (int i = 0; i < validation->recordings.count && !validation->meaningless; i++) {
        const rh_recording *recording = &validation->recordings.items[i];
        double error = rh_comparison_error(rh_validation_compare(validation, recording->candidate));
        if (error <= worst_error) continue;
        worst = recording;
        worst_error = error;
    }
    return worst;
}

/* Where a recorded candidate was far from its prediction, finds the ops at fault. */
static bool find_mispredicted(rh_problem problem, rh_engine_kind engine, rh_validation *validation,
                              rh_error *error) {
    const rh_recording *recording = most_mistaken(validation);
    if (!recording) return true;
    problem.options.steps = 1;
    const rh_timeline *predicted =
        rh_simulate_timeline(problem, engine, recording->schedule, &validation->arena, error);
    if (!predicted) return false;
    validation->mispredicted.candidate = recording->candidate;
    return rh_find_mispredicted(rh_graph_of(recording->schedule, problem.graph), predicted,
                                rh_recording_rank(recording, predicted->rank),
                                &validation->mispredicted, &validation->arena) ||
           rh_out_of_memory(error);
}

static bool write_subject(rh_task *task, rh_graph *graph, const rh_origin *changes,
                          rh_error *error) {
    rh_write_string(&task->writer, "source", graph->source);
    if (!graph->origin.name) {
        rh_graph_write(graph, &task->writer, "graph");
        return true;
    }
    for (int i = 0; i < changes->setting_count; i++)
        if (!rh_origin_set(&graph->origin, changes->keys[i], changes->values[i], &graph->arena))
            return rh_out_of_memory(error);
    return rh_task_add_workload(task, &graph->origin, error);
}

static void write_candidates(const rh_validation_options *options, const rh_inputs *inputs,
                             const rh_validation *validation, rh_writer *writer) {
    rh_write_bool(writer, "staged", rh_machine_stages(&inputs->machine));
    rh_write_number(writer, "ranks_per_node", inputs->machine.ranks_per_node);
    rh_write_bool(writer, "checks_dependences", validation->checks_dependences);
    rh_write_number(writer, "reference", validation->rounds.reference);
    rh_validation_write_launch(validation, writer, "launch");
    rh_write_number(writer, "steps", options->input->steps);
    rh_write_number(writer, "most_steps", rh_most_steps(inputs->graph));
    rh_write_number(writer, "seed", (uint32_t)options->seed);
    if (*options->unfinished.text) rh_write_string(writer, "unfinished", options->unfinished.text);
    rh_write_bool(writer, "has_baseline", validation->has_baseline);
    rh_write_list(writer, "schedules", RH_MULTILINE);
    for (int i = 0; i < validation->rounds.candidate_count; i++)
        rh_schedule_write(validation->schedules[i], inputs->graph, writer, NULL);
    rh_write_list_end(writer);
}

static bool launch(const rh_validation_options *options, const rh_inputs *inputs,
                   const rh_observer *observer, rh_validation *validation, rh_error *error) {
    RH_CLEANUP(rh_task_free) rh_task task = {0};
    rh_graph *graph = inputs->graph;
    bool needs_no_device = !graph->origin.name && rh_graph_first_gpu_user(graph) == RH_NONE;
    rh_task_begin(&task, "validate", graph->ranks,
                  needs_no_device ? "none" : rh_device_for(options->input->device, inputs));
    RH_TRY(write_subject(&task, graph, &options->input->settings, error));
    write_candidates(options, inputs, validation, &task.writer);
    RH_TRY(rh_task_run(&task, options->launch, observer, error));
    validation->setup = task.setup;
    RH_TRY(rh_validation_read_runs(&task.answer, task.result, validation));
    return rh_recordings_from_json(&task.answer, rh_json_at(task.answer.root, "timelines"), graph,
                                   &validation->recordings, &validation->arena);
}

/* A check for forgotten dependences says nothing of a graph that is no longer the workload's. */
static void note_findings(const rh_validation *validation, rh_graph *graph) {
    rh_findings *findings = &graph->findings;
    const char *fault = rh_validation_fault(validation);
    if (fault && validation->has_bodies) findings->fault = fault;
    if (validation->checked == rh_graph_fingerprint(graph)) findings->checked = validation->checked;
    if (findings->fault) findings->checked = 0;
}

static bool run_candidates(const rh_validation_options *options, const rh_inputs *inputs,
                           const rh_observer *observer, rh_validation *validation,
                           rh_error *error) {
    const rh_graph *graph = inputs->graph;
    int count = validation->rounds.candidate_count;
    rh_timing_options timing = options->timing;
    if (!timing.launches) timing.launches = 1;
    rh_tell(observer, RH_NOTE_STAGE, "checking and timing %d schedule%s of %s with real MPI", count,
            count == 1 ? "" : "s", graph->origin.name ? graph->origin.name : graph->name);
    for (int number = 1; number <= timing.launches; number++) {
        if (number > 1)
            rh_tell(observer, RH_NOTE_STAGE, "launch %d of %d", number, timing.launches);
        rh_validation_next_launch(validation, timing);
        RH_TRY(launch(options, inputs, observer, validation, error));
    }
    rh_setup_compare(&inputs->calibration.setup, &validation->setup, inputs->machine.source,
                     observer);
    if (validation->check_cut_short)
        rh_tell(observer, RH_NOTE_WARNING,
                "there was no time to try every op for a forgotten dependence; tune a smaller "
                "problem once");
    if (validation->inputs_are_constant)
        rh_tell(observer, RH_NOTE_WARNING,
                "the workload's results are the same in every step, so stale data pass for fresh "
                "ones; have its prepare function vary the inputs");
    note_findings(validation, inputs->graph);
    return true;
}

static bool validate(const rh_validation_options *options, const rh_inputs *inputs,
                     const rh_observer *observer, rh_validation *validation, rh_error *error) {
    RH_TRY(rh_require_simulator(error));
    /* Whatever stops the simulator should stop the command before the real run is paid for. */
    predictor p = {NULL, options->evaluator, observer, validation};
    RH_TRY(predict(&p, inputs->problem, inputs->loop.options.steps, error));
    RH_TRY(run_candidates(options, inputs, observer, validation, error));
    /* Now that it is, an interrupt waits for these few simulations. */
    rh_observer unstoppable = {.note = observer->note};
    p.observer = &unstoppable;
    p.calibration = &inputs->calibration;
    RH_TRY(predict(&p, inputs->problem, validation->steps, error));
    return find_mispredicted(inputs->problem, options->evaluator.engine, validation, error);
}

bool rh_run_validation(const rh_validation_options *options, const rh_inputs *inputs,
                       const rh_observer *observer, rh_validation *validation, rh_error *error) {
    validation->has_bodies = inputs->graph->origin.name != NULL;
    validation->timer = rh_timer_named(options->timer);
    if (validate(options, inputs, observer, validation, error)) return true;
    if (rh_is_file(options->unfinished.text))
        rh_tell(observer, RH_NOTE_STAGE, "the rounds that were timed are kept in %s",
                options->unfinished.text);
    return false;
}
