/* Finds out how the MPI library moves messages. The leader sends, and the follower receives. */
#include "calibrate/probes/pair.h"

#include "base/os/clock.h"
#include "base/statistics.h"

#include <math.h>

enum { TRIES = 3, POLLS = 200, POSTS = 16, TELLING_BYTES = 1 << 20 };
static const double PATIENCE_US = 1e3;

/** Whether something happens promptly with a message of that size. Both ranks get the answer. */
typedef bool trial(const rh_pair *pair, int bytes);

/* A busy machine can make what is prompt look slow, but seldom the other way round. */
static bool holds(trial *is_prompt, const rh_pair *pair, int bytes) {
    for (int attempt = 0; attempt < TRIES; attempt++) {
        MPI_Barrier(pair->comm);
        if (is_prompt(pair, bytes)) return true;
    }
    return false;
}

/* The largest size up to `most` for which the trial holds, or 0. */
static int largest_that(trial *is_prompt, const rh_pair *pair, int most) {
    int good = 0;
    int bad = 1;
    for (; good < most && holds(is_prompt, pair, bad); bad = bad < most / 2 ? 2 * bad : most)
        good = bad;
    while (bad - good > 1) {
        int middle = (good + bad) / 2;
        *(holds(is_prompt, pair, middle) ? &good : &bad) = middle;
    }
    return good;
}

static double ample_us(const rh_pair *pair, int bytes) {
    return PATIENCE_US + 1.5 * rh_pair_expected_us(pair, bytes);
}

/* The receiver is inside MPI meanwhile, which some shared-memory transports need even so. */
static bool is_sent_unreceived(const rh_pair *pair, int bytes) {
    bool done = false;
    if (pair->leads) {
        MPI_Request request = rh_pair_post(pair, bytes);
        done = rh_poll_for(&request, ample_us(pair, bytes));
        rh_pair_send(pair, 0, RH_PROBE_SIGNAL);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        rh_pair_receive(pair, 0, RH_PROBE_SIGNAL);
        rh_pair_receive(pair, bytes, RH_PROBE_DATA);
    }
    return rh_from_leader(pair, done) != 0;
}

/* The follower sleeps, so that a leader that shares its core is not held up until it returns. */
static bool is_sent_unseen(const rh_pair *pair, int bytes) {
    bool done = false;
    if (pair->leads) {
        rh_stay_away(PATIENCE_US / 4);
        MPI_Request request = rh_pair_post(pair, bytes);
        done = rh_poll_for(&request, PATIENCE_US / 2);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        rh_sleep_us(2 * (long)PATIENCE_US);
        rh_pair_receive(pair, bytes, RH_PROBE_DATA);
    }
    return rh_from_leader(pair, done) != 0;
}

static bool is_sent_long_before_it_arrives(const rh_pair *pair, int bytes) {
    MPI_Request request = rh_pair_post(pair, bytes);
    double waited_us = rh_timed_wait_us(&request);
    double received_us = rh_from_follower(pair, waited_us);
    return rh_from_leader(pair, waited_us) < received_us / 4;
}

static bool has_next_to_come(const rh_pair *pair, MPI_Request *request, int bytes) {
    double waited_us = rh_timed_wait_us(request);
    return rh_from_follower(pair, waited_us) < rh_pair_expected_us(pair, bytes) / 4;
}

/* A time of this rank's clock at which the other had not yet left the barrier. */
static double meet(const rh_pair *pair) {
    double before_us = rh_clock_us();
    MPI_Barrier(pair->comm);
    return before_us;
}

/* Whether the follower had left MPI before the leader sent. One that lost its core meanwhile may
 * have answered the request, and the message would then seem to move by itself. */
static bool post_apart(const rh_pair *pair, int bytes, MPI_Request *request) {
    double lead_us = PATIENCE_US / 2 + 2 * rh_pair_expected_us(pair, 0), met_us = meet(pair);
    if (pair->leads) rh_stay_away(lead_us);
    *request = rh_pair_post(pair, bytes);
    return rh_clock_us() - met_us < lead_us;
}

static bool moves_outside_calls(const rh_pair *pair, int bytes) {
    MPI_Request request = MPI_REQUEST_NULL;
    bool is_apart = post_apart(pair, bytes, &request);
    rh_stay_away(ample_us(pair, bytes));
    return has_next_to_come(pair, &request, bytes) && rh_from_follower(pair, is_apart) != 0;
}

static bool moves_in_posts(const rh_pair *pair, int bytes) {
    MPI_Request request = MPI_REQUEST_NULL, others[2 * POSTS];
    bool is_apart = post_apart(pair, bytes, &request);
    for (MPI_Request *other = others; other < others + (ptrdiff_t)2 * POSTS; other += 2) {
        rh_stay_away(ample_us(pair, bytes) / POSTS);
        MPI_Irecv(NULL, 0, MPI_BYTE, pair->peer, RH_PROBE_SIGNAL, pair->comm, other);
        MPI_Isend(NULL, 0, MPI_BYTE, pair->peer, RH_PROBE_SIGNAL, pair->comm, other + 1);
    }
    bool has_moved = has_next_to_come(pair, &request, bytes);
    MPI_Waitall(2 * POSTS, others, MPI_STATUSES_IGNORE);
    return has_moved && rh_from_follower(pair, is_apart) != 0;
}

