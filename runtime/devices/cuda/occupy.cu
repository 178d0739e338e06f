/* The kernels of the CUDA back end. */
#include "runtime/devices/cuda/occupy.h"

/* Divides the thread limit of a multiprocessor on every architecture: 1024, 1536 or 2048. */
enum { THREADS = 512 };

/* With more loads in flight it would need over 32 registers, and could not fill a GPU's threads. */
static __device__ void read_words(uint4 *words, unsigned mask, unsigned first, unsigned count) {
    unsigned seen = 0;
#pragma unroll 2
    for (unsigned i = threadIdx.x; i < count; i += THREADS) {
        uint4 word = words[(first + i) & mask];
        seen |= word.x | word.y | word.z | word.w;
    }
    if (seen) words->x = seen; /* never, but the loads must not be optimised away */
}

static __global__ void spin(rh_spin work) {
    long long start = clock64();
    float part = blockIdx.x < work.staggered_blocks
                     ? (float)(blockIdx.x + 1) / (float)work.staggered_blocks
                     : 1;
    unsigned words = (unsigned)(work.block_bytes / sizeof(uint4));
    if (words)
        read_words((uint4 *)work.memory, (unsigned)(work.memory_bytes / sizeof(uint4) - 1),
                   (unsigned)(work.first_byte / sizeof(uint4)) + blockIdx.x * words,
                   (unsigned)(part * (float)words));
    long long cycles = (long long)(part * (float)work.cycles);
    while (clock64() - start < cycles) continue;
}

/* 32 KiB in flight on each multiprocessor cover the memory's latency, on a quarter of its threads
 * at most. Without its launch bounds the kernel gets 32 registers, and so half as many loads. */
enum { READING_THREADS = 256, LOADS_IN_FLIGHT = 8 };

static __global__ void __launch_bounds__(READING_THREADS, 1)
    read_around(uint4 *words, size_t mask, size_t count) {
    size_t stride = (size_t)gridDim.x * READING_THREADS;
    unsigned seen = 0;
    for (size_t first = (size_t)blockIdx.x * READING_THREADS + threadIdx.x; first < count;
         first += LOADS_IN_FLIGHT * stride) {
        uint4 loaded[LOADS_IN_FLIGHT];
#pragma unroll
        for (int i = 0; i < LOADS_IN_FLIGHT; i++) loaded[i] = words[(first + i * stride) & mask];
#pragma unroll
        for (int i = 0; i < LOADS_IN_FLIGHT; i++)
            seen |= loaded[i].x | loaded[i].y | loaded[i].z | loaded[i].w;
    }
    if (seen) words->x = seen; /* never, but the loads must not be optimised away */
}

cudaError_t rh_cuda_blocks_per_processor(int *count) {
    return cudaOccupancyMaxActiveBlocksPerMultiprocessor(count, spin, THREADS, 0);
}

cudaError_t rh_cuda_spin(cudaStream_t stream, rh_spin work) {
    void *parameters[] = {&work};
    return cudaLaunchKernel(spin, dim3(work.blocks), dim3(THREADS), parameters, 0, stream);
}

cudaError_t rh_cuda_read(cudaStream_t stream, rh_reading work) {
    size_t mask = work.memory_bytes / sizeof(uint4) - 1;
    size_t count = work.bytes / sizeof(uint4);
    void *parameters[] = {&work.memory, &mask, &count};
    return cudaLaunchKernel(read_around, dim3(work.blocks), dim3(READING_THREADS), parameters, 0,
                            stream);
}
