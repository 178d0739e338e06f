/* Lays out the simulated network's tables, once for all schedules. */
#include "simulate/core/network_tables.h"

#include "base/random.h"

#include <string.h>

enum { KNOWN_COSTS = 128, COSTS_AT_ONCE = 256 };

/* All that a message's costs depend on, within one op. */
typedef struct {
    const rh_link *link;
    double bytes;
    int repeats;
    rh_copying copying;
    rh_route_cost route;
} cost_key;

typedef struct {
    rh_simulation *simulation;
    const rh_graph *graph;
    const rh_machine *machine;
    struct rh_network *network;
    rh_arena *arena;
    int steps, request_count;
    bool unpacks; /* whether any receive does; which one takes a message depends on the schedule */
    rh_sim_cost *next_cost, *end_of_costs;
    struct known_cost {
        cost_key key;
        const rh_sim_cost *cost;
    } known[KNOWN_COSTS]; /* by hash, of the op at hand */
} layout;

/* Only MPI has requests. */
static int chain_count(const rh_op *op) {
    return rh_op_has_messages(op) && !rh_op_is_nccl(op) ? 1 + op->channel->sides_apart : 0;
}

/* NCCL's transfers come last, since they need no `arrivals`. */
static bool lay_out_ops(layout *l, rh_error *error) {
    struct rh_network *network = l->network;
    const rh_op *ops = l->graph->ops, *end = ops + l->graph->op_count;
    int ranks = l->graph->ranks, mpi_count = 0, nccl_op_count = 0;
    for (const rh_op *op = ops; op < end; op++) {
        if (rh_op_sends(op)) network->transfer_count += op->channel->message_count;
        if (rh_op_sends(op) && !rh_op_is_nccl(op)) mpi_count += op->channel->message_count;
        l->request_count += chain_count(op) * ranks;
        nccl_op_count += rh_op_is_nccl(op) * ranks;
        l->unpacks |= rh_op_only_receives(op) && op->packing_bytes_per_s > 0;
    }
    network->transfers = RH_NEW(l->arena, rh_transfer, network->transfer_count);
    rh_sim_request *requests = network->requests =
        RH_NEW(l->arena, rh_sim_request, l->request_count);
    rh_sim_nccl_op *nccl_ops = network->nccl_ops = RH_NEW(l->arena, rh_sim_nccl_op, nccl_op_count);
    network->arrivals = RH_NEW(l->arena, rh_ticks, mpi_count * l->steps);
    RH_TRY(rh_arena_ok(l->arena, error));
    l->simulation->event_capacity += nccl_op_count;
    rh_transfer *transfers[] = {
        [RH_VIA_MPI] = network->transfers, [RH_VIA_NCCL] = network->transfers + mpi_count};
    for (const rh_op *op = ops; op < end; op++) {
        if (!rh_op_has_messages(op)) continue;
        network->ops[op - ops] = (rh_op_traffic){op,
                                                 transfers[op->via],
                                                 requests,
                                                 requests + (op->channel->sides_apart ? ranks : 0),
                                                 nccl_ops,
                                                 (int)(op - ops),
                                                 .has_rounds = op->channel->sides_apart};
        if (rh_op_sends(op)) transfers[op->via] += op->channel->message_count;
        requests += (ptrdiff_t)chain_count(op) * ranks;
        if (rh_op_is_nccl(op)) nccl_ops += ranks;
    }
    return true;
}

static void add_packing(const rh_op *op, rh_sim_cost *cost) {
    cost->pack_cost = rh_packing_cost(op, cost->bytes);
    if (cost->eager || cost->copied || cost->offered) return;
    cost->head_duration = rint(cost->duration * fmin(1, cost->link->head_bytes / cost->bytes));
}

static void add_route(rh_route_cost route, double stretch, rh_sim_cost *cost) {
    route.latency_us *= 1 + stretch;
    cost->latency += rh_to_ticks(route.latency_us) * rh_latency_count(cost->repeats, cost->eager);
    cost->signal_latency += rh_to_ticks(route.latency_us);
    if (route.bandwidth_bytes_per_s > 0)
        cost->duration =
            rh_to_ticks((1 + stretch) * 1e6 * cost->bytes / route.bandwidth_bytes_per_s);
}

