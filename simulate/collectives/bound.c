/* A call takes at least as long as its longest chain of messages would on idle links, and as its
 * busiest link or sender needs for all that passes it. */
#include "simulate/collectives/bound.h"

#include "model/ticks.h"
#include "simulate/engines/engine.h"
#include "simulate/engines/lean/routes.h"

/* The simulation rounds each of a message's times to a tick. */
static const double ROUNDING_US = 2.0 / RH_TICKS_PER_US;

typedef struct {
    int round;
    double began_us, done_us; /* that round, at the earliest */
    double sending_us;        /* in all */
} member;

typedef struct {
    const rh_machine *machine;
    const rh_op *op;
    rh_link_map map;
    member *members;
    double *busy_us; /* by link */
    double least_us;
} bound;

static member *enter_round(const bound *b, int rank, int round) {
    member *m = &b->members[rank];
    if (round > m->round) m->began_us = m->done_us;
    m->round = round;
    return m;
}

static void add_message(bound *b, const rh_message *message, const rh_link *link,
                        const rh_message_cost *cost) {
    rh_link_route route;
    rh_link_map_route(&b->map, rh_port_of(b->machine, b->map.node_count, link, message->from),
                      rh_port_of(b->machine, b->map.node_count, link, message->to), &route);
    member *from = enter_round(b, message->from, message->round);
    member *to = enter_round(b, message->to, message->round);
    double hops_us = rh_to_ticks(route.latency_us * (1 + b->op->message_stretch)) / RH_TICKS_PER_US;
    double sending_us = rh_later(0, cost->wire_us - rh_link_burst_us(link) - ROUNDING_US);
    /* A signal that queues behind data can come in with them. */
    double signal_us = link->in_order ? 0 : cost->signal_us + hops_us;
    double time_us =
        cost->eager ? from->began_us : rh_later(from->began_us + signal_us, to->began_us);
    if (cost->offered) time_us = rh_later(from->began_us, to->began_us + signal_us);
    if (cost->copied)
        time_us += cost->receive_us;
    else
        time_us += (cost->eager || cost->offered ? 0 : signal_us) + sending_us + cost->latency_us +
                   hops_us * rh_latency_count(message->repeats, cost->eager);
    time_us -= ROUNDING_US;
    if (!cost->buffered && cost->held_part == 0) from->done_us = rh_later(from->done_us, time_us);
    time_us = rh_later(time_us, to->began_us) +
              rh_round_cost_us(b->op->round_cost, 1 + message->repeats, message->bytes);
    to->done_us = rh_later(to->done_us, time_us);
    from->sending_us += sending_us;
    b->least_us = rh_later(b->least_us, rh_later(time_us, from->sending_us));
    for (int i = 0; i < route.count; i++) {
        b->busy_us[route.links[i]] += sending_us / (cost->ranks_to_fill * route.widths[i]);
        b->least_us = rh_later(b->least_us, b->busy_us[route.links[i]]);
    }
}

/* A team's messages are in the order of their rounds, and most are like the one before. */
static void add_messages(bound *b) {
    const rh_channel *plan = b->op->channel;
    const rh_message *lasts[2] = {NULL, NULL}; /* within a node, and between nodes */
    rh_message_cost costs[2] = {0};
    for (const rh_message *m = plan->messages; m < plan->messages + plan->message_count; m++) {
        const rh_link *link = rh_machine_link(b->machine, m);
        int i = link == &b->machine->network;
        if (!lasts[i] || lasts[i]->bytes != m->bytes || lasts[i]->repeats != m->repeats)
            costs[i] = rh_machine_message_cost(b->machine, b->op, m);
        lasts[i] = m;
        add_message(b, m, link, &costs[i]);
    }
}

bool rh_collective_least_us(const rh_machine *machine, const rh_op *op, int ranks, double *least_us,
                            rh_error *error) {
    int nodes = rh_machine_nodes_used(machine, ranks);
    bound b = {.machine = machine, .op = op};
    RH_TRY(rh_link_map_init(&b.map, &machine->topology, nodes, nodes + ranks, error));
    rh_arena scratch = {0};
    b.members = RH_NEW(&scratch, member, ranks);
    b.busy_us = RH_NEW(&scratch, double, b.map.link_count);
    bool ok = rh_arena_ok(&scratch, error);
    if (ok) add_messages(&b);
    rh_arena_free(&scratch);
    *least_us = b.least_us;
    return ok;
}
