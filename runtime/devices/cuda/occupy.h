/* The kernels of the CUDA back end. One holds thread slots for a number of clock cycles, and the
 * other uses up the memory's bandwidth. */
#ifndef RH_RUNTIME_DEVICES_CUDA_OCCUPY_H
#define RH_RUNTIME_DEVICES_CUDA_OCCUPY_H

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

/** How many of the kernel's blocks one multiprocessor holds at once. */
cudaError_t rh_cuda_blocks_per_processor(int *count);

typedef struct {
    unsigned blocks;
    long long cycles; /* that a block stays for */
    /** So many of the first blocks stay for less: evenly from next to nothing up to `cycles`. */
    unsigned staggered_blocks;
    /** A block first reads so many bytes, less if it is staggered, and stays longer if that takes
     *  longer. The blocks go round zeroed memory whose size is a power of two, from `first_byte`.
     */
    size_t block_bytes, first_byte, memory_bytes;
    void *memory;
} rh_spin;

cudaError_t rh_cuda_spin(cudaStream_t stream, rh_spin work);

typedef struct {
    unsigned blocks;
    void *memory;        /* zeroed */
    size_t memory_bytes; /* a power of two */
    size_t bytes;        /* to read in all, going round and round the memory */
} rh_reading;

cudaError_t rh_cuda_read(cudaStream_t stream, rh_reading work);

#ifdef __cplusplus
}
#endif
#endif
