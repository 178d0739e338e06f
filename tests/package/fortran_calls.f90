! Uses the module `rehearse` on a ring, with the integer handles of `mpi`. Each rank prints "right".
module bodies
  implicit none
  integer :: rank
  integer, target :: mine(4), theirs(4), total(1), mark(1)

contains

  subroutine fill(piece, pieces, status)
    integer, intent(in) :: piece, pieces
    integer, intent(inout) :: status
    integer :: i
    do i = 1 + 4 * piece / pieces, 4 * (piece + 1) / pieces
      mine(i) = 10 * rank + i
    end do
    mark = rank + 1
    status = 0
  end subroutine

  subroutine fail_on_rank_one(piece, pieces, status)
    integer, intent(in) :: piece, pieces
    integer, intent(inout) :: status
    if (rank == 1 .and. piece < pieces) status = 7
  end subroutine
end module

program calls_of_the_module
  use mpi
  use rehearse
  use bodies
  implicit none
  type(rh_error) :: error
  integer :: ranks, left, right, ierror

  call MPI_Init(ierror)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierror)
  left = modulo(rank - 1, ranks)
  right = modulo(rank + 1, ranks)
  call step_passes_values_round_the_ring()
  call body_that_fails_is_reported_on_its_rank()
  call section_with_gaps_on_one_rank_is_refused_on_all()
  call sparse_calls_gather_and_reduce()
  print '("right")'
  call MPI_Finalize(ierror)

contains

  subroutine expect(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (holds) return
    print *, "wrong: ", what
    if (allocated(error%message)) print *, error%message
    call MPI_Abort(MPI_COMM_WORLD, 1, ierror)
  end subroutine

  subroutine step_passes_values_round_the_ring()
    type(rh_step) :: step
    character(20) :: padded = "fill"
    call expect(step%create(MPI_COMM_WORLD, "ring", error), "create")
    call step%cpu(padded, fill)
    call step%pieces(4)
    call step%exchange("shift", "ring")
    call step%outgoing(mine, 4, MPI_INTEGER, right)
    call step%incoming(theirs, 4, MPI_INTEGER, left)
    call step%after("fill")
    call step%wait("shifted", "shift")
    call step%collective("sum", RH_ALLREDUCE, mark, total, 1, MPI_INTEGER)
    call step%after(padded)
    call step%fuse("sums")
    call step%wait("summed", "sum")
    call step%state(theirs, MPI_INTEGER)
    call step%state(total, MPI_INTEGER)
    call expect(step%commit(error), "commit")
    call expect(step%run(error), "run")
    call expect(step%sync(error), "sync")
    call expect(all(theirs == 10 * left + [1, 2, 3, 4]), "what the left rank sent")
    call expect(total(1) == ranks * (ranks + 1) / 2, "the sum")
    call expect(.not. step%load("absent.json", error), "a file that is not there")
    call expect(index(error%message, "absent.json") > 0 .and. error%status == 2, "its message")
    call step%free()
    call expect(.not. step%run(error), "a step that has been freed")
  end subroutine

  subroutine body_that_fails_is_reported_on_its_rank()
    type(rh_step) :: step
    logical :: ran
    call expect(step%create(MPI_COMM_WORLD, "failing", error), "create")
    call step%cpu("work", fail_on_rank_one)
    call expect(step%commit(error), "commit")
    ran = step%run(error)
    if (rank == 1) call expect(.not. ran .and. index(error%message, '"work"') > 0, "the failure")
    ! Rank 1 knows, and goes straight on to free the step.
    if (rank /= 1) call expect(.not. step%sync(error), "that all ranks learn of it")
    call step%free()
  end subroutine

  subroutine section_with_gaps_on_one_rank_is_refused_on_all()
    type(rh_step) :: step
    call expect(step%create(MPI_COMM_WORLD, "gaps", error), "create")
    call step%exchange("shift", "ring")
    call step%outgoing(mine(1:3:merge(2, 1, rank == 2)), 2, MPI_INTEGER, right)
    call step%incoming(theirs, 2, MPI_INTEGER, left)
    call step%wait("shifted", "shift")
    call expect(.not. step%commit(error), "a section with gaps")
    call expect(index(error%message, "section with gaps") > 0, "its message")
    call step%free()
  end subroutine

  subroutine sparse_calls_gather_and_reduce()
    type(rh_sparse) :: sparse
    type(rh_neighbourhood) :: both
    both = rh_neighbourhood(MPI_COMM_WORLD, [left, right], [right, left])
    mine = 10 * rank + [1, 2, 3, 4]
    call expect(sparse%plan(RH_GATHER, both, rh_blocks(mine, 2, MPI_INTEGER), &
                            rh_blocks(theirs, [2, 2], MPI_INTEGER, [2, 0]), error), "plan")
    call expect(sparse%start(error), "start")
    call expect(sparse%wait(error), "wait")
    call expect(all(theirs == [10 * right + [1, 2], 10 * left + [1, 2]]), "the gathered blocks")
    call expect(.not. sparse%use("no such", error), "an unknown algorithm")
    call expect(sparse%use(sparse%algorithm(), error), "its own algorithm")
    call sparse%free()
    call expect(sparse%plan(RH_REDUCE, both, rh_blocks(mine, 1, MPI_INTEGER), &
                            rh_blocks(total, 1, MPI_INTEGER), error, op=MPI_MAX), "plan")
    call expect(sparse%start(error), "start")
    call expect(sparse%wait(error), "wait")
    call expect(total(1) == 10 * max(left, right) + 1, "the greatest")
    call sparse%free()
  end subroutine
end program
