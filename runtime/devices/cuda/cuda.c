/* The CUDA back end: a module that is loaded at run time. Every call's status is checked. */
#include "runtime/devices/cuda/cuda.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

struct rh_cuda_block {
    void *start;
    size_t bytes;
    rh_memory memory;
};
typedef struct rh_cuda_block block;

static bool allocate(rh_device *device, rh_memory memory, size_t bytes, void **start) {
    rh_cuda *c = rh_cuda_of(device);
    if (!rh_arena_extend(&c->arena, &c->blocks, c->block_count, sizeof(block)))
        return rh_out_of_memory(device->error);
    bytes += !bytes;
    RH_TRY(memory == RH_HOST ? RH_CUDA(cudaMallocHost, start, bytes)
                             : RH_CUDA(cudaMalloc, start, bytes));
    c->blocks[c->block_count++] = (block){*start, bytes, memory};
    if (memory == RH_DEVICE)
        return RH_CUDA(cudaMemset, *start, 0, bytes) && rh_cuda_finish_default_stream(device);
    memset(*start, 0, bytes);
    return true;
}

static rh_residence residence(rh_device *device, const void *address) {
    (void)device;
    struct cudaPointerAttributes attributes;
    if (cudaPointerGetAttributes(&attributes, address) != cudaSuccess) {
        cudaGetLastError();
        return RH_PAGEABLE;
    }
    if (attributes.type == cudaMemoryTypeManaged) return RH_MANAGED;
    if (attributes.type == cudaMemoryTypeDevice) return RH_ON_DEVICE;
    return attributes.type == cudaMemoryTypeHost ? RH_PINNED : RH_PAGEABLE;
}

static bool holds(const block *b, const void *address) {
    return (uintptr_t)address - (uintptr_t)b->start < b->bytes;
}

static bool same_block(rh_device *device, const void *first, const void *second) {
    const rh_cuda *c = rh_cuda_of(device);
    for (int i = 0; i < c->block_count; i++)
        if (holds(&c->blocks[i], first)) return holds(&c->blocks[i], second);
    return false;
}

static bool transfer(rh_device *device, rh_device_copy span) {
    return RH_CUDA(cudaMemcpy, span.to, span.from, span.bytes, cudaMemcpyDefault) &&
           rh_cuda_finish_default_stream(device);
}

static bool add_stream(rh_device *device, bool is_high_priority, int *stream) {
    rh_cuda *c = rh_cuda_of(device);
    if (!rh_arena_extend(&c->arena, &c->streams, c->stream_count, sizeof(cudaStream_t)))
        return rh_out_of_memory(device->error);
    int least = 0;
    int greatest = 0;
    RH_TRY(RH_CUDA(cudaDeviceGetStreamPriorityRange, &least, &greatest));
    RH_TRY(RH_CUDA(cudaStreamCreateWithPriority, &c->streams[c->stream_count],
                   cudaStreamNonBlocking, is_high_priority ? greatest : least));
    *stream = c->stream_count++;
    return true;
}

static bool add_event(rh_device *device, bool timed, int *event) {
    rh_cuda *c = rh_cuda_of(device);
    if (!rh_arena_extend(&c->arena, &c->events, c->event_count, sizeof(cudaEvent_t)))
        return rh_out_of_memory(device->error);
    RH_TRY(RH_CUDA(cudaEventCreateWithFlags, &c->events[c->event_count],
                   timed ? cudaEventDefault : cudaEventDisableTiming));
    *event = c->event_count++;
    return true;
}

static void *handle(rh_device *device, int stream) { return rh_cuda_of(device)->streams[stream]; }

static bool launch(rh_device *device, int stream, int (*body)(void *, void *), void *data,
                   const char *name) {
    int status = body(data, handle(device, stream));
    return status == 0 ||
           RH_FAIL(device->error, "op \"%s\" failed with status %d (as a CUDA error: %s)", name,
                   status, cudaGetErrorString((cudaError_t)status));
}

static bool copy(rh_device *device, int stream, rh_memory to, rh_device_copy span) {
    return RH_CUDA(cudaMemcpyAsync, span.to, span.from, span.bytes,
                   to == RH_HOST ? cudaMemcpyDeviceToHost : cudaMemcpyHostToDevice,
                   rh_cuda_of(device)->streams[stream]);
}

