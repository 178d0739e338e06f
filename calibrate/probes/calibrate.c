/* Runs the probes one after another, while the ranks that have no part in one sleep. */
#include "calibrate/probes/probes.h"

#include "base/os/clock.h"
#include "calibrate/probes/gpu.h"
#include "runtime/synthetic/work.h"

#include <string.h>

/* The parts of the time allowed that each probe may take, and that one message may. */
static const double FOR_SIZES = 0.25, FOR_TRAFFIC = 0.08, FOR_COLLECTIVES = 0.25, FOR_NCCL = 0.03;
static const double FOR_A_MESSAGE = 1e-3;

static const double MOST_NOISE = 0.2;

typedef struct {
    rh_step *step;
    rh_pace pace;
    void *out[2], *in[2]; /* by rh_memory; NULL on a device that MPI cannot read */
    rh_machine *machine;
    rh_calibration *calibration;
} calibrator;

static rh_pace part_of(const calibrator *c, double part) {
    return (rh_pace){.seconds = part * c->pace.seconds, .unhurried = c->pace.unhurried};
}

static MPI_Comm split_off(const rh_step *step, int team) {
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_split(step->comm, team == RH_NONE ? MPI_UNDEFINED : team, step->rank, &comm);
    if (comm != MPI_COMM_NULL) MPI_Comm_set_errhandler(comm, MPI_ERRORS_ARE_FATAL);
    return comm;
}

static rh_pair open_pair(const calibrator *c, MPI_Comm comm, rh_memory memory) {
    return rh_pair_open(comm, c->out[memory], c->in[memory], FOR_A_MESSAGE * 1e6 * c->pace.seconds);
}

static bool probe_curves(const calibrator *c, const rh_pair *pair, rh_memory memory,
                         rh_link *link) {
    rh_link_samples samples;
    rh_pace pace = part_of(c, FOR_SIZES / (memory == RH_HOST ? 1 : 2));
    rh_probe_sizes(pair, link, memory, pace, &samples);
    return rh_on_all(pair->comm, rh_fit_link(&samples, memory, link, c->machine, c->calibration,
                                             &c->step->error));
}

static void probe_link_to(const calibrator *c, int peer, rh_link *link) {
    if (peer == RH_NONE) return;
    MPI_Comm comm = split_off(c->step, c->step->rank == 0 || c->step->rank == peer ? 0 : RH_NONE);
    if (comm != MPI_COMM_NULL) {
        rh_pair pair = open_pair(c, comm, RH_HOST);
        rh_probe_protocol(&pair, link);
        if (probe_curves(c, &pair, RH_HOST, link))
            rh_probe_traffic(&pair, part_of(c, FOR_TRAFFIC), link);
        if (c->out[RH_DEVICE]) {
            pair = open_pair(c, comm, RH_DEVICE);
            probe_curves(c, &pair, RH_DEVICE, link);
        }
        MPI_Comm_free(&comm);
    }
    rh_idle_barrier(c->step->comm);
}

/* Each rank of the first node pairs up with its like on the second. */
static void probe_node_link(const calibrator *c, const rh_placement *placement) {
    int per_node = placement->ranks_per_node;
    int pairs = rh_size_of(c->step->comm) - per_node;
    if (pairs > per_node) pairs = per_node;
    if (pairs < 2 || !placement->in_order) return;
    int place = c->step->rank % per_node;
    bool takes_part = c->step->rank < 2 * per_node && place < pairs;
    MPI_Comm all = split_off(c->step, takes_part ? 0 : RH_NONE);
    MPI_Comm comm = split_off(c->step, takes_part ? place : RH_NONE);
    if (takes_part) {
        rh_pair pair = open_pair(c, comm, RH_HOST);
        c->machine->network.ranks_to_fill = rh_probe_ranks_to_fill(all, &pair, place == 0);
        MPI_Comm_free(&comm);
        MPI_Comm_free(&all);
    }
    rh_idle_barrier(c->step->comm);
}

/* All ranks work at once, as in a step. */
static double probe_work_noise(MPI_Comm comm) {
    enum { SAMPLES = 101, WORK_US = 200 };
    rh_work work = {0};
    double times_us[SAMPLES];
    rh_work_size(&work);
    MPI_Barrier(comm);
    for (int i = 0; i < SAMPLES; i++) {
        double start_us = rh_clock_us();
        rh_work_for(&work, WORK_US);
        times_us[i] = rh_clock_us() - start_us;
    }
    double noise = rh_fit_jitter(times_us, SAMPLES);
    MPI_Allreduce(MPI_IN_PLACE, &noise, 1, MPI_DOUBLE, MPI_SUM, comm);
    return rh_fit_round(noise / rh_size_of(comm));
}

bool rh_calibrate(rh_step *step, const rh_placement *placement, rh_pace pace, rh_machine *machine,
                  rh_calibration *calibration, rh_error *error) {
    *machine = rh_machine_blank();
    memset(calibration, 0, sizeof *calibration);
    machine->nodes = placement->nodes;
    machine->ranks_per_node = placement->ranks_per_node;
    machine->gpu.per_node = placement->gpus_per_node;
    machine->gpu.aware_mpi = step->device && !rh_graph_stages(step->graph);
    calibrator c = {step, pace, .machine = machine, .calibration = calibration};
    for (rh_memory memory = RH_HOST; memory <= (machine->gpu.aware_mpi ? RH_DEVICE : RH_HOST);
         memory++) {
        c.out[memory] = rh_step_allocate(step, memory, RH_PROBE_BYTES);
        c.in[memory] = rh_step_allocate(step, memory, RH_PROBE_BYTES);
    }
    if (!rh_step_agree(step, rh_step_is_sound(step))) return rh_step_report(step, error);
    /* Pages that were never written are all the same page, which is too quick to read. */
    memset(c.out[RH_HOST], 0, RH_PROBE_BYTES);
    memset(c.in[RH_HOST], 0, RH_PROBE_BYTES);

    rh_record_rank_bindings(step, calibration);
    double core_part = rh_probe_core_part(step->comm);
    machine->work_noise = probe_work_noise(step->comm);
    probe_link_to(&c, placement->near_rank, &machine->intra_node);
    probe_link_to(&c, placement->far_rank, &machine->network);
    probe_node_link(&c, placement);
    rh_job_sizes jobs = rh_list_job_sizes(placement, rh_size_of(step->comm));
    for (rh_memory memory = RH_HOST; memory <= RH_DEVICE && c.out[memory]; memory++)
        rh_probe_collectives(step, jobs, memory, c.out[memory], c.in[memory],
                             part_of(&c, FOR_COLLECTIVES / (memory == RH_HOST ? 1 : 2)), machine,
                             calibration);
    if (step->device && step->rank == 0) rh_probe_gpu(step->device, &machine->gpu);
    rh_idle_barrier(step->comm);
    if (placement->shares_gpus) machine->gpu.mps = rh_probe_mps(step->device, step->comm);
    if (step->device && rh_step_is_sound_on_all(step))
        rh_probe_nccl(step->device, step->comm, placement, part_of(&c, FOR_NCCL), machine,
                      calibration);

    rh_error warning;
    if (!rh_has_cores(step->comm, core_part, "calibrate", &warning))
        rh_calibration_note(calibration, "%s", warning.message);
    else if (machine->noise > MOST_NOISE)
        rh_calibration_note(calibration,
                            "the machine was noisy: the times of equal messages differed by %.0f%%",
                            100 * machine->noise);
    rh_step_agree(step, rh_step_is_sound(step));
    return rh_step_report(step, error);
}
