/* A device back end: streams, events, memory, copies and launches behind one table of functions.
 *
 * They mean what CUDA's do. Streams and events are numbered from 0 as they are added. open.c finds
 * a table by its name. cuda/ is a module that is loaded only then, so that the programs start
 * without a driver. emulated.h works the streams off on the host, in whichever legal order it is
 * told to, so that a missing synchronisation shows without a GPU. Each also has synthetic kernels,
 * for graphs without bodies and for probes. nccl.h adds ops that pass messages on a stream.
 *
 * A new back end is a module in cmake/product.cmake and cmake/install.cmake, a name in open.c and a
 * value of --device. Callbacks and graphs without bodies then run on it. These are still CUDA's
 * alone: RH_KERNEL() with rh_step_kernel() and the choice of NAME.cuda.so in runtime/workload.c,
 * the default device in runtime/step.c and runtime/sparse/arguments.c, rh_nccl_table,
 * rh_mpi_is_gpu_aware(), emit/ and `doctor`. `tests/real/device-tests BUILD NAME` runs the tests
 * that any device must pass, which need RH_KERNEL(). */
#ifndef RH_RUNTIME_DEVICES_DEVICE_H
#define RH_RUNTIME_DEVICES_DEVICE_H

#include <rehearse/error.h>
#include <rehearse/names.h>
#include <stddef.h>

typedef struct rh_device rh_device;

typedef enum { RH_PAGEABLE, RH_PINNED, RH_ON_DEVICE, RH_MANAGED } rh_residence;

typedef struct {
    void *to;
    const void *from;
    size_t bytes;
} rh_device_copy;

/** What a graph says of a kernel. The last two are 0 where it does not say. */
typedef struct {
    double time_us, share, wave_us, bandwidth_share;
} rh_kernel_load;

