! Rehearse for Fortran: steps and sparse collectives. docs/fortran.md explains it.
!
! A compiled module suits only the compiler that made it, so this folder is installed as source, and
! the CMake package compiles it in the user's project. It calls the C library through handles.h.
module rehearse
  use rehearse_c, only: rh_error, rh_array, rh_buffer, RH_HOST, RH_DEVICE, RH_BARRIER, RH_BCAST, &
                        RH_REDUCE, RH_ALLREDUCE, RH_SCAN, RH_EXSCAN, RH_REDUCE_SCATTER, &
                        RH_GATHER, RH_SCATTER, RH_ALLGATHER, RH_ALLTOALL, RH_STAGE_IF_NEEDED, &
                        RH_STAGE_ALWAYS, RH_STAGE_NEVER
  use rehearse_sparse
  use rehearse_step
  implicit none
end module
