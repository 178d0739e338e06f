/* Simulated MPI, from the bottom up: requests and their rounds; the eager and rendezvous protocols
 * of one message; and the calls in which a rank makes progress. */
#include "simulate/core/network.h"

#include "simulate/core/nccl.h"
#include "simulate/core/noise.h"
#include "simulate/core/send_queue.h"

#include <limits.h>

static rh_sim_request *request_of(const rh_simulation *simulation, int op, int rank, int chain) {
    const rh_op_traffic *traffic = &simulation->network->ops[op];
    return (chain ? traffic->second : traffic->first) + rank;
}

/* Keeps the host busy for `cost` from when it is next free, and returns that time. */
static rh_ticks occupy(rh_simulation *simulation, int rank, rh_ticks cost) {
    rh_endpoint *endpoint = &simulation->network->endpoints[rank];
    rh_ticks start = rh_later(endpoint->busy_until, rh_now(simulation));
    endpoint->busy_until = start + cost;
    return start;
}

/* Of an op with two chains, the request that ends last, as far as is known. */
static inline rh_sim_request *last_request_of(const rh_simulation *simulation, int op, int rank) {
    rh_sim_request *first = request_of(simulation, op, rank, 0);
    rh_sim_request *second = request_of(simulation, op, rank, 1);
    if (!first->finished) return first;
    return !second->finished || second->done_at > first->done_at ? second : first;
}

/* Moves on to the next message of the request's chain, and returns its round or INT_MAX. */
static inline int round_ahead(rh_sim_request *request, bool sends) {
    int *place = sends ? &request->next_sent : &request->next_received;
    for (; *place < (sends ? request->sent_end : request->received_end); ++*place) {
        if (!request->sender->has_rounds) return 0;
        const rh_channel *channel = request->sender->op->channel;
        int message = rh_channel_side(channel, sends)->messages[*place];
        if (rh_channel_chain(channel, message, sends) == request->is_second_chain)
            return channel->messages[message].round;
    }
    return INT_MAX;
}

static inline int next_round(rh_sim_request *request) {
    int sent = round_ahead(request, true);
    int received = round_ahead(request, false);
    return sent < received ? sent : received;
}

/* Whether it matters when the rank is inside MPI. If not, its host runs ahead through its calls. */
static bool needs_progress(const struct rh_network *network, const rh_endpoint *endpoint) {
    return endpoint->ever_acts && (endpoint->needy_count || !network->is_free_to_hosts);
}

/* Where posts make no progress, neither does a wait for messages that are done. */
static bool has_to_wait(const rh_simulation *simulation, const rh_sim_request *request) {
    const struct rh_network *network = simulation->network;
    return network->widest_link->posts_progress || !request->finished ||
           request->done_at >
               rh_later(rh_now(simulation), network->endpoints[request->rank].busy_until);
}

static void end_round(rh_simulation *simulation, rh_sim_request *request) {
    struct rh_network *network = simulation->network;
    rh_endpoint *endpoint = &network->endpoints[request->rank];
    rh_ticks cost = rh_to_ticks(
        rh_round_cost_us(request->sender->op->round_cost, request->turns, request->received_bytes));
    if (cost > 0)
        request->done_at =
            rh_later(request->done_at, occupy(simulation, request->rank, cost) + cost);
    request->turns = 0;
    request->received_bytes = 0;
    request->finished = next_round(request) == INT_MAX;
    if (!request->finished) {
        rh_at(simulation, request->done_at, RH_ON_ROUND, (int)(request - network->requests));
        return;
    }
    endpoint->open_request_count--;
    endpoint->needy_count -= request->sender->needs_progress;
    if (!request->host_waits) return;
    rh_ticks now = rh_now(simulation);
    endpoint->in_call = has_to_wait(simulation, request);
    if (!endpoint->in_call) endpoint->listens_until = rh_later(now, endpoint->busy_until) + 1;
    rh_at(simulation, network->is_free_to_hosts ? rh_later(now, request->done_at) : now, RH_ON_HOST,
          request->rank);
}

