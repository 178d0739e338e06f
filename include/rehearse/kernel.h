/* Kernels that are written once, and run on the host, the emulated device and CUDA.
 *
 *     typedef struct { double *y; const double *x; } twice_arguments;
 *     RH_KERNEL(twice, twice_arguments, a, i) { a->y[i] = 2 * a->x[i]; }
 *
 * defines `const rh_kernel twice`. Compiled as C it runs on the host and the emulated device;
 * compiled by nvcc it runs on CUDA too. Needs no MPI. */
#ifndef REHEARSE_KERNEL_H
#define REHEARSE_KERNEL_H

#include <stddef.h>

typedef struct {
    size_t arguments_size;
    /** Runs the body for the indexes from `begin` up to `end`. */
    void (*on_host)(const void *arguments, size_t begin, size_t end);
    /** Launches it on a cudaStream_t and returns a cudaError_t. NULL unless nvcc compiled it. */
    int (*on_cuda)(const void *arguments, size_t count, void *stream);
    /** The same for the indexes from `begin` up to `end`. */
    int (*range_on_cuda)(const void *arguments, size_t begin, size_t end, void *stream);
} rh_kernel;

#ifdef __cplusplus
#define RH_DECLARE_KERNEL(name) extern "C" const rh_kernel name
#else
/** Declares a kernel that another file defines. */
#define RH_DECLARE_KERNEL(name) extern const rh_kernel name
#endif

#ifdef __CUDACC__

#define RH_KERNEL_FUNCTION static __host__ __device__ inline
#define RH_KERNEL_ON_CUDA_(name) name##_on_cuda, name##_range_on_cuda
#define RH_KERNEL_FOR_CUDA_(name, type)                                                   \
    static __global__ void name##_grid(type arguments, size_t begin, size_t end) {        \
        size_t index = begin + (size_t)blockIdx.x * blockDim.x + threadIdx.x;             \
        if (index < end) name##_body(&arguments, index);                                  \
    }                                                                                     \
    static int name##_range_on_cuda(const void *arguments, size_t begin, size_t end,      \
                                    void *stream) {                                       \
        if (begin == end) return cudaSuccess; /* an empty grid is an error */             \
        void *parameters[] = {const_cast<void *>(arguments), &begin, &end};               \
        return cudaLaunchKernel(name##_grid, dim3((unsigned)((end - begin + 255) / 256)), \
                                dim3(256), parameters, 0, (cudaStream_t)stream);          \
    }                                                                                     \
    static int name##_on_cuda(const void *arguments, size_t count, void *stream) {        \
        return name##_range_on_cuda(arguments, 0, count, stream);                         \
    }

#else

/** Begins a function that kernels can call. */
#define RH_KERNEL_FUNCTION static inline
#define RH_KERNEL_ON_CUDA_(name) NULL, NULL
#define RH_KERNEL_FOR_CUDA_(name, type)

#endif

/** Begins a kernel, whose body sees `const type *arguments` and `size_t index`. The body must not
 *  depend on the order of the indexes. */
#define RH_KERNEL(name, type, arguments, index)                                      \
    RH_KERNEL_FUNCTION void name##_body(const type *(arguments), size_t index);      \
    static void name##_on_host(const void *given, size_t begin, size_t end) {        \
        const type copy = *(const type *)given;                                      \
        for (size_t at = begin; at < end; at++) name##_body(&copy, at);              \
    }                                                                                \
    RH_KERNEL_FOR_CUDA_(name, type)                                                  \
    RH_DECLARE_KERNEL(name);                                                         \
    const rh_kernel name = {sizeof(type), name##_on_host, RH_KERNEL_ON_CUDA_(name)}; \
    RH_KERNEL_FUNCTION void name##_body(const type *(arguments), size_t index)

#endif
