/* Reads and writes a machine file. Costs of zero are left out. */
#include "model/machine/file/file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COST(member) RH_MEMBER(rh_transfer_cost, member)
#define LINK(member) RH_MEMBER(rh_link, member)
#define GPU(member) RH_MEMBER(rh_gpu, member)
#define NCCL(member) RH_MEMBER(rh_nccl_costs, member)
#define DRAGONFLY(member) RH_MEMBER(rh_dragonfly, member)
#define PORTS .range = {1, 1024, true}

enum { MOST_NODES = 1 << 24 };

/* These keys differ from the link's own, so that replacing a figure in the text spares them. */
static const rh_file_field curves_at_fields[] = {
    {"us", COST(latency_us), RH_TIME_RANGE, .is_always_written = true},
    {"bytes_per_s", COST(bandwidth_bytes_per_s), RH_BANDWIDTH_RANGE}};

static const rh_file_field link_fields[] = {
    {"latency_us", LINK(host.latency_us), RH_TIME_RANGE, .is_always_written = true},
    {"bandwidth_bytes_per_s", LINK(host.bandwidth_bytes_per_s), RH_BANDWIDTH_RANGE},
    {"device", LINK(device), RH_FIELD_WORDS(rh_transfer_fields)},
    {"progress", LINK(async), RH_FIELD_WORDS(rh_progress_names), .is_always_written = true},
    {"rendezvous", LINK(rendezvous), RH_FIELD_WORDS(rh_rendezvous_names)},
    {"eager_limit_bytes", LINK(eager_limit_bytes), .range = {0, 1e30, true}},
    {"poll_us", LINK(poll_us), RH_TIME_RANGE},
    {"device_send_us", LINK(device_send_us), RH_TIME_RANGE},
    {"device_receive_us", LINK(device_receive_us), RH_TIME_RANGE},
    {"return_us", LINK(return_us), RH_TIME_RANGE},
    {"buffered_bytes", LINK(buffered_bytes), .range = {0, 1e30, true}},
    {"head_bytes", LINK(head_bytes), .range = {0, 1e30, true}},
    {"burst_bytes", LINK(burst_bytes), .range = {0, 1e12, false}},
    {"both_ways", LINK(both_ways), .range = {1, 100, false}},
    {"ranks_to_fill", LINK(ranks_to_fill), .range = {1, RH_MAX_RANKS, false}},
    {"send_slowdown", LINK(send_slowdown), .range = {0, RH_MAX_SLOWDOWN, false}},
    {"both_slowdown", LINK(both_slowdown), .range = {0, RH_MAX_SLOWDOWN, false}},
    {"receive_slowdown", LINK(receive_slowdown), .range = {0, RH_MAX_SLOWDOWN, false}},
    {"posts_progress", LINK(posts_progress)},
    {"in_order", LINK(in_order)},
    {"curves_at", LINK(curves_at[RH_HOST]), RH_FIELD_WORDS(curves_at_fields)},
    {"device_curves_at", LINK(curves_at[RH_DEVICE]), RH_FIELD_WORDS(curves_at_fields)},
    {"one_way", LINK(one_way[RH_HOST])},
    {"gap", LINK(gap[RH_HOST])},
    {"device_one_way", LINK(one_way[RH_DEVICE])},
    {"device_gap", LINK(gap[RH_DEVICE])},
    {"node_gap", LINK(node_gap[RH_HOST])},
    {"device_node_gap", LINK(node_gap[RH_DEVICE])},
    {"exchange", LINK(exchange)},
    {"send_overhead", LINK(send_overhead)},
    {"receive_overhead", LINK(receive_overhead)}};

static bool read_link(const rh_json *json, const cJSON *object, rh_link *link) {
    if (!object) return true;
    link->host.given = true;
    RH_TRY(rh_fields_read(json, object, RH_WORDS(link_fields), link));
    if (!link->device.given &&
        (link->one_way[RH_DEVICE].piece_count || link->gap[RH_DEVICE].piece_count ||
         link->node_gap[RH_DEVICE].piece_count))
        return RH_JSON_REFUSE(json, object, "a curve for device memory needs \"device\" beside it");
    return true;
}

