/* rehearse calibrate: measures this machine, or builds one from the outputs of benchmarks. */
#include "calibrate/fit/collective_fit.h"
#include "calibrate/import/import.h"
#include "emit/emit.h"
#include "model/machine/platform.h"
#include "programs/rehearse/commands/command.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* Stands for the bandwidth of a lone node's link, which a platform file cannot leave out. */
static const double BOUNDLESS_BYTES_PER_S = 1e18;

static bool names_machine(const char *word) {
    const char *suffix = strrchr(word, '.');
    if (suffix) return strcmp(suffix, ".json") == 0 || rh_names_platform(word);
    return !strchr(word, '/') && !rh_is_file(word);
}

static bool read_base(rh_inputs *inputs, const char *word, rh_error *error) {
    rh_path path;
    if (inputs->has_machine)
        return RH_REFUSE(error, "%s: --import takes only one machine, beside the tables", word);
    inputs->has_machine = true;
    return rh_find_machine(word, &path, error) &&
           rh_machine_read(path.text, &inputs->machine, &inputs->calibration, error);
}

static bool read_files(const rh_request *request, rh_inputs *inputs, rh_listings *tables,
                       rh_error *error) {
    for (int i = 0; i < request->import.files.count; i++) {
        const char *path = request->import.files.items[i];
        RH_TRY(names_machine(path) ? read_base(inputs, path, error)
                                   : rh_listings_read(tables, path, error));
    }
    int first_within_node = tables->count;
    for (int i = 0; i < request->import.intra_node.count; i++)
        if (!rh_listings_read(tables, request->import.intra_node.items[i], error)) return false;
    for (int i = 0; i < tables->count; i++) {
        rh_circumstances *run = &tables->items[i].run;
        if (i >= first_within_node) run->nodes = 1;
        if (request->import.memory && tables->items[i].via == RH_VIA_MPI)
            run->buffers =
                strcmp(request->import.memory, "host") == 0 ? RH_BUFFERS_HOST : RH_BUFFERS_DEVICE;
        if (request->input.ranks && !tables->items[i].states_ranks)
            run->ranks = request->input.ranks;
        if (i >= first_within_node) run->ranks_per_node = run->ranks;
    }
    rh_settle_pairs(tables);
    return true;
}

/* The smallest machine on which the tables could have been measured. */
static void shape_after(const rh_listings *tables, rh_machine *machine) {
    const char *name = basename(tables->items[0].path);
    snprintf(machine->name, sizeof machine->name, "%.*s", (int)strcspn(name, "."), name);
    snprintf(machine->source, sizeof machine->source, "the imported machine");
    bool has_network = machine->network.host.given;
    machine->nodes = has_network ? 2 : 1;
    machine->ranks_per_node = has_network ? 1 : 2;
    for (int i = 0, most_ranks = 0; i < tables->count; i++) {
        const rh_circumstances *run = &tables->items[i].run;
        bool is_placed = run->ranks_per_node || run->nodes > 1;
        if (tables->items[i].kind != RH_TIMES_COLLECTIVE || run->ranks <= most_ranks ||
            (has_network && !is_placed))
            continue;
        most_ranks = run->ranks;
        machine->ranks_per_node = run->nodes ? (run->ranks - 1) / run->nodes + 1 : 1;
        if (run->ranks_per_node) machine->ranks_per_node = run->ranks_per_node;
        machine->nodes =
            (int)fmax(1 + has_network, ceil((double)run->ranks / machine->ranks_per_node));
    }
}

static void add_gpus(const rh_listings *tables, rh_machine *machine, rh_calibration *calibration) {
    bool has_device_table = false;
    for (const rh_listing *table = tables->items; table && table < tables->items + tables->count;
         table++) {
        if (!rh_listing_is_usable(table) || rh_listing_memory(table) != RH_DEVICE) continue;
        has_device_table = true;
        machine->gpu.aware_mpi |= table->via == RH_VIA_MPI;
    }
    if (!has_device_table || machine->gpu.per_node) return;
    machine->gpu.per_node = machine->ranks_per_node;
    rh_calibration_note(
        calibration, "gpu: one for each rank is assumed; missing: what launches and copies cost");
}

static bool has_links(const rh_listings *tables) {
    for (int i = 0; i < tables->count; i++)
        if (rh_listing_is_usable(&tables->items[i]) && tables->items[i].kind != RH_TIMES_COLLECTIVE)
            return true;
    return false;
}

