/* rehearse refit: corrects a graph and a machine from timed schedules, and saves both. */
#include "programs/rehearse/commands/command.h"

static bool check_flags(const rh_request *request, bool is_folder, rh_error *error) {
    const char *subject = request->input.subject;
    RH_TRY(rh_refuse_trace(subject, error));
    if (is_folder && !request->measured && !rh_has_item(subject, RH_ITEM_VALIDATION))
        return RH_REFUSE(
            error, "%s: has no validate.json; \"rehearse validate %s --teach 16\" times schedules",
            subject, rh_path_as_typed(subject).text);
    if (is_folder) return true;
    if (rh_names_workload(subject))
        return RH_REFUSE(
            error, "%s: is no graph file; \"rehearse tune\" refits a workload by itself", subject);
    return request->measured || RH_REFUSE(error, "--measured is needed: a validate.json, or a file "
                                                 "with its \"steps\" and \"candidates\"");
}

static bool read_only(const char *only, rh_refit_options *options, rh_error *error) {
    static const char *const names[] = {"machine", "graph"};
    if (!only) return true;
    int row = rh_words_find(RH_WORDS(names), only);
    options->keeps_graph = row == 0;
    options->keeps_machine = row == 1;
    if (row >= 0) return true;
    RH_REFUSE(error, "--only cannot be \"%s\"", only);
    return rh_words_suggest(RH_WORDS(names), only, error);
}

static bool run(const rh_request *request, rh_writer *output, rh_error *error) {
    RH_CLEANUP(rh_folder_lock_release) rh_folder_lock lock = {0};
    RH_CLEANUP(rh_inputs_free) rh_inputs inputs = {0};
    RH_CLEANUP(rh_refit_free) rh_refit_result refit = {0};
    const rh_observer *observer = &request->observer;
    const char *subject = request->input.subject;
    bool is_folder = rh_is_folder(subject);
    const char *folder = request->output || !is_folder ? request->output : subject;
    RH_TRY(check_flags(request, is_folder, error));
    rh_refit_options options = {request->search.seconds, .seed = request->search.seed};
    RH_TRY(read_only(request->only, &options, error));
    RH_TRY(rh_folder_lock_take(&lock, folder, error));
    RH_TRY(is_folder ? rh_inputs_load(subject, &request->input, observer, &inputs, error)
                     : rh_inputs_get(&request->input, &request->launch, observer, &inputs, error));
    rh_timed_schedules timed = {0};
    rh_path own = rh_item_path(subject, RH_ITEM_VALIDATION);
    RH_TRY(rh_timed_schedules_read(request->measured ? request->measured : own.text, inputs.graph,
                                   &timed, &refit.arena, error));
    RH_TRY(rh_refit(inputs.graph, &inputs.machine, &inputs.calibration, &timed, options, observer,
                    &refit, error));
    if (refit.obstacle)
        return RH_REFUSE(error, "%s: nothing was changed. %s",
                         request->measured ? request->measured : own.text, refit.obstacle);

    bool is_in_place = folder && is_folder && rh_is_same_file(folder, subject);
    bool ok = (is_in_place && refit.is_repeated) ||
              (rh_results_begin(folder, &inputs, is_in_place ? RH_NEW_REFIT : RH_NEW_RUN, observer,
                                error) &&
               rh_results_save_refit(folder, &refit, error));
    if (request->json) {
        rh_refit_write(&refit, output, NULL);
        return ok;
    }
    rh_refit_describe(&refit, &output->text);
    rh_path typed = rh_path_as_typed(folder ? folder : "");
    if (!folder)
        rh_text_format(&output->text,
                       "Nothing was saved; -o DIR saves the graph and the machine.\n");
    else if (ok && refit.moved_count)
        rh_text_format(
            &output->text,
            "To search with the new figures:\n  rehearse search %s/%s --machine %s/%s -o %s\n",
            typed.text, rh_item_name(RH_ITEM_GRAPH), typed.text, rh_item_name(RH_ITEM_MACHINE),
            typed.text);
    return ok;
}

const rh_command rh_refit_command = {
    .name = "refit",
    .subject = "GRAPH|DIR",
    .usage = "[--machine M --measured FILE -o DIR]",
    .summary = "Corrects a graph's and a machine's figures from timed schedules",
    .flags = RH_FLAGS_OUTPUT | RH_FLAGS_REFIT,
    .own_help = {{"-o", "the folder for the new graph and machine (default: DIR itself)"},
                 {"--seconds", "about how long the fit may take (default: 10)"}},
    .run = run,
};
