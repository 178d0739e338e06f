/* Saves the items of a results folder. */
#include "programs/rehearse/results/results.h"

#include <unistd.h>

static bool save_machine(const char *folder, const rh_inputs *inputs, const rh_text *platform,
                         rh_error *error) {
    rh_machine machine = inputs->machine;
    machine.topology.file = rh_path_format("%s", rh_item_name(RH_ITEM_TOPOLOGY));
    if (!machine.nodes) machine.nodes = rh_machine_node(&machine, inputs->graph->ranks - 1) + 1;
    if (platform->length)
        RH_TRY(rh_file_write(rh_item_path(folder, RH_ITEM_TOPOLOGY).text, platform, error));
    return rh_machine_save(&machine, &inputs->calibration,
                           rh_item_path(folder, RH_ITEM_MACHINE).text, error);
}

/* The folder has its own copy of a platform file, which is read before it could be moved aside. */
bool rh_results_begin(const char *folder, const rh_inputs *inputs, rh_new_results coming,
                      const rh_observer *observer, rh_error *error) {
    if (!folder) return true;
    const rh_topology *topology = &inputs->machine.topology;
    RH_CLEANUP(rh_text_free) rh_text platform = {0};
    if (inputs->has_machine && topology->kind == RH_PLATFORM_FILE)
        RH_TRY(rh_file_read(topology->file.text, &platform, error));
    RH_TRY(rh_results_put_aside(folder, coming, observer, error));
    if (inputs->has_machine) RH_TRY(save_machine(folder, inputs, &platform, error));
    return rh_graph_save(inputs->graph, rh_item_path(folder, RH_ITEM_GRAPH).text, error);
}

bool rh_results_save_calibration(const char *folder, const rh_inputs *inputs, rh_error *error) {
    return !folder || save_machine(folder, inputs, &(rh_text){0}, error);
}

bool rh_results_save_search(const char *folder, const rh_graph *graph,
                            const rh_search_result *search, rh_error *error) {
    if (!folder) return true;
    RH_TRY(rh_search_save_sample(search, graph, rh_item_path(folder, RH_ITEM_SAMPLE).text, error));
    rh_writer writer = {0};
    rh_search_write(search, graph, &writer, NULL);
    return rh_writer_save(&writer, rh_item_path(folder, RH_ITEM_SEARCH).text, error);
}

bool rh_results_save_refit(const char *folder, const rh_refit_result *refit, rh_error *error) {
    if (!folder) return true;
    rh_writer writer = {0};
    rh_refit_write(refit, &writer, NULL);
    return rh_writer_save(&writer, rh_item_path(folder, RH_ITEM_REFIT).text, error);
}

bool rh_results_replace_figures(const char *folder, const rh_inputs *inputs, rh_error *error) {
    static const rh_item kept[] = {RH_ITEM_MACHINE,    RH_ITEM_TOPOLOGY, RH_ITEM_GRAPH,
                                   RH_ITEM_SAMPLE,     RH_ITEM_SEARCH,   RH_ITEM_WINNER,
                                   RH_ITEM_VALIDATION, RH_ITEM_TIMELINES};
    if (!folder) return true;
    rh_path aside = rh_item_path(folder, RH_ITEM_UNREFITTED);
    bool is_first = !rh_is_folder(aside.text);
    RH_TRY(rh_folder_make(aside.text, error));
    for (int i = 0; is_first && i < RH_COUNT(kept); i++) {
        RH_CLEANUP(rh_text_free) rh_text text = {0};
        if (!rh_has_item(folder, kept[i])) continue;
        RH_TRY(rh_file_read(rh_item_path(folder, kept[i]).text, &text, error));
        RH_TRY(rh_file_write(rh_item_path(aside.text, kept[i]).text, &text, error));
    }
    unlink(rh_item_path(folder, RH_ITEM_RULES).text);
    RH_TRY(rh_results_save_calibration(folder, inputs, error));
    return rh_graph_save(inputs->graph, rh_item_path(folder, RH_ITEM_GRAPH).text, error);
}

bool rh_results_save_winner(const char *folder, const rh_graph *graph, const rh_schedule *winner,
                            rh_error *error) {
    if (!folder) return true;
    if (winner)
        return rh_schedule_save(winner, graph, rh_item_path(folder, RH_ITEM_WINNER).text, error);
    unlink(rh_item_path(folder, RH_ITEM_WINNER).text);
    return true;
}

/* Rules were learnt from every legal schedule, so after a fault they advise wrong ones. A search's
 * schedules are written again, since they carry the graph's record. */
static bool save_findings(const char *folder, const rh_graph *graph,
                          const rh_validation *validation, const rh_search_result *search,
                          rh_error *error) {
    bool has_fault = rh_validation_fault(validation) != NULL;
    if (has_fault) unlink(rh_item_path(folder, RH_ITEM_RULES).text);
    if (!has_fault && !validation->checked) return true;
    RH_TRY(rh_graph_save(graph, rh_item_path(folder, RH_ITEM_GRAPH).text, error));
    return !search || rh_results_save_search(folder, graph, search, error);
}

bool rh_results_save_validation(const char *folder, const rh_graph *graph,
                                const rh_validation *validation, const rh_search_result *search,
                                const char *unfinished, rh_error *error) {
    if (!folder) return true;
    RH_TRY(save_findings(folder, graph, validation, search, error));
    int winner = rh_validation_judge(validation).winner;
    RH_TRY(rh_results_save_winner(folder, graph,
                                  winner == RH_NONE ? NULL : validation->schedules[winner], error));
    rh_writer writer = {0};
    rh_validation_write(validation, graph, &writer, NULL);
    RH_TRY(rh_writer_save(&writer, rh_item_path(folder, RH_ITEM_VALIDATION).text, error));
    unlink(unfinished);
    writer = (rh_writer){0};
    rh_recordings_write(&validation->recordings, graph, &writer, NULL);
    return rh_writer_save(&writer, rh_item_path(folder, RH_ITEM_TIMELINES).text, error);
}
