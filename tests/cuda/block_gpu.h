/* A device that schedules thread blocks one by one, in simulated time, as NVIDIA describes it. It
 * knows nothing of shares or waves, so the probes and the model can be held to it. */
#ifndef RH_TESTS_CUDA_BLOCK_GPU_H
#define RH_TESTS_CUDA_BLOCK_GPU_H

#include "runtime/devices/device.h"

/** How many blocks it runs at once. */
enum { BLOCK_GPU_SLOTS = 64 };

typedef struct {
    int blocks;
    double block_us;  /* where the memory keeps up */
    double bandwidth; /* the part of the memory's bandwidth that one block wants */
    double spread;    /* blocks take up to this part more or less time */
} block_kernel;

/** It has one engine for all copies. Free it with free(). */
rh_device *block_gpu_open(bool copies_keep_stream, rh_error *error);

/** A body whose data are a block_kernel. */
int block_gpu_body(void *data, void *handle);

#endif
