/* rehearse validate: checks and times the user's schedules, a search's finalists or a sample. */
#include "programs/rehearse/commands/command.h"
#include "trace/steps.h"

#include <unistd.h>

enum { SAMPLE_SEARCH_EVALUATIONS = 3000 };

/* The user's schedules or those of them that teach most, or without any the baseline. */
static bool take_schedules(const rh_request *request, const rh_inputs *inputs,
                           rh_validation *validation, rh_error *error) {
    rh_graph *graph = inputs->graph;
    int count = request->schedules.count;
    rh_schedule **schedules = RH_NEW(&graph->arena, rh_schedule *, count + 1);
    RH_TRY(rh_arena_ok(&graph->arena, error));
    rh_schedule *baseline = schedules[0] = rh_schedule_baseline(graph, &graph->arena, error);
    RH_TRY(baseline);
    for (int i = 0; i < count; i++)
        RH_TRY(schedules[i] = rh_read_schedule(graph, request->schedules.items[i],
                                               request->input.streams, error));
    if (request->teach && request->teach < count) {
        RH_TRY(rh_pick_teaching(&inputs->loop, &inputs->calibration, schedules, count, 0,
                                request->teach, error));
        count = request->teach;
    }
    count += !count;
    RH_TRY(rh_take_schedules(schedules, count, validation, error));
    int place = rh_find_schedule(schedules, count, baseline);
    validation->has_baseline = place < count;
    if (validation->has_baseline) validation->rounds.reference = place;
    return true;
}

/* `search` is the folder's, or else is empty. */
static bool take_candidates(const rh_request *request, const rh_inputs *inputs,
                            rh_search_result *search, rh_validation *validation, rh_error *error) {
    const rh_observer *observer = &request->observer;
    bool has_search = search->top.count > 0;
    bool draws = request->sample || request->teach;
    if (request->sample && request->teach)
        return RH_REFUSE(error, "--sample and --teach each draw the schedules; give one of them");
    if (request->sample && request->schedules.count)
        return RH_REFUSE(error, "--sample draws its own schedules, so it takes no --schedule");
    if (!draws && has_search && !request->schedules.count)
        return rh_take_finalists(inputs, search, request->search.top, 0, observer, validation,
                                 error);
    if (!draws || request->schedules.count)
        return take_schedules(request, inputs, validation, error);
    /* This search is bounded by a count, so that a seed always gives the same sample. */
    rh_search_options options = {.seconds = RH_DEFAULT_SECONDS,
                                 .evaluations = SAMPLE_SEARCH_EVALUATIONS,
                                 .seed = request->search.seed,
                                 .top = request->search.top};
    if (!has_search)
        RH_TRY(rh_run_search(&inputs->problem, &inputs->calibration, options, observer, search,
                             error));
    if (request->sample)
        return rh_take_sample(inputs, search, request->sample, options.seed, observer, validation,
                              error);
    rh_schedule *schedules[RH_MAX_CANDIDATES] = {search->baseline.schedule};
    int count = 1;
    RH_TRY(rh_add_teaching(inputs, search, request->teach - 1, options.seed, schedules, &count,
                           error));
    return rh_take_schedules(schedules, count, validation, error);
}

/* A folder that was validated into another must not go on offering what was shown wrong. */
static bool mark_source(const char *source, const char *fault, rh_error *error) {
    rh_path path = rh_item_path(source, RH_ITEM_GRAPH);
    rh_graph *graph = rh_graph_read(path.text, error);
    if (graph) graph->findings = (rh_findings){.fault = fault, .warning = graph->findings.warning};
    bool ok = graph && rh_graph_save(graph, path.text, error);
    rh_graph_free(graph);
    unlink(rh_item_path(source, RH_ITEM_RULES).text);
    return ok && rh_renew_results_page(source, error);
}

/* Beside the search if `folder` is the `source`, and else as a new run. `source` is the results
 * folder that was validated, or NULL. */
