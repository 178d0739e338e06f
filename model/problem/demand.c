/* Works out which parts of a machine a graph uses. */
#include "model/problem/demand.h"

#include <math.h>
#include <string.h>

static void offer(rh_largest_use *largest, int op, double bytes) {
    if (largest->op == RH_NONE || bytes > largest->bytes) *largest = (rh_largest_use){op, bytes};
}

/* An imported collective was fitted on the links that its machine has, and its rounds make up for
 * the others, as far as its table reaches. A calibration measures every link that its job uses. */
static bool is_paid_for(const rh_op *op, const rh_problem *problem,
                        const rh_calibration *calibration) {
    if (!rh_op_has_call(op) || calibration->setup.facts[RH_SETUP_MPI][0]) return false;
    const rh_collective_costs *costs = &problem->machine->collectives;
    rh_call_form form =
        rh_collective_known_form(costs, op->call, rh_machine_call_form(problem->machine, op));
    rh_collective_tables tables = rh_collective_tables_of(costs, op->call, form);
    if (!tables.count) return false;
    const rh_collective_table *largest = &tables.items[tables.count - 1];
    double measured_bytes =
        rh_collective_table_ranks(largest)
            ? largest->sizes[largest->count - 1].bytes
            : rh_calibration_sizes(calibration, "collectives.%s.%s", rh_call_name(op->call),
                                   rh_call_form_name(form))
                  .most;
    const rh_membership *end = op->memberships + problem->graph->ranks;
    for (const rh_membership *m = op->memberships; m < end; m++)
        if (m->shape.ranks && !m->place &&
            rh_team_block_bytes(&(rh_team){.shape = m->shape}) > measured_bytes)
            return false;
    return measured_bytes > 0 || rh_collective_table_ranks(largest);
}

static void add_messages(const rh_graph *graph, int op, const rh_machine *machine, bool is_paid,
                         rh_demand *demand) {
    const rh_channel *channel = graph->ops[op].channel;
    bool is_nccl = rh_op_is_nccl(&graph->ops[op]);
    rh_memory memory = rh_machine_stages(machine) && !is_nccl ? RH_HOST : graph->ops[op].memory;
    demand->mpi_reads_device |= !is_nccl && memory == RH_DEVICE;
    for (int m = 0; channel && m < channel->message_count; m++) {
        const rh_message *message = &channel->messages[m];
        bool is_within_node = rh_machine_link(machine, message) == &machine->intra_node;
        demand->packs |= channel->copying && channel->copying[m].packed_bytes > 0;
        if (is_within_node && message->from == message->to) {
            demand->sends_to_self = true;
            continue;
        }
        double bytes = message->bytes / (1 + message->repeats);
        rh_link_demand *used = &demand->links[is_within_node];
        bool has_own = is_nccl && used[2].link->host.given;
        demand->lends_link[is_within_node] |= is_nccl && !has_own && !is_paid;
        if (has_own) used += 2;
        offer(&used->from[has_own ? RH_HOST : memory], op, bytes);
        if (!is_paid) offer(&used->unpaid[has_own ? RH_HOST : memory], op, bytes);
    }
}

rh_demand rh_demand_of(const rh_problem *problem, const rh_calibration *calibration) {
    const rh_graph *graph = problem->graph;
    const rh_machine *machine = problem->machine;
    const rh_largest_use none = {RH_NONE, 0};
    rh_demand demand = {
        .links = {{"network", &machine->network, {none, none}, {none, none}},
                  {"intra_node", &machine->intra_node, {none, none}, {none, none}},
                  {"nccl.network", &machine->nccl.network, {none, none}, {none, none}},
                  {"nccl.intra_node", &machine->nccl.intra_node, {none, none}, {none, none}}},
        .copy_to = {none, none}};
    for (int index = 0; index < graph->op_count; index++) {
        const rh_op *op = &graph->ops[index];
        if (rh_op_has_call(op) && !rh_op_is_nccl(op)) demand.calls[op->call] = true;
        if (rh_op_sends(op))
            add_messages(graph, index, machine, is_paid_for(op, problem, calibration), &demand);
        if (!rh_op_is_on_stream(op) || (rh_op_is_staging(op) && !rh_machine_stages(machine)))
            continue;
        demand.uses_streams = true;
        demand.has_nccl |= rh_op_is_nccl(op);
        demand.captures |= rh_op_is_capturable(op);
        demand.has_kernels |= rh_op_is_kernel(op);
        demand.launches |= op->host_us < 0;
        for (int rank = 0; rh_op_is_copy(op) && rank < graph->ranks; rank++)
            offer(&demand.copy_to[op->memory], index, rh_on_rank(op->bytes, rank));
    }
    return demand;
}

