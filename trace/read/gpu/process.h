/* What the readers of GPU profiles have in common.
 *
 * A profile lists the host's calls and the device's work apart and in no order, joined by
 * correlation ids. A reader (nsight.c, kineto.c) collects those of one process, and process.c nests
 * them and hands them to the builder as one rank. waits.c works out who waited for which kernel or
 * copy: from the profile's records where it has them, and otherwise from the times. */
#ifndef RH_TRACE_READ_GPU_PROCESS_H
#define RH_TRACE_READ_GPU_PROCESS_H

#include "trace/read/builder.h"

typedef struct {
    double start_us, end_us;
    int64_t thread;
    int64_t correlation; /* of a call of CUDA's; otherwise 0 */
    int region;
    int span; /* set by rh_process_add() */
} rh_host_event;

typedef struct {
    double start_us, end_us;
    int64_t stream, correlation;
    int region;
    int call; /* the host event that launched it, or RH_ABSENT; set by rh_process_add() */
    rh_device_op op;
} rh_device_event;

/** What a profile says of a call that waits. Each of the last three is -1 where it says nothing. */
typedef struct {
    int64_t correlation;
    int64_t stream;                       /* that waits, or that the host waits for */
    int64_t event_stream, event_recorded; /* the second is the correlation id of the recording */
} rh_sync_record;

/** Starts as {0}. */
typedef struct {
    rh_text calls, device, syncs; /* of rh_host_event, rh_device_event and rh_sync_record */
    rh_index_map call_of;         /* by correlation id; set by rh_process_add() */
} rh_profiled_process;

void rh_profiled_process_free(rh_profiled_process *process);

static inline int64_t rh_stream_key(int64_t device, int64_t stream) {
    return (device & 0xFFFF) << 32 | (stream & 0xFFFFFFFF);
}

/** The region of a call of CUDA's or HIP's, without the version in its name. */
int rh_process_call_region(rh_builder *builder, const char *name);

/** Makes an event a kernel of that name, which tells whether it is NCCL's and of which call. */
void rh_process_name_kernel(rh_builder *builder, const char *name, rh_device_event *event);

/** The rh_call that a name of NCCL's or PyTorch's has in it, or RH_ABSENT. */
int rh_nccl_call_in(const char *name);

/** Adds the process as a rank, which stays open for the sides of its messages. Its times count from
 *  `epoch_us`. `rank` may be RH_ABSENT. NULL on failure. */
rh_pending_rank *rh_process_add(rh_builder *builder, rh_profiled_process *process, const char *path,
                                int rank, double epoch_us);

/** Adds the waits of a process whose device events are in the order of issue, and are the last
 *  device ops of the trace. */
void rh_process_find_waits(rh_builder *builder, rh_profiled_process *process);

/** Where `nsys export` puts a report's export. */
rh_path rh_nsight_export_path(const char *report);

#endif