static rh_sim_cost cost_in_ticks(const layout *l, const rh_op *op, int index, const cost_key *key) {
    const rh_message *message = &op->channel->messages[index];
    rh_message_cost us = rh_machine_message_cost(l->machine, op, message);
    rh_sim_cost cost = {
        .link = key->link,
        .leaves_node = key->link == &l->machine->network,
        .via_nccl = rh_op_is_nccl(op),
        .bytes = message->bytes,
        .both_ways = us.both_ways,
        .ranks_to_fill = us.ranks_to_fill,
        .op = (int)(op - l->graph->ops),
        .in_second_chain = rh_channel_chain(op->channel, index, false),
        .repeats = message->repeats,
        .duration = rh_to_ticks(us.wire_us),
        .latency = rh_to_ticks(us.latency_us),
        .signal_latency = rh_to_ticks(us.signal_us),
        .pack_cost = rh_to_ticks(rh_machine_packing_us(l->machine, key->copying.packed_bytes)),
        .send_cost = rh_to_ticks(us.send_us),
        .receive_cost = rh_to_ticks(us.receive_us),
        .unpack_cost = rh_to_ticks(rh_machine_packing_us(l->machine, key->copying.unpacked_bytes)),
        .eager = us.eager,
        .buffered = us.buffered,
        .copied = us.copied,
        .offered = us.offered};
    if (op->packing_bytes_per_s > 0) add_packing(op, &cost);
    add_route(key->route, op->message_stretch, &cost);
    if (cost.via_nccl) return cost;
    if (us.held_part > 0) cost.held_duration = rh_later(1, rint(cost.duration * us.held_part));
    cost.taken = !key->link->posts_progress || us.receive_us > 0 || us.copied ||
                 key->link->return_us > 0 || rh_rounds_cost_hosts(op->round_cost) ||
                 (us.eager && !us.buffered) || cost.unpack_cost > 0 ||
                 (l->unpacks && rh_op_only_sends(op));
    l->network->is_free_to_hosts &= !cost.taken && cost.pack_cost == 0 && cost.send_cost == 0 &&
                                    !key->link->send_overhead.piece_count &&
                                    !key->link->receive_overhead.piece_count;
    return cost;
}

static bool are_same(const cost_key *a, const cost_key *b) {
    return a->link == b->link && a->bytes == b->bytes && a->repeats == b->repeats &&
           a->copying.packed_bytes == b->copying.packed_bytes &&
           a->copying.unpacked_bytes == b->copying.unpacked_bytes &&
           a->route.latency_us == b->route.latency_us &&
           a->route.bandwidth_bytes_per_s == b->route.bandwidth_bytes_per_s;
}

/* Most messages cost what a recent one did, and share its entry. NULL on failure. */
static const rh_sim_cost *find_cost(layout *l, const rh_op *op, int index, rh_error *error) {
    const rh_message *message = &op->channel->messages[index];
    rh_engine *engine = &l->simulation->engine;
    int from = l->network->nodes[message->from], to = l->network->nodes[message->to];
    bool leaves_node = from != to || message->leaves_node;
    cost_key key = {leaves_node ? &l->machine->network : &l->machine->intra_node, message->bytes,
                    .repeats = message->repeats};
    if (op->channel->copying) key.copying = op->channel->copying[index];
    if (rh_engine_is_routed(engine, from, to) &&
        !engine->table->route(engine, from, to, &key.route, error))
        return NULL;
    uint64_t bits = 0;
    memcpy(&bits, &(double){key.bytes + key.route.latency_us}, sizeof bits);
    struct known_cost *known = &l->known[rh_hash(bits, leaves_node) % KNOWN_COSTS];
    if (are_same(&known->key, &key)) return known->cost;
    if (l->next_cost == l->end_of_costs) {
        l->next_cost = RH_NEW(l->arena, rh_sim_cost, COSTS_AT_ONCE);
        if (!rh_arena_ok(l->arena, error)) return NULL;
        l->end_of_costs = l->next_cost + COSTS_AT_ONCE;
    }
    *l->next_cost = cost_in_ticks(l, op, index, &key);
    engine->longest_duration = rh_later(engine->longest_duration, l->next_cost->duration);
    *known = (struct known_cost){key, l->next_cost++};
    return known->cost;
}

/* Until the queues are made, an endpoint's counts say how long they must be. */
static void make_room(const layout *l, const rh_transfer *transfer) {
    const rh_sim_cost *cost = transfer->cost;
    rh_endpoint *sender = &l->network->endpoints[transfer->from];
    rh_endpoint *receiver = &l->network->endpoints[transfer->to];
    bool queues_signals = !cost->eager && (cost->link->in_order || cost->head_duration > 0);
    int signals = queues_signals ? l->steps : 0;
    sender->queued += cost->via_nccl ? 1 : l->steps + signals;
    receiver->queued += signals;
    sender->pending_count += !cost->eager || !cost->buffered;
    receiver->pending_count += !cost->eager;
    if (cost->taken) receiver->pending_count += cost->eager ? l->steps : 1;
    sender->ever_acts |= cost->pack_cost > 0;
}

/* Goes sender by sender, since a sender's messages are the most alike. */
static bool add_transfers(layout *l, rh_op_traffic *traffic, rh_error *error) {
    const rh_channel *channel = traffic->op->channel;
    bool has_rounds = false;
    memset(l->known, 0, sizeof l->known);
    for (int place = 0; place < channel->message_count; place++) {
        int m = channel->sent.messages[place];
        const rh_message *message = &channel->messages[m];
        const rh_sim_cost *cost = find_cost(l, traffic->op, m, error);
        RH_TRY(cost);
        traffic->transfers[m] =
            (rh_transfer){cost, (uint16_t)message->from, .to = (uint16_t)message->to};
        make_room(l, &traffic->transfers[m]);
        has_rounds |= message->round != channel->messages[0].round;
        traffic->needs_progress |= has_rounds || !cost->eager;
    }
    traffic->has_rounds |= has_rounds;
    for (int rank = 0; has_rounds && rank < l->graph->ranks; rank++)
        l->network->endpoints[rank].pending_count += chain_count(traffic->op);
    return true;
}

