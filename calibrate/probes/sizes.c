/* Times messages of many sizes over a link. */
#include "calibrate/probes/pair.h"

#include "base/os/clock.h"
#include "base/random.h"
#include "base/statistics.h"

#include <math.h>

enum { MOST_IN_STREAM = 64, MOST_REPEATS = 7, LEAST_PASSES = 2, MOST_POLLS = 4 };
enum { MOST_SMALL_BYTES = 2048 };
static const double STREAM_US = 3e3;
static const double VISIT_US = 1500;
static const double LONGEST_PAUSE_US = 2e3;

/** Takes one measurement of up to two kinds, each on one rank. The others' are left at 0. */
typedef void experiment(const rh_pair *pair, const rh_link *link, int bytes, double *times_us);

/* Lets a link that passes bursts save up for one. */
static void pause_for(const rh_pair *pair, int bytes) {
    rh_stay_away(fmin(LONGEST_PAUSE_US, rh_pair_expected_us(pair, bytes)));
}

static void ping_pong(const rh_pair *pair, const rh_link *link, int bytes, double *times_us) {
    (void)link;
    if (pair->leads) pause_for(pair, bytes);
    double time_us = rh_pair_one_way_us(pair, bytes);
    if (pair->leads) times_us[RH_ONE_WAY] = time_us;
}

static double time_stream_us(const rh_pair *pair, int bytes, int count) {
    MPI_Request requests[MOST_IN_STREAM];
    rh_pair shifted = *pair;
    double start_us = rh_clock_us();
    for (int i = 0; i < count; i++, shifted.in += bytes)
        requests[i] = rh_pair_post(&shifted, bytes);
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    (pair->leads ? rh_pair_receive : rh_pair_send)(pair, 0, RH_PROBE_SIGNAL);
    return (rh_clock_us() - start_us) / count;
}

/* A first stream uses up any burst. */
static void stream(const rh_pair *pair, const rh_link *link, int bytes, double *times_us) {
    (void)link;
    double affordable = STREAM_US / rh_transfer_us(pair->rough, bytes);
    int count = (int)fmax(1, fmin(fmin(MOST_IN_STREAM, affordable), 1.0 * RH_PROBE_BYTES / bytes));
    time_stream_us(pair, (int)(bytes * fmin(1, affordable)), count);
    double time_us = time_stream_us(pair, bytes, count);
    if (pair->leads) times_us[RH_GAP] = time_us;
}

