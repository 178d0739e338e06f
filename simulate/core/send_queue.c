/* Puts each rank's packets on its link one after another, as flows of the engine. */
#include "simulate/core/send_queue.h"

#include "simulate/core/noise.h"

#include <string.h>

/* A rank with at least FEWEST_TO_SHUFFLE messages waiting is in a crowd while each takes more than
 * CROWDED times what the ranks of its own node explain. In a random order one takes about two times
 * that. The rank shuffles them once the excess adds up to the time of PATIENCE messages. */
enum { FEWEST_TO_SHUFFLE = 16, CROWDED = 3, PATIENCE = 6 };
/* The parts of a message's time in which a seed is counted, so that a tick seldom changes it. */
enum { SEED_PARTS = 16 };

static rh_ticks sum_at(const rh_rate_sum *sum, rh_ticks now) {
    return sum->total + sum->rate * (now - sum->since);
}

static void set_rate(rh_rate_sum *sum, rh_ticks now, double rate) {
    *sum = (rh_rate_sum){sum_at(sum, now), now, rate};
}

rh_ticks rh_send_queue_lost(const rh_simulation *simulation, int rank) {
    return sum_at(&simulation->network->endpoints[rank].lost, rh_now(simulation));
}

static void set_loss(rh_endpoint *endpoint, rh_ticks now) {
    const rh_link *out = endpoint->sends_on;
    const rh_link *in = endpoint->receives_on;
    set_rate(&endpoint->lost, now,
             (out ? out->send_slowdown : 0) + (in ? in->receive_slowdown : 0) +
                 (out && in == out ? out->both_slowdown : 0));
}

/* As rh_port_of(). */
static int port_of(const rh_simulation *simulation, const rh_transfer *transfer, int rank) {
    return transfer->cost->leaves_node ? simulation->network->nodes[rank]
                                       : simulation->engine.node_count + rank;
}

/* `change` is 1 when the transfer takes to the link, and -1 when it has left. */
static void count_traffic(rh_simulation *simulation, const rh_transfer *transfer, int change) {
    struct rh_network *network = simulation->network;
    rh_ticks now = rh_now(simulation);
    rh_endpoint *receiver = &network->endpoints[transfer->to];
    bool receives = (receiver->incoming_count += change) > 0;
    if (simulation->slows_hosts && !transfer->cost->via_nccl) {
        receiver->mpi_incoming_count += change;
        network->endpoints[transfer->from].sends_on = change > 0 ? transfer->cost->link : NULL;
        receiver->receives_on = receiver->mpi_incoming_count ? transfer->cost->link : NULL;
        set_loss(&network->endpoints[transfer->from], now);
        set_loss(receiver, now);
    }
    set_rate(&receiver->incoming, now, receives);
    rh_token_bucket *bucket = &network->buckets[port_of(simulation, transfer, transfer->from)];
    bucket->sender_count += change;
    bucket->idle_since = now;
}

static bool has_data(const rh_transfer *transfer, rh_packet packet) {
    return packet.kind == RH_ON_ARRIVAL ||
           (packet.kind == RH_ON_RTS && transfer->cost->head_duration > 0);
}

static rh_ticks duration_of(const rh_transfer *transfer, rh_packet packet) {
    if (packet.kind == RH_ON_ARRIVAL)
        return transfer->cost->duration - transfer->cost->head_duration;
    return packet.kind == RH_ON_RTS ? transfer->cost->head_duration : 0;
}

/* Returns what is left of a time on the link after the port's savings are spent. */
static rh_ticks spend_burst(rh_simulation *simulation, const rh_transfer *transfer,
                            rh_ticks duration) {
    if (transfer->cost->link->burst_bytes == 0) return duration;
    rh_token_bucket *bucket =
        &simulation->network->buckets[port_of(simulation, transfer, transfer->from)];
    if (!bucket->sender_count)
        bucket->saved = fmin(rh_to_ticks(rh_link_burst_us(transfer->cost->link)),
                             bucket->saved + rh_now(simulation) - bucket->idle_since);
    rh_ticks spent = fmin(bucket->saved, duration);
    bucket->saved -= spent;
    return duration - spent;
}

