/* Two ranks that probe the link between them. One leads, and decides for both. */
#ifndef RH_CALIBRATE_PROBES_PAIR_H
#define RH_CALIBRATE_PROBES_PAIR_H

#include "calibrate/fit/fit.h"

#include <mpi.h>

enum { RH_PROBE_BYTES = 4 << 20, RH_PROBE_DATA = 0, RH_PROBE_SIGNAL = 1 };

typedef struct {
    MPI_Comm comm;
    bool leads;
    int peer;
    char *out, *in;         /* of RH_PROBE_BYTES each */
    rh_transfer_cost rough; /* a first measurement, from which the probes size their waits */
    int largest_bytes;      /* that the time allowed can afford */
} rh_pair;

/** Both ranks of `comm` call it. No message is to take much longer than `longest_us`. */
rh_pair rh_pair_open(MPI_Comm comm, void *out, void *in, double longest_us);

/** About how long a message takes, handshake included. */
static inline double rh_pair_expected_us(const rh_pair *pair, double bytes) {
    return 3 * pair->rough.latency_us + rh_transfer_us(pair->rough, bytes);
}

/** Give both ranks the value of one. */
double rh_from_leader(const rh_pair *pair, double value);
double rh_from_follower(const rh_pair *pair, double value);

void rh_pair_send(const rh_pair *pair, int bytes, int tag);
void rh_pair_receive(const rh_pair *pair, int bytes, int tag);

/** Posts data: the leader's send, or the follower's receive. */
MPI_Request rh_pair_post(const rh_pair *pair, int bytes);

/** Waits for the request, and returns how long that took. */
double rh_timed_wait_us(MPI_Request *request);

/** Polls until the request is done, or for so long. Returns whether it is. */
bool rh_poll_for(MPI_Request *request, double time_us);

/** Stays out of MPI without giving up the core, which would make the next call slow. */
void rh_stay_away(double time_us);

/** Half a round trip, as the leader sees it. */
double rh_pair_one_way_us(const rh_pair *pair, int bytes);

/** How a probe spends the time that it is given. */
typedef struct {
    double seconds;
    bool unhurried; /* whether passes spread over half the time, to meet the machine's drift */
    double start_s; /* set by the first pass */
} rh_pace;

/** Whether pass number `pass`, counted from 0, is to be made; waits until it is due. Collective,
 * and all ranks get the same answer. */
bool rh_pace_allows(rh_pace *pace, MPI_Comm comm, int pass, int least, int most);

/** Both ranks get the answers. Sets the eager limit, the rendezvous, the rules of progress and
 * order, what is buffered, and the cost of a poll. */
void rh_probe_protocol(const rh_pair *pair, rh_link *link);

/** Takes each kind of sample at each size, in shuffled passes, until there are enough or the time
 *  is up. `link` has its protocol. Both ranks get all. */
void rh_probe_sizes(const rh_pair *pair, const rh_link *link, rh_memory memory, rh_pace pace,
                    rh_link_samples *samples);

/** Sets `both_ways` and the slowdowns of a link that has its protocol and its curves. */
void rh_probe_traffic(const rh_pair *pair, rh_pace pace, rh_link *link);

/** The link's `ranks_to_fill`. `all` the senders and receivers call it, each with its own
 * pair; the pairs share one link, and those with `is_first` are one of them. */
double rh_probe_ranks_to_fill(MPI_Comm all, const rh_pair *pair, bool is_first);

#endif