/* One of the messages that the request waits for is done at `time`. */
static void complete_one(rh_simulation *simulation, rh_sim_request *request, rh_ticks time) {
    request->done_at = rh_later(request->done_at, time);
    if (--request->outstanding == 0) end_round(simulation, request);
}

/* Whether its sender has to see the CTS before the data move. */
static bool needs_sender(const rh_transfer *transfer) {
    return !transfer->cost->link->async &&
           (transfer->cost->link->rendezvous == RH_PUSHED || transfer->cost->offered);
}

static rh_ticks *arrivals_of(const rh_simulation *simulation, int index) {
    return simulation->network->arrivals + (ptrdiff_t)index * simulation->problem.options.steps;
}

/* What a host pays to send an RTS or a CTS, or to read one. */
static rh_ticks signal_cost(const rh_sim_cost *cost, const rh_curve *overhead) {
    if (cost->link->async || !overhead->piece_count) return 0;
    return rh_earlier(rh_to_ticks(rh_curve_us(overhead, 0)), cost->signal_latency);
}

static void send_signal(rh_simulation *simulation, int rank, int index, rh_event_kind kind) {
    const rh_sim_cost *cost = simulation->network->transfers[index].cost;
    rh_send_queue_add(simulation, rh_packet_of(index, kind),
                      occupy(simulation, rank, signal_cost(cost, &cost->link->send_overhead)));
}

/* A host that was waiting reads a message as it comes in; one that was busy has all of it to do. */
static void read_in(rh_simulation *simulation, int rank, rh_ticks cost) {
    rh_endpoint *endpoint = &simulation->network->endpoints[rank];
    endpoint->busy_until = rh_later(endpoint->busy_until + cost, rh_now(simulation));
}

static void land(rh_simulation *simulation, int index, rh_ticks time) {
    rh_transfer *transfer = &simulation->network->transfers[index];
    int receiver = simulation->network->ops[transfer->cost->op].receiver;
    simulation->network->landed_count++;
    if (++transfer->landed > transfer->posted)
        arrivals_of(simulation, index)[transfer->landed - 1] = time;
    else
        complete_one(
            simulation,
            request_of(simulation, receiver, transfer->to, transfer->cost->in_second_chain), time);
}

/* Two ranks that copy from each other at once slow each other down. */
static void copy_in(rh_simulation *simulation, const rh_transfer *transfer) {
    const rh_endpoint *sender = &simulation->network->endpoints[transfer->from];
    bool is_in_mpi = sender->in_call || sender->busy_until > rh_now(simulation);
    rh_ticks opposed = is_in_mpi ? fmin(transfer->cost->receive_cost,
                                        simulation->network->endpoints[transfer->to].uncopied)
                                 : 0;
    rh_ticks cost = transfer->cost->receive_cost + rint(opposed * (transfer->cost->both_ways - 1));
    int index = (int)(transfer - simulation->network->transfers);
    occupy(simulation, transfer->to, rh_jitter_message(simulation, cost, index, transfer->landed));
}

static void take(rh_simulation *simulation, int index) {
    rh_transfer *transfer = &simulation->network->transfers[index];
    if (transfer->cost->copied)
        copy_in(simulation, transfer);
    else
        read_in(simulation, transfer->to, transfer->cost->receive_cost);
    int receiver = simulation->network->ops[transfer->cost->op].receiver;
    rh_ticks unpacking =
        transfer->cost->unpack_cost +
        rh_packing_cost(&simulation->problem.graph->ops[receiver], transfer->cost->bytes);
    rh_ticks taken_at = occupy(simulation, transfer->to, unpacking);
    if (transfer->cost->copied || (transfer->cost->eager && !transfer->cost->buffered))
        rh_at(simulation, taken_at + transfer->cost->signal_latency, RH_ON_ACK, index);
    land(simulation, index, taken_at + unpacking);
}

