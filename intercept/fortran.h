/* Leads a Fortran program's MPI calls through this library's C wrappers.
 *
 * MPI's Fortran bindings convert their arguments and then call PMPI_Xxx(), past any wrapper. Their
 * table of imported functions is changed so that they call MPI_Xxx() wherever this library defines
 * it. So mpif.h, `use mpi` and `use mpi_f08` all arrive with C handles, and the conversion of
 * MPI_IN_PLACE, statuses and array descriptors stays with the MPI that knows them.
 *
 * A program that defines MPI_Xxx() itself, as with a profiler linked in, hides the wrapper in the
 * same way. Its import of PMPI_Xxx() is changed too. */
#ifndef RH_INTERCEPT_FORTRAN_H
#define RH_INTERCEPT_FORTRAN_H

/** Redirects the bindings that are loaded now. May be called again. */
void rh_fortran_redirect(void);

/** Given a wrapper's return address, finds where the program made the call. For a call from Fortran
 *  that means walking the stack, so it must be asked while the wrapper runs. */
const void *rh_fortran_caller(const void *return_address);

#endif