static void send_next(rh_simulation *simulation, int rank) {
    struct rh_network *network = simulation->network;
    rh_endpoint *endpoint = &network->endpoints[rank];
    rh_packet packet = endpoint->send_queue[endpoint->left];
    const rh_transfer *transfer = &network->transfers[packet.subject];
    rh_flow flow = {port_of(simulation, transfer, transfer->from),
                    port_of(simulation, transfer, transfer->to),
                    rh_jitter_message(simulation, duration_of(transfer, packet), packet.subject,
                                      transfer->landed)};
    endpoint->sending_since = rh_now(simulation);
    if (packet.kind == RH_ON_ARRIVAL && transfer->cost->held_duration > 0)
        rh_at(simulation, rh_now(simulation) + transfer->cost->held_duration, RH_ON_ACK,
              packet.subject);
    /* The rank's next message mostly follows this one in the tables. */
    const rh_op_traffic *receives = &network->ops[network->ops[transfer->cost->op].receiver];
    simulation->engine.prefetches[rank] = (rh_prefetch_list){
        {endpoint, &endpoint->busy_until, endpoint->send_queue + endpoint->left, transfer,
         transfer + 1, transfer->cost, transfer->cost + 1, receives->first + transfer->to}};
    if (has_data(transfer, packet) && network->counts_traffic) {
        endpoint->on_link = spend_burst(simulation, transfer, flow.duration);
        endpoint->incoming_before = sum_at(&endpoint->incoming, rh_now(simulation));
        flow.duration = rint(endpoint->on_link / transfer->cost->ranks_to_fill);
        count_traffic(simulation, transfer, 1);
    }
    if (flow.duration == 0)
        rh_at(simulation, rh_now(simulation), RH_ON_DEPARTURE, rank);
    else
        simulation->engine.table->start(&simulation->engine, rank, flow);
}

/* How long a message goes on once it has had its share of the link: for as much as one rank is
 * slower than the link, and for what the messages that came in meanwhile cost it. */
static rh_ticks time_after_flow(const rh_simulation *simulation, const rh_endpoint *endpoint,
                                const rh_sim_cost *cost) {
    rh_ticks now = rh_now(simulation);
    if (now == endpoint->sending_since) return endpoint->on_link;
    double opposed = (sum_at(&endpoint->incoming, now) - endpoint->incoming_before) /
                     (now - endpoint->sending_since);
    return rh_later(0, endpoint->sending_since + endpoint->on_link - now) +
           rint(endpoint->on_link * opposed * (cost->both_ways - 1));
}

static int sender_of(const rh_transfer *transfer, rh_packet packet) {
    return packet.kind == RH_ON_CTS ? transfer->to : transfer->from;
}

/* The connection of MPI's that the packet takes, or RH_NONE. In a folded graph, a rank may stand
 * for several peers. */
static int receiver_of(const rh_simulation *simulation, rh_packet packet) {
    const rh_transfer *transfer = &simulation->network->transfers[packet.subject];
    if (transfer->cost->via_nccl) return RH_NONE;
    const rh_peers *folded = simulation->problem.graph->ops[transfer->cost->op].channel->peers;
    ptrdiff_t message = transfer - simulation->network->ops[transfer->cost->op].transfers;
    rh_peers peers = folded ? folded[message] : (rh_peers){transfer->from, transfer->to};
    return packet.kind == RH_ON_CTS ? peers.sender : peers.receiver;
}

/* Messages that become ready at one instant leave in the order in which they were posted. */
static void signal_peer(rh_simulation *simulation, rh_packet packet, rh_ticks arrival) {
    const rh_transfer *transfer = &simulation->network->transfers[packet.subject];
    rh_event_queue_add(&simulation->engine.events, (rh_event){arrival, (rh_event_kind)packet.kind,
                                                              packet.subject, transfer->turn});
}

static bool has_packet_for(const rh_simulation *simulation, int rank, int peer) {
    const rh_endpoint *endpoint = &simulation->network->endpoints[rank];
    for (int i = endpoint->queued - 1; i >= endpoint->left; i--)
        if (receiver_of(simulation, endpoint->send_queue[i]) == peer) return true;
    return false;
}

void rh_send_queue_add(rh_simulation *simulation, rh_packet packet, rh_ticks time) {
    struct rh_network *network = simulation->network;
    const rh_transfer *transfer = &network->transfers[packet.subject];
    int rank = sender_of(transfer, packet);
    if (time > rh_now(simulation)) {
        rh_event_queue_add(&simulation->engine.events,
                           (rh_event){time, RH_ON_READY, packet.subject, (int)packet.kind});
    } else if (has_data(transfer, packet) ||
               (transfer->cost->link->in_order &&
                has_packet_for(simulation, rank, receiver_of(simulation, packet)))) {
        rh_endpoint *endpoint = &network->endpoints[rank];
        endpoint->send_queue[endpoint->queued++] = packet;
        if (!endpoint->is_sending) rh_send_queue_go_on(simulation, rank);
    } else {
        signal_peer(simulation, packet, rh_now(simulation) + transfer->cost->signal_latency);
    }
}