/* Its RTS was seen, and its receive is posted. */
static void answer(rh_simulation *simulation, int index) {
    const rh_transfer *transfer = &simulation->network->transfers[index];
    if (transfer->cost->copied)
        take(simulation, index);
    else
        send_signal(simulation, transfer->to, index, RH_ON_CTS);
}

/* This and post_send() add the transfer to what `request` waits for, unless it is done at once. */
static void post_receive(rh_simulation *simulation, rh_sim_request *request, int index) {
    rh_transfer *transfer = &simulation->network->transfers[index];
    if (!simulation->network->is_free_to_hosts) {
        if (transfer->cost->repeats >= request->turns) request->turns = transfer->cost->repeats + 1;
        request->received_bytes += transfer->cost->bytes;
    }
    if (++transfer->posted <= transfer->landed) {
        request->done_at =
            rh_later(request->done_at, arrivals_of(simulation, index)[transfer->posted - 1]);
        return;
    }
    request->outstanding++;
    if (transfer->cost->offered || (!transfer->cost->eager && --transfer->unanswered >= 0))
        answer(simulation, index);
}

/* Returns when the sender has handed all of it over. */
static rh_ticks send_data(rh_simulation *simulation, int index) {
    const rh_transfer *transfer = &simulation->network->transfers[index];
    bool by_host = transfer->cost->eager || needs_sender(transfer);
    rh_ticks start = by_host ? occupy(simulation, transfer->from, transfer->cost->send_cost)
                             : rh_now(simulation);
    rh_send_queue_add(simulation, rh_packet_of(index, RH_ON_ARRIVAL), start);
    return by_host ? start + transfer->cost->send_cost : start;
}

static void complete_send(rh_simulation *simulation, const rh_transfer *transfer, rh_ticks time) {
    if (transfer->cost->copied)
        simulation->network->endpoints[transfer->from].uncopied -= transfer->cost->receive_cost;
    complete_one(simulation, request_of(simulation, transfer->cost->op, transfer->from, 0), time);
}

/* Its send is posted, and has the answer. */
static void release(rh_simulation *simulation, int index) {
    const rh_transfer *transfer = &simulation->network->transfers[index];
    rh_ticks handed_over = send_data(simulation, index);
    if (transfer->cost->buffered) complete_send(simulation, transfer, handed_over);
}

/* An RTS needs no event where it is certain what its receiver will be doing when it comes, and the
 * order of RTSs cannot show. Returns whether it was dealt with so. */
static bool foresee_rts(rh_simulation *simulation, int index) {
    struct rh_network *network = simulation->network;
    rh_transfer *transfer = &network->transfers[index];
    const rh_sim_cost *cost = transfer->cost;
    if (!network->is_free_to_hosts || cost->link->in_order || cost->signal_latency == 0)
        return false;
    rh_ticks arrival = rh_now(simulation) + cost->signal_latency;
    rh_endpoint *receiver = &network->endpoints[transfer->to];
    if (!receiver->in_call && simulation->hosts[transfer->to].clock >= arrival &&
        !cost->link->async && !network->widest_link->async) {
        receiver->pending[receiver->pending_count++] = rh_packet_of(index, RH_ON_RTS);
        return true;
    }
    const rh_sim_request *receive = request_of(simulation, network->ops[cost->op].receiver,
                                               transfer->to, cost->in_second_chain);
    if (transfer->unanswered >= 0 || !(cost->link->async || receive->host_waits)) return false;
    transfer->unanswered++;
    rh_event_queue_add(&simulation->engine.events, (rh_event){arrival + cost->signal_latency,
                                                              RH_ON_CTS, index, transfer->turn});
    return true;
}

