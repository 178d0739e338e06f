/* Microbenchmarks of NCCL: what its launch costs the host, what its kernel takes and holds of the
 * GPU, its messages within a node and between nodes, and its collectives on jobs of several sizes.
 */
#include "calibrate/probes/probes.h"

#include "base/os/clock.h"
#include "base/statistics.h"
#include "calibrate/fit/collective_fit.h"
#include "calibrate/probes/gpu.h"
#include "runtime/devices/nccl.h"

#include <math.h>

enum { TRIALS = 9, CALLS_IN_A_BATCH = 16, TRIPS = 4, LEAST_PASSES = 2, MOST_PASSES = 5 };
enum { SMALLEST = 8, LARGEST = 32 << 20 };
/* No larger size is tried once a message takes this long. */
static const double LONGEST_US = 2e3;
/* Of the time of the shortest message, what is at most put down to its kernel. */
static const double MOST_FOR_KERNEL = 0.9;

/* One rank with itself, or two with each other. */
typedef struct {
    rh_device *device;
    rh_stopwatch watch, other; /* the first has high priority, and the ops */
    char *memory;
    double launch_us;
    MPI_Comm comm;
    int team;
    rh_nccl_message out, in;
    rh_nccl_op send, receive, exchange;
} nccl_prober;

typedef struct {
    rh_size_sample items[RH_MAX_SIZES * MOST_PASSES];
    int count;
} sample_list;

static void set_size(nccl_prober *p, size_t bytes) { p->out.bytes = p->in.bytes = bytes; }

static bool issue(nccl_prober *p, const rh_nccl_op *op) {
    return rh_nccl_issue(p->device, p->team, p->watch.stream, op);
}

static bool drain(const nccl_prober *p) { return p->device->table->drain(p->device); }

static bool agree(const nccl_prober *p, bool ok) { return rh_agree(p->comm, ok, p->device->error); }

static bool open_team(nccl_prober *p, MPI_Comm comm) {
    int peer = rh_size_of(comm) - 1 - rh_rank_in(comm);
    p->comm = comm;
    bool ok = true;
    if (!p->memory) {
        void *memory = NULL;
        ok = rh_stopwatch_create(&p->watch, p->device, true) &&
             rh_stopwatch_create(&p->other, p->device, false) &&
             p->device->table->allocate(p->device, RH_DEVICE, 2UL * LARGEST, &memory);
        p->memory = memory;
    }
    RH_TRY(agree(p, ok));
    p->out = (rh_nccl_message){p->memory, SMALLEST, peer};
    p->in = (rh_nccl_message){p->memory + LARGEST, SMALLEST, peer};
    p->send = (rh_nccl_op){"probe", .sends = &p->out, .send_count = 1};
    p->receive = (rh_nccl_op){"probe", .receives = &p->in, .receive_count = 1};
    p->exchange = (rh_nccl_op){"probe", &p->out, &p->in, .send_count = 1, .receive_count = 1};
    RH_TRY(rh_nccl_add_team(p->device, comm, &p->team));
    return rh_nccl_connect(p->device, p->team, p->watch.stream, &p->exchange, 1);
}

static bool time_launch(nccl_prober *p, double *time_us) {
    double start_us = rh_clock_us();
    for (int i = 0; i < CALLS_IN_A_BATCH; i++) RH_TRY(issue(p, &p->exchange));
    *time_us = (rh_clock_us() - start_us) / CALLS_IN_A_BATCH;
    return drain(p);
}

/* Long enough for the host to issue so many ops. */
static double lead_us(const nccl_prober *p, int ops) {
    return RH_USUAL_LEAD_US + 2 * ops * p->launch_us;
}

static bool time_exchange(nccl_prober *p, double *time_us) {
    RH_TRY(rh_stopwatch_start(&p->watch, lead_us(p, 1)));
    RH_TRY(issue(p, &p->exchange));
    RH_TRY(rh_stopwatch_stop(&p->watch));
    return rh_stopwatch_read(&p->watch, time_us);
}