/** Functions that return bool report through the device's `error`. */
typedef struct {
    const char *name;
    bool is_real;      /* whether its times mean anything */
    size_t state_size; /* of the struct that begins with an rh_device */

    /** Picks this rank's GPU, or with a negative `local_rank` keeps the current one, and sets
     * `model` and `identity`. close() follows even if it fails. */
    bool (*open)(rh_device *device, int local_rank);
    /** Frees all streams, events and memory. */
    void (*close)(rh_device *device);

    /** Gives zeroed device memory or pinned host memory. */
    bool (*allocate)(rh_device *device, rh_memory memory, size_t bytes, void **block);
    rh_residence (*residence)(rh_device *device, const void *address);
    /** Whether two device addresses are known to lie in one allocation, which a copy cannot leave.
     */
    bool (*same_block)(rh_device *device, const void *first, const void *second);
    /** Copies between any memories and waits for that, but for no stream. */
    bool (*transfer)(rh_device *device, rh_device_copy span);

    bool (*add_stream)(rh_device *device, bool is_high_priority, int *stream);
    bool (*add_event)(rh_device *device, bool timed, int *event);
    /** What a body on that stream is handed. */
    void *(*handle)(rh_device *device, int stream);

    /** `name` is for messages, and must last until the body has run. */
    bool (*launch)(rh_device *device, int stream, int (*body)(void *data, void *handle), void *data,
                   const char *name);
    bool (*copy)(rh_device *device, int stream, rh_memory to, rh_device_copy span);
    bool (*copy_within)(rh_device *device, int stream, rh_device_copy span); /* device memory */
    bool (*record)(rh_device *device, int stream, int event);
    /** A wait is for the latest record before it, whatever is recorded later. The emulated device
     *  refuses one for an event that was never recorded, which CUDA takes as done. */
    bool (*stream_wait)(rh_device *device, int stream, int event);
    bool (*host_wait)(rh_device *device, int event);
    /** Tells, without blocking, whether host_wait() would return. Repeated, it does its work. */
    bool (*query)(rh_device *device, int event, bool *is_done);
    /** Waits for all streams. Never part of a step. */
    bool (*drain)(rh_device *device);
    /** The time between two timed events that are done. */
    bool (*elapsed_us)(rh_device *device, int start, int end, double *time_us);

    /* CUDA Graphs, numbered from 0 as they are captured; they last until close(). In a capture,
     * what is issued on the captured streams is kept and does not run. Another stream enters it by
     * a wait for an event that was recorded in it, and `stream` must have waited for all work
     * before the end; rh_device_begin_capture() does both. record() and stream_wait() there are the
     * graph's edges, and their events serve for nothing else. The host may not wait, transfer or
     * allocate. A GPU calls a body once, in the capture; the emulated device at every launch. */
    bool (*begin_capture)(rh_device *device, int stream);
    /** Ends the capture even if it fails, as it does if a call in the capture was refused. */
    bool (*end_capture)(rh_device *device, int stream, int *graph);
    /** Only in a capture, for events whose other side is outside it. They mean what record() and
     *  stream_wait() would at the time of each launch. */
    bool (*record_external)(rh_device *device, int stream, int event);
    bool (*stream_wait_external)(rh_device *device, int stream, int event);
    /** The graph follows the work of `stream` and its own last launch, and `stream` follows all of
     *  the graph. Its ops keep the priorities of the streams on which they were captured. To launch
     *  it apart from those, give it a stream of its own. */
    bool (*launch_graph)(rh_device *device, int graph, int stream);
    /** The first part of close(), for NCCL's sake. NULL where graphs hold nothing of a team's. */
    void (*free_graphs)(rh_device *device);

    /* Both are NULL where streams run without the host. Elsewhere other ranks may be waiting for
     * this one's NCCL ops, so a host that has issued some must not simply block in MPI. */
    /** Does what other ranks are waiting for, without blocking. Within a step, the host calls it
     *  between tests of its MPI requests. host_wait(), query() and drain() do so too. */
    bool (*progress)(rh_device *device);
    /** Waits until all NCCL ops that were issued have begun; after that the host may block in MPI.
     *  It is for the end of a step that does not drain, and may deadlock within one. */
    bool (*flush)(rh_device *device);

    /* For use inside bodies; they return 0 on success. */
    /** A fixed amount of work that, alone, fills `share` of the device for `time_us`. */
    int (*occupy)(rh_device *device, void *handle, double time_us, double share);
    /** The same, with blocks of the load's length, and its traffic to memory. It is NULL where a
     *  device runs one kernel at a time, so that neither matters. */
    int (*imitate)(rh_device *device, void *handle, rh_kernel_load load);
    /** Reads so many bytes of device memory as fast as it can, on few thread slots. It is NULL, and
     *  so is end_reading(), where a device has no memory of its own. */
    int (*read_memory)(rh_device *device, void *handle, double bytes);
    /** Calls a host function when the stream gets there. */
    int (*notify)(rh_device *device, void *handle, void (*function)(void *data), void *data);

    /** Frees what read_memory() reads, until that is called again. */
    void (*end_reading)(rh_device *device);
} rh_device_table;

struct rh_device {
    const rh_device_table *table;
    rh_error *error;
    bool mpi_reads_it; /* whether device buffers go straight to MPI */
    char model[96];
    char identity[40]; /* the same for ranks that share a GPU */
    char pci_bus[16];  /* such as "0000:17:00.0"; empty for a device that is not real */

    struct rh_nccl *nccl; /* NULL until rh_nccl_open() */
    /** NULL, or whether no team has failed in the background; a host that waits keeps asking. */
    bool (*check_teams)(rh_device *device);
    int fork_event; /* of rh_device_begin_capture(); -1 until it is needed */
};

/** Opens "cuda" or "emulated" for the rank that is `local_rank`-th on its node. Later failures are
 *  reported through `error` too. Returns NULL with a message that says what is missing. */
rh_device *rh_device_open(const char *name, int local_rank, rh_error *error);

void rh_device_close(rh_device *device);

/** Begins a capture on the first of some different streams, and forks it to the others. */
bool rh_device_begin_capture(rh_device *device, const int *streams, int count);

/** Joins the same streams, and ends the capture. It follows every rh_device_begin_capture() that
 *  succeeded. If the device's `error` holds a failure, it keeps that and gives no graph. */
bool rh_device_end_capture(rh_device *device, const int *streams, int count, int *graph);

#endif
