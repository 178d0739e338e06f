/* rehearse tune: all the stages in order, each saved as soon as it is done. Where the real runs
 * show a large error, the figures are refitted to them, and the search and the validation run
 * again. */
#include "programs/rehearse/commands/command.h"
#include "search/finalists.h"

#include <math.h>

/* A search for a loop takes fewer steps, down to the least, to keep a simulation this cheap. */
enum { LEAST_LOOP_STEPS = 4 };
static const double CHEAP_SIMULATION_US = 1000;

/* Of the search's time. */
static const double PART_FOR_RULES = 0.1, PART_FOR_REFIT = 0.3, PART_FOR_NEW_SEARCH = 0.5;

static const double LARGE_ERROR = 0.05;
enum { DEFAULT_REFITS = 2, MOST_REFITS = 10, LEAST_TO_REFIT = 3 };

/* Reads or measures the graph, reads or calibrates the machine, and starts the folder with them. */
static bool get_problem(const rh_request *request, rh_inputs *inputs, rh_search_result *search,
                        rh_item *saved, rh_error *error) {
    const char *folder = request->output;
    const rh_observer *observer = &request->observer;
    rh_input_options options = request->input;
    options.will_be_validated = true;
    if (options.machine) {
        RH_TRY(rh_inputs_get(&options, &request->launch, observer, inputs, error));
        RH_TRY(rh_prepare_search(inputs, search, error));
        return rh_results_begin(folder, inputs, RH_NEW_RUN, observer, error);
    }
    RH_TRY(rh_inputs_get_graph(&options, &request->launch, observer, inputs, error));
    RH_TRY(rh_prepare_search(inputs, search, error));
    /* A workload's graph was paid for, so it is saved before the calibration can fail. */
    bool is_measured = rh_names_workload(options.subject);
    if (is_measured) {
        RH_TRY(rh_results_begin(folder, inputs, RH_NEW_RUN, observer, error));
        *saved = RH_ITEM_GRAPH;
    }
    rh_calibration_run_options quick = {inputs->graph->ranks, options.device, .is_quick = true};
    RH_TRY(rh_run_calibration(&quick, &request->launch, observer, inputs, error));
    RH_TRY(is_measured ? rh_results_save_calibration(folder, inputs, error)
                       : rh_results_begin(folder, inputs, RH_NEW_RUN, observer, error));
    return rh_inputs_bind(inputs, &options, observer, error);
}

/* The step as one of a loop, unless the user gives a number of steps, or a timer that starts each
 * step from a barrier. */
static rh_problem problem_to_search(const rh_request *request, const rh_inputs *inputs) {
    rh_problem problem = inputs->problem;
    if (!request->input.steps && !rh_timer_named(request->timer)->starts_together)
        problem.options.steps = (int)fmin(
            inputs->loop.options.steps,
            fmax(LEAST_LOOP_STEPS, CHEAP_SIMULATION_US / rh_simulation_cost_us(&problem)));
    return problem;
}

/* Rules are for the folder's page, and are left out where they would take long. */
static bool add_quick_rules(const rh_request *request, const rh_inputs *inputs,
                            rh_search_result *search, rh_error *error) {
    rh_rules_options options = {.seconds = PART_FOR_RULES * rh_search_limit_s(&request->search),
                                .only_if_quick = true,
                                .seed = request->search.seed,
                                .jobs = request->search.jobs};
    rh_path path = rh_item_path(request->output, RH_ITEM_RULES);
    RH_CLEANUP(rh_rules_free) rh_rules rules = {0};
    RH_TRY(rh_run_rules(inputs->problem, search, &options, &request->observer, &rules, error));
    return !rules.observation_count || rh_save_rules(&rules, inputs->graph, path.text, error);
}

/* What a pass through the search and the validation leaves. The schedules that it times may lie in
 * an earlier pass. */
typedef struct {
    rh_refit_result refit; /* that came before it; empty in the first */
    rh_search_result search;
    rh_validation validation;
} pass;

