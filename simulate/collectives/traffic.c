/* Counts the blocks that must cross between a node's members of a team and the others. */
#include "simulate/collectives/traffic.h"

#include <math.h>

/* Where the ranks are no power of two, recursive halving deals the blocks out evenly among the
 * power below, and the spare ranks get theirs from those. */
static rh_node_traffic count_scattered_sums(int ranks, int own) {
    double each = ranks / exp2(floor(log2(ranks)));
    return (rh_node_traffic){fmax(0, ranks - own * each), each > 1 ? own * each / 2 : own};
}

/* The node has `own` members from place `first`. Those that are reduced cross as one. */
static rh_node_traffic count_blocks(const rh_collective_shape *shape, int first, int own) {
    double others = shape->ranks - own;
    bool has_root = shape->root >= first && shape->root < first + own;
    switch (shape->call) {
    case RH_BCAST: return (rh_node_traffic){has_root, !has_root};
    case RH_REDUCE: return (rh_node_traffic){!has_root, has_root};
    case RH_ALLREDUCE: return (rh_node_traffic){1, 1};
    case RH_SCAN:
    case RH_EXSCAN: return (rh_node_traffic){first + own<shape->ranks, first> 0};
    case RH_REDUCE_SCATTER: return count_scattered_sums(shape->ranks, own);
    case RH_GATHER: return has_root ? (rh_node_traffic){0, others} : (rh_node_traffic){own, 0};
    case RH_SCATTER: return has_root ? (rh_node_traffic){others, 0} : (rh_node_traffic){0, own};
    case RH_ALLGATHER: return (rh_node_traffic){own, others};
    case RH_ALLTOALL: return (rh_node_traffic){own * others, own * others};
    default: return (rh_node_traffic){0};
    }
}

rh_node_traffic rh_least_node_traffic(const rh_machine *machine, const rh_op *op, int rank) {
    const rh_membership *m = &op->memberships[rank];
    int node = rh_machine_node(machine, rank), own = 1;
    if (!m->shape.ranks || m->shape.bytes.each ||
        (m->place && rh_machine_node(machine, m->members[m->place - 1]) == node))
        return (rh_node_traffic){0};
    while (m->place + own < m->shape.ranks &&
           rh_machine_node(machine, m->members[m->place + own]) == node)
        own++;
    if (own == m->shape.ranks) return (rh_node_traffic){0};
    rh_node_traffic blocks = count_blocks(&m->shape, m->place, own);
    return (rh_node_traffic){blocks.out_bytes * m->shape.bytes.all,
                             blocks.in_bytes * m->shape.bytes.all};
}

/* Of the factors by which the machine's table stretches the call's messages. */
static double least_stretch(const rh_machine *machine, rh_call call, rh_call_form form) {
    const rh_collective_costs *costs = &machine->collectives;
    rh_collective_tables tables =
        rh_collective_tables_of(costs, call, rh_collective_known_form(costs, call, form));
    double least = tables.count < 2;
    for (int row = 0; tables.count == 1 && row < tables.items->count; row++)
        least = fmin(least, 1 + tables.items->sizes[row].message_stretch);
    return least;
}

/* Within each narrow range of sizes, the shorter time is put down to the larger size. */
static rh_least_call_cost least_over_sizes(const rh_machine *machine, const rh_op *op) {
    static const double STEP = 1.005, MOST_BYTES = 1e12;
    rh_least_call_cost least = {INFINITY, INFINITY};
    rh_message between_nodes = {.to = machine->ranks_per_node, .bytes = 1};
    double smaller_us = INFINITY;
    while (between_nodes.bytes < MOST_BYTES) {
        rh_message_cost cost = rh_machine_message_cost(machine, op, &between_nodes);
        double link_us = cost.wire_us / cost.ranks_to_fill;
        least.us_per_byte =
            fmin(least.us_per_byte, fmin(smaller_us, link_us) / between_nodes.bytes);
        least.latency_us = fmin(least.latency_us, cost.latency_us);
        smaller_us = link_us;
        between_nodes.bytes *= STEP;
    }
    return least;
}

rh_least_call_cost rh_least_call_cost_of(const rh_machine *machine, const rh_op *op) {
    rh_op plain = *op;
    plain.message_stretch = 0;
    plain.has_wait |= op->fuse != NULL; /* as its bucket may */
    double factor = op->call_factor *
                    fmin(least_stretch(machine, op->call, rh_machine_call_form(machine, op)),
                         least_stretch(machine, op->call, rh_machine_call_form(machine, &plain)));
    rh_least_call_cost least = least_over_sizes(machine, &plain);
    return (rh_least_call_cost){factor * least.us_per_byte, factor * least.latency_us};
}
