/* Times the MPI library's collective calls, on the whole job and on smaller ones within it. */
#include "calibrate/probes/probes.h"

#include "base/os/clock.h"
#include "base/random.h"
#include "base/statistics.h"
#include "calibrate/fit/collective_fit.h"
#include "runtime/execute/execute.h"

#include <math.h>

static const int *const sizes = rh_calibrated_blocks;
enum { SIZE_COUNT = RH_COUNT(rh_calibrated_blocks) };
enum { FORMS = 2 * RH_CALL_COUNT, FEW_PASSES = 5, MOST_PASSES = 13, MOST_REPEATS = 5 };
enum { TELLING_BYTES = 8 << 10 };
static const double VISIT_US = 1000;
static const double LONGEST_PAUSE_US = 1e3;

typedef struct {
    rh_step *step;
    MPI_Comm comm;
    rh_memory memory;
    void *out, *in;
    double message_us[SIZE_COUNT]; /* what one message of a block takes */
    int size_count;
    rh_size_sample samples[FORMS][MOST_PASSES * SIZE_COUNT];
    int sample_counts[FORMS];
} prober;

static double time_call_us(const prober *p, int form, int size) {
    rh_body body = {.collective = {.call = (rh_call)(form / 2),
                                   .input = p->out,
                                   .output = p->in,
                                   .count = sizes[size] / (int)sizeof(double),
                                   .type = MPI_DOUBLE,
                                   .op = MPI_SUM,
                                   .memory = p->memory,
                                   .comm = p->comm}};
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Barrier(p->comm);
    /* Refills any burst, and keeps a fast rank's first messages out of a slow rank's barrier. */
    rh_stay_away(fmin(LONGEST_PAUSE_US, 2 * p->message_us[size]));
    double start_us = rh_clock_us();
    rh_collective_call(&body, form % 2 ? &request : NULL);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return rh_clock_us() - start_us;
}

static void visit(prober *p, int form, int size) {
    bool is_barrier = form / 2 == RH_BARRIER;
    if (is_barrier && size) return;
    if (p->memory == RH_DEVICE && (is_barrier || (form % 2 && !rh_mpi_posts_reductions_on_gpus())))
        return;
    int repeats = (int)fmin(MOST_REPEATS, VISIT_US / p->message_us[size]) | 1;
    double times_us[MOST_REPEATS];
    for (int i = 0; i < repeats; i++) times_us[i] = time_call_us(p, form, size);
    MPI_Allreduce(MPI_IN_PLACE, times_us, repeats, MPI_DOUBLE, MPI_MAX, p->comm);
    p->samples[form][p->sample_counts[form]++] =
        (rh_size_sample){is_barrier ? 0 : sizes[size], rh_median(times_us, repeats)};
}

/* The largest blocks must fit the buffers, and leave time for a few passes. */
static void choose_sizes(prober *p, const rh_machine *machine, double seconds) {
    const rh_link *link =
        rh_size_of(p->comm) > machine->ranks_per_node ? &machine->network : &machine->intra_node;
    int ranks = rh_size_of(p->comm);
    for (int i = 0; i < SIZE_COUNT; i++)
        p->message_us[i] = fmax(rh_link_one_way_us(link, p->memory, sizes[i]),
                                rh_link_cost(link, p->memory, sizes[i]).wire_us);
    MPI_Bcast(p->message_us, SIZE_COUNT, MPI_DOUBLE, 0, p->comm);
    double blocks = (ranks - 1.0) * machine->ranks_per_node;
    p->size_count = 1;
    while (p->size_count < SIZE_COUNT && sizes[p->size_count] <= RH_PROBE_BYTES / ranks &&
           p->message_us[p->size_count] * blocks * FORMS * FEW_PASSES < 0.6e6 * seconds)
        p->size_count++;
}