typedef struct {
    const rh_request *request;
    rh_folder_lock lock;
    rh_inputs inputs;
    pass passes[1 + MOST_REFITS];
    int last; /* of the passes that were validated */
    /* The last of the graph, the machine and the search that the folder was given, or RH_ITEM_COUNT
     * once there is no stage left to go on with. */
    rh_item saved;
} tuning;

static void close_tuning(tuning *t) {
    for (pass *p = t->passes; p < t->passes + RH_COUNT(t->passes); p++) {
        rh_validation_free(&p->validation);
        rh_search_result_free(&p->search);
        rh_refit_free(&p->refit);
    }
    rh_inputs_free(&t->inputs);
    rh_folder_lock_release(&t->lock);
}

static void print_text(const tuning *t, rh_text *text) {
    const rh_graph *graph = t->inputs.graph;
    const char *folder = t->request->output;
    const pass *last = &t->passes[t->last];
    const rh_search_result *search = &last->search;
    for (const pass *p = t->passes + 1; p <= last; p++) rh_refit_describe(&p->refit, text);
    rh_text_format(text, "%s on %d rank%s: simulated %s%ld schedules in %.1f s.\n", graph->name,
                   graph->ranks, graph->ranks == 1 ? "" : "s",
                   search->evaluated == search->space.counted ? "all " : "", search->evaluated,
                   search->seconds);
    rh_search_describe_savings(search, graph, text);
    rh_search_describe_shortage(search, text);
    rh_print_verdict(&last->validation, graph, text);
    rh_assumptions_print(&search->assumptions, text);
    if (folder) rh_text_format(text, "The page is %s\n", rh_item_path(folder, RH_ITEM_PAGE).text);
}

static void write_json(const tuning *t, rh_writer *output) {
    const pass *last = &t->passes[t->last];
    rh_write_object(output, NULL, RH_MULTILINE);
    rh_search_write(&last->search, t->inputs.graph, output, "search");
    rh_validation_write(&last->validation, t->inputs.graph, output, "validate");
    rh_write_list(output, "refits", RH_MULTILINE);
    for (const pass *p = t->passes + 1; p <= last; p++) rh_refit_write(&p->refit, output, NULL);
    rh_write_list_end(output);
    rh_write_object_end(output);
}

static bool search(tuning *t, pass *p, rh_search_options options, rh_error *error) {
    const rh_request *request = t->request;
    rh_problem problem = problem_to_search(request, &t->inputs);
    options.part_for_later = RH_PART_FOR_FINALISTS + (request->output ? PART_FOR_RULES : 0);
    return rh_run_search(&problem, &t->inputs.calibration, options, &request->observer, &p->search,
                         error);
}

static bool validate(tuning *t, pass *p, rh_validation_options *options, rh_error *error) {
    *options = rh_request_validation(t->request, t->request->output);
    options->evaluator.engine = rh_search_result_engine(&p->search);
    return rh_run_validation(options, &t->inputs, &t->request->observer, &p->validation, error);
}

static bool run_first_pass(tuning *t, bool *is_saved, rh_error *error) {
    const rh_request *request = t->request;
    const char *folder = request->output;
    pass *p = t->passes;
    RH_TRY(get_problem(request, &t->inputs, &p->search, &t->saved, error));
    t->saved = RH_ITEM_MACHINE;
    if (rh_should_stop(&request->observer)) return RH_FAIL(error, "interrupted");

    rh_search_options searching = request->search;
    searching.spent_s = t->inputs.spent_s;
    RH_TRY(search(t, p, searching, error));
    RH_TRY(rh_results_save_search(folder, t->inputs.graph, &p->search, error));
    t->saved = RH_ITEM_SEARCH;
    if (folder) RH_TRY(add_quick_rules(request, &t->inputs, &p->search, error));

    rh_validation_options options;
    RH_TRY(rh_take_finalists(&t->inputs, &p->search, request->search.top, request->search.jobs,
                             &request->observer, &p->validation, error));
    RH_TRY(validate(t, p, &options, error));
    t->saved = RH_ITEM_COUNT;
    *is_saved = rh_results_save_validation(folder, t->inputs.graph, &p->validation, &p->search,
                                           options.unfinished.text, error);
    return true;
}