static void post_send(rh_simulation *simulation, rh_sim_request *request, int index) {
    rh_transfer *transfer = &simulation->network->transfers[index];
    if (transfer->cost->pack_cost > 0)
        occupy(simulation, transfer->from, transfer->cost->pack_cost);
    request->outstanding += !transfer->cost->eager || !transfer->cost->buffered;
    if (transfer->cost->copied)
        simulation->network->endpoints[transfer->from].uncopied += transfer->cost->receive_cost;
    if (transfer->cost->eager) {
        request->done_at = rh_later(request->done_at, send_data(simulation, index));
        return;
    }
    int turn = simulation->network->endpoints[transfer->from].handshake_count++;
    transfer->turn = (unsigned)turn & RH_SUBJECT_MASK;
    if (transfer->cost->offered) {
        if (--transfer->unanswered >= 0) release(simulation, index);
    } else if (!foresee_rts(simulation, index)) {
        send_signal(simulation, transfer->from, index, RH_ON_RTS);
    }
}

/* Its last byte has left. */
static void depart(rh_simulation *simulation, int index) {
    rh_transfer *transfer = &simulation->network->transfers[index];
    rh_ticks arrival = rh_now(simulation) + rh_jitter_message(simulation, transfer->cost->latency,
                                                              index, transfer->landed);
    if (transfer->from == simulation->watched_rank)
        rh_note_interval(simulation, (rh_interval){.lane = RH_LANE_LINK, .op = transfer->cost->op},
                         simulation->network->endpoints[transfer->from].sending_since,
                         rh_now(simulation));
    if (transfer->cost->taken)
        rh_at(simulation, arrival, RH_ON_ARRIVAL, index);
    else if (transfer->cost->via_nccl)
        rh_nccl_depart(simulation, transfer, arrival);
    else
        land(simulation, index, arrival);
    if (!transfer->cost->eager && !transfer->cost->buffered && transfer->cost->held_duration == 0)
        complete_send(simulation, transfer, arrival);
}

static void read_signal(rh_simulation *simulation, int rank, const rh_transfer *transfer) {
    read_in(simulation, rank, signal_cost(transfer->cost, &transfer->cost->link->receive_overhead));
}

/* The rounds of an exchange are ours to begin, not the MPI library's. */
static bool is_exchange_round(const rh_sim_request *request) {
    return rh_op_is_algorithm(request->sender->op);
}

static void begin_round(rh_simulation *simulation, rh_sim_request *request) {
    const rh_channel *channel = request->sender->op->channel;
    int first = (int)(request->sender->transfers - simulation->network->transfers);
    int round = next_round(request);
    simulation->network->endpoints[request->rank].has_new_round |= is_exchange_round(request);
    request->outstanding++; /* so that a message that is taken at once does not end the round */
    while (round < INT_MAX && round_ahead(request, false) == round)
        post_receive(simulation, request,
                     first + channel->received.messages[request->next_received++]);
    while (round < INT_MAX && round_ahead(request, true) == round)
        post_send(simulation, request, first + channel->sent.messages[request->next_sent++]);
    complete_one(simulation, request, rh_now(simulation));
}

static void act_on(rh_simulation *simulation, rh_packet event) {
    if (event.kind == RH_ON_ROUND) {
        begin_round(simulation, &simulation->network->requests[event.subject]);
        return;
    }
    rh_transfer *transfer = &simulation->network->transfers[event.subject];
    if (event.kind == RH_ON_ARRIVAL) {
        take(simulation, event.subject);
    } else if (event.kind == RH_ON_RTS) {
        read_signal(simulation, transfer->to, transfer);
        if (++transfer->unanswered <= 0) answer(simulation, event.subject);
    } else if (event.kind == RH_ON_CTS) {
        if (needs_sender(transfer)) read_signal(simulation, transfer->from, transfer);
        if (!transfer->cost->offered || ++transfer->unanswered <= 0)
            release(simulation, event.subject);
    } else {
        complete_send(simulation, transfer, rh_now(simulation));
    }
}

static void notify(rh_simulation *simulation, int rank, bool at_once, rh_event event) {
    rh_endpoint *endpoint = &simulation->network->endpoints[rank];
    rh_packet pending = rh_packet_of(event.subject, event.kind);
    if (at_once || endpoint->in_call || rh_now(simulation) < endpoint->listens_until) {
        act_on(simulation, pending);
        return;
    }
    endpoint->pending[endpoint->pending_count++] = pending;
    if (event.kind == RH_ON_ROUND) return;
    const rh_link *link = simulation->network->transfers[event.subject].cost->link;
    endpoint->return_cost = rh_later(endpoint->return_cost, rh_to_ticks(link->return_us));
}

