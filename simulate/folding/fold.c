/* Folds a problem, where that changes no time.
 *
 * A representative gets the same messages at the same times as each node of its class. But those
 * that come at one instant are taken by their senders' numbers, which differ from node to node.
 * That cannot show while taking a message costs nothing and no two nodes act on each other at once.
 * NCCL's two ends do, but its messages are queued in their senders' own order once the instant is
 * over, which cannot show unless one of them takes no time at all. */
#include "simulate/folding/fold.h"

#include "model/ticks.h"
#include "simulate/folding/excerpt.h"
#include "simulate/folding/symmetry.h"

enum { LEAST_RANKS = 8 };

static bool is_indifferent_to_ties(const rh_link *link) {
    return link->posts_progress && !link->in_order && !rh_link_costs_hosts(link) &&
           link->rendezvous <= RH_FETCHED && link->buffered_bytes < 0 &&
           !rh_link_depends_on_traffic(link);
}

static bool is_packed(const rh_channel *channel, int message) {
    return channel->copying &&
           channel->copying[message].packed_bytes + channel->copying[message].unpacked_bytes > 0;
}

static bool has_plain_messages(const rh_machine *machine, const rh_op *op) {
    for (int m = 0; op->channel && m < op->channel->message_count; m++) {
        if (rh_machine_costs_as_previous(machine, op->channel, m)) continue;
        const rh_message *message = &op->channel->messages[m];
        const rh_link *link = rh_machine_link(machine, message);
        rh_message_cost cost = rh_machine_message_cost(machine, op, message);
        if (op->via == RH_VIA_NCCL) {
            bool takes_time = rh_to_ticks(fmax(cost.latency_us, cost.wire_us)) > 0;
            if (!takes_time || rh_link_depends_on_traffic(link)) return false;
            continue;
        }
        bool costs_hosts = rh_rounds_cost_hosts(op->round_cost) || op->packing_bytes_per_s > 0 ||
                           is_packed(op->channel, m);
        if (!is_indifferent_to_ties(link) || costs_hosts) return false;
        if (link == &machine->network && rh_to_ticks(fmin(cost.latency_us, cost.signal_us)) == 0)
            return false;
    }
    return true;
}

static bool is_exact(const rh_graph *graph, const rh_machine *machine) {
    for (int op = 0; op < graph->op_count; op++)
        if (!has_plain_messages(machine, &graph->ops[op])) return false;
    /* What is a matter of the library, and not of one message, is the network's. */
    return machine->network.posts_progress;
}

bool rh_folding_find(const rh_graph *graph, const rh_machine *machine, int *ranks,
                     rh_error *error) {
    *ranks = 0;
    if (graph->ranks < LEAST_RANKS || machine->topology.kind != RH_ONE_SWITCH) return true;
    RH_CLEANUP(rh_arena_free) rh_arena scratch = {0};
    int class_count = rh_symmetry_find(graph, machine, &scratch).class_count;
    if (class_count && is_exact(graph, machine)) *ranks = class_count * machine->ranks_per_node;
    return rh_arena_ok(&scratch, error);
}

const rh_graph *rh_graph_fold(const rh_graph *graph, const rh_machine *machine, rh_arena *arena) {
    rh_symmetry symmetry = rh_symmetry_find(graph, machine, arena);
    if (!symmetry.class_count) return arena->failed ? NULL : graph;
    rh_excerpt excerpt = {graph, machine->ranks_per_node, symmetry.class_count,
                          symmetry.representatives, .class_of = symmetry.class_of};
    return rh_excerpt_build(&excerpt, arena);
}
