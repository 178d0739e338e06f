/* What the ranks of a job find out or settle together. All functions are collective. */
#ifndef RH_RUNTIME_RANKS_H
#define RH_RUNTIME_RANKS_H

#include "base/error.h"

#include <mpi.h>

/** Whether `ok` holds on all ranks. If not, all get the error of the first rank that failed. It
 *  names that rank, unless that is rank 0 and all have failed or its input is wrong. */
bool rh_agree(MPI_Comm comm, bool ok, rh_error *error);

/** Whether `truth` holds on all ranks. */
bool rh_on_all(MPI_Comm comm, bool truth);

/** Whether all ranks give the same value. */
bool rh_same_on_all(MPI_Comm comm, double value);

/** The largest of the ranks' values. */
double rh_largest(MPI_Comm comm, double value);

/** A barrier that leaves the core to others while it waits. */
void rh_idle_barrier(MPI_Comm comm);

/** The ranks on this rank's node. The caller frees it. */
MPI_Comm rh_node_comm(MPI_Comm comm);

/* The rest are local. */
int rh_rank_in(MPI_Comm comm);
int rh_size_of(MPI_Comm comm);

/** Whether the MPI library takes CUDA device pointers. */
bool rh_mpi_is_gpu_aware(void);

/** Whether, if so, it takes them in MPI_Iallreduce and its kin too. */
bool rh_mpi_posts_reductions_on_gpus(void);

#endif