/* The file must exist. Its path is made absolute. */
static bool set_file(rh_topology *topology, const char *path, rh_error *error) {
    topology->kind = RH_PLATFORM_FILE;
    if (!realpath(path, topology->file.text))
        return RH_REFUSE(error, "%s: cannot be read: %s", path, strerror(errno));
    return !rh_is_folder(path) ||
           RH_REFUSE(error, "%s: is a folder, not a SimGrid platform file", path);
}

static const char *const shape_names[] = {"dragonfly"};
static const rh_file_field dragonfly_fields[] = {
    {"shape", DRAGONFLY(shape), RH_FIELD_WORDS(shape_names), .is_always_written = true},
    {"nodes_per_switch", DRAGONFLY(nodes_per_switch), PORTS},
    {"switches_per_group", DRAGONFLY(switches_per_group), PORTS},
    {"links_between_switches", DRAGONFLY(links_between_switches), PORTS},
    {"links_between_groups", DRAGONFLY(links_between_groups), PORTS},
    {"hop_us", DRAGONFLY(hop_us), RH_TIME_RANGE, .is_always_written = true}};

static bool read_topology(const rh_json *json, const cJSON *item, rh_topology *topology) {
    if (!item) return true;
    if (cJSON_IsString(item)) {
        /* The path counts from the document's folder. */
        const char *name = item->valuestring, *slash = strrchr(json->source, '/');
        int folder_length = slash && *name != '/' ? (int)(slash + 1 - json->source) : 0;
        rh_path path = rh_path_format("%.*s%s", folder_length, json->source, name);
        return set_file(topology, path.text, json->error) || rh_json_locate(json, item);
    }
    if (!cJSON_IsObject(item))
        return RH_JSON_REFUSE(json, item,
                              "must be the name of a SimGrid platform file, or a \"shape\"");
    topology->kind = RH_DRAGONFLY;
    topology->dragonfly = (rh_dragonfly){.links_between_switches = 1, .links_between_groups = 1};
    RH_TRY(rh_json_keys(json, item, RH_WORDS(dragonfly_fields)));
    RH_TRY(rh_json_require(json, item, "shape"));
    RH_TRY(rh_json_word(json, rh_json_at(item, "shape"), RH_WORDS(shape_names), &(int){0}));
    RH_TRY(rh_json_require(json, item, "nodes_per_switch"));
    RH_TRY(rh_json_require(json, item, "switches_per_group"));
    return rh_fields_read(json, item, RH_WORDS(dragonfly_fields), &topology->dragonfly);
}

static const rh_file_field gpu_fields[] = {
    {"per_node", GPU(per_node), .range = {0, RH_MAX_RANKS, true}, .is_always_written = true},
    {"aware_mpi", GPU(aware_mpi), .is_always_written = true},
    {"mps", GPU(mps)},
    {"launch_us", GPU(launch_us), RH_TIME_RANGE},
    {"graph_launch_us", GPU(graph_launch_us), RH_TIME_RANGE},
    {"event_record_us", GPU(event_record_us), RH_TIME_RANGE},
    {"stream_wait_us", GPU(stream_wait_us), RH_TIME_RANGE},
    {"host_sync_us", GPU(host_sync_us), RH_TIME_RANGE},
    {"copy_bandwidth_bytes_per_s", GPU(copy_bandwidth_bytes_per_s), RH_BANDWIDTH_RANGE},
    {"copy_to_host", GPU(copy_to[RH_HOST]), RH_FIELD_WORDS(rh_transfer_fields)},
    {"copy_to_device", GPU(copy_to[RH_DEVICE]), RH_FIELD_WORDS(rh_transfer_fields)},
    {"copies_at_bytes_per_s", GPU(copies_at_bytes_per_s), RH_BANDWIDTH_RANGE},
    {"copies_keep_stream", GPU(copies_keep_stream)},
    {"copies_overlap", GPU(copies_overlap), .is_always_written = true},
    {"copies_overlap_kernels", GPU(copies_overlap_kernels), .is_always_written = true}};

