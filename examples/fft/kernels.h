/* The grid of the fft workload, and its kernels. Their pointers are to device memory. */
#ifndef EXAMPLES_FFT_KERNELS_H
#define EXAMPLES_FFT_KERNELS_H

#include <rehearse/kernel.h>

/** Laid out as C's, FFTW's and cuFFT's complex numbers are. */
typedef struct {
    double re, im;
} point;

/** Arrays are [z][y][x]. A rank owns a range of z before the transpose, and of y after it. */
typedef struct {
    int nx, ny, nz;
    int rank, ranks;
} grid;

typedef struct {
    int first, count;
} range;

/** Part `index` of `count` nearly equal parts, which may be empty. */
RH_KERNEL_FUNCTION range part_of(int size, int index, int count) {
    int first = (int)((long)size * index / count);
    range part = {first, (int)((long)size * (index + 1) / count) - first};
    return part;
}

/** How far one step turns a mode, for its frequency `k` along an axis of `size` points. */
RH_KERNEL_FUNCTION double turn_of(int k, int size) {
    int signed_k = 2 * k < size ? k : k - size;
    return -0.01 * signed_k * signed_k;
}

/** The arrays hold all the rank's planes; a kernel has one index a point. */
typedef struct {
    point *spectrum, *work, *packed;
    grid grid;
    range own_z;
} plane_arguments;

/** Advances the spectrum by one step, and copies it to `work`. */
RH_DECLARE_KERNEL(evolve_kernel);

/** Sorts `work` into `packed` by the rank that each point goes to: [rank][z][y][x]. */
RH_DECLARE_KERNEL(pack_kernel);

#endif