static bool time_filler(nccl_prober *p, rh_filler *filler, double *beside_us, double *time_us) {
    RH_TRY(rh_stopwatch_start(&p->other, lead_us(p, 1)));
    RH_TRY(rh_filler_launch(filler, p->other.stream));
    RH_TRY(rh_stopwatch_stop(&p->other));
    if (beside_us) RH_TRY(time_exchange(p, beside_us));
    return rh_stopwatch_read(&p->other, time_us);
}

/* The op goes ahead of a longer kernel that fills the GPU, and delays it by what it holds. */
static bool time_share(nccl_prober *p, double *share) {
    double op_us = 0, alone_us = 0, delayed_us = 0;
    RH_TRY(agree(p, time_exchange(p, &op_us)));
    rh_filler filler = {p->device, 3 * (op_us + lead_us(p, 1)), 1};
    RH_TRY(agree(p, time_filler(p, &filler, NULL, &alone_us)));
    RH_TRY(time_filler(p, &filler, &op_us, &delayed_us));
    *share = fmin(RH_MAX_NCCL_SHARE, rh_fit_share(op_us, alone_us, delayed_us));
    return true;
}

static bool find_median(nccl_prober *p, bool (*trial)(nccl_prober *, double *), double *median) {
    double values[TRIALS] = {0};
    for (int i = 0; i < TRIALS; i++) RH_TRY(agree(p, trial(p, &values[i])));
    *median = rh_fit_round(rh_median(values, TRIALS));
    return true;
}

static bool round_trip(nccl_prober *p) {
    bool leads = rh_rank_in(p->comm) == 0;
    return issue(p, leads ? &p->send : &p->receive) && issue(p, leads ? &p->receive : &p->send);
}

/* The first trip is not timed: it brings the two streams into step. */
static bool time_one_way(nccl_prober *p, double *time_us) {
    rh_filler gate = {p->device, lead_us(p, 2 * (TRIPS + 1)), RH_NEXT_TO_NO_SHARE};
    RH_TRY(rh_filler_launch(&gate, p->watch.stream));
    RH_TRY(round_trip(p));
    RH_TRY(p->device->table->record(p->device, p->watch.stream, p->watch.start));
    for (int trip = 0; trip < TRIPS; trip++) RH_TRY(round_trip(p));
    RH_TRY(rh_stopwatch_stop(&p->watch));
    RH_TRY(rh_stopwatch_read(&p->watch, time_us));
    *time_us /= 2 * TRIPS;
    return true;
}

/* Leaves the largest size set. */
static bool sample_sizes(nccl_prober *p, rh_pace pace, sample_list *samples) {
    for (int pass = 0; rh_pace_allows(&pace, p->comm, pass, LEAST_PASSES, MOST_PASSES); pass++) {
        double time_us = 0;
        for (size_t bytes = SMALLEST; bytes <= LARGEST; bytes *= bytes < 512 ? 8 : 2) {
            set_size(p, bytes);
            RH_TRY(agree(p, time_one_way(p, &time_us)));
            samples->items[samples->count++] = (rh_size_sample){(double)bytes, time_us};
            if (bytes >= 1 << 16 && rh_largest(p->comm, time_us) > LONGEST_US) break;
        }
    }
    return true;
}

static bool probe_alone(nccl_prober *p, bool has_pairs, rh_nccl_costs *costs) {
    RH_TRY(open_team(p, MPI_COMM_SELF));
    RH_TRY(find_median(p, time_launch, &p->launch_us));
    costs->launch_us = p->launch_us;
    RH_TRY(find_median(p, time_exchange, &costs->kernel_us));
    set_size(p, LARGEST);
    return has_pairs || find_median(p, time_share, &costs->share);
}

/* The later pair's launch and share hold, as they are those of a job of several nodes. */
static bool probe_pair(nccl_prober *p, MPI_Comm comm, rh_pace pace, rh_nccl_costs *costs,
                       sample_list *samples) {
    RH_TRY(open_team(p, comm));
    RH_TRY(find_median(p, time_launch, &p->launch_us));
    costs->launch_us = p->launch_us;
    RH_TRY(sample_sizes(p, pace, samples));
    return find_median(p, time_share, &costs->share);
}