static const rh_file_field nccl_link_fields[] = {
    {"latency_us", LINK(host.latency_us), RH_TIME_RANGE, .is_always_written = true},
    {"bandwidth_bytes_per_s", LINK(host.bandwidth_bytes_per_s), RH_BANDWIDTH_RANGE},
    {"curves_at", LINK(curves_at[RH_HOST]), RH_FIELD_WORDS(curves_at_fields)},
    {"one_way", LINK(one_way[RH_HOST])},
    {"gap", LINK(gap[RH_HOST])}};

_Static_assert(offsetof(rh_link, host) == 0, "a link is read as its first cost, with more fields");

static const rh_file_field nccl_fields[] = {
    {"launch_us", NCCL(launch_us), RH_TIME_RANGE},
    {"kernel_us", NCCL(kernel_us), RH_TIME_RANGE},
    {"share", NCCL(share), .range = {0, RH_MAX_NCCL_SHARE, false}},
    {"network", NCCL(network.host), RH_FIELD_WORDS(nccl_link_fields)},
    {"intra_node", NCCL(intra_node.host), RH_FIELD_WORDS(nccl_link_fields)}};

static bool read_nodes(const rh_json *json, const cJSON *object, int *nodes) {
    const cJSON *item = rh_json_at(object, "nodes");
    *nodes = 0;
    if (!item) return rh_json_at(object, "topology") || rh_json_require(json, object, "nodes");
    if (!cJSON_IsString(item)) return rh_json_int(json, item, 1, MOST_NODES, nodes);
    return strcmp(item->valuestring, "any") == 0 ||
           RH_JSON_REFUSE(json, item, "must be a number without quotes, or \"any\"");
}

/* A platform file's routes take the place of the network's latencies and bandwidths. NCCL's own
 * latency comes on top of theirs. */
static void yield_to_topology(rh_machine *machine) {
    if (machine->topology.kind != RH_PLATFORM_FILE) return;
    rh_link *link = &machine->network;
    link->host = (rh_transfer_cost){.given = true};
    link->device = (rh_transfer_cost){0};
    for (rh_memory memory = RH_HOST; memory <= RH_DEVICE; memory++)
        link->one_way[memory].piece_count = link->gap[memory].piece_count =
            link->node_gap[memory].piece_count = 0;
    link = &machine->nccl.network;
    link->host.bandwidth_bytes_per_s = 0;
    link->one_way[RH_HOST].piece_count = link->gap[RH_HOST].piece_count = 0;
}

static bool read_costs(const rh_json *json, const cJSON *object, rh_machine *machine) {
    const cJSON *name = rh_json_at(object, "name"), *gpu = rh_json_at(object, "gpu");
    RH_TRY(read_nodes(json, object, &machine->nodes));
    if (name) RH_TRY(rh_string_read(json, name, machine->name, sizeof machine->name));
    RH_TRY(read_topology(json, rh_json_at(object, "topology"), &machine->topology));
    RH_TRY(rh_json_int(json, rh_json_at(object, "ranks_per_node"), 1, RH_MAX_RANKS,
                       &machine->ranks_per_node));
    RH_TRY(read_link(json, rh_json_at(object, "network"), &machine->network));
    RH_TRY(read_link(json, rh_json_at(object, "intra_node"), &machine->intra_node));
    machine->gpu.per_node = gpu ? 1 : 0;
    if (gpu) RH_TRY(rh_fields_read(json, gpu, RH_WORDS(gpu_fields), &machine->gpu));
    const cJSON *nccl = rh_json_at(object, "nccl");
    if (nccl) RH_TRY(rh_fields_read(json, nccl, RH_WORDS(nccl_fields), &machine->nccl));
    RH_TRY(rh_collective_costs_from_json(json, rh_json_at(object, "collectives"),
                                         &machine->collectives));
    yield_to_topology(machine);
    RH_TRY(rh_json_number(json, rh_json_at(object, "work_noise"), (rh_range){0, 1, false},
                          &machine->work_noise));
    return rh_json_number(json, rh_json_at(object, "noise"), (rh_range){0, 1, false},
                          &machine->noise);
}

