/* The CUDA calls that emitted code makes, which emulated_cuda.c passes to the emulated device. */
#ifndef RH_TESTS_EMITTED_CUDA_RUNTIME_API_H
#define RH_TESTS_EMITTED_CUDA_RUNTIME_API_H

#include <stddef.h>

typedef int *cudaStream_t, *cudaEvent_t;
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost, cudaMemcpyDefault };
enum { cudaStreamNonBlocking = 1, cudaEventDisableTiming = 2 };

#pragma GCC visibility push(default)
int cudaMemcpyAsync(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind,
                    cudaStream_t stream);
int cudaMemcpy(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind);
int cudaEventRecord(cudaEvent_t event, cudaStream_t stream);
int cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags);
int cudaEventSynchronize(cudaEvent_t event);
int cudaStreamSynchronize(cudaStream_t stream);
int cudaDeviceSynchronize(void);
int cudaDeviceGetStreamPriorityRange(int *least, int *greatest);
int cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags, int priority);
int cudaStreamDestroy(cudaStream_t stream);
int cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags);
int cudaEventDestroy(cudaEvent_t event);
int cudaMallocHost(void **block, size_t bytes);
int cudaFreeHost(void *block);
#pragma GCC visibility pop

#endif
