/* Finds out whether ranks that share a GPU run kernels side by side, as they do under MPS. */
#ifndef RH_CALIBRATE_PROBES_MPS_H
#define RH_CALIBRATE_PROBES_MPS_H

#include "runtime/devices/device.h"

#include <mpi.h>

/** The answer, on rank 0 of `comm`; false where no other rank has its GPU. A failure goes to the
 *  device's error. Collective. */
bool rh_probe_mps(rh_device *device, MPI_Comm comm);

#endif
