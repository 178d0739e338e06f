/* Measures the machine that the job runs on.
 *
 * rh_calibrate() is told where the ranks run (placement.c), and runs one probe after another. On
 * each kind of link a pair of ranks (pair.h) finds MPI's protocol, times messages of many sizes,
 * and sees what they do to each other. Jobs of several sizes time the collective calls, and rank 0
 * the GPU (gpu.h). The same pairs time NCCL. A probe takes samples; calibrate/fit turns them into
 * costs. Before and after, it checks that each rank has a core to itself.
 *
 * Each figure comes from:
 *
 * - one_way, latency, bandwidth, noise: ping-pong after a pause; the curve's two ends; the
 *   scatter of its samples.
 * - gap, burst_bytes: a stream that follows another; how far a lone message is ahead of that.
 * - overheads: calls that are made when all that they need is there.
 * - return_us: what such a receive takes beyond its part of a swap of small messages.
 * - eager limit, buffered_bytes: bisection on whether a send ends before its receive is posted,
 *   and while its receiver sleeps.
 * - progress, rendezvous: how much of a large message is left after one rank or both stayed out
 *   of MPI, or only posted.
 * - in_order: whether an empty message overtakes a large one.
 * - head_bytes: whether a message with gaps, just above the eager limit, is nearly there before
 *   its receive is posted.
 * - poll: MPI_Test on a receive that stays open.
 * - both_ways, ranks_to_fill: a large message alone, against its opposite, and beside those of
 *   the node's other ranks.
 * - slowdowns: fixed work alone, and beside large messages one way and both.
 * - work_noise: a fixed amount of work, over and over, on all ranks at once.
 * - exchange: swaps of messages, in shared memory.
 * - collectives: each call on one node, and on a quarter, a half and all of the nodes; of host
 *   memory, of device memory where MPI is GPU-aware, and by NCCL. The algorithm whose messages
 *   explain its time best is taken, and the hosts are charged with the rest.
 * - launch, graph launch, record, stream wait, host synchronisation: the host's time for batches
 *   of each; the CUDA Graph has eight kernels.
 * - nccl: the host's time for batches of exchanges; a rank's exchange with itself; ping-pong of
 *   8 B to 32 MiB by the GPU's clock; the delay to a kernel that fills the GPU. Where NCCL
 *   cannot run, a note says why.
 * - copies: the GPU's clock, each way, from 256 B to 16 MiB.
 * - overlap of copies: their times alone, beside each other and beside a kernel.
 * - copies_keep_stream: the time of two copies on one stream, while another stream has one
 *   ready.
 * - mps: a train of small kernels on one rank, and on two ranks of one GPU at once. It stays
 *   false unless the calibrating ranks share a GPU.
 * - messages from device memory: ping-pong, and the overheads of small ones, where MPI is GPU-
 *   aware.
 */
#ifndef RH_CALIBRATE_PROBES_PROBES_H
#define RH_CALIBRATE_PROBES_PROBES_H

#include "calibrate/probes/pair.h"
#include "model/machine/machine.h"
#include "runtime/devices/nccl.h"
#include "runtime/step.h"

typedef struct {
    int nodes;
    int ranks_per_node, gpus_per_node; /* the most on any node */
    bool in_order; /* whether ranks fill the nodes in order, as the model has it */
    bool shares_gpus;
    int near_rank, far_rank; /* another on rank 0's node, and one on another node; or RH_NONE */
} rh_placement;

/** Collective; all ranks get the same answer. */
rh_placement rh_find_placement(const rh_step *step);

/** Records the MPI library, the binding, the device, the host and the date. */
void rh_describe_setup(const rh_step *step, rh_setup *setup);

/** Collective; rank 0 gets the first ranks' bindings, and a note if a GPU is far from its rank. */
void rh_record_rank_bindings(const rh_step *step, rh_calibration *calibration);

/** This process's binding and that of the GPU at `pci_bus`, which may be empty. What cannot be
 * found out is left as it is. One of the files in hardware/ has it, with hwloc or without. */
void rh_find_rank_binding(const char *pci_bus, rh_rank_binding *binding);

/** Uses the communicator and the device of an opened step, for about the pace's time at most.
 * Collective; rank 0 gets the machine, whose notes say what makes its figures doubtful. */
bool rh_calibrate(rh_step *step, const rh_placement *placement, rh_pace pace, rh_machine *machine,
                  rh_calibration *calibration, rh_error *error);

/** The jobs that collectives are timed on, each of the first so many ranks, the smallest first. */
typedef struct {
    int count, ranks[4];
} rh_job_sizes;

/** One node, and a quarter, a half and all of the nodes; on one node, those parts of its ranks. */
rh_job_sizes rh_list_job_sizes(const rh_placement *placement, int ranks);

/** Times each call, blocking and not, on each job, and fits the machine's tables to that.
 *  Collective; rank 0's machine has its links, and gets the result. The buffers lie in `memory`,
 * and have RH_PROBE_BYTES. A failure goes to the step's error. */
void rh_probe_collectives(rh_step *step, rh_job_sizes jobs, rh_memory memory, void *out, void *in,
                          rh_pace pace, rh_machine *machine, rh_calibration *calibration);

/** Sets the machine's `nccl` and NCCL's collectives on rank 0, or notes why it cannot. Collective.
 *  Each link and each job takes about the pace's time. It closes NCCL on the device afterwards. */
void rh_probe_nccl(rh_device *device, MPI_Comm comm, const rh_placement *placement, rh_pace pace,
                   rh_machine *machine, rh_calibration *calibration);

/** The least part of a core that any rank gets while all work. Collective. */
double rh_probe_core_part(MPI_Comm comm);

/** Probes again, and returns whether each rank had a core to itself both times. If not, `warning`
 *  tells the user to `verb` again. Collective. */
bool rh_has_cores(MPI_Comm comm, double earlier_core_part, const char *verb, rh_error *warning);

#endif
