/* Passes the CUDA calls of emitted code to the emulated device. */
#include "tests/emitted/emulated_cuda.h"

#include "tests/emitted/emulated_cuda/cuda_runtime_api.h"

#include <stdlib.h>

enum { LEAST_PRIORITY = 0, GREATEST_PRIORITY = -5, MOST_EVENTS = 1 << 20 };

struct emulated_cuda emulated_cuda;
static bool is_recorded[MOST_EVENTS];

#define CALL(function, ...) \
    (!emulated_cuda.device->table->function(emulated_cuda.device, __VA_ARGS__))

int cudaMemcpyAsync(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind,
                    cudaStream_t stream) {
    if (kind == cudaMemcpyDeviceToDevice)
        return CALL(copy_within, *stream, (rh_device_copy){to, from, bytes});
    return CALL(copy, *stream, kind == cudaMemcpyDeviceToHost ? RH_HOST : RH_DEVICE,
                (rh_device_copy){to, from, bytes});
}

int cudaMemcpy(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind) {
    return kind != cudaMemcpyDefault || CALL(transfer, (rh_device_copy){to, from, bytes});
}

/* CUDA takes an event that was never recorded as done, and the emulated device refuses it. Only
 * the first step of those that run ahead has reason to wait for one. */
static int allow_unrecorded(const int *event) {
    static int idle_stream = RH_NONE;
    if (!emulated_cuda.runs_ahead || is_recorded[*event]) return 0;
    is_recorded[*event] = true;
    return (idle_stream == RH_NONE && CALL(add_stream, false, &idle_stream)) ||
           CALL(record, idle_stream, *event);
}

int cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
    if (*event >= MOST_EVENTS) return 1;
    is_recorded[*event] = true;
    return flags ? CALL(record_external, *stream, *event) : CALL(record, *stream, *event);
}

int cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    return cudaEventRecordWithFlags(event, stream, 0);
}

int cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
    return allow_unrecorded(event) || (flags ? CALL(stream_wait_external, *stream, *event)
                                             : CALL(stream_wait, *stream, *event));
}

int cudaEventSynchronize(cudaEvent_t event) {
    return allow_unrecorded(event) || CALL(host_wait, *event);
}

int cudaEventQuery(cudaEvent_t event) {
    bool is_done = false;
    if (allow_unrecorded(event) || CALL(query, *event, &is_done)) return 1;
    return is_done ? cudaSuccess : cudaErrorNotReady;
}

/* The stream is asked until it is done, and gets no work meanwhile. */
int cudaStreamQuery(cudaStream_t stream) {
    static int event = RH_NONE, state = cudaSuccess;
    if (event == RH_NONE && CALL(add_event, false, &event)) return 1;
    if (state != cudaErrorNotReady && cudaEventRecord(&event, stream)) return 1;
    return state = cudaEventQuery(&event);
}

int cudaStreamSynchronize(cudaStream_t stream) {
    static int event = RH_NONE;
    return (event == RH_NONE && CALL(add_event, false, &event)) ||
           cudaEventRecord(&event, stream) || cudaEventSynchronize(&event);
}

int cudaDeviceSynchronize(void) {
    return !emulated_cuda.device->table->drain(emulated_cuda.device);
}

int cudaDeviceGetStreamPriorityRange(int *least, int *greatest) {
    *least = LEAST_PRIORITY;
    *greatest = GREATEST_PRIORITY;
    return 0;
}

static bool make_one(void) {
    if (emulated_cuda.fails_next && !--emulated_cuda.fails_next) return false;
    emulated_cuda.alive++;
    return true;
}

int cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags, int priority) {
    if (flags != cudaStreamNonBlocking || !make_one()) return 1;
    if (priority == GREATEST_PRIORITY)
        emulated_cuda.high_priority_streams |= rh_stream_set_of(emulated_cuda.stream_count);
    *stream = &emulated_cuda.streams[emulated_cuda.stream_count++];
    return CALL(add_stream, priority == GREATEST_PRIORITY, *stream);
}

static int make_handle(int **handle, int value) {
    if (!(*handle = malloc(sizeof **handle))) return 1;
    **handle = value;
    emulated_cuda.alive++;
    return 0;
}

static int free_handle(int *handle) {
    emulated_cuda.alive--;
    free(handle);
    return 0;
}

int cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) {
    int made = 0;
    return flags != cudaStreamNonBlocking || CALL(add_stream, false, &made) ||
           make_handle(stream, made);
}

int cudaStreamDestroy(cudaStream_t stream) {
    if ((uintptr_t)stream - (uintptr_t)emulated_cuda.streams >= sizeof emulated_cuda.streams)
        return free_handle(stream);
    emulated_cuda.alive--;
    emulated_cuda.stream_count--;
    *stream = RH_NONE;
    return 0;
}

int cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) {
    return flags != cudaEventDisableTiming || !make_one() || !(*event = malloc(sizeof **event)) ||
           CALL(add_event, false, *event);
}

int cudaEventDestroy(cudaEvent_t event) { return free_handle(event); }

int cudaMallocHost(void **block, size_t bytes) {
    return !make_one() || CALL(allocate, RH_HOST, bytes, block);
}

int cudaFreeHost(void *block) {
    emulated_cuda.alive--;
    return emulated_cuda.device->table->residence(emulated_cuda.device, block) != RH_PINNED;
}

int cudaMalloc(void **block, size_t bytes) {
    emulated_cuda.alive++;
    return CALL(allocate, RH_DEVICE, bytes, block);
}

int cudaFree(void *block) {
    emulated_cuda.alive--;
    return emulated_cuda.device->table->residence(emulated_cuda.device, block) != RH_ON_DEVICE;
}

int cudaStreamBeginCapture(cudaStream_t stream, int mode) {
    emulated_cuda.capture_count++;
    return mode != cudaStreamCaptureModeThreadLocal || CALL(begin_capture, *stream);
}

int cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph) {
    int made = 0;
    return CALL(end_capture, *stream, &made) || make_handle(graph, made);
}

/* The emulated device always keeps the priorities, and CUDA only if it is told to. */
int cudaGraphInstantiateWithFlags(cudaGraphExec_t *exec, cudaGraph_t graph,
                                  unsigned long long flags) {
    emulated_cuda.graph_count++;
    return flags != cudaGraphInstantiateFlagUseNodePriority || make_handle(exec, *graph);
}

int cudaGraphLaunch(cudaGraphExec_t exec, cudaStream_t stream) {
    return CALL(launch_graph, *exec, *stream);
}

int cudaGraphDestroy(cudaGraph_t graph) { return free_handle(graph); }

int cudaGraphExecDestroy(cudaGraphExec_t exec) {
    emulated_cuda.graph_count--;
    return free_handle(exec);
}