static bool fit_link(sample_list *samples, double kernel_us, const char *name, rh_link *link,
                     rh_calibration *calibration, rh_error *error) {
    if (!samples->count) return true;
    for (int i = 0; i < samples->count; i++) samples->items[i].time_us -= kernel_us;
    rh_curve_fit fit;
    RH_TRY(rh_fit_curve(&(rh_curve_data){samples->items, .sample_count = samples->count}, &fit,
                        error));
    rh_link_set_ping_pong(link, RH_HOST, &fit.curve);
    rh_fit_keep(calibration, name, samples->items, samples->count, fit.median_error,
                fit.worst_error);
    return true;
}

static bool fit(sample_list *samples, rh_nccl_costs *costs, rh_calibration *calibration,
                rh_error *error) {
    for (const sample_list *list = samples; list < samples + 2; list++)
        for (int i = 0; i < list->count; i++)
            costs->kernel_us =
                fmin(costs->kernel_us, rh_fit_round(MOST_FOR_KERNEL * list->items[i].time_us));
    RH_TRY(fit_link(&samples[0], costs->kernel_us, "nccl.intra_node.one_way", &costs->intra_node,
                    calibration, error));
    return fit_link(&samples[1], costs->kernel_us, "nccl.network.one_way", &costs->network,
                    calibration, error);
}

static rh_nccl_op collective_of(const nccl_prober *p, rh_call call, size_t bytes) {
    size_t all = bytes * (size_t)rh_size_of(p->comm);
    return (rh_nccl_op){"probe",
                        .is_collective = true,
                        .call = call,
                        .input = p->memory,
                        .output = p->memory + LARGEST,
                        .count = bytes / sizeof(float),
                        .input_bytes = call == RH_REDUCE_SCATTER ? all : bytes,
                        .output_bytes = call == RH_ALLGATHER ? all : bytes,
                        .type = RH_NCCL_FLOAT};
}

/* An allreduce before it brings the streams into step. */
static bool time_call(nccl_prober *p, const rh_nccl_op *op, double *time_us) {
    rh_nccl_op meeting = collective_of(p, RH_ALLREDUCE, SMALLEST);
    rh_filler gate = {p->device, lead_us(p, 2), RH_NEXT_TO_NO_SHARE};
    RH_TRY(rh_filler_launch(&gate, p->watch.stream));
    RH_TRY(issue(p, &meeting));
    RH_TRY(p->device->table->record(p->device, p->watch.stream, p->watch.start));
    RH_TRY(issue(p, op));
    RH_TRY(rh_stopwatch_stop(&p->watch));
    return rh_stopwatch_read(&p->watch, time_us);
}

static const rh_call CALLS[] = {RH_ALLREDUCE, RH_BCAST, RH_REDUCE, RH_ALLGATHER, RH_REDUCE_SCATTER};

static bool sample_call(nccl_prober *p, rh_call call, sample_list *samples) {
    size_t most =
        LARGEST /
        (size_t)(call == RH_ALLGATHER || call == RH_REDUCE_SCATTER ? rh_size_of(p->comm) : 1);
    double time_us = 0;
    for (size_t bytes = SMALLEST; bytes <= most && time_us < LONGEST_US;
         bytes *= bytes < 2048 ? 16 : 4) {
        rh_nccl_op op = collective_of(p, call, bytes);
        RH_TRY(agree(p, time_call(p, &op, &time_us)));
        time_us = rh_largest(p->comm, time_us);
        if (time_us > 0)
            samples->items[samples->count++] = (rh_size_sample){(double)bytes, time_us};
    }
    return true;
}