static bool is_emulated(const char *device) { return device && strcmp(device, "emulated") == 0; }

bool rh_times_are_emulated(const rh_graph *graph, const rh_calibration *calibration) {
    return is_emulated(graph->origin.device) ||
           (rh_graph_first_gpu_user(graph) != RH_NONE &&
            is_emulated(calibration->setup.facts[RH_SETUP_DEVICE]));
}

double rh_measured_bytes(const rh_calibration *calibration, const rh_link_demand *demand,
                         rh_memory memory) {
    static const char *const curves[] = {"one_way", "gap", "gap_both_ways"};
    double bytes = 0;
    const char *whose = memory == RH_DEVICE && demand->link->device.given ? "device_" : "";
    for (int i = 0; i < RH_COUNT(curves); i++)
        bytes =
            fmax(bytes,
                 rh_calibration_sizes(calibration, "%s.%s%s", demand->key, whose, curves[i]).most);
    return bytes;
}

static bool check_link(const rh_machine *machine, const rh_calibration *calibration,
                       const rh_graph *graph, const rh_link_demand *demand, rh_memory memory,
                       rh_error *error) {
    const rh_link *link = demand->link;
    rh_largest_use largest = demand->unpaid[memory];
    bool is_network = link == &machine->network || link == &machine->nccl.network;
    if (largest.op == RH_NONE || (is_network && machine->topology.kind == RH_PLATFORM_FILE))
        return true;
    const char *op = graph->ops[rh_graph_owner(graph, largest.op)].name;
    const char *where = is_network ? "between nodes" : "within a node";
    if (!link->host.given)
        return RH_REFUSE(
            error,
            "%s: has no \"%s\", so the messages of \"%s\" %s would take no time; give "
            "it one, with \"latency_us\" and \"bandwidth_bytes_per_s\", or calibrate %s",
            machine->source, demand->key, op, where,
            is_network ? "on two nodes" : "with two ranks on a node");
    return rh_link_has_bandwidth(link, memory) ||
           largest.bytes <= rh_measured_bytes(calibration, demand, memory) ||
           RH_REFUSE(
               error,
               "%s: has no %s.%sbandwidth_bytes_per_s, so the %.0f bytes that \"%s\" sends %s "
               "would take no time; add that figure",
               machine->source, demand->key,
               memory == RH_DEVICE && link->device.given ? "device." : "", largest.bytes, op,
               where);
}

bool rh_problem_check_costs(const rh_problem *problem, const rh_calibration *calibration,
                            rh_error *error) {
    const rh_graph *graph = problem->graph;
    const rh_machine *machine = problem->machine;
    rh_demand demand = rh_demand_of(problem, calibration);
    for (rh_memory memory = RH_HOST; memory <= RH_DEVICE; memory++) {
        for (int i = 0; i < RH_COUNT(demand.links); i++)
            RH_TRY(check_link(machine, calibration, graph, &demand.links[i], memory, error));
        rh_largest_use copy = demand.copy_to[memory];
        if (copy.bytes > 0 && rh_machine_copy_cost(machine, memory).bandwidth_bytes_per_s == 0)
            return RH_REFUSE(
                error,
                "%s: has no gpu.copy_bandwidth_bytes_per_s, so the %.0f bytes that \"%s\" "
                "copies to the %s would take no time; add that figure",
                machine->source, copy.bytes, graph->ops[copy.op].name, rh_memory_name(memory));
    }
    return true;
}