static bool copy_within(rh_device *device, int stream, rh_device_copy span) {
    return RH_CUDA(cudaMemcpyAsync, span.to, span.from, span.bytes, cudaMemcpyDeviceToDevice,
                   rh_cuda_of(device)->streams[stream]);
}

static bool record(rh_device *device, int stream, int event) {
    return RH_CUDA(cudaEventRecord, rh_cuda_of(device)->events[event],
                   rh_cuda_of(device)->streams[stream]);
}

static bool stream_wait(rh_device *device, int stream, int event) {
    return RH_CUDA(cudaStreamWaitEvent, rh_cuda_of(device)->streams[stream],
                   rh_cuda_of(device)->events[event], 0);
}

/* A kernel of NCCL's whose peer is gone never ends, and only its team knows. So a host that has
 * teams waits by asking. */
static bool note_answer(rh_device *device, cudaError_t status, const char *call, bool *is_done) {
    *is_done = status == cudaSuccess;
    if (status != cudaErrorNotReady) return rh_cuda_check(device, status, call);
    return !device->check_teams || device->check_teams(device);
}

static bool query(rh_device *device, int event, bool *is_done) {
    cudaError_t status = cudaEventQuery(rh_cuda_of(device)->events[event]);
    return note_answer(device, status, "cudaEventQuery", is_done);
}

static bool host_wait(rh_device *device, int event) {
    if (!device->check_teams)
        return RH_CUDA(cudaEventSynchronize, rh_cuda_of(device)->events[event]);
    for (bool is_done = false; !is_done;) RH_TRY(query(device, event, &is_done));
    return true;
}

static bool drain(rh_device *device) {
    const rh_cuda *c = rh_cuda_of(device);
    for (int i = 0; device->check_teams && i < c->stream_count; i++)
        for (bool is_done = false; !is_done;)
            RH_TRY(
                note_answer(device, cudaStreamQuery(c->streams[i]), "cudaStreamQuery", &is_done));
    return rh_cuda_check(device, cudaDeviceSynchronize(), "cudaDeviceSynchronize");
}

static bool elapsed_us(rh_device *device, int start, int end, double *time_us) {
    float time_ms = 0;
    bool ok = RH_CUDA(cudaEventElapsedTime, &time_ms, rh_cuda_of(device)->events[start],
                      rh_cuda_of(device)->events[end]);
    *time_us = 1e3 * time_ms;
    return ok;
}

/* In this mode, what the program's other threads do cannot spoil the capture. */
static bool begin_capture(rh_device *device, int stream) {
    return RH_CUDA(cudaStreamBeginCapture, rh_cuda_of(device)->streams[stream],
                   cudaStreamCaptureModeThreadLocal);
}

/* Without the flag, every kernel would take the priority of the stream of the launch. */
static bool end_capture(rh_device *device, int stream, int *graph) {
    rh_cuda *c = rh_cuda_of(device);
    cudaGraph_t captured = NULL;
    RH_TRY(RH_CUDA(cudaStreamEndCapture, c->streams[stream], &captured));
    bool ok = rh_arena_extend(&c->arena, &c->graphs, c->graph_count, sizeof(cudaGraphExec_t))
                  ? RH_CUDA(cudaGraphInstantiateWithFlags, &c->graphs[c->graph_count], captured,
                            cudaGraphInstantiateFlagUseNodePriority)
                  : rh_out_of_memory(device->error);
    cudaGraphDestroy(captured);
    if (ok) *graph = c->graph_count++;
    return ok;
}

static bool record_external(rh_device *device, int stream, int event) {
    return RH_CUDA(cudaEventRecordWithFlags, rh_cuda_of(device)->events[event],
                   rh_cuda_of(device)->streams[stream], cudaEventRecordExternal);
}

static bool stream_wait_external(rh_device *device, int stream, int event) {
    return RH_CUDA(cudaStreamWaitEvent, rh_cuda_of(device)->streams[stream],
                   rh_cuda_of(device)->events[event], cudaEventWaitExternal);
}

static bool launch_graph(rh_device *device, int graph, int stream) {
    return RH_CUDA(cudaGraphLaunch, rh_cuda_of(device)->graphs[graph],
                   rh_cuda_of(device)->streams[stream]);
}

/* CUDA frees one that is in flight once it has ended. */
static void free_graphs(rh_device *device) {
    rh_cuda *c = rh_cuda_of(device);
    while (c->graph_count) cudaGraphExecDestroy(c->graphs[--c->graph_count]);
}