static bool probe_job(nccl_prober *p, MPI_Comm comm, rh_pace pace, rh_machine *machine,
                      rh_calibration *calibration) {
    sample_list samples[RH_COUNT(CALLS)] = {0};
    rh_nccl_op ops[RH_COUNT(CALLS)];
    RH_TRY(open_team(p, comm));
    for (int i = 0; i < RH_COUNT(CALLS); i++) ops[i] = collective_of(p, CALLS[i], SMALLEST);
    RH_TRY(rh_nccl_connect(p->device, p->team, p->watch.stream, ops, RH_COUNT(ops)));
    /* The median of three passes leaves out the first, in which NCCL sets up each protocol. */
    for (int pass = 0; rh_pace_allows(&pace, comm, pass, LEAST_PASSES + 1, MOST_PASSES); pass++)
        for (int i = 0; i < RH_COUNT(CALLS); i++) RH_TRY(sample_call(p, CALLS[i], &samples[i]));
    for (int i = 0; rh_rank_in(comm) == 0 && i < RH_COUNT(CALLS); i++) {
        rh_collective_samples call = {
            {CALLS[i], RH_BY_NCCL, .ranks = rh_size_of(comm)}, samples[i].items, samples[i].count};
        if (call.count) RH_TRY(rh_fit_collective(&call, machine, calibration, p->device->error));
    }
    return true;
}

static bool probe_jobs(nccl_prober *p, MPI_Comm comm, rh_job_sizes jobs, rh_pace pace,
                       rh_machine *machine, rh_calibration *calibration) {
    int rank = rh_rank_in(comm);
    p->launch_us = rh_largest(comm, p->launch_us);
    for (int i = 0; i < jobs.count; i++) {
        MPI_Comm job = MPI_COMM_NULL;
        MPI_Comm_split(comm, rank < jobs.ranks[i] ? 0 : MPI_UNDEFINED, rank, &job);
        bool ok = job == MPI_COMM_NULL || probe_job(p, job, pace, machine, calibration);
        if (job != MPI_COMM_NULL) MPI_Comm_free(&job);
        rh_idle_barrier(comm);
        RH_TRY(rh_agree(comm, ok, p->device->error));
    }
    return true;
}

static bool probe(rh_device *device, MPI_Comm comm, const rh_placement *placement, rh_pace pace,
                  rh_machine *machine, rh_calibration *calibration) {
    rh_nccl_costs found = machine->nccl, *costs = &found;
    const int peers[] = {placement->near_rank, placement->far_rank}, rank = rh_rank_in(comm);
    nccl_prober p = {.device = device};
    sample_list samples[2] = {0};
    RH_TRY(rh_nccl_open(device, comm, device->error));
    bool ok = rank != 0 || probe_alone(&p, rh_size_of(comm) > 1, costs);
    rh_idle_barrier(comm);
    for (int i = 0; i < 2 && rh_agree(comm, ok, device->error); i++) {
        if (peers[i] == RH_NONE) continue;
        MPI_Comm pair = MPI_COMM_NULL;
        MPI_Comm_split(comm, rank == 0 || rank == peers[i] ? 0 : MPI_UNDEFINED, rank, &pair);
        if (pair != MPI_COMM_NULL) {
            ok = probe_pair(&p, pair, pace, costs, &samples[i]);
            MPI_Comm_free(&pair);
        }
        rh_idle_barrier(comm);
    }
    ok = ok && device->error->status == RH_OK;
    RH_TRY(rh_agree(comm, ok && (rank != 0 || fit(samples, costs, calibration, device->error)),
                    device->error));
    machine->nccl = found;
    return probe_jobs(&p, comm, rh_list_job_sizes(placement, rh_size_of(comm)), pace, machine,
                      calibration);
}

/* A machine is of use without NCCL, so a failure here is only noted. */
void rh_probe_nccl(rh_device *device, MPI_Comm comm, const rh_placement *placement, rh_pace pace,
                   rh_machine *machine, rh_calibration *calibration) {
    rh_error *usual = device->error, own = {0};
    device->error = &own;
    if (!probe(device, comm, placement, pace, machine, calibration))
        rh_calibration_note(calibration, "nccl: %s not probed: %s",
                            rh_machine_has_nccl(machine) ? "its collectives were" : "was",
                            own.message);
    rh_nccl_close(device);
    device->error = usual;
}
