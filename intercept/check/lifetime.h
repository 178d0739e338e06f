/* Calls that come while MPI is not running. */
#ifndef RH_INTERCEPT_CHECK_LIFETIME_H
#define RH_INTERCEPT_CHECK_LIFETIME_H

#include "intercept/check/report.h"

#include <mpi.h>

/** For a call that the checker meets while it is not running. Raises a fault if MPI is not either.
 */
bool rh_lifetime_allows(const rh_place *place, MPI_Comm comm);

#endif
