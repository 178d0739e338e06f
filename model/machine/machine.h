/* The machine: its nodes, links and GPUs, and what using them costs.
 *
 * This is where the time of each piece of work, taken alone, is decided:
 *
 *     a kernel    rh_machine_stream_us(): the graph's own time for it
 *     its launch  rh_machine_host_us(); that of a CUDA Graph, rh_machine_graph_launch_us()
 *     a copy      rh_machine_stream_us(): a latency and its bytes, by rh_machine_copy_cost()
 *     a message   rh_machine_message_cost(): its link's figures or curves, which link.c divides
 *                 among the hosts, the wire and the latencies
 *     an NCCL op  rh_machine_stream_us() for its kernel, and then its messages
 *
 * What work that runs at the same time does to these times is the simulator's part. A machine holds
 * costs only. The samples that they were fitted to are an rh_calibration, and a machine file, which
 * file/ reads and writes, has both. */
#ifndef RH_MODEL_MACHINE_MACHINE_H
#define RH_MODEL_MACHINE_MACHINE_H

#include "model/machine/calibration.h"
#include "model/machine/collectives.h"
#include "model/machine/link.h"
#include "model/machine/platform.h"

typedef struct {
    int per_node; /* 0 on a machine without GPUs */
    bool aware_mpi;
    bool mps; /* whether the kernels of ranks that share a GPU run side by side */
    double launch_us, event_record_us, stream_wait_us, host_sync_us;
    double graph_launch_us; /* negative where the machine lacks it */
    double copy_bandwidth_bytes_per_s;
    rh_transfer_cost copy_to[2];  /* by rh_memory, where a direction has its own costs */
    double copies_at_bytes_per_s; /* the copy bandwidth at which those hold; 0 for at any */
    bool copies_overlap;          /* copies in opposite directions */
    bool copies_overlap_kernels;
    bool copies_keep_stream; /* whether one that directly follows its like in a stream goes next */
} rh_gpu;

/** Of a GPU, what all its NCCL kernels hold at most. They wait for other ranks, which may in turn
 *  wait for the other kernels, so those must get on. */
#define RH_MAX_NCCL_SHARE 0.9

/** NCCL's own costs. Its messages use the machine's wires, which keep `ranks_to_fill`, `both_ways`
 *  and `burst_bytes`. So of these links only `host`, and the curves for RH_HOST, count. Where
 * `host` is not given, the machine's link holds, with its figures for device memory. */
typedef struct {
    double launch_us; /* negative for a kernel's */
    double kernel_us; /* from the kernel's start to its first message */
    double share;     /* of the GPU, that the kernel holds until its messages are done */
    rh_link network, intra_node;
} rh_nccl_costs;

/** A plain value: it owns nothing and may be copied. */
typedef struct {
    char source[512]; /* where it came from, for messages */
    char name[RH_MAX_NAME_BYTES + 1];
    int nodes; /* 0 for as many as the ranks need */
    int ranks_per_node;
    rh_topology topology;
    rh_link network, intra_node;
    rh_gpu gpu;
    rh_nccl_costs nccl;
    rh_collective_costs collectives;
    double noise;      /* the standard deviation of a repeated time, as a fraction; 0 if unknown */
    double work_noise; /* the same of an op that has none of its own; negative for `noise` */
} rh_machine;

/** One node with one rank, where nothing costs anything. */
rh_machine rh_machine_blank(void);

/* A machine file. With NULL for the calibration, these read or write the costs alone, which give
 * the same times. A path that ends in ".xml" is read as a SimGrid platform, and gives a machine
 * with only that topology. */
bool rh_machine_read(const char *path, rh_machine *machine, rh_calibration *calibration,
                     rh_error *error);
bool rh_machine_from_json(const rh_json *json, const cJSON *object, rh_machine *machine,
                          rh_calibration *calibration);
void rh_machine_write(const rh_machine *machine, const rh_calibration *calibration,
                      rh_writer *writer, const char *key);
bool rh_machine_save(const rh_machine *machine, const rh_calibration *calibration, const char *path,
                     rh_error *error);

/** Whether messages in device memory go through the staging copies. */
static inline bool rh_machine_stages(const rh_machine *machine) { return !machine->gpu.aware_mpi; }

/** The form of a collective op's call. */
static inline rh_call_form rh_machine_call_form(const rh_machine *machine, const rh_op *op) {
    if (op->via == RH_VIA_NCCL) return RH_BY_NCCL;
    return rh_mpi_form(op->has_wait, rh_machine_stages(machine) ? RH_HOST : op->memory);
}

static inline int rh_machine_node(const rh_machine *machine, int rank) {
    return rank / machine->ranks_per_node;
}

/** How many nodes a job of so many ranks fills. */
static inline int rh_machine_nodes_used(const rh_machine *machine, int ranks) {
    return rh_machine_node(machine, ranks - 1) + 1;
}

/** The standard deviation of an op's time from one step to the next, as a fraction. */
static inline double rh_op_noise(const rh_op *op, const rh_machine *machine) {
    if (!rh_op_has_body(op)) return 0;
    if (op->noise >= 0) return op->noise;
    return machine->work_noise >= 0 ? machine->work_noise : machine->noise;
}

/** A rank's GPU, numbered through all nodes; it is never above the rank. A node's ranks take its
 *  GPUs in turn. These three count a node without GPUs as having one. */
int rh_machine_gpu(const rh_machine *machine, int rank);

/** One more than the highest GPU of a job of so many ranks, at least. */
int rh_machine_gpu_count(const rh_machine *machine, int ranks);

/** The most ranks of such a job that share a GPU. */
int rh_machine_ranks_per_gpu(const rh_machine *machine, int ranks);

const rh_link *rh_machine_link(const rh_machine *machine, const rh_message *message);

/** Whether it has any of NCCL's own costs. */
bool rh_machine_has_nccl(const rh_machine *machine);

/** The link whose figures NCCL's messages have on `link`, which is one of the machine's two. */
const rh_link *rh_machine_nccl_link(const rh_machine *machine, const rh_link *link);

static inline bool rh_machine_has_graph_launch(const rh_machine *machine) {
    return machine->gpu.graph_launch_us >= 0;
}

/** What the host pays for a CUDA Graph, in place of all that is in it. */
static inline double rh_machine_graph_launch_us(const rh_machine *machine) {
    return rh_machine_has_graph_launch(machine) ? machine->gpu.graph_launch_us
                                                : machine->gpu.launch_us;
}

/** What a message of the op costs, and what a copy costs. */
rh_message_cost rh_machine_message_cost(const rh_machine *machine, const rh_op *op,
                                        const rh_message *message);
rh_transfer_cost rh_machine_copy_cost(const rh_machine *machine, rh_memory to);

/** Whether a channel's message costs what the one before it does, as most of a collective's do. */
bool rh_machine_costs_as_previous(const rh_machine *machine, const rh_channel *channel,
                                  int message);

/** What a host pays to copy bytes to or from a shared message of an exchange. */
double rh_machine_packing_us(const rh_machine *machine, double bytes);

/** The least time for which a message of the op can keep its sender's later messages waiting, and
 *  its `ranks_to_fill` times the least for which it can keep its link to itself. For lower bounds.
 */
double rh_machine_least_sending_us(const rh_machine *machine, const rh_op *op,
                                   const rh_message *message);

/** How long the op, alone, keeps the host of `rank` busy, and how long its stream. Neither counts
 *  messages, nor asks whether the op runs there. */
double rh_machine_host_us(const rh_machine *machine, const rh_op *op, int rank);
double rh_machine_stream_us(const rh_machine *machine, const rh_op *op, int rank);

#endif