/* The error of the winner, or of the median candidate. 0 where no refit could learn from it. */
static double error_to_mend(const rh_validation *validation) {
    int winner = rh_validation_judge(validation).winner;
    if (validation->meaningless || validation->timer->sees_operation_only || winner == RH_NONE ||
        rh_validation_fault(validation) || validation->rounds.candidate_count < LEAST_TO_REFIT)
        return 0;
    return fmax(rh_comparison_error(rh_validation_compare(validation, winner)),
                rh_validation_accuracy(validation).median_error);
}

static bool refit(tuning *t, const rh_validation *validation, rh_refit_result *result,
                  rh_error *error) {
    const rh_request *request = t->request;
    int count = validation->rounds.candidate_count;
    rh_timed_schedules timed = {validation->timer->starts_together ? 1 : validation->steps, count,
                                validation->schedules, RH_NEW(&result->arena, double, count),
                                RH_NEW(&result->arena, double, count)};
    RH_TRY(rh_arena_ok(&result->arena, error));
    for (int i = 0; i < count; i++) {
        rh_estimate time = rh_validation_compare(validation, i).measured_us;
        timed.times_us[i] = fmax(1e-6, time.median);
        timed.errors[i] = (time.high - time.low) / 4 / timed.times_us[i];
    }
    double seconds = request->search.seconds > 0 ? request->search.seconds : RH_DEFAULT_SECONDS;
    rh_refit_options options = {PART_FOR_REFIT * seconds, .seed = request->search.seed};
    return rh_refit(t->inputs.graph, &t->inputs.machine, &t->inputs.calibration, &timed, options,
                    &request->observer, result, error);
}

/* The last winner runs again, since times compare only within a launch. */
static bool take_new_candidates(tuning *t, pass *p, const rh_validation *earlier, rh_error *error) {
    const rh_request *request = t->request;
    rh_schedule *schedules[RH_MAX_CANDIDATES];
    rh_schedule *winner = earlier->schedules[rh_validation_judge(earlier).winner];
    int count = 0, top = rh_top_count(request->search.top), teaching = top / 4;
    RH_TRY(rh_list_finalists(&t->inputs, &p->search, top - teaching, request->search.jobs,
                             &request->observer, schedules, &count, error));
    if (rh_find_schedule(schedules, count, winner) == count) {
        count -= count > top;
        schedules[count++] = winner;
    }
    RH_TRY(rh_add_teaching(&t->inputs, &p->search, (int)fmin(teaching, 1 + top - count),
                           request->search.seed, schedules, &count, error));
    return rh_take_schedules(schedules, count, &p->validation, error);
}

/* What the first pass found of forgotten dependences holds for the later ones too. */
static void inherit_checks(const rh_validation *first, rh_validation *later) {
    if (rh_validation_fault(later)) return;
    later->checks_dependences = first->checks_dependences;
    later->checked = first->checked;
    later->check_cut_short = first->check_cut_short;
    later->inputs_are_constant |= first->inputs_are_constant;
}

/* The folder keeps the last pass until this one is whole. */
static bool run_later_pass(tuning *t, pass *p, bool *is_saved, rh_error *error) {
    const rh_request *request = t->request;
    const char *folder = request->output;
    rh_search_options searching = request->search;
    searching.seconds = PART_FOR_NEW_SEARCH * rh_search_limit_s(&request->search);
    rh_validation_options options;
    RH_TRY(search(t, p, searching, error));
    RH_TRY(take_new_candidates(t, p, &p[-1].validation, error));
    RH_TRY(validate(t, p, &options, error));
    inherit_checks(&t->passes->validation, &p->validation);
    t->last++;
    *is_saved = rh_results_replace_figures(folder, &t->inputs, error) &&
                rh_results_save_refit(folder, &p->refit, error) &&
                rh_results_save_search(folder, t->inputs.graph, &p->search, error) &&
                (!folder || add_quick_rules(request, &t->inputs, &p->search, error)) &&
                rh_results_save_validation(folder, t->inputs.graph, &p->validation, &p->search,
                                           options.unfinished.text, error);
    return true;
}