/* Each rank makes its call only when all that the call needs is there, so that none of it waits. */
static void overheads(const rh_pair *pair, const rh_link *link, int bytes, double *times_us) {
    bool eager = bytes <= link->eager_limit_bytes;
    double handshake_us = 4 * rh_pair_expected_us(pair, 0);
    if (pair->leads) pause_for(pair, bytes);
    if (!pair->leads && !eager) MPI_Probe(pair->peer, RH_PROBE_DATA, pair->comm, MPI_STATUS_IGNORE);
    double start_us = rh_clock_us();
    MPI_Request request = rh_pair_post(pair, bytes);
    if (!pair->leads) {
        if (eager) pause_for(pair, bytes);
        rh_stay_away(2 * handshake_us + 1.2 * rh_pair_expected_us(pair, bytes));
        start_us = rh_clock_us();
        /* One that did not all fit in the receiver's buffers is still on the wire, and tells
         * nothing. */
        for (int poll = 0; poll < MOST_POLLS && request != MPI_REQUEST_NULL; poll++)
            if (rh_poll_for(&request, 0)) times_us[RH_RECEIVE_OVERHEAD] = rh_clock_us() - start_us;
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        return;
    }
    if (!eager) {
        rh_stay_away(handshake_us);
        start_us = rh_clock_us();
        rh_poll_for(&request, 0);
    }
    times_us[RH_SEND_OVERHEAD] = rh_clock_us() - start_us;
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* As in a loop of steps: the two buffers lie side by side, as those from malloc() do, and the work
 * between two swaps lets the ranks fall out of step. Each makes a swap slower by up to a tenth.
 * The buffers begin far apart within their pages: some processors copy several times as slowly to
 * an address that is a few bytes further into its page than the source, which is rare in use. */
static void exchange(const rh_pair *pair, const rh_link *link, int bytes, double *times_us) {
    enum { PAGE_BYTES = 4096, ODD_BYTES = 2064 };
    (void)link;
    double expected_us = rh_pair_expected_us(pair, bytes), sum_us = 0;
    int count = (int)fmax(2, fmin(MOST_IN_STREAM, VISIT_US / 10 / expected_us));
    int pages_bytes = (bytes + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES;
    bool fits = 2 * (pages_bytes + ODD_BYTES) <= RH_PROBE_BYTES;
    char *out = fits ? pair->in : pair->out;
    char *in = fits ? out + pages_bytes + ODD_BYTES : pair->in;
    for (int i = 0; i <= count; i++) {
        MPI_Request requests[2];
        double start_us = rh_clock_us();
        MPI_Irecv(in, bytes, MPI_BYTE, pair->peer, RH_PROBE_DATA, pair->comm, &requests[0]);
        MPI_Isend(out, bytes, MPI_BYTE, pair->peer, RH_PROBE_DATA, pair->comm, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        if (i) sum_us += rh_clock_us() - start_us;
        rh_stay_away(fmax(1, expected_us));
    }
    times_us[RH_EXCHANGE] = sum_us / count;
}

static experiment *const experiments[] = {ping_pong, stream, overheads, exchange};

/* A message that its receiver copies is all overhead. Only where there are such is a large
 * exchange timed: over a wire it shows the handshake's queueing, which the model has already. */
static bool is_wanted(experiment *run, const rh_link *link, rh_memory memory, int bytes) {
    bool copies = memory == RH_HOST && link->rendezvous == RH_COPIED;
    if (run == exchange) return copies || (memory == RH_HOST && bytes <= RH_SMALL_SWAP_BYTES);
    if (run == overheads && memory == RH_DEVICE) return bytes <= MOST_SMALL_BYTES;
    return run == ping_pong || !copies || bytes <= link->eager_limit_bytes;
}

/* A sample is the median of a few measurements in a row, where they are short. */
static void visit(const rh_pair *pair, const rh_link *link, experiment *run, int bytes,
                  rh_link_samples *samples) {
    double affordable = VISIT_US / rh_pair_expected_us(pair, bytes) / (run == stream ? 20 : 1);
    int repeats = (int)fmin(MOST_REPEATS, affordable) | 1;
    double times_us[MOST_REPEATS][RH_SAMPLE_KINDS] = {0};
    /* In a loop of steps a buffer is as warm as the caches can keep it. */
    for (int i = 0; i < 2 && rh_pair_expected_us(pair, bytes) < VISIT_US; i++)
        rh_pair_one_way_us(pair, bytes);
    for (int i = 0; i < repeats; i++) {
        MPI_Barrier(pair->comm);
        run(pair, link, bytes, times_us[i]);
    }
    MPI_Allreduce(MPI_IN_PLACE, times_us, repeats * RH_SAMPLE_KINDS, MPI_DOUBLE, MPI_MAX,
                  pair->comm);
    for (rh_sample_kind kind = 0; kind < RH_SAMPLE_KINDS; kind++) {
        double of_kind_us[MOST_REPEATS];
        for (int i = 0; i < repeats; i++) of_kind_us[i] = times_us[i][kind];
        double time_us = rh_median(of_kind_us, repeats);
        if (time_us > 0)
            samples->of[kind][samples->counts[kind]++] = (rh_size_sample){bytes, time_us};
    }
}

static int list_sizes(const rh_pair *pair, const rh_link *link, int *sizes) {
    int count = 0;
    for (int bytes = 8; bytes < 512; bytes *= 4) sizes[count++] = bytes;
    for (int bytes = 512; bytes <= pair->largest_bytes; bytes *= 2) {
        sizes[count++] = bytes;
        if (bytes >= 2048 && 4 * bytes < pair->largest_bytes) sizes[count++] = bytes * 3 / 2;
    }
    double limits[] = {link->eager_limit_bytes, link->buffered_bytes};
    for (int i = 0; i < (limits[1] < limits[0] ? 2 : 1); i++) {
        if (limits[i] < 1 || limits[i] >= pair->largest_bytes) continue;
        sizes[count++] = (int)limits[i];
        sizes[count++] = (int)limits[i] + 1;
    }
    return count;
}

void rh_probe_sizes(const rh_pair *pair, const rh_link *link, rh_memory memory, rh_pace pace,
                    rh_link_samples *samples) {
    int sizes[RH_MAX_SIZES];
    int order[RH_MAX_SIZES * RH_COUNT(experiments)];
    int size_count = list_sizes(pair, link, sizes);
    int visit_count = size_count * RH_COUNT(experiments);
    rh_random random = {1};

    *samples = (rh_link_samples){0};
    for (int pass = 0; rh_pace_allows(&pace, pair->comm, pass, LEAST_PASSES, RH_MAX_PASSES);
         pass++) {
        rh_random_permute(&random, order, visit_count);
        for (int i = 0; i < visit_count; i++) {
            experiment *run = experiments[order[i] / size_count];
            int bytes = sizes[order[i] % size_count];
            if (is_wanted(run, link, memory, bytes)) visit(pair, link, run, bytes, samples);
        }
    }
}