static bool apply_tables(const rh_request *request, rh_inputs *inputs, const rh_listings *tables,
                         rh_error *error) {
    rh_machine *machine = &inputs->machine;
    rh_calibration *calibration = &inputs->calibration;
    RH_TRY(rh_note_tables(tables, calibration, error));
    RH_TRY(rh_import_links(tables, request->import.eager_limit_bytes, machine, calibration, error));
    RH_TRY(rh_import_pairs(tables, machine, calibration, error));
    if (has_links(tables)) RH_TRY(rh_fit_collectives_again(machine, error));
    if (tables->count && !inputs->has_machine) shape_after(tables, machine);
    bool has_gpu_a_rank =
        machine->gpu.per_node == machine->ranks_per_node && machine->gpu.launch_us == 0;
    rh_size_machine(&request->input, machine);
    if (has_gpu_a_rank) machine->gpu.per_node = machine->ranks_per_node;
    add_gpus(tables, machine, calibration);
    if (tables->count) rh_note_missing_links(machine, calibration);
    return rh_import_collectives(tables, machine, calibration, error) &&
           (!tables->count || rh_import_check(machine, calibration, tables->items->path, error));
}

static bool import(const rh_request *request, rh_inputs *inputs, rh_error *error) {
    rh_listings tables = {.ranks = request->input.ranks};
    if (request->launch.launcher)
        return RH_REFUSE(error, "--import runs nothing, so it takes no --launcher");
    inputs->machine = rh_machine_blank();
    bool ok = read_files(request, inputs, &tables, error) &&
              apply_tables(request, inputs, &tables, error);
    rh_arena_free(&tables.arena);
    return ok;
}

static bool make_machine(const rh_request *request, rh_inputs *inputs, rh_error *error) {
    if (request->import.files.count || request->import.intra_node.count)
        return import(request, inputs, error);
    if (request->import.memory || request->import.eager_limit_bytes)
        return RH_REFUSE(error, "--memory and --eager-limit go with --import");
    rh_calibration_run_options options = {request->input.ranks, request->input.device,
                                          .seconds = request->search.seconds};
    RH_TRY(rh_run_calibration(&options, &request->launch, &request->observer, inputs, error));
    rh_size_machine(&request->input, &inputs->machine);
    return true;
}

/* A path that ends in ".xml" gets the machine as a SimGrid platform. */
static bool save_machine(const rh_inputs *inputs, const char *path, rh_error *error) {
    const rh_machine *machine = &inputs->machine;
    if (!rh_names_platform(path))
        return rh_machine_save(machine, &inputs->calibration, path, error);
    if (!machine->nodes && machine->topology.kind != RH_PLATFORM_FILE)
        return RH_REFUSE(error, "%s: has any number of nodes, but a platform has one; give --nodes",
                         machine->source);
    rh_transfer_cost cost = machine->network.host;
    if (machine->nodes > 1 && machine->topology.kind != RH_PLATFORM_FILE &&
        cost.bandwidth_bytes_per_s == 0)
        return RH_REFUSE(error,
                         "%s: has no network.bandwidth_bytes_per_s, which a platform of "
                         "several nodes needs",
                         machine->source);
    rh_platform_nodes nodes = {machine->nodes, machine->ranks_per_node,
                               cost.bandwidth_bytes_per_s > 0 ? cost.bandwidth_bytes_per_s
                                                              : BOUNDLESS_BYTES_PER_S,
                               rh_link_one_way_us(&machine->network, RH_HOST, 0)};
    RH_CLEANUP(rh_text_free) rh_text text = {0};
    RH_TRY(rh_platform_write(&machine->topology, &nodes, &text, error));
    return rh_file_write(path, &text, error);
}

static bool run(const rh_request *request, rh_writer *output, rh_error *error) {
    const char *path = request->output;
    rh_inputs inputs = {0};
    RH_TRY(rh_request_check_output(request, path, error));
    RH_TRY(make_machine(request, &inputs, error));
    bool ok = !path || save_machine(&inputs, path, error);
    if (rh_prints_json(request, ok, error))
        rh_machine_write(&inputs.machine, &inputs.calibration, output, NULL);
    else
        rh_summarise_machine(&inputs.machine, &inputs.calibration, &output->text);
    return ok;
}

const rh_command rh_calibrate_command = {
    .name = "calibrate",
    .usage = "[--import FILE...] -o FILE",
    .summary = "Measures this machine's links and GPUs, or imports benchmarks' outputs",
    .flags = RH_FLAGS_OUTPUT | RH_FLAGS_LAUNCH | RH_FLAGS_IMPORT,
    .own_help = {{"-o", "the machine file to write; a name in .xml gets a SimGrid platform"},
                 {"--seconds", "about how long it may take (default: 60)"}},
    .run = run,
};
