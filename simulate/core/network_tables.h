/* The tables of the simulated network, which network.c, nccl.c and send_queue.c run on. */
#ifndef RH_SIMULATE_CORE_NETWORK_TABLES_H
#define RH_SIMULATE_CORE_NETWORK_TABLES_H

#include "simulate/core/simulation.h"

/** What a message costs, and how it travels. Equal messages of an op mostly share one. */
typedef struct {
    rh_ticks duration, latency;
    int op;                                /* that sends it */
    bool eager, buffered, copied, offered; /* as in rh_message_cost */
    bool taken;           /* whether it is there only once its receiver has acted on it */
    bool in_second_chain; /* at its receiver */
    bool leaves_node, via_nccl;
    int repeats; /* as in rh_message */
    const rh_link *link;
    rh_ticks signal_latency; /* of an RTS, a CTS or an ACK */
    rh_ticks held_duration;  /* until its send is done, if its end is buffered; otherwise 0 */
    rh_ticks head_duration;  /* the part of `duration` that goes with its RTS */
    rh_ticks pack_cost, send_cost, receive_cost, unpack_cost; /* to the hosts */
    double bytes, both_ways, ranks_to_fill;
} rh_sim_cost;

/* There can be many millions of the next two, so they are kept small. */
enum { RH_SUBJECT_BITS = 28, RH_SUBJECT_MASK = (1 << RH_SUBJECT_BITS) - 1 };
_Static_assert(RH_MAX_RANKS <= UINT16_MAX + 1 && RH_MAX_SIMULATED_MESSAGES <= 1 << RH_SUBJECT_BITS,
               "ranks and transfers fit their fields");

/** One message of one sending op, in every step. */
typedef struct {
    const rh_sim_cost *cost;
    uint16_t from, to;
    /* How often its receive was posted, and it came. With NCCL, `posted` says that one end waits.
     */
    int posted, landed;
    unsigned turn : RH_SUBJECT_BITS; /* how many handshakes its rank had begun before this one */
    signed int unanswered : 4; /* the RTSs that were seen, less the receives for them; or if it
is offered, the CTSs less the sends */
} rh_transfer;

/** An event without its time. In a send queue it is the data of a transfer, its RTS or its CTS, by
 *  what happens at the other end. */
typedef struct {
    unsigned subject : RH_SUBJECT_BITS, kind : 4;
} rh_packet;

static inline rh_packet rh_packet_of(int subject, rh_event_kind kind) {
    return (rh_packet){(unsigned)subject & RH_SUBJECT_MASK, kind & 15U};
}

/** A sum that grows with time. */
typedef struct {
    rh_ticks total, since;
    double rate;
} rh_rate_sum;

/** What a port has saved up while it sent nothing. */
typedef struct {
    rh_ticks saved, idle_since; /* what it can pass in a burst, as of its last message */
    int sender_count;
} rh_token_bucket;

/** One op with messages. */
typedef struct {
    const rh_op *op;
    rh_transfer *transfers;        /* of a sending op */
    struct rh_sim_request *first;  /* by rank */
    struct rh_sim_request *second; /* the same, for its second chain; `first` if it has only one */
    struct rh_sim_nccl_op *nccl;   /* by rank, in place of those, if it goes via NCCL */
    int receiver;        /* of a sending op: the op that receives from it in this schedule */
    bool has_rounds;     /* or chains */
    bool needs_progress; /* of a sending op: whether it has rounds or handshakes */
} rh_op_traffic;

/** One op with messages, on one rank. */
typedef struct rh_sim_request {
    rh_ticks done_at;
    int outstanding; /* messages of this round whose end is not yet known */
    bool finished;   /* `done_at` is final, though it may lie ahead */
    bool host_waits;
    bool is_second_chain;
    const rh_op_traffic *sender; /* the op whose transfers it sends or receives */
    int rank;
    int turns;                    /* for how many rounds of receiving this one stands */
    int next_sent, next_received; /* places in the channel's indexes */
    int sent_end, received_end;
    double received_bytes; /* in this round */
} rh_sim_request;

/** The stream that an NCCL op holds. */
typedef struct {
    rh_ticks *due;
    int gpu;
} rh_held_stream;

/** One NCCL op that has started, on one rank. */
typedef struct rh_sim_nccl_op {
    const rh_instruction *launch;
    const rh_op_traffic *sender; /* the op whose transfers it sends or receives */
    rh_held_stream stream;
    int rank, turn;
    int next[2], end[2]; /* places in the channel's indexes: of the received, then of the sent */
    int outstanding;     /* messages of this round whose end is not yet known */
    rh_ticks started_at, matched_at, done_at; /* the second is when its first message was ready */
} rh_sim_nccl_op;

/** One rank's MPI library. */
typedef struct {
    rh_packet *send_queue; /* in the order in which they will leave */
    rh_packet *pending;    /* events that came while it was outside MPI */
    bool ever_acts;        /* whether it ever has to act on something that comes */

    bool is_sending, in_call;
    bool tries_again;   /* its last call could not end yet */
    bool has_new_round; /* of an exchange, which may be over as soon as it is begun */
    int queued, left, pending_count, handshake_count, open_request_count;
    int needy_count;   /* of those requests, the ones that need progress */
    rh_ticks uncopied; /* what its receivers have yet to spend on copying its messages */
    rh_ticks sending_since;
    rh_ticks crowded_for;   /* the time that its latest messages have lost in a crowd */
    rh_ticks last_arrival;  /* of the data that it sent */
    rh_ticks listens_until; /* after a wait has finished */
    rh_ticks busy_until;    /* with what its messages cost the host */
    rh_ticks left_at, away; /* MPI; its time outside since it last made progress */
    rh_ticks return_cost;   /* the most for any link by which something has come since then */

    /* Kept only where the network counts traffic. */
    rh_ticks on_link, incoming_before; /* of the message that is leaving */
    int incoming_count, mpi_incoming_count;
    const rh_link *sends_on, *receives_on; /* NULL while it does not */
    rh_rate_sum incoming, lost;
} rh_endpoint;

struct rh_network {
    rh_op_traffic *ops;
    rh_transfer *transfers;
    int transfer_count;
    rh_ticks *arrivals; /* before their receives, by transfer and step: a sender can be far ahead */
    rh_sim_request *requests;
    rh_sim_nccl_op *nccl_ops;
    rh_endpoint *endpoints;
    rh_token_bucket *buckets;    /* by port */
    int *nodes;                  /* by rank */
    int landed_count, due_count; /* messages in this run */
    bool is_free_to_hosts;       /* whether no message costs them anything, nor waits to be taken */
    bool counts_traffic;         /* whether any link has effects that depend on it */
    const rh_link *widest_link;  /* sets what is a matter of the library, not of one message */
};

/** Sets `simulation->network`, once the engine is made. Refuses a message that has no route. */
bool rh_network_create(rh_simulation *simulation, rh_arena *arena, rh_error *error);

/** About how much memory the messages of a sending op take in a simulation, at most. */
double rh_network_bytes(const rh_problem *problem, const rh_op *op);

/** Forgets the previous schedule's messages, and pairs this one's sends and receives. */
void rh_network_reset(rh_simulation *simulation, const rh_schedule *schedule,
                      const rh_selection *selection);

/** What MPI's packing or unpacking of a message costs the host of a send or receive. */
static inline rh_ticks rh_packing_cost(const rh_op *op, double bytes) {
    rh_transfer_cost rate = {.bandwidth_bytes_per_s = op->packing_bytes_per_s};
    return rh_to_ticks(rh_transfer_us(rate, bytes));
}

#endif