bool rh_machine_from_json(const rh_json *json, const cJSON *object, rh_machine *machine,
                          rh_calibration *calibration) {
    static const char *const keys[] = {
        "format",  "name",        "nodes", "ranks_per_node", "network",   "intra_node",
        "gpu",     "collectives", "noise", "measured",       "notes",     "placement",
        "samples", "topology",    "nccl",  "refit",          "work_noise"};
    rh_calibration unwanted;
    if (!calibration) calibration = &unwanted;
    memset(calibration, 0, sizeof *calibration);
    *machine = rh_machine_blank();
    snprintf(machine->source, sizeof machine->source, "%s", json->source);
    RH_TRY(rh_json_format(json, object, "machine"));
    RH_TRY(rh_json_keys(json, object, RH_WORDS(keys)));
    RH_TRY(read_costs(json, object, machine));
    RH_TRY(rh_calibration_from_json(json, object, calibration));
    RH_TRY(rh_setup_from_json(json, rh_json_at(object, "measured"), &calibration->setup));
    rh_machine_recover_fits(machine, calibration);
    return true;
}

static bool read_platform(const char *path, rh_machine *machine, rh_error *error) {
    const char *name = basename(path);
    *machine = rh_machine_blank();
    machine->nodes = 0;
    snprintf(machine->name, sizeof machine->name, "%.*s", (int)(strrchr(name, '.') - name), name);
    snprintf(machine->source, sizeof machine->source, "%s", path);
    RH_TRY(set_file(&machine->topology, path, error));
    yield_to_topology(machine);
    return true;
}

bool rh_machine_read(const char *path, rh_machine *machine, rh_calibration *calibration,
                     rh_error *error) {
    if (calibration) memset(calibration, 0, sizeof *calibration);
    if (rh_names_platform(path)) return read_platform(path, machine, error);
    RH_CLEANUP(rh_json_free) rh_json json = {0};
    RH_TRY(rh_json_read(&json, path, error));
    return rh_machine_from_json(&json, json.root, machine, calibration);
}

static void write_link(const rh_link *link, rh_writer *writer, const char *key) {
    rh_link blank = rh_link_blank();
    if (link->host.given)
        rh_fields_write(link, &blank, RH_WORDS(link_fields), writer, key, RH_MULTILINE);
}

void rh_machine_write(const rh_machine *machine, const rh_calibration *calibration,
                      rh_writer *writer, const char *key) {
    const rh_topology *topology = &machine->topology;
    rh_machine blank = rh_machine_blank();
    rh_write_object(writer, key, RH_MULTILINE);
    rh_write_string(writer, "format", "rehearse-machine/1");
    rh_write_string(writer, "name", machine->name);
    if (machine->nodes)
        rh_write_number(writer, "nodes", machine->nodes);
    else
        rh_write_string(writer, "nodes", "any");
    rh_write_number(writer, "ranks_per_node", machine->ranks_per_node);
    if (topology->kind == RH_PLATFORM_FILE)
        rh_write_string(writer, "topology", topology->file.text);
    if (topology->kind == RH_DRAGONFLY)
        rh_fields_write(&topology->dragonfly, &(rh_dragonfly){0}, RH_WORDS(dragonfly_fields),
                        writer, "topology", RH_MULTILINE);
    write_link(&machine->network, writer, "network");
    write_link(&machine->intra_node, writer, "intra_node");
    if (machine->gpu.per_node)
        rh_fields_write(&machine->gpu, &blank.gpu, RH_WORDS(gpu_fields), writer, "gpu",
                        RH_MULTILINE);
    if (rh_machine_has_nccl(machine))
        rh_fields_write(&machine->nccl, &blank.nccl, RH_WORDS(nccl_fields), writer, "nccl",
                        RH_MULTILINE);
    if (machine->noise > 0) rh_write_number(writer, "noise", machine->noise);
    if (machine->work_noise >= 0) rh_write_number(writer, "work_noise", machine->work_noise);
    if (calibration) rh_setup_write(&calibration->setup, writer, "measured");
    rh_collective_costs_write(&machine->collectives, !calibration, writer, "collectives");
    if (calibration) rh_calibration_write(calibration, writer);
    rh_write_object_end(writer);
}

bool rh_machine_save(const rh_machine *machine, const rh_calibration *calibration, const char *path,
                     rh_error *error) {
    rh_writer writer = {0};
    rh_machine_write(machine, calibration, &writer, NULL);
    return rh_writer_save(&writer, path, error);
}