static void notify_of_transfer(rh_simulation *simulation, rh_event event) {
    const rh_transfer *transfer = &simulation->network->transfers[event.subject];
    if (event.kind == RH_ON_ARRIVAL)
        notify(simulation, transfer->to, false, event);
    else if (event.kind == RH_ON_RTS)
        notify(simulation, transfer->to, transfer->cost->link->async && !transfer->cost->copied,
               event);
    else if (event.kind == RH_ON_CTS)
        notify(simulation, transfer->from, !needs_sender(transfer), event);
    else
        notify(simulation, transfer->from, transfer->cost->link->async, event);
}

void rh_network_handle(rh_simulation *simulation, const rh_event *event) {
    const struct rh_network *network = simulation->network;
    if (event->kind == RH_ON_DEPARTURE) {
        int left = rh_send_queue_depart(simulation, event->subject);
        if (left != RH_NONE) depart(simulation, left);
        rh_send_queue_go_on(simulation, event->subject);
    } else if (event->kind == RH_ON_READY) {
        rh_packet packet = rh_packet_of(event->subject, (rh_event_kind)event->turn);
        rh_send_queue_add(simulation, packet, event->time);
    } else if (event->kind == RH_ON_ROUND) {
        const rh_sim_request *request = &network->requests[event->subject];
        notify(simulation, request->rank,
               network->widest_link->async && !is_exchange_round(request), *event);
    } else {
        notify_of_transfer(simulation, *event);
    }
}

static void post(rh_simulation *simulation, int rank, const rh_instruction *call, int chain) {
    const rh_op *op = &simulation->problem.graph->ops[call->op];
    const int *sent = op->channel->sent.first + rank;
    const int *received = op->channel->received.first + rank;
    rh_sim_request *request = request_of(simulation, call->op, rank, chain);
    rh_endpoint *endpoint = &simulation->network->endpoints[rank];
    *request = (rh_sim_request){.done_at = simulation->hosts[rank].clock,
                                .is_second_chain = chain,
                                .sender = &simulation->network->ops[call->other],
                                .rank = rank,
                                .next_sent = sent[0],
                                .next_received = received[0],
                                .sent_end = sent[rh_op_sends(op)],
                                .received_end = received[rh_op_receives(op)]};
    endpoint->open_request_count++;
    endpoint->needy_count += request->sender->needs_progress;
    begin_round(simulation, request);
}

static bool await(rh_simulation *simulation, int rank, rh_sim_request *request) {
    rh_endpoint *endpoint = &simulation->network->endpoints[rank];
    rh_host *host = &simulation->hosts[rank];
    endpoint->in_call = has_to_wait(simulation, request);
    request->host_waits = !request->finished;
    if (request->host_waits) return false;
    host->clock = rh_later(rh_later(host->clock, request->done_at), endpoint->busy_until);
    if (needs_progress(simulation->network, endpoint) && host->clock > rh_now(simulation)) {
        rh_at(simulation, host->clock, RH_ON_HOST, rank);
        return false;
    }
    endpoint->in_call = false;
    return true;
}

bool rh_network_needs_clock(const rh_simulation *simulation, int rank, const rh_instruction *call) {
    const struct rh_network *network = simulation->network;
    if (needs_progress(network, &network->endpoints[rank])) return true;
    return call->action == RH_DO_POST &&
           (call->other == call->op ||
            (network->ops[call->other].needs_progress && network->endpoints[rank].ever_acts));
}

static void act_on_pending(rh_simulation *simulation, rh_endpoint *endpoint) {
    for (int i = 0; i < endpoint->pending_count; i++) act_on(simulation, endpoint->pending[i]);
    endpoint->pending_count = 0;
}