static bool make_queues(const layout *l, rh_error *error) {
    rh_endpoint *endpoints = l->network->endpoints, *end = endpoints + l->graph->ranks;
    int packet_count = 0, pending_count = 0;
    for (const rh_endpoint *endpoint = endpoints; endpoint < end; endpoint++) {
        packet_count += endpoint->queued;
        pending_count += endpoint->pending_count;
    }
    rh_packet *packets = RH_NEW(l->arena, rh_packet, packet_count);
    rh_packet *pending = RH_NEW(l->arena, rh_packet, pending_count);
    RH_TRY(rh_arena_ok(l->arena, error));
    for (rh_endpoint *endpoint = endpoints; endpoint < end; endpoint++) {
        endpoint->send_queue = packets;
        endpoint->pending = pending;
        endpoint->ever_acts |= endpoint->pending_count > 0;
        packets += endpoint->queued;
        pending += endpoint->pending_count;
    }
    /* Besides what can be pending: each rank's RH_ON_DEPARTURE, and each transfer's RH_ON_READY
     * or RH_ON_NCCL_MATCH. */
    l->simulation->event_capacity += pending_count + l->graph->ranks + l->network->transfer_count;
    return true;
}

bool rh_network_create(rh_simulation *simulation, rh_arena *arena, rh_error *error) {
    const rh_graph *graph = simulation->problem.graph;
    const rh_machine *machine = simulation->problem.machine;
    bool spans_nodes = simulation->engine.node_count > 1 || graph->is_folded;
    struct rh_network *network = simulation->network = RH_NEW(arena, struct rh_network, 1);
    rh_op_traffic *ops = RH_NEW(arena, rh_op_traffic, graph->op_count);
    RH_TRY(rh_arena_ok(arena, error));
    *network = (struct rh_network){
        .ops = ops,
        .widest_link = spans_nodes ? &machine->network : &machine->intra_node,
        .counts_traffic = rh_link_depends_on_traffic(&machine->network) ||
                          rh_link_depends_on_traffic(&machine->intra_node),
        .is_free_to_hosts = machine->network.posts_progress && machine->intra_node.posts_progress,
        .nodes = RH_NEW(arena, int, graph->ranks),
        .buckets = RH_NEW(arena, rh_token_bucket, simulation->engine.port_count),
        .endpoints = RH_NEW(arena, rh_endpoint, graph->ranks)};
    layout l = {simulation, graph, machine,
                network,    arena, .steps = simulation->problem.options.steps};
    RH_TRY(lay_out_ops(&l, error));
    for (int rank = 0; rank < graph->ranks; rank++)
        network->nodes[rank] = rh_machine_node(machine, rank);
    for (int op = 0; op < graph->op_count; op++)
        if (rh_op_sends(&graph->ops[op])) RH_TRY(add_transfers(&l, &ops[op], error));
    return make_queues(&l, error);
}

double rh_network_bytes(const rh_problem *problem, const rh_op *op) {
    enum { EVENT_BYTES = 16, MOST_COSTS_A_RANK = 32 /* in a collective call */ };
    double count = op->channel->message_count;
    double costs = rh_op_has_call(op) ? MOST_COSTS_A_RANK * problem->graph->ranks : count;
    size_t once = sizeof(rh_transfer) + sizeof(rh_packet) + EVENT_BYTES;
    size_t each_step = sizeof(rh_packet) + sizeof(rh_ticks);
    int steps = rh_op_is_nccl(op) ? 1 : problem->options.steps;
    return count * ((double)once + (double)each_step * steps) +
           fmin(costs, count) * sizeof(rh_sim_cost);
}

void rh_network_reset(rh_simulation *simulation, const rh_schedule *schedule,
                      const rh_selection *selection) {
    struct rh_network *network = simulation->network;
    for (int i = 0; network->counts_traffic && i < simulation->engine.port_count; i++)
        network->buckets[i] = (rh_token_bucket){.saved = INFINITY};
    for (int rank = 0; rank < simulation->problem.graph->ranks; rank++) {
        rh_endpoint *endpoint = &network->endpoints[rank];
        *endpoint = (rh_endpoint){.send_queue = endpoint->send_queue,
                                  .pending = endpoint->pending,
                                  .ever_acts = endpoint->ever_acts};
    }
    network->landed_count = network->due_count = 0;
    for (int i = 0; i < schedule->length; i++) {
        int receiver = schedule->order[i].op;
        const rh_op *op = network->ops[receiver].op;
        if (!op || !rh_op_receives(op)) continue;
        rh_op_traffic *sender =
            &network->ops[rh_op_sends(op) ? receiver : selection->partner[receiver]];
        int count = sender->op->channel->message_count;
        sender->receiver = receiver;
        network->due_count += count * simulation->problem.options.steps;
        for (rh_transfer *t = sender->transfers; t < sender->transfers + count; t++)
            t->posted = t->landed = t->unanswered = 0;
    }
}
