/* Linked into a program, wraps a call as a profiler does. */
#include <mpi.h>
#include <stdio.h>

int MPI_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype type, MPI_Op op,
                  MPI_Comm comm) {
    puts("profiled");
    return PMPI_Allreduce(sendbuf, recvbuf, count, type, op, comm);
}
