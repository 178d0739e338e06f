/* Works out which parts of a machine a graph uses. */
#include "model/demand.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static void offer(rh_largest *largest, int op, double bytes) {
    if (largest->op == RH_NONE || bytes > largest->bytes) *largest = (rh_largest){op, bytes};
}

static void add_messages(const rh_graph *graph, int op, const rh_machine *machine,
                         rh_demand *demand) {
    const rh_channel *channel = graph->ops[op].channel;
    rh_memory memory = rh_machine_stages(machine) ? RH_HOST : graph->ops[op].memory;
    for (int m = 0; channel && m < channel->message_count; m++) {
        const rh_message *message = &channel->messages[m];
        bool is_within_node = rh_machine_link(machine, message) == &machine->intra_node;
        demand->packs |= channel->copying && channel->copying[m].packed_bytes > 0;
        if (is_within_node && message->from == message->to)
            demand->sends_to_self = true;
        else
            offer(&demand->links[is_within_node].from[memory], op, message->bytes);
    }
}

static void add_stream_work(const rh_graph *graph, int index, rh_demand *demand) {
    const rh_op *op = &graph->ops[index];
    demand->uses_streams = true;
    demand->has_kernels |= op->kind == RH_OP_GPU;
    demand->launches |= op->host_us < 0;
    for (int rank = 0; op->kind == RH_OP_COPY && rank < graph->ranks; rank++)
        offer(&demand->copy_to[op->memory], index, rh_on_rank(op->bytes, rank));
}

rh_demand rh_demand_of(const rh_graph *graph, const rh_machine *machine) {
    const rh_largest none = {RH_NONE, 0};
    rh_demand demand = {.links = {{"network", &machine->network, {none, none}},
                                  {"intra_node", &machine->intra_node, {none, none}}},
                        .copy_to = {none, none}};
    for (int index = 0; index < graph->op_count; index++) {
        const rh_op *op = &graph->ops[index];
        if (op->kind == RH_OP_COLLECTIVE) demand.calls[op->call] = true;
        if (rh_op_has_messages(op) && op->kind != RH_OP_RECV)
            add_messages(graph, index, machine, &demand);
        if (rh_op_is_on_stream(op) && (!rh_op_is_staging(op) || rh_machine_stages(machine)))
            add_stream_work(graph, index, &demand);
    }
    return demand;
}

static bool is_emulated(const char *device) { return device && strcmp(device, "emulated") == 0; }

bool rh_machine_times_are_emulated(const rh_machine *machine, const rh_graph *graph) {
    return is_emulated(graph->origin.device) ||
           (rh_graph_first_gpu_user(graph) != RH_NONE &&
            is_emulated(machine->measured.facts[RH_SETUP_DEVICE]));
}

double rh_machine_measured_bytes(const rh_machine *machine, const rh_link *link, rh_memory memory) {
    static const char *const curves[] = {"one_way", "gap", "gap_both_ways"};
    const rh_evidence *evidence = &machine->evidence;
    double bytes = 0;
    for (int i = 0; i < RH_COUNT(curves); i++) {
        char name[sizeof evidence->series->name];
        snprintf(name, sizeof name, "%s.%s%s", link == &machine->network ? "network" : "intra_node",
                 memory == RH_DEVICE && link->device.given ? "device_" : "", curves[i]);
        const rh_series *series = rh_evidence_find(evidence, name);
        for (int s = 0; series && s < series->count; s++)
            bytes = fmax(bytes, evidence->samples[series->first + s].bytes);
    }
    return bytes;
}