/* Where ranks take turns on the cores one pass can be long, so the time is checked at every visit
 * but those of the smallest block, without which a call would have no figure for this size of job.
 * Returns whether every size was timed. */
static bool take_samples(prober *p, rh_pace pace) {
    int order[FORMS * SIZE_COUNT];
    int visit_count = FORMS * p->size_count;
    rh_random random = {1};
    double end_s = rh_clock_s() + pace.seconds;
    for (int pass = 0; rh_pace_allows(&pace, p->comm, pass, 1, MOST_PASSES); pass++) {
        rh_random_permute(&random, order, visit_count);
        bool has_time = true;
        for (int i = 0; i < visit_count; i++) {
            int size = order[i] / FORMS;
            has_time = has_time && rh_on_all(p->comm, rh_clock_s() < end_s);
            if (has_time || (!pass && !size)) visit(p, order[i] % FORMS, size);
        }
        if (!has_time) return pass || p->size_count == 1;
    }
    return true;
}

static void probe_job(prober *p, rh_pace pace, rh_machine *machine, rh_calibration *calibration) {
    rh_step *step = p->step;
    int ranks = rh_size_of(p->comm);
    choose_sizes(p, machine, pace.seconds);
    bool is_whole = take_samples(p, pace);
    if (p->memory == RH_HOST && ranks == rh_size_of(step->comm) &&
        (!is_whole || sizes[p->size_count - 1] < TELLING_BYTES))
        rh_calibration_note(calibration,
                            "collectives were timed only %s %d bytes: use fewer ranks or more "
                            "--seconds",
                            is_whole ? "up to blocks of" : "at some sizes above",
                            sizes[is_whole ? p->size_count - 1 : 0]);
    for (int form = 0; step->rank == 0 && form < FORMS && rh_step_is_sound(step); form++) {
        rh_lone_call call = {(rh_call)(form / 2), rh_mpi_form(form % 2, p->memory), .ranks = ranks};
        rh_collective_samples samples = {call, p->samples[form], p->sample_counts[form]};
        if (samples.count) rh_fit_collective(&samples, machine, calibration, &step->error);
    }
}

rh_job_sizes rh_list_job_sizes(const rh_placement *placement, int ranks) {
    int unit = placement->nodes > 1 ? placement->ranks_per_node : 1;
    int most = (int)fmin(ranks, sqrt(RH_MAX_MESSAGES));
    if (most < ranks) most -= most % unit;
    const int wanted[] = {unit, most / 4 / unit * unit, most / 2 / unit * unit, most};
    rh_job_sizes jobs = {0};
    for (int i = placement->in_order ? 0 : RH_COUNT(wanted) - 1; i < RH_COUNT(wanted); i++)
        if (wanted[i] > (jobs.count ? jobs.ranks[jobs.count - 1] : 1))
            jobs.ranks[jobs.count++] = wanted[i];
    return jobs;
}

/* A job's time goes with its ranks, as its calls' do. */
void rh_probe_collectives(rh_step *step, rh_job_sizes jobs, rh_memory memory, void *out, void *in,
                          rh_pace pace, rh_machine *machine, rh_calibration *calibration) {
    double all_ranks = 0;
    for (int i = 0; i < jobs.count; i++) all_ranks += jobs.ranks[i];
    for (int i = 0; i < jobs.count; i++) {
        prober p = {step, .memory = memory, out, in};
        rh_pace part = {.seconds = pace.seconds * jobs.ranks[i] / all_ranks, pace.unhurried};
        MPI_Comm_split(step->comm, step->rank < jobs.ranks[i] ? 0 : MPI_UNDEFINED, step->rank,
                       &p.comm);
        if (p.comm != MPI_COMM_NULL) {
            MPI_Comm_set_errhandler(p.comm, MPI_ERRORS_ARE_FATAL);
            probe_job(&p, part, machine, calibration);
            MPI_Comm_free(&p.comm);
        }
        rh_idle_barrier(step->comm);
    }
}
