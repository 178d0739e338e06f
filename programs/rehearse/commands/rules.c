/* rehearse rules: learns design rules from a results folder, and saves them there. */
#include "programs/rehearse/commands/command.h"
#include "validate/verdict/validation_findings.h"

enum { PREDICTED, MEASURED, EITHER };

/* A search's finalists are too few, and too much alike, to learn from. */
static bool holds_a_sample(const rh_json *validation, const rh_search_result *search) {
    int count = cJSON_GetArraySize(rh_json_at(validation->root, "candidates"));
    return count >= RH_LEAST_MEASURED && count > search->top.count + 1 &&
           !cJSON_IsTrue(rh_json_at(validation->root, "times_meaningless"));
}

static bool read_source(const rh_request *request, int *source, rh_error *error) {
    static const char *const names[] = {"predicted", "measured"};
    *source = request->times ? rh_words_find(RH_WORDS(names), request->times) : EITHER;
    if (*source >= 0) return true;
    RH_REFUSE(error, "--times cannot be \"%s\"", request->times);
    return rh_words_suggest(RH_WORDS(names), request->times, error);
}

static bool learn(const rh_request *request, rh_inputs *inputs, rh_search_result *search,
                  rh_rules *rules, rh_error *error) {
    const char *folder = request->input.subject;
    rh_path validation_path = rh_item_path(folder, RH_ITEM_VALIDATION);
    bool has_search = rh_is_results_folder(folder);
    int source = EITHER;
    RH_TRY(rh_refuse_trace(folder, error));
    RH_TRY(read_source(request, &source, error));
    bool has_validation = source != PREDICTED && rh_is_file(validation_path.text);
    if (source == MEASURED && !has_validation)
        return RH_REFUSE(error,
                         "%s: has no validate.json; \"rehearse validate %s --sample 60\" "
                         "measures schedules",
                         folder, rh_path_as_typed(folder).text);
    if (!has_search && !has_validation)
        return RH_REFUSE(error,
                         "%s: has no search.json; \"rehearse search -o\" makes a results "
                         "folder",
                         folder);
    const rh_problem *problem = &inputs->problem;
    RH_TRY(rh_folder_has_no_fault(folder, error));
    RH_TRY(rh_inputs_load(folder, &request->input, &request->observer, inputs, error));
    if (has_search)
        RH_TRY(rh_search_read(rh_item_path(folder, RH_ITEM_SEARCH).text, problem, search, error));
    if (has_validation) {
        RH_CLEANUP(rh_json_free) rh_json validation = {0};
        RH_TRY(rh_json_read(&validation, validation_path.text, error));
        RH_TRY(rh_json_format(&validation, validation.root, "validation"));
        if (source == MEASURED || !has_search || holds_a_sample(&validation, search))
            return rh_rules_from_validation(problem, &validation, rules);
    }
    rh_rules_options options = {request->search.evaluations, request->search.seconds,
                                .seed = request->search.seed, .jobs = request->search.jobs};
    RH_TRY(
        rh_search_read_sample(rh_item_path(folder, RH_ITEM_SAMPLE).text, problem, search, error));
    return rh_run_rules(*problem, search, &options, &request->observer, rules, error);
}

static bool run(const rh_request *request, rh_writer *output, rh_error *error) {
    RH_CLEANUP(rh_folder_lock_release) rh_folder_lock lock = {0};
    RH_CLEANUP(rh_inputs_free) rh_inputs inputs = {0};
    RH_CLEANUP(rh_search_result_free) rh_search_result search = {0};
    RH_CLEANUP(rh_rules_free) rh_rules rules = {0};
    const char *folder = request->input.subject;
    rh_path in_folder = rh_item_path(folder, RH_ITEM_RULES);
    RH_TRY(rh_request_check_output(request, request->output, error));
    RH_TRY(rh_request_check_output(request, request->csv, error));
    if (!request->output && rh_results_have_begun(folder))
        RH_TRY(rh_folder_lock_take(&lock, folder, error));
    RH_TRY(learn(request, &inputs, &search, &rules, error));
    RH_TRY(rh_save_rules(&rules, inputs.graph, request->output ? request->output : in_folder.text,
                         error));
    if (!request->output) RH_TRY(rh_renew_results_page(folder, error));
    if (request->csv) {
        RH_CLEANUP(rh_text_free) rh_text table = {0};
        rh_rules_tabulate(&rules, inputs.graph, &table);
        RH_TRY(rh_file_write(request->csv, &table, error));
    }
    if (request->json) rh_rules_write(&rules, inputs.graph, output, NULL);
    if (!request->json) rh_rules_describe(&rules, inputs.graph, &output->text);
    return true;
}

const rh_command rh_rules_command = {
    .name = "rules",
    .subject = "DIR",
    .usage = "[--csv FILE]",
    .summary = "Says what makes a schedule fast, as rules to apply by hand",
    .flags = RH_FLAGS_OUTPUT | RH_FLAGS_RULES,
    .own_help = {{"-o", "a file to save the JSON in (default: DIR/rules.json)"},
                 {"--evaluations",
                  "schedules to learn from (default: 2000, or what fits --seconds)"},
                 {"--seconds", "about how long the simulations may take (default: 20)"}},
    .run = run,
};
