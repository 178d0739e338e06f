/* Times MPI's packing of datatypes that have gaps. */
#ifndef RH_CALIBRATE_PROBES_PACKING_H
#define RH_CALIBRATE_PROBES_PACKING_H

#include "runtime/step.h"

/** Gives each send and receive of host memory with gaps the rate at which MPI packs or unpacks it,
 *  over all ranks of the step's communicator. Buffers keep their contents. Collective; a failure
 *  sticks. */
bool rh_measure_packing(rh_step *step);

#endif