static int notify(rh_device *device, void *stream, void (*function)(void *), void *data) {
    (void)device;
    return (int)cudaLaunchHostFunc(stream, function, data);
}

static bool count_gpus(rh_device *device, int *count) {
    cudaError_t status = cudaGetDeviceCount(count);
    if (status == cudaErrorInsufficientDriver)
        return RH_FAIL(
            device->error,
            "no GPU can be used: the NVIDIA driver is missing, or too old for CUDA %d.%d",
            CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10);
    if (status != cudaSuccess && status != cudaErrorNoDevice)
        return RH_FAIL(device->error, "no GPU can be used: cudaGetDeviceCount failed: %s (%s)",
                       cudaGetErrorString(status), cudaGetErrorName(status));
    return (status == cudaSuccess && *count > 0) ||
           RH_FAIL(device->error, "no GPU can be used: this rank sees none; check "
                                  "CUDA_VISIBLE_DEVICES and the job's allocation");
}

static bool identify(rh_device *device, int gpu) {
    struct cudaDeviceProp properties;
    RH_TRY(RH_CUDA(cudaGetDeviceProperties, &properties, gpu));
    RH_TRY(rh_cuda_size_synthetic(device, &properties));
    snprintf(device->model, sizeof device->model, "%.*s", (int)sizeof device->model - 1,
             properties.name);
    snprintf(device->pci_bus, sizeof device->pci_bus, "%04x:%02x:%02x.0",
             properties.pciDomainID & 0xFFFF, properties.pciBusID & 0xFF,
             properties.pciDeviceID & 0xFF);
    for (size_t i = 0; i < sizeof properties.uuid.bytes; i++)
        snprintf(device->identity + 2 * i, 3, "%02x", (unsigned char)properties.uuid.bytes[i]);
    return true;
}

/* A rank that is bound to one GPU sees it as number 0; one that sees them all takes its turn. */
static bool open_device(rh_device *device, int local_rank) {
    int count = 0;
    int gpu = 0;
    RH_TRY(count_gpus(device, &count));
    if (local_rank >= 0) RH_TRY(RH_CUDA(cudaSetDevice, local_rank % count));
    RH_TRY(RH_CUDA(cudaGetDevice, &gpu));
    RH_TRY(identify(device, gpu));
    RH_TRY(add_event(device, true, &rh_cuda_of(device)->clock_events[0]));
    return add_event(device, true, &rh_cuda_of(device)->clock_events[1]);
}

/* There is nobody left to tell of a failure here, and the rest must be freed all the same. */
static void close_device(rh_device *device) {
    rh_cuda *c = rh_cuda_of(device);
    free_graphs(device);
    for (int i = 0; i < c->stream_count; i++) {
        cudaStreamSynchronize(c->streams[i]);
        cudaStreamDestroy(c->streams[i]);
    }
    for (int i = 0; i < c->event_count; i++) cudaEventDestroy(c->events[i]);
    for (int i = 0; i < c->block_count; i++)
        (c->blocks[i].memory == RH_HOST ? cudaFreeHost : cudaFree)(c->blocks[i].start);
    rh_cuda_end_reading(device);
    rh_arena_free(&c->arena);
}

RH_API const rh_device_table rh_cuda_table = {
    .name = "cuda",
    .is_real = true,
    .state_size = sizeof(rh_cuda),
    .open = open_device,
    .close = close_device,
    .allocate = allocate,
    .residence = residence,
    .same_block = same_block,
    .transfer = transfer,
    .add_stream = add_stream,
    .add_event = add_event,
    .handle = handle,
    .launch = launch,
    .copy = copy,
    .copy_within = copy_within,
    .record = record,
    .stream_wait = stream_wait,
    .host_wait = host_wait,
    .query = query,
    .drain = drain,
    .elapsed_us = elapsed_us,
    .begin_capture = begin_capture,
    .end_capture = end_capture,
    .record_external = record_external,
    .stream_wait_external = stream_wait_external,
    .launch_graph = launch_graph,
    .free_graphs = free_graphs,
    .occupy = rh_cuda_occupy,
    .imitate = rh_cuda_imitate,
    .read_memory = rh_cuda_read_memory,
    .notify = notify,
    .end_reading = rh_cuda_end_reading,
};
