/* What a machine charges for ops, messages and the rounds of collectives. */
#include "model/machine/machine.h"

#include <math.h>

rh_machine rh_machine_blank(void) {
    rh_link link = rh_link_blank();
    return (rh_machine){
        .name = "machine",
        .nodes = 1,
        .work_noise = -1,
        .ranks_per_node = 1,
        .network = link,
        .intra_node = link,
        .gpu = {.graph_launch_us = -1, .copies_overlap = true, .copies_overlap_kernels = true},
        .nccl = {.launch_us = -1, .network = link, .intra_node = link}};
}

static int gpus_used_on_node(const rh_machine *machine, int ranks) {
    return (int)fmax(1, fmin(machine->gpu.per_node, fmin(machine->ranks_per_node, ranks)));
}

int rh_machine_gpu(const rh_machine *machine, int rank) {
    int gpus = gpus_used_on_node(machine, machine->ranks_per_node);
    return rh_machine_node(machine, rank) * gpus + rank % machine->ranks_per_node % gpus;
}

int rh_machine_gpu_count(const rh_machine *machine, int ranks) {
    return rh_machine_nodes_used(machine, ranks) * gpus_used_on_node(machine, ranks);
}

int rh_machine_ranks_per_gpu(const rh_machine *machine, int ranks) {
    return (int)ceil(fmin(machine->ranks_per_node, ranks) / gpus_used_on_node(machine, ranks));
}

const rh_link *rh_machine_link(const rh_machine *machine, const rh_message *message) {
    bool same_node =
        rh_machine_node(machine, message->from) == rh_machine_node(machine, message->to);
    return same_node && !message->leaves_node ? &machine->intra_node : &machine->network;
}

bool rh_machine_has_nccl(const rh_machine *machine) {
    const rh_nccl_costs *nccl = &machine->nccl;
    return nccl->launch_us >= 0 || nccl->kernel_us > 0 || nccl->share > 0 ||
           nccl->network.host.given || nccl->intra_node.host.given;
}

const rh_link *rh_machine_nccl_link(const rh_machine *machine, const rh_link *link) {
    const rh_nccl_costs *nccl = &machine->nccl;
    const rh_link *own = link == &machine->network ? &nccl->network : &nccl->intra_node;
    return own->host.given ? own : link;
}

rh_message_cost rh_machine_message_cost(const rh_machine *machine, const rh_op *op,
                                        const rh_message *message) {
    const rh_link *link = rh_machine_link(machine, message);
    double bytes = message->bytes / (1 + message->repeats);
    rh_message_cost each =
        op->via == RH_VIA_NCCL
            ? rh_link_nccl_cost(rh_machine_nccl_link(machine, link), bytes)
            : rh_link_cost(link, rh_machine_stages(machine) ? RH_HOST : op->memory, bytes);
    if (op->via == RH_VIA_NCCL) {
        each.both_ways = link->both_ways;
        each.ranks_to_fill = rh_link_ranks_to_fill(link, RH_DEVICE, bytes);
    }
    double *parts[] = {&each.signal_us, &each.wire_us, &each.latency_us, &each.send_us,
                       &each.receive_us};
    for (int i = 0; op->message_stretch != 0 && i < RH_COUNT(parts); i++)
        *parts[i] *= 1 + op->message_stretch;
    /* It stands for `1 + repeats` equal messages in a row, each of which waits for the one before.
     */
    int repeats = message->repeats;
    if (!repeats) return each;
    rh_message_cost all = each;
    all.wire_us += repeats * each.wire_us;
    all.send_us += repeats * each.send_us;
    all.receive_us += repeats * each.receive_us;
    /* A request, and an answer or a release, lie between one message and the next. */
    double signals_us =
        each.eager && each.buffered ? 0 : (2 - (each.eager || each.offered)) * each.signal_us;
    *(each.copied ? &all.receive_us : &all.latency_us) += repeats * (each.latency_us + signals_us);
    return all;
}

bool rh_machine_costs_as_previous(const rh_machine *machine, const rh_channel *channel,
                                  int message) {
    const rh_message *m = &channel->messages[message];
    return message && m->bytes == m[-1].bytes && m->repeats == m[-1].repeats && !channel->copying &&
           rh_machine_link(machine, m) == rh_machine_link(machine, m - 1);
}

double rh_machine_least_sending_us(const rh_machine *machine, const rh_op *op,
                                   const rh_message *message) {
    return fmax(0, rh_machine_message_cost(machine, op, message).wire_us -
                       rh_link_burst_us(rh_machine_link(machine, message)));
}

rh_transfer_cost rh_machine_copy_cost(const rh_machine *machine, rh_memory to) {
    const rh_gpu *gpu = &machine->gpu;
    rh_transfer_cost cost = gpu->copy_to[to];
    if (cost.bandwidth_bytes_per_s == 0)
        cost.bandwidth_bytes_per_s = gpu->copy_bandwidth_bytes_per_s;
    else if (gpu->copies_at_bytes_per_s > 0 && gpu->copy_bandwidth_bytes_per_s > 0)
        cost.bandwidth_bytes_per_s *= gpu->copy_bandwidth_bytes_per_s / gpu->copies_at_bytes_per_s;
    return cost;
}

double rh_machine_host_us(const rh_machine *machine, const rh_op *op, int rank) {
    if (rh_op_is_host_work(op)) return rh_on_rank(op->time_us, rank);
    if (!rh_op_is_on_stream(op)) return op->call_us;
    if (op->host_us >= 0) return op->host_us;
    bool has_own = rh_op_is_nccl(op) && machine->nccl.launch_us >= 0;
    return has_own ? machine->nccl.launch_us : machine->gpu.launch_us;
}

double rh_machine_stream_us(const rh_machine *machine, const rh_op *op, int rank) {
    if (rh_op_is_kernel(op)) return rh_on_rank(op->time_us, rank);
    if (rh_op_is_nccl(op)) return machine->nccl.kernel_us + op->call_us;
    if (!rh_op_is_copy(op)) return 0;
    rh_transfer_cost cost = rh_machine_copy_cost(machine, op->memory);
    double bytes = rh_on_rank(op->bytes, rank);
    return bytes > 0 ? cost.latency_us + rh_transfer_us(cost, bytes) : 0;
}

double rh_machine_packing_us(const rh_machine *machine, double bytes) {
    return rh_transfer_us(machine->intra_node.host, bytes);
}