void rh_send_queue_compact(rh_simulation *simulation, int rank) {
    rh_endpoint *endpoint = &simulation->network->endpoints[rank];
    if (!endpoint->left) return;
    endpoint->queued -= endpoint->left;
    memmove(endpoint->send_queue, endpoint->send_queue + endpoint->left,
            (size_t)endpoint->queued * sizeof *endpoint->send_queue);
    endpoint->left = 0;
}

static bool are_alike(const struct rh_network *network, rh_packet one, rh_packet other) {
    return one.kind == other.kind &&
           network->transfers[one.subject].cost->op == network->transfers[other.subject].cost->op;
}

/* Mixes the packets that are like `sent` among their own places, so that no other op is held up. */
static void shuffle(const struct rh_network *network, rh_packet sent, rh_packet *packets, int count,
                    rh_random random) {
    while (count && !are_alike(network, sent, packets[count - 1])) count--;
    for (int i = 0; i < count; i++) {
        if (!are_alike(network, sent, packets[i])) continue;
        int other = count;
        do other = i + rh_random_below(&random, other - i);
        while (!are_alike(network, sent, packets[other]));
        rh_packet moved = packets[other];
        packets[other] = packets[i];
        packets[i] = moved;
    }
}

/* What a message takes while all the ranks of its node send. */
static double uncrowded_time(const rh_simulation *simulation, rh_packet packet) {
    const rh_sim_cost *cost = simulation->network->transfers[packet.subject].cost;
    int senders = cost->leaves_node ? simulation->problem.machine->ranks_per_node : 1;
    return fmax(1, senders / cost->ranks_to_fill) * cost->duration;
}

/* Senders that share a link leave it together. If they went on to the same receivers, they would
 * gather ever more others, whereas a network card takes turns among its connections. The new order
 * follows from nothing that tells apart the ranks that a folded graph joins. */
static void leave_crowd(const rh_simulation *simulation, rh_endpoint *endpoint, rh_packet sent) {
    int count = endpoint->queued - endpoint->left;
    if (count < FEWEST_TO_SHUFFLE) {
        endpoint->crowded_for = 0;
        return;
    }
    rh_packet *waiting = endpoint->send_queue + endpoint->left;
    rh_ticks took = rh_now(simulation) - endpoint->sending_since;
    double excess = took - CROWDED * uncrowded_time(simulation, sent);
    endpoint->crowded_for = fmax(0, endpoint->crowded_for + excess);
    if (excess <= 0) return;
    double each = uncrowded_time(simulation, *waiting);
    if (each == 0 || endpoint->crowded_for < PATIENCE * each) return;
    shuffle(simulation->network, sent, waiting, count,
            (rh_random){rh_hash((uint64_t)(SEED_PARTS * took / each), (uint64_t)count)});
    endpoint->crowded_for = 0;
}

int rh_send_queue_depart(rh_simulation *simulation, int rank) {
    struct rh_network *network = simulation->network;
    rh_endpoint *endpoint = &network->endpoints[rank];
    rh_packet packet = endpoint->send_queue[endpoint->left];
    const rh_transfer *transfer = &network->transfers[packet.subject];
    if (has_data(transfer, packet) && network->counts_traffic) {
        rh_ticks more = time_after_flow(simulation, endpoint, transfer->cost);
        endpoint->on_link = 0;
        if (more > 0) {
            rh_at(simulation, rh_now(simulation) + more, RH_ON_DEPARTURE, rank);
            return RH_NONE;
        }
        count_traffic(simulation, transfer, -1);
    }
    if (++endpoint->left == endpoint->queued) endpoint->left = endpoint->queued = 0;
    endpoint->is_sending = false;
    leave_crowd(simulation, endpoint, packet);
    if (has_data(transfer, packet) && !transfer->cost->via_nccl)
        endpoint->last_arrival = rh_now(simulation) + transfer->cost->latency;
    if (packet.kind == RH_ON_ARRIVAL) return packet.subject;
    /* A signal that queued behind data comes in with their last bytes. */
    signal_peer(simulation, packet, rh_later(rh_now(simulation), endpoint->last_arrival));
    return RH_NONE;
}

void rh_send_queue_go_on(rh_simulation *simulation, int rank) {
    rh_endpoint *endpoint = &simulation->network->endpoints[rank];
    if (endpoint->is_sending || endpoint->left == endpoint->queued) return;
    endpoint->is_sending = true;
    send_next(simulation, rank);
}
