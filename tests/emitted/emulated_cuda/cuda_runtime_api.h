/* The CUDA calls that emitted code makes, which emulated_cuda.c passes to the emulated device. */
#ifndef RH_TESTS_EMITTED_CUDA_RUNTIME_API_H
#define RH_TESTS_EMITTED_CUDA_RUNTIME_API_H

#include <stddef.h>

typedef int cudaError_t, *cudaStream_t, *cudaEvent_t, *cudaGraph_t, *cudaGraphExec_t;
enum cudaMemcpyKind {
    cudaMemcpyHostToDevice,
    cudaMemcpyDeviceToHost,
    cudaMemcpyDeviceToDevice,
    cudaMemcpyDefault
};
enum { cudaSuccess = 0, cudaErrorNotReady = 600 };
enum { cudaStreamNonBlocking = 1, cudaEventDisableTiming = 2 };
enum { cudaEventRecordExternal = 1, cudaEventWaitExternal = 1 };
enum { cudaStreamCaptureModeThreadLocal = 1, cudaGraphInstantiateFlagUseNodePriority = 8 };

#pragma GCC visibility push(default)
int cudaMemcpyAsync(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind,
                    cudaStream_t stream);
int cudaMemcpy(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind);
int cudaEventRecord(cudaEvent_t event, cudaStream_t stream);
int cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags);
int cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags);
int cudaEventSynchronize(cudaEvent_t event);
int cudaEventQuery(cudaEvent_t event);
int cudaStreamSynchronize(cudaStream_t stream);
int cudaStreamQuery(cudaStream_t stream);
int cudaDeviceSynchronize(void);
int cudaDeviceGetStreamPriorityRange(int *least, int *greatest);
int cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags, int priority);
int cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags);
int cudaStreamDestroy(cudaStream_t stream);
int cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags);
int cudaEventDestroy(cudaEvent_t event);
int cudaMallocHost(void **block, size_t bytes);
int cudaFreeHost(void *block);
int cudaMalloc(void **block, size_t bytes);
int cudaFree(void *block);
int cudaStreamBeginCapture(cudaStream_t stream, int mode);
int cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph);
int cudaGraphInstantiateWithFlags(cudaGraphExec_t *exec, cudaGraph_t graph,
                                  unsigned long long flags);
int cudaGraphLaunch(cudaGraphExec_t exec, cudaStream_t stream);
int cudaGraphDestroy(cudaGraph_t graph);
int cudaGraphExecDestroy(cudaGraphExec_t exec);
#pragma GCC visibility pop

#endif