/* A host that was away only briefly has lost little of what keeps MPI quick. */
static void make_progress(rh_simulation *simulation, rh_endpoint *endpoint) {
    endpoint->busy_until += rh_earlier(endpoint->return_cost, endpoint->away);
    endpoint->return_cost = endpoint->away = 0;
    act_on_pending(simulation, endpoint);
}

/* To see that a round of ours is over takes no progress, so the next is posted before the library
 * acts on what has come. Returns whether one may yet end at this instant, and then the host tries
 * its call again. */
static bool skips_ahead(rh_simulation *simulation, int rank) {
    struct rh_network *network = simulation->network;
    rh_endpoint *endpoint = &network->endpoints[rank];
    if (network->widest_link->posts_progress || !endpoint->ever_acts) return false;
    int kept = 0;
    for (int i = 0; i < endpoint->pending_count; i++) {
        rh_packet event = endpoint->pending[i];
        if (event.kind == RH_ON_ROUND && is_exchange_round(&network->requests[event.subject]))
            act_on(simulation, event);
        else
            endpoint->pending[kept++] = event;
    }
    endpoint->pending_count = kept;
    if (!endpoint->has_new_round) return false;
    endpoint->has_new_round = false;
    rh_at(simulation, rh_later(rh_now(simulation), endpoint->busy_until), RH_ON_HOST, rank);
    return true;
}

void rh_network_enter(rh_simulation *simulation, int rank) {
    rh_endpoint *endpoint = &simulation->network->endpoints[rank];
    if (endpoint->in_call) return;
    endpoint->in_call = true;
    endpoint->away += simulation->hosts[rank].clock - endpoint->left_at;
    if (!simulation->network->is_free_to_hosts) occupy(simulation, rank, 0);
    make_progress(simulation, endpoint);
}

void rh_network_leave(rh_simulation *simulation, int rank) {
    rh_endpoint *endpoint = &simulation->network->endpoints[rank];
    endpoint->in_call = false;
    simulation->hosts[rank].clock = rh_later(simulation->hosts[rank].clock, endpoint->busy_until);
    endpoint->left_at = simulation->hosts[rank].clock;
}

static bool try_call(rh_simulation *simulation, int rank, const rh_instruction *call) {
    const rh_link *library = simulation->network->widest_link;
    rh_endpoint *endpoint = &simulation->network->endpoints[rank];
    rh_host *host = &simulation->hosts[rank];
    if (endpoint->ever_acts && !simulation->network->is_free_to_hosts)
        endpoint->busy_until = rh_later(endpoint->busy_until, host->clock);
    if (call->action == RH_DO_WAIT) {
        rh_sim_request *request = last_request_of(simulation, call->other, rank);
        request->host_waits = false;
        if (!endpoint->in_call && skips_ahead(simulation, rank)) return false;
        if (has_to_wait(simulation, request)) make_progress(simulation, endpoint);
        return await(simulation, rank, last_request_of(simulation, call->other, rank));
    }
    bool polls =
        call->action == RH_DO_POLL && (library->posts_progress || endpoint->open_request_count);
    /* A poll with nothing open leaves the return to a later call, so that it never gains. */
    if (polls && !endpoint->open_request_count)
        act_on_pending(simulation, endpoint);
    else if (polls || library->posts_progress)
        make_progress(simulation, endpoint);
    if (call->action == RH_DO_POST)
        for (int chain = simulation->problem.graph->ops[call->op].channel->sides_apart; chain >= 0;
             chain--)
            post(simulation, rank, call, chain);
    host->clock = rh_later(host->clock, endpoint->busy_until);
    if (polls) host->clock += rh_to_ticks(library->poll_us);
    return true;
}

bool rh_network_call(rh_simulation *simulation, int rank, const rh_instruction *call) {
    rh_endpoint *endpoint = &simulation->network->endpoints[rank];
    const rh_host *host = &simulation->hosts[rank];
    if (!endpoint->tries_again) endpoint->away += host->clock - endpoint->left_at;
    endpoint->tries_again = !try_call(simulation, rank, call);
    endpoint->left_at = host->clock;
    return !endpoint->tries_again;
}
