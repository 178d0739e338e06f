/* Chooses the nodes of a reduced problem. They are a block, so that neighbours and small teams stay
 * together, and they hold the busiest rank. The others keep their own times too: an irregular job
 * needs schedules that bear with neighbours that are early or late.
 *
 * - A message that leaves the block takes the place of one that comes in. So a rank has as many
 *   neighbours as in the job, and a collective has the rounds and the sizes that it has among
 *   all ranks.
 * - The channel of a pipeline, whose ranks send only once they have received, is cut at the
 *   block's edge. A schedule that still deadlocks in the block is passed over; if the baseline
 *   does, so is the block.
 * - A topology is replaced by one switch, with links that are as much slower as it takes for the
 *   baseline to have its real time. That costs one simulation of the whole job.
 */
#include "simulate/folding/excerpt.h"
#include "simulate/folding/fold.h"

static const double TYPICAL_BYTES_PER_US = 1e4;

static double load_us(const rh_graph *graph, int rank) {
    double us = 0;
    for (const rh_op *op = graph->ops; op < graph->ops + graph->op_count; op++) {
        if (!rh_op_runs_on_rank(op, rank)) continue;
        us += rh_on_rank(op->time_us, rank);
        if (!op->channel) continue;
        const rh_message_index *side = rh_channel_side(op->channel, rh_op_sends(op));
        us += rh_channel_bytes(op->channel, side, rank) / TYPICAL_BYTES_PER_US;
    }
    return us;
}

static int busiest_rank(const rh_graph *graph) {
    int busiest = 0;
    double most_us = 0;
    for (int rank = 0; rank < graph->ranks; rank++) {
        double us = load_us(graph, rank);
        if (us <= most_us) continue;
        busiest = rank;
        most_us = us;
    }
    return busiest;
}

static bool is_open(const rh_op *op) {
    return rh_op_is_point_to_point(op) && op->channel->message_count && !op->channel->cyclic;
}

/* Whether ranks pass on what they get on the channel, as the stages of a pipeline do. Joining its
 * ends would make a ring, in which all wait, as they always would in NCCL's sends and receives.
 * `is_later` is scratch, by op. */
static bool is_chain(const rh_graph *graph, const rh_channel *channel, bool *is_later) {
    RH_EACH (index, graph->in_dependence_order) {
        const rh_op *op = &graph->ops[*index];
        if (rh_op_is_nccl(op) && op->channel == channel) return true;
        is_later[*index] = rh_op_is_wait(op) && graph->ops[op->target].channel == channel;
        RH_EACH (needed, op->needs) is_later[*index] |= is_later[*needed];
        if (is_later[*index] && op->channel == channel) return true;
    }
    return false;
}

const rh_graph *rh_graph_reduce(const rh_graph *graph, const rh_machine *machine, int ranks,
                                rh_arena *arena) {
    int per_node = machine->ranks_per_node, count = ranks / per_node;
    int *nodes = RH_NEW(arena, int, count);
    bool *chains = RH_NEW(arena, bool, graph->op_count);
    bool *is_later = RH_NEW(arena, bool, graph->op_count);
    if (arena->failed) return NULL;
    int first = busiest_rank(graph) / ranks * count;
    if (first + count > graph->ranks / per_node) first = graph->ranks / per_node - count;
    for (int i = 0; i < count; i++) nodes[i] = first + i;
    for (int op = 0; op < graph->op_count; op++)
        chains[op] = is_open(&graph->ops[op]) && is_chain(graph, graph->ops[op].channel, is_later);
    return rh_excerpt_build(&(rh_excerpt){graph, per_node, count, nodes, NULL, chains}, arena);
}

bool rh_may_hang_reduced(const rh_graph *graph) {
    for (int op = 0; op < graph->op_count; op++)
        if (is_open(&graph->ops[op])) return true;
    return false;
}