static bool moves_without_sender(const rh_pair *pair, int bytes) {
    double met_us = meet(pair);
    MPI_Request request = rh_pair_post(pair, bytes);
    if (pair->leads) rh_stay_away(2 * ample_us(pair, bytes));
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return rh_from_follower(pair, rh_clock_us() - met_us) < ample_us(pair, bytes);
}

/* The follower sees the request, posts, and leaves: all that it spends in MPI from then counts. */
static bool costs_receiver_little(const rh_pair *pair, int bytes) {
    if (!pair->leads) MPI_Probe(pair->peer, RH_PROBE_DATA, pair->comm, MPI_STATUS_IGNORE);
    double start_us = rh_clock_us();
    MPI_Request request = rh_pair_post(pair, bytes);
    rh_poll_for(&request, 0);
    double spent_us = rh_clock_us() - start_us;
    if (!pair->leads) rh_stay_away(ample_us(pair, bytes));
    spent_us += rh_timed_wait_us(&request);
    return rh_from_follower(pair, spent_us) < rh_pair_expected_us(pair, bytes) / 4;
}

static bool is_overtaken(const rh_pair *pair, int bytes) {
    MPI_Request request = rh_pair_post(pair, bytes);
    double start_us = rh_clock_us();
    if (pair->leads) rh_poll_for(&request, rh_pair_expected_us(pair, bytes) / 8);
    (pair->leads ? rh_pair_send : rh_pair_receive)(pair, 0, RH_PROBE_SIGNAL);
    double small_us = rh_clock_us() - start_us;
    return rh_from_follower(pair, rh_timed_wait_us(&request) > small_us) != 0;
}

/* Every second word makes a message that MPI has to pack. It is a word above the eager limit. */
static bool brings_head_with_request(const rh_pair *pair, int eager_bytes) {
    enum { WORD = 8 };
    int words = eager_bytes / WORD + 1;
    MPI_Datatype spread = MPI_DATATYPE_NULL;
    MPI_Type_vector(words, WORD, 2 * WORD, MPI_BYTE, &spread);
    MPI_Type_commit(&spread);
    if (pair->leads) MPI_Send(pair->out, 1, spread, pair->peer, RH_PROBE_DATA, pair->comm);
    MPI_Type_free(&spread);
    if (!pair->leads) rh_stay_away(ample_us(pair, eager_bytes));
    MPI_Request request = pair->leads ? MPI_REQUEST_NULL : rh_pair_post(pair, words * WORD);
    return has_next_to_come(pair, &request, eager_bytes);
}

static double probe_poll_us(const rh_pair *pair) {
    MPI_Request request = MPI_REQUEST_NULL;
    double times_us[TRIES];
    MPI_Irecv(NULL, 0, MPI_BYTE, pair->peer, RH_PROBE_SIGNAL, pair->comm, &request);
    for (int attempt = 0, done = 0; attempt < TRIES; attempt++) {
        double start_us = rh_clock_us();
        for (int i = 0; i < POLLS; i++) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        times_us[attempt] = (rh_clock_us() - start_us) / POLLS;
    }
    MPI_Barrier(pair->comm);
    rh_pair_send(pair, 0, RH_PROBE_SIGNAL);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return rh_from_leader(pair, rh_fit_round(rh_median(times_us, TRIES)));
}

static int probe_buffered_bytes(const rh_pair *pair, const rh_link *link) {
    int eager = (int)link->eager_limit_bytes;
    int buffered = largest_that(is_sent_unseen, pair, eager);
    if (buffered < eager || link->rendezvous != RH_PUSHED) return buffered;
    int bytes = pair->largest_bytes;
    while (bytes > eager && !holds(is_sent_long_before_it_arrives, pair, bytes)) bytes /= 2;
    if (bytes <= eager) return eager;
    while (bytes >= pair->largest_bytes && bytes < RH_PROBE_BYTES / 2 &&
           holds(is_sent_long_before_it_arrives, pair, 2 * bytes))
        bytes *= 2;
    return bytes;
}

void rh_probe_protocol(const rh_pair *pair, rh_link *link) {
    link->poll_us = probe_poll_us(pair);
    link->eager_limit_bytes = largest_that(is_sent_unreceived, pair, pair->largest_bytes);
    int large = (int)fmin(pair->largest_bytes, fmax(TELLING_BYTES, 4 * link->eager_limit_bytes));
    link->async = holds(moves_outside_calls, pair, large);
    link->posts_progress = link->async || holds(moves_in_posts, pair, large);
    if (!link->async && large > link->eager_limit_bytes && holds(moves_without_sender, pair, large))
        link->rendezvous = holds(costs_receiver_little, pair, large) ? RH_FETCHED : RH_COPIED;
    link->in_order = link->rendezvous != RH_COPIED && !holds(is_overtaken, pair, large);
    link->buffered_bytes = probe_buffered_bytes(pair, link);
    if (link->rendezvous != RH_COPIED && link->eager_limit_bytes < pair->largest_bytes / 2.0 &&
        holds(brings_head_with_request, pair, (int)link->eager_limit_bytes))
        link->head_bytes = link->eager_limit_bytes;
}
