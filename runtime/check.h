/* What a workload's check finds. */
#ifndef RH_RUNTIME_CHECK_H
#define RH_RUNTIME_CHECK_H

#include "base/figures.h"

#include <rehearse/workload.h>
#include <stdint.h>

/** Starts as {0}. */
struct rh_check {
    rh_error fault; /* the first; its status is RH_OK while all is right */
    rh_figures figures;
    uint64_t references; /* a hash of those of the latest step */
    bool varies;         /* whether they have differed from one step to the next */
};

#endif
