/* rehearse advise */
#include "advise/advice.h"
#include "programs/rehearse/commands/command.h"
#include "report/report.h"

#include <stdio.h>

static const char PAGE[] = "advice.html";

static rh_path skeleton_path(const char *folder, int item) {
    return rh_path_format("%s/step-%d.c", folder, item + 1);
}

/* A skeleton that the user has begun to fill in is theirs, so none is written over. */
static bool save_skeletons(const rh_advice *advice, const char *folder, const rh_observer *observer,
                           int *saved, rh_error *error) {
    RH_CLEANUP(rh_arena_free) rh_arena arena = {0};
    rh_folder_names old = rh_folder_list(folder, "step-+([0-9]).c", &arena);
    RH_TRY(rh_arena_ok(&arena, error));
    if (old.count)
        RH_TRY(rh_previous_keep(folder, true, (rh_word_list){(const char **)old.items, old.count},
                                (rh_word_list){0}, observer, error));
    for (int i = 0; i < advice->worthwhile_count; i++) {
        RH_CLEANUP(rh_text_free) rh_text text = {0};
        if (!rh_advice_has_skeleton(advice, i)) continue;
        RH_TRY(rh_advice_write_skeleton(advice, i, &text, error));
        RH_TRY(rh_file_write(skeleton_path(folder, i).text, &text, error));
        ++*saved;
    }
    return true;
}

static bool save(const rh_advice *advice, const char *folder, const rh_observer *observer,
                 int *skeletons, rh_error *error) {
    rh_writer page = {0}, json = {0};
    rh_write_object(&page, NULL, RH_INLINE);
    rh_write_object(&page, "advice", RH_INLINE);
    rh_advice_write(advice, true, &page);
    rh_write_object_end(&page);
    rh_write_object_end(&page);
    RH_TRY(rh_page_save(&page, rh_path_join(folder, PAGE).text, error));
    rh_write_object(&json, NULL, RH_MULTILINE);
    rh_advice_write(advice, false, &json);
    rh_write_object_end(&json);
    RH_TRY(rh_writer_save(&json, rh_path_join(folder, "advice.json").text, error));
    return save_skeletons(advice, folder, observer, skeletons, error);
}

static void print(const rh_advice *advice, const char *folder, int skeletons, bool as_json,
                  rh_writer *output) {
    if (as_json) {
        rh_write_object(output, NULL, RH_MULTILINE);
        rh_advice_write(advice, false, output);
        if (folder) rh_write_string(output, "page", rh_path_join(folder, PAGE).text);
        rh_write_object_end(output);
        return;
    }
    rh_advice_print(advice, &output->text);
    if (folder)
        rh_text_format(&output->text, "\nThe page is %s\n", rh_path_join(folder, PAGE).text);
    if (folder && skeletons)
        rh_text_format(&output->text, "To take up change N with Rehearse, begin from %s/step-N.c\n",
                       folder);
    if (!folder)
        rh_text_format(&output->text,
                       "\nWith -o DIR you get a page with timelines, and each change as C.\n");
}

/* Before the program is run for it. */
static bool check_request(const rh_request *request, rh_inputs *inputs, rh_error *error) {
    const rh_input_options *input = &request->input;
    if (!request->command == !request->paths.count)
        return RH_REFUSE(
            error,
            "usage: rehearse advise PROFILE... [FLAG...], or rehearse advise [FLAG...] -- COMMAND");
    RH_TRY(rh_check_strong(input, error));
    if (!input->machine)
        return (!input->nodes && !input->ranks_per_node) ||
               RH_REFUSE(error, "--nodes and --ranks-per-node need --machine");
    RH_TRY(rh_inputs_read_machine(input, inputs, error));
    const rh_machine *machine = &inputs->machine;
    if (machine->topology.kind == RH_PLATFORM_FILE) RH_TRY(rh_require_simulator(error));
    return !input->ranks || !machine->nodes ||
           rh_machine_nodes_used(machine, input->ranks) <= machine->nodes ||
           RH_REFUSE(error,
                     "%s: too few nodes: %d ranks need %d at %d a node, but \"nodes\" is %d; "
                     "--nodes gives it more",
                     machine->source, input->ranks, rh_machine_nodes_used(machine, input->ranks),
                     machine->ranks_per_node, machine->nodes);
}

static bool run(const rh_request *request, rh_writer *output, rh_error *error) {
    RH_CLEANUP(rh_folder_lock_release) rh_folder_lock lock = {0};
    RH_CLEANUP(rh_inputs_free) rh_inputs inputs = {0};
    RH_CLEANUP(rh_inference_free) rh_inference inference = {0};
    RH_CLEANUP(rh_advice_free) rh_advice advice = {0};
    const rh_observer *observer = &request->observer;
    const char *folder = request->output ? request->output : request->command ? "advice" : NULL;
    rh_word_list paths = request->command ? (rh_word_list){&folder, 1} : request->paths;
    int wait_status = 0, skeletons = 0;
    RH_TRY(check_request(request, &inputs, error));
    if (request->command)
        RH_TRY(rh_run_traced(request->command, request->json, folder, observer, &lock, &wait_status,
                             error));
    else if (folder)
        RH_TRY(rh_folder_lock_take(&lock, folder, error));
    if (wait_status) {
        rh_explain_traced_failure(request->command, wait_status, observer, error);
        return rh_error_append(error, "; \"rehearse advise %s\" advises on that", folder);
    }
    RH_TRY(rh_run_inference(paths, &request->input, observer, &inference, error));
    RH_TRY(rh_advise(&advice, &inference, inputs.has_machine ? &inputs.machine : NULL,
                     &inputs.calibration, observer, error));
    if (inputs.has_machine)
        rh_warn_of_idle_nodes(&inputs.machine, rh_scenario_ranks(&advice.scenario), &request->input,
                              observer);
    bool is_saved = !folder || save(&advice, folder, observer, &skeletons, error);
    print(&advice, is_saved ? folder : NULL, skeletons, request->json, output);
    return is_saved;
}

const rh_command rh_advise_command = {
    .name = "advise",
    .usage = "[PROFILE...] [--machine M] [--ranks N] [-o DIR] [-- COMMAND]",
    .summary =
        "Predicts an unchanged program's run, and prices the changes that could be made to it",
    .flags = RH_FLAGS_OUTPUT | RH_FLAGS_PATHS | RH_FLAGS_COMMAND | RH_FLAGS_SCALE | RH_FLAGS_ADVISE,
    .own_help =
        {{"-o",
          "the folder for the page, and for a command's trace (default with a command: advice)"},
         {"--machine",
          "a machine file, or a name such as infiniband (default: what the profile shows)"}},
    .run = run,
};
