/* rehearse infer */
#include "advise/inference.h"
#include "programs/rehearse/commands/command.h"

#include <stdio.h>

static rh_path file_of(int step, const char *what) {
    return step ? rh_path_format("%s-%d.json", what, step + 1) : rh_path_format("%s.json", what);
}

/* Files that an earlier inference left would be taken for this one's. */
static bool save(const rh_inference *inference, const char *folder, rh_error *error) {
    for (int i = 0; i < RH_MOST_INFERRED_KINDS; i++) {
        const rh_inferred_step *step = &inference->steps[i];
        rh_path graph = rh_path_join(folder, file_of(i, "graph").text);
        rh_path polls = rh_path_join(folder, file_of(i, "as-traced").text);
        if (i >= inference->step_count) remove(graph.text);
        if (!step->has_polls) remove(polls.text);
        if (i < inference->step_count) RH_TRY(rh_graph_save(step->replay.graph, graph.text, error));
        if (step->has_polls)
            RH_TRY(rh_schedule_save(step->replay.schedule, step->replay.graph, polls.text, error));
    }
    return rh_machine_save(inference->machine, inference->calibration,
                           rh_item_path(folder, RH_ITEM_MACHINE).text, error);
}

static void write_step(const rh_inference *inference, int index, rh_writer *writer) {
    const rh_inferred_step *step = &inference->steps[index];
    const rh_step_kind *kind = &inference->run->kinds[step->kind];
    rh_write_string(writer, "graph", file_of(index, "graph").text);
    rh_write_number(writer, "count", kind->count);
    rh_write_measured(writer, "measured_us", kind->median_us);
    rh_write_measured(writer, "replayed_us", step->replayed_us);
    rh_write_number(writer, "ops", step->replay.graph->declared_count);
    rh_write_number(writer, "messages", step->messages);
    rh_write_number(writer, "bytes", step->bytes);
}

static void write_json(const rh_inference *inference, rh_writer *writer) {
    rh_write_object(writer, NULL, RH_MULTILINE);
    rh_write_number(writer, "ranks", rh_scenario_ranks(&inference->scenario));
    rh_write_number(writer, "profiled_ranks", inference->run->ranks);
    rh_write_number(writer, "steps", inference->run->step_count);
    rh_write_number(writer, "replayed_steps", inference->steps_in_a_row);
    write_step(inference, 0, writer);
    rh_write_list(writer, "kinds", RH_MULTILINE);
    for (int i = 0; i < inference->step_count; i++) {
        rh_write_object(writer, NULL, RH_INLINE);
        write_step(inference, i, writer);
        rh_write_object_end(writer);
    }
    rh_write_list_end(writer);
    rh_assumptions_write(&inference->assumptions, writer);
    rh_write_object_end(writer);
}

static void print(const rh_inference *inference, const char *folder, rh_text *text) {
    const rh_run *run = inference->run;
    int ranks = run->trace->world_size;
    rh_text_format(text, "%d rank%s, ", ranks, ranks == 1 ? "" : "s");
    if (run->repeats)
        rh_text_format(text, "%d steps\n\n", run->step_count);
    else
        rh_text_format(text, "%s\n\n",
                       run->is_marked ? "one step"
                                      : "no step that repeats, so the graph is the whole run");
    rh_text_format(text, "%-14s %7s %12s %12s %6s %9s\n", "graph", "steps", "median, us",
                   "replayed, us", "ops", "messages");
    for (int i = 0; i < inference->step_count; i++) {
        const rh_inferred_step *step = &inference->steps[i];
        rh_text_format(text, "%-14s %7d %12.1f %12.1f %6d %9.0f\n", file_of(i, "graph").text,
                       run->kinds[step->kind].count, run->kinds[step->kind].median_us,
                       step->replayed_us, step->replay.graph->declared_count, step->messages);
    }
    if (inference->steps->has_polls)
        rh_text_format(
            text,
            "\nThe program polls, which a baseline does not; as-traced.json is its schedule.\n");
    rh_assumptions_print(&inference->assumptions, text);
    rh_text_format(text, "\nThe graphs and machine.json are in %s\n", folder);
}

/* A graph that was measured or typed is not written over. */
static bool check_folder(const char *folder, rh_error *error) {
    RH_CLEANUP(rh_json_free) rh_json json = {0};
    rh_path graph = rh_item_path(folder, RH_ITEM_GRAPH);
    const char *name = rh_is_file(graph.text) && rh_json_read(&json, graph.text, &(rh_error){0})
                           ? cJSON_GetStringValue(rh_json_at(json.root, "name"))
                           : NULL;
    bool is_free = name ? strcmp(name, RH_INFERRED_NAME) == 0
                        : !rh_is_file(graph.text) && !rh_has_item(folder, RH_ITEM_MACHINE);
    return (is_free && !rh_has_item(folder, RH_ITEM_SEARCH)) ||
           RH_REFUSE(error,
                     "%s: holds a graph, a machine or results of another kind; name another folder",
                     folder);
}

static bool run(const rh_request *request, rh_writer *output, rh_error *error) {
    RH_CLEANUP(rh_folder_lock_release) rh_folder_lock lock = {0};
    RH_CLEANUP(rh_inference_free) rh_inference inference = {0};
    const char *folder = request->output ? request->output : "inferred";
    RH_TRY(rh_check_strong(&request->input, error));
    RH_TRY(check_folder(folder, error));
    RH_TRY(
        rh_run_inference(request->paths, &request->input, &request->observer, &inference, error));
    RH_TRY(rh_inference_add_steps(&inference, error) ||
           rh_error_locate(error, "%s", request->paths.items[0]));
    RH_TRY(rh_folder_lock_take(&lock, folder, error));
    RH_TRY(save(&inference, folder, error));
    if (request->json)
        write_json(&inference, output);
    else
        print(&inference, folder, &output->text);
    return true;
}

const rh_command rh_infer_command = {
    .name = "infer",
    .subject = "PROFILE...",
    .usage = "[-o DIR] [--ranks N]",
    .summary = "Finds the step in a trace or a GPU profile, and writes its graph",
    .flags = RH_FLAGS_OUTPUT | RH_FLAGS_PATHS | RH_FLAGS_SCALE,
    .own_help = {{"-o", "the folder for the graph and the machine (default: inferred)"}},
    .run = run,
};