/* Ends where the error is small, or where no other figures would predict better. */
static bool learn_from_errors(tuning *t, bool *is_saved, rh_error *error) {
    const rh_request *request = t->request;
    int most = request->refits < 0 ? DEFAULT_REFITS : request->refits;
    while (*is_saved && t->last < most && !rh_should_stop(&request->observer)) {
        pass *p = &t->passes[t->last + 1];
        double mistake = error_to_mend(&p[-1].validation);
        if (mistake <= LARGE_ERROR) break;
        rh_tell(&request->observer, RH_NOTE_STAGE, "the predictions were off by %.0f%%",
                100 * mistake);
        RH_TRY(refit(t, &p[-1].validation, &p->refit, error));
        if (!p->refit.moved_count) break;
        RH_TRY(run_later_pass(t, p, is_saved, error));
    }
    return true;
}

/* A failure in a later pass leaves the result of the one before it. */
static bool tune(tuning *t, rh_writer *output, rh_error *error) {
    const rh_request *request = t->request;
    bool is_saved = false;
    RH_TRY(rh_require_simulator(error));
    RH_TRY(rh_folder_lock_take(&t->lock, request->output, error));
    RH_TRY(run_first_pass(t, &is_saved, error));
    rh_error failure = {0};
    bool has_ended = !is_saved || learn_from_errors(t, &is_saved, &failure);
    if (failure.status != RH_OK) *error = failure;
    is_saved = is_saved && rh_save_results_page(request->output, error);
    if (rh_prints_json(request, is_saved, error))
        write_json(t, output);
    else
        print_text(t, &output->text);
    if (!has_ended)
        rh_error_append(error, "\nThe result is that of the last validation that ended.");
    return is_saved && has_ended && rh_validation_is_clean(&t->passes[t->last].validation, error);
}

/* After a failure, says how to go on from what was saved. */
static bool run(const rh_request *request, rh_writer *output, rh_error *error) {
    RH_CLEANUP(close_tuning) tuning t = {request, .saved = RH_ITEM_COUNT};
    bool ok = tune(&t, output, error);
    rh_item saved = t.saved;
    if (!request->output || saved == RH_ITEM_COUNT) return ok;
    rh_path typed = rh_path_as_typed(request->output);
    RH_CLEANUP(rh_text_free) rh_text command = {0};
    if (saved == RH_ITEM_SEARCH)
        rh_text_format(&command, "validate %s", typed.text);
    else
        rh_text_format(&command, "tune %s/%s -o %s", typed.text, rh_item_name(RH_ITEM_GRAPH),
                       typed.text);
    if (saved == RH_ITEM_MACHINE)
        rh_text_format(&command, " --machine %s/%s", typed.text, rh_item_name(RH_ITEM_MACHINE));
    rh_tell(
        &request->observer, RH_NOTE_STAGE,
        "the stages so far are saved; to go on, add any flags for the launch to:\n  rehearse %s",
        rh_text_string(&command));
    return false;
}

const rh_command rh_tune_command = {
    .name = "tune",
    .subject = "GRAPH",
    .usage = "[--machine M] [-o DIR]",
    .summary = "Measures, calibrates, searches and validates",
    .flags = RH_FLAGS_OUTPUT | RH_FLAGS_GRAPH | RH_FLAGS_SEARCH | RH_FLAGS_CANDIDATES |
             RH_FLAGS_ROUNDS | RH_FLAGS_TUNE,
    .run = run,
};
