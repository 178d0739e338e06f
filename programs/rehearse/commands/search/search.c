/* rehearse search, and rehearse merge */
#include "programs/rehearse/commands/search/search.h"
#include "emit/emit.h"
#include "programs/rehearse/commands/command.h"

#include <string.h>

static const double LEAST_GAIN = 1.005; /* that shows in two decimals */

static void print_text(const rh_search_result *search, const rh_inputs *inputs, rh_text *text) {
    const rh_candidate *best = &search->top.items[0];
    rh_text_format(text, "%s on %s: simulated %s%ld schedule%s in %.1f s\n", inputs->graph->name,
                   inputs->machine.name, search->evaluated == search->space.counted ? "all " : "",
                   search->evaluated, search->evaluated == 1 ? "" : "s", search->seconds);
    rh_search_describe_savings(search, inputs->graph, text);
    rh_prediction slow = search->baseline.prediction, fast = best->prediction;
    rh_text_format(text, "  baseline    %10.1f us\n  best        %10.1f us", slow.us, fast.us);
    if (search->needed_seconds > 0 && !rh_search_result_is_optimal(search) &&
        slow.us < LEAST_GAIN * fast.us)
        rh_text_format(text, "   too little was searched to tell");
    else if (fast.us > 0)
        rh_text_format(text, "   %.2f times as fast, predicted", slow.us / fast.us);
    rh_text_format(text, "\n  lower bound %10.1f us   ", search->lower_bound_us);
    rh_search_describe_optimality(search, inputs->graph, text);
    rh_text_format(text, "\n");
    rh_text_format(text,
                   "  intervals   %.1f to %.1f us for the baseline, %.1f to %.1f for the best\n",
                   slow.low_us, slow.high_us, fast.low_us, fast.high_us);
    if (search->evaluated != search->space.counted && search->space.counted)
        rh_text_format(text, "  space       %10ld distinct\n", search->space.counted);
    else if (search->evaluated != search->space.counted)
        rh_text_format(text, "  space       about 10^%.0f\n", search->space.log10);
    rh_search_describe_shortage(search, text);
    rh_text_format(text, "The best order (@ stream, / pieces):\n");
    rh_summarise_schedule(best->schedule, inputs->graph, text);
    rh_assumptions_print(&search->assumptions, text);
}

static void print(const rh_searched *searched, bool as_json, rh_writer *output) {
    if (as_json)
        rh_search_write(&searched->result, searched->inputs.graph, output, NULL);
    else
        print_text(&searched->result, &searched->inputs, &output->text);
}

static bool check_flags(const rh_request *request, rh_error *error) {
    if (request->search.resumes && !request->output)
        return RH_REFUSE(error, "--resume needs -o DIR, the folder that the search was saved in");
    if (request->shard && request->sweep)
        return RH_REFUSE(error, "--sweep compares whole searches, so it takes no --shard");
    if (request->shard && request->launch.launcher)
        return RH_REFUSE(error, "--launcher makes its own shards, so it takes no --shard");
    if (request->shard && rh_names_workload(request->input.subject))
        return RH_REFUSE(error,
                         "--shard needs a graph file, since each shard would measure other times; "
                         "\"rehearse measure %s -o FILE\" makes one",
                         rh_path_as_typed(request->input.subject).text);
    return true;
}

static bool search(const rh_request *request, rh_resumable_options options, rh_writer *output,
                   rh_error *error) {
    RH_CLEANUP(rh_folder_lock_release) rh_folder_lock lock = {0};
    RH_CLEANUP(rh_searched_free) rh_searched searched = {0};
    const rh_input_options *input = &request->input;
    const rh_observer *observer = &request->observer;
    rh_path folder;
    rh_path stop;
    if (request->shard) RH_TRY(rh_parse_shard(request->shard, &options.search.shard, error));
    if (request->output && request->shard && strcmp(request->shard, "auto") == 0) {
        folder = rh_shard_folder(request->output, options.search.shard.index);
        stop = rh_shard_stop_file(request->output);
        options.folder = folder.text;
        options.search.stop_file = stop.text;
    }
    RH_TRY(rh_folder_lock_take(&lock, options.folder, error));
    /* A workload would not measure the same again. */
    if (options.search.resumes && rh_names_workload(input->subject) &&
        rh_is_file(rh_item_path(options.folder, RH_ITEM_CHECKPOINT).text))
        RH_TRY(rh_inputs_load(options.folder, input, observer, &searched.inputs, error));
    else
        RH_TRY(rh_inputs_get(input, &request->launch, observer, &searched.inputs, error));
    bool ok = rh_search_resumably(options, observer, &searched, error);
    if (searched.has_result) print(&searched, rh_prints_json(request, ok, error), output);
    return ok;
}

static bool run_search(const rh_request *request, rh_writer *output, rh_error *error) {
    RH_TRY(check_flags(request, error));
    /* With a workload, the launcher is for measuring it. */
    bool has_shards = request->launch.launcher && !rh_names_workload(request->input.subject);
    rh_resumable_options options = {request->search, request->output,
                                    has_shards ? &request->launch : NULL, request->shard_flags};
    if (!request->sweep) return search(request, options, output, error);
    rh_sweep_options sweeping = {request->sweep, request->input, request->launch, options};
    RH_CLEANUP(rh_sweep_free) rh_sweep sweep = {0};
    bool ok = rh_run_sweep(&sweeping, &request->observer, &sweep, error);
    if (!sweep.has_result) return false;
    if (rh_prints_json(request, ok, error))
        rh_sweep_write(&sweep, output);
    else
        rh_sweep_print(&sweep, &output->text);
    return ok;
}

static bool run_merge(const rh_request *request, rh_writer *output, rh_error *error) {
    RH_CLEANUP(rh_folder_lock_release) rh_folder_lock lock = {0};
    RH_CLEANUP(rh_searched_free) rh_searched whole = {0};
    const char *folder = request->output;
    RH_TRY(rh_folder_lock_take(&lock, folder, error));
    RH_TRY(rh_merge_shards(request->paths, request->search.top, &request->observer, &whole, error));
    RH_TRY(rh_results_begin(folder, &whole.inputs, RH_NEW_RUN, &request->observer, error));
    RH_TRY(rh_searched_save(folder, &whole, error));
    print(&whole, request->json, output);
    return true;
}

const rh_command rh_search_command = {
    .name = "search",
    .subject = "GRAPH",
    .usage = "--machine M [-o DIR]",
    .summary = "Searches the schedules in simulation",
    .flags = RH_FLAGS_OUTPUT | RH_FLAGS_GRAPH | RH_FLAGS_SEARCH | RH_FLAGS_CANDIDATES |
             RH_FLAGS_SHARDS | RH_FLAGS_SWEEP,
    .run = run_search,
};

const rh_command rh_merge_command = {
    .name = "merge",
    .subject = "DIR...",
    .usage = "[-o DIR]",
    .summary = "Joins the shards of a search",
    .flags = RH_FLAGS_OUTPUT | RH_FLAGS_PATHS | RH_FLAGS_MERGE,
    .run = run_merge,
};
