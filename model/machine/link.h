/* A kind of link, and what a message costs on it. docs/model.md explains each figure. */
#ifndef RH_MODEL_MACHINE_LINK_H
#define RH_MODEL_MACHINE_LINK_H

#include "model/machine/curve.h"

#include <rehearse/names.h>
#include <stdbool.h>

/** A bandwidth of 0 stands for one that was left out, and costs no time. */
typedef struct {
    bool given;
    double latency_us;
    double bandwidth_bytes_per_s;
} rh_transfer_cost;

/** Of each slowdown, so that a host that has all three still gets on. */
#define RH_MAX_SLOWDOWN 0.3

/** What moves a message above the eager limit, once its two ends have met. */
typedef enum {
    RH_PUSHED,  /* the link, when the sender has seen the answer */
    RH_FETCHED, /* the link, with no help from the sender */
    RH_COPIED,  /* the receiver's processor */
    RH_OFFERED  /* as pushed, but a receive answers as it is posted, and needs no request */
} rh_rendezvous;

/** As a machine file has them: by `async`, and by rh_rendezvous. */
extern const char *const rh_progress_names[2], *const rh_rendezvous_names[RH_OFFERED + 1];

typedef struct {
    rh_transfer_cost host;
    rh_transfer_cost device; /* of messages from device memory, where they differ */
    double eager_limit_bytes;
    bool async; /* whether messages progress outside MPI calls */
    double poll_us;

    /* With all below as in rh_link_blank(), a message takes its latency + size / bandwidth. */
    rh_curve one_way[2]; /* by rh_memory: a lone message after a pause, its receive posted */
    rh_curve gap[2];     /* by rh_memory: from one message of a stream to the next */
    rh_transfer_cost curves_at[2]; /* by rh_memory: the figures at which those hold: rh_link_edit */
    rh_curve send_overhead, receive_overhead; /* what the hosts pay for a message */
    double device_send_us, device_receive_us; /* and what more for one from device memory */
    double return_us; /* what a host pays besides to come back to MPI, if anything came meanwhile */
    rh_curve node_gap[2]; /* by rh_memory: the gap while all a node's ranks send */
    rh_curve exchange;    /* of two ranks that copy a message from each other */
    rh_rendezvous rendezvous;
    bool posts_progress;   /* false where only polls and waits for unfinished messages do */
    bool in_order;         /* requests and answers queue behind data for the same peer */
    double buffered_bytes; /* a send of up to this is done once it is ready; negative if eager is */
    double head_bytes;     /* of a large message that MPI packs, what goes with its request */
    double burst_bytes;    /* what passes at once after a pause */
    double both_ways;      /* how many times as long a message takes while another comes in */
    double ranks_to_fill;  /* the link's bandwidth over what one rank gets */
    double send_slowdown, receive_slowdown; /* the part of its time that a host loses meanwhile */
    double both_slowdown;                   /* and what it loses besides while it does both */
} rh_link;

/** The parts of one message's time. */
typedef struct {
    bool eager;
    bool copied;   /* by its receiver, in `receive_us`: it uses no wire */
    bool offered;  /* whether it needs an answer, but no request */
    bool buffered; /* whether its send is done without the receiver's taking it */
    double
        held_part; /* if only its end is buffered: the part that leaves before its send is done */
    double signal_us;  /* of its request, and again of the answer */
    double wire_us;    /* for which it keeps its rank's later messages waiting, but for a burst */
    double latency_us; /* from its last byte's leaving to its arrival */
    double send_us, receive_us;      /* of the hosts, while it is under way */
    double both_ways, ranks_to_fill; /* as in rh_link, for its size and its memory */
} rh_message_cost;

/** A link on which nothing costs anything. */
rh_link rh_link_blank(void);

/** `memory` is where MPI reads the message: RH_HOST for one that is staged. */
rh_message_cost rh_link_cost(const rh_link *link, rh_memory memory, double bytes);

/** The same for NCCL: only the wire and the latency of a message from device memory. It counts as
 *  eager and buffered, since no signal goes with it. */
rh_message_cost rh_link_nccl_cost(const rh_link *link, double bytes);

/** How many times the rate that one rank gets for such messages the whole link has. */
double rh_link_ranks_to_fill(const rh_link *link, rh_memory memory, double bytes);

/** From the send of a lone message to its arrival, with both ranks waiting for it. */
double rh_link_one_way_us(const rh_link *link, rh_memory memory, double bytes);

/** Whether a message from that memory takes longer for being larger, however large it is. */
bool rh_link_has_bandwidth(const rh_link *link, rh_memory memory);

/** Makes a lone message take the curve's time, and sets latency and bandwidth to match its ends. */
void rh_link_set_ping_pong(rh_link *link, rh_memory memory, const rh_curve *one_way);

/** Its latency and bandwidth for messages from that memory. */
static inline rh_transfer_cost rh_link_figures(const rh_link *link, rh_memory memory) {
    return memory == RH_DEVICE ? link->device : link->host;
}

/** The time that the bytes take when they have the way to themselves, without latency. */
static inline double rh_transfer_us(rh_transfer_cost cost, double bytes) {
    return cost.bandwidth_bytes_per_s > 0 ? bytes * 1e6 / cost.bandwidth_bytes_per_s : 0;
}

/** The time on the wire that a pause saves up. */
static inline double rh_link_burst_us(const rh_link *link) {
    return rh_transfer_us(link->host, link->burst_bytes);
}

static inline bool rh_link_slows_hosts(const rh_link *link) {
    return link->send_slowdown > 0 || link->receive_slowdown > 0 || link->both_slowdown > 0;
}

/** Whether what a message costs depends on other traffic in more ways than by sharing the link. */
static inline bool rh_link_depends_on_traffic(const rh_link *link) {
    return link->burst_bytes > 0 || link->both_ways > 1 || link->ranks_to_fill > 1 ||
           link->node_gap[RH_HOST].piece_count || link->node_gap[RH_DEVICE].piece_count ||
           link->exchange.piece_count || rh_link_slows_hosts(link);
}

static inline bool rh_link_costs_hosts(const rh_link *link) {
    return link->send_overhead.piece_count || link->receive_overhead.piece_count ||
           link->device_send_us > 0 || link->device_receive_us > 0 || link->return_us > 0;
}

/** How a link's curves follow an edit of its latency or bandwidth. They stay as they were measured,
 *  and each time that is read from them is adjusted by the difference from `curves_at`. */
typedef struct {
    double added_latency_us;  /* may be negative */
    double byte_time_factor;  /* on the time that the bytes take */
    double added_us_per_byte; /* where the curves were measured without a bandwidth */
} rh_link_edit;

/** Device memory follows the host's edit of a figure, unless its own figure was edited too. */
rh_link_edit rh_link_edit_of(const rh_link *link, rh_memory memory);

/** Makes the curves hold at the link's present figures, where it does not say at which they do. */
void rh_link_pin_curves(rh_link *link);

#endif