static bool save(const char *folder, const char *source, const rh_inputs *inputs,
                 const rh_validation *validation, const char *unfinished,
                 const rh_observer *observer, rh_error *error) {
    bool is_in_place = source && rh_is_same_file(folder, source);
    if (is_in_place) {
        RH_TRY(rh_results_put_aside(folder, RH_NEW_VALIDATION, observer, error));
    } else {
        unlink(unfinished); /* this run's own, which are no earlier result */
        RH_TRY(rh_results_begin(folder, inputs, RH_NEW_RUN, observer, error));
    }
    RH_TRY(rh_results_save_validation(folder, inputs->graph, validation, NULL, unfinished, error));
    const char *fault = inputs->graph->findings.fault;
    if (fault && source && !is_in_place) RH_TRY(mark_source(source, fault, error));
    return rh_renew_results_page(folder, error);
}

/* A step of the winner, as it was measured. */
static bool save_trace(const rh_validation *validation, const rh_graph *graph, const char *path,
                       const rh_observer *observer, rh_error *error) {
    const rh_recording *recording =
        rh_recording_of(&validation->recordings, rh_validation_judge(validation).winner);
    if (!recording && validation->recordings.count) recording = validation->recordings.items;
    if (!recording) {
        rh_tell(observer, RH_NOTE_WARNING, "no step was recorded, so %s is not written", path);
        return true;
    }
    rh_traced_step step = {rh_graph_of(recording->schedule, graph), recording->schedule,
                           recording->timelines, recording->rank_count, "measured"};
    return rh_step_save_trace(&step, path, error);
}

static bool run(const rh_request *request, rh_writer *output, rh_error *error) {
    RH_CLEANUP(rh_folder_lock_release) rh_folder_lock lock = {0};
    RH_CLEANUP(rh_inputs_free) rh_inputs inputs = {0};
    RH_CLEANUP(rh_search_result_free) rh_search_result search = {0};
    RH_CLEANUP(rh_validation_free) rh_validation validation = {0};
    const rh_observer *observer = &request->observer;
    rh_input_options input = request->input;
    input.will_be_validated = true;
    const char *source = rh_is_results_folder(input.subject) ? input.subject : NULL;
    const char *folder = request->output ? request->output : source;
    RH_TRY(rh_request_check_output(request, request->trace, error));
    RH_TRY(rh_refuse_trace(input.subject, error));
    if (!source && !input.machine && rh_is_folder(input.subject))
        return RH_REFUSE(error,
                         "%s: has no search.json; \"rehearse search -o\" makes a results folder",
                         input.subject);
    if (!source && !input.machine)
        return RH_REFUSE(error, "%s: is no results folder, so --machine is needed", input.subject);
    RH_TRY(rh_folder_lock_take(&lock, folder, error));
    if (source) {
        RH_TRY(rh_inputs_load(source, &input, observer, &inputs, error));
        RH_TRY(rh_search_read(rh_item_path(source, RH_ITEM_SEARCH).text, &inputs.problem, &search,
                              error));
    } else {
        RH_TRY(rh_inputs_get(&input, &request->launch, observer, &inputs, error));
    }

    RH_TRY(take_candidates(request, &inputs, &search, &validation, error));
    rh_validation_options options = rh_request_validation(request, folder);
    options.evaluator.engine = rh_search_result_engine(&search);
    options.timing.seconds = request->search.seconds;
    RH_TRY(rh_run_validation(&options, &inputs, observer, &validation, error));

    bool ok = save(folder, source, &inputs, &validation, options.unfinished.text, observer, error);
    if (ok && request->trace)
        ok = save_trace(&validation, inputs.graph, request->trace, observer, error);
    if (rh_prints_json(request, ok, error))
        rh_validation_write(&validation, inputs.graph, output, NULL);
    else
        rh_print_verdict(&validation, inputs.graph, &output->text);
    return ok && rh_validation_is_clean(&validation, error);
}

const rh_command rh_validate_command = {
    .name = "validate",
    .subject = "GRAPH|DIR",
    .usage = "[--machine M] [--schedule S... | --sample N | --teach N]",
    .summary = "Checks and times schedules, or a search's finalists, for real",
    .flags = RH_FLAGS_OUTPUT | RH_FLAGS_GRAPH | RH_FLAGS_SCHEDULES | RH_FLAGS_CANDIDATES |
             RH_FLAGS_ROUNDS | RH_FLAGS_SAMPLE | RH_FLAGS_TRACE,
    .own_help = {{"--schedule", "schedule files (default: a folder's finalists, or the baseline)"},
                 {"--seconds", "the time for the timed rounds (default: 5)"}},
    .run = run,
};
