! Uses the module `rehearse` on a ring, with the integer handles of `mpi`. Each rank prints "right".
module bodies
  use, intrinsic :: iso_c_binding, only: c_associated, c_ptr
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

  subroutine fill_chunk(stream, chunk, chunks, status)
    type(c_ptr), intent(in) :: stream
    integer, intent(in) :: chunk, chunks
    integer, intent(inout) :: status
    if (.not. c_associated(stream)) call fill(chunk, chunks, status)
  end subroutine

  subroutine add_up(stream, status)
    type(c_ptr), intent(in) :: stream
    integer, intent(inout) :: status
    total = sum(mine)
    if (c_associated(stream)) status = 1
  end subroutine

  subroutine fail_on_rank_one(piece, pieces, status)
    integer, intent(in) :: piece, pieces
    integer, intent(inout) :: status
    if (rank == 1 .and. piece < pieces) status = 7
  end subroutine
end module

program calls_of_the_module
  use, intrinsic :: iso_c_binding, only: c_size_t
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
  call kernels_in_groups_and_choices_run_ahead()
  call body_that_fails_is_reported_on_its_rank()
  call section_with_gaps_on_one_rank_is_refused_on_all()
  call components_are_refused_and_their_parents_are_not()
  call arrays_that_mpi_would_overrun_are_refused()
  call assumed_size_arrays_and_uneven_blocks_are_carried(mine, theirs)
  call sparse_calls_gather_and_reduce()
  call sparse_blocks_that_do_not_fit_are_refused()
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
    call step%outgoing(rh_buffer(mine), 4, MPI_INTEGER, right)
    call step%incoming(rh_buffer(theirs), 4, MPI_INTEGER, left)
    call step%after("fill")
    call step%wait("shifted", "shift")
    call step%collective("sum", RH_ALLREDUCE, rh_buffer(mark), rh_buffer(total), 1, MPI_INTEGER)
    call step%after(padded)
    call step%fuse("sums")
    call step%wait("summed", "sum")
    call step%state(rh_buffer(theirs), MPI_INTEGER)
    call step%state(rh_buffer(total), MPI_INTEGER)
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

  subroutine kernels_in_groups_and_choices_run_ahead()
    type(rh_step) :: step
    mine = 0
    call expect(step%create(MPI_COMM_WORLD, "kernels", error, device="emulated"), "create")
    call step%skip_checks()
    call step%run_ahead()
    call step%group("all")
    call step%chunks(2)
    call step%gpu_chunked("fill", fill_chunk)
    call step%writes("mine")
    call step%end()
    call step%choice("sum")
    call step%gpu("here", add_up)
    call step%reads("mine")
    call step%on_stream(1, high_priority=.true.)
    call step%after_previous("fill")
    call step%gpu("there", add_up)
    call step%reads("mine")
    call step%end()
    call expect(step%commit(error), "commit")
    call expect(step%run(error), "run")
    call expect(step%drain(error), "drain")
    call expect(total(1) == 40 * rank + 10, "the second kernel's sum")
    call step%free()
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
    call step%outgoing(rh_buffer(mine(1:3:merge(2, 1, rank == 2))), 2, MPI_INTEGER, right)
    call step%incoming(rh_buffer(theirs), 2, MPI_INTEGER, left)
    call step%wait("shifted", "shift")
    call expect(.not. step%commit(error), "a section with gaps")
    call expect(index(error%message, "section with gaps") > 0, "its message")
    call step%free()
  end subroutine

  subroutine components_are_refused_and_their_parents_are_not()
    type :: cell
      integer :: x, y
    end type
    type(cell), target :: cells(4) ! gfortran would shift an allocatable one, and fail to free it
    complex, target :: z(4)
    character(8), target :: words(4)
    integer, pointer :: ys(:)
    type(rh_step) :: step
    integer :: i, way
    do way = 1, 11
      cells = [(cell(i, 10 * rank + i), i=1, 4)]
      z = 0
      words = ""
      ys => cells%y
      call expect(step%create(MPI_COMM_WORLD, "components", error), "create")
      call step%exchange("shift", "ring")
      select case (way)
      case (1); call step%outgoing(rh_buffer(cells%y), 8, MPI_BYTE, right)
      case (2); call step%outgoing(rh_buffer(cells(2:3)%x), 8, MPI_BYTE, right)
      case (3); call step%outgoing(rh_buffer(ys), 8, MPI_BYTE, right)
      case (4); call step%outgoing(rh_buffer(ys(2:3)), 8, MPI_BYTE, right)
      case (5); call step%outgoing(rh_buffer(z%im), 8, MPI_BYTE, right)
      case (6); call step%outgoing(rh_buffer(words(:)(2:5)), 8, MPI_BYTE, right)
      case (7); call step%state(rh_buffer(cells%x), MPI_INTEGER)
      case (8); call step%outgoing(rh_buffer(words), 8, MPI_BYTE, right)
      case (9); call step%outgoing(rh_buffer(cells), 8, MPI_BYTE, right)
      case (10); call step%outgoing(rh_buffer(cells(2:3)), 8, MPI_BYTE, right)
      case (11); call step%outgoing(rh_buffer(cells(2)%x), 8, MPI_BYTE, right)
      end select
      call step%incoming(rh_buffer(theirs), 8, MPI_BYTE, left)
      call step%wait("shifted", "shift")
      call expect(step%commit(error) .eqv. way > 7, "way " // achar(iachar("a") + way - 1))
      if (way <= 7) call expect(index(error%message, "section with gaps") > 0, error%message)
      if (way > 9) call expect(step%run(error), "run")
      if (way > 9) call expect(all(theirs(1:2) == [2, 10 * left + 2]), "the second cell")
      call step%free()
    end do
  end subroutine

  subroutine arrays_that_mpi_would_overrun_are_refused()
    character(*), parameter :: CAUSES(*) = [character(24) :: "16 bytes is too small", &
      "too small for the 32", "not as large", "4 bytes is too small", "one for each rank", &
      "MPI_IN_PLACE", "too small for the 8 ", "0 bytes is too small", "too small for the 17"]
    type(rh_step) :: step
    integer :: i
    do i = 1, size(CAUSES)
      call expect(step%create(MPI_COMM_WORLD, "wrong", error), "create")
      call step%send("send", "ring")
      select case (i)
      case (1); call step%message(rh_buffer(mine), 5, MPI_INTEGER, right)
      case (2); call step%message(rh_buffer(mine), 4, MPI_DOUBLE_PRECISION, right)
      case (3); call step%state(rh_buffer(mine), MPI_INTEGER2)
      case (4); call step%collective("c", RH_GATHER, rh_buffer(mark), rh_buffer(total), &
                                     1, MPI_INTEGER, root=1)
      case (5); call step%collective("c", RH_ALLGATHER, rh_buffer(mark), rh_buffer(theirs), &
                                     datatype=MPI_INTEGER, &
                                     output_counts=[1, 1])
      case (6); call step%collective("c", RH_ALLREDUCE, rh_buffer(MPI_IN_PLACE), &
                                     rh_buffer(total), 1, MPI_INTEGER)
      case (7); call step%collective("c", RH_ALLGATHER, rh_buffer(mark), rh_buffer(theirs), &
                                     datatype=MPI_INTEGER, &
                                     output_counts=[1, 1, 2])
      case (8); call step%collective("c", RH_BCAST, input=rh_buffer(mine), &
                                     count=4, datatype=MPI_INTEGER)
      case (9); call step%copy("c", RH_HOST, rh_buffer(theirs), rh_buffer(mine), 17_c_size_t)
      end select
      call expect(.not. step%commit(error), CAUSES(i))
      call expect(index(error%message, trim(CAUSES(i))) > 0, CAUSES(i))
      call step%free()
    end do
  end subroutine

  subroutine assumed_size_arrays_and_uneven_blocks_are_carried(sent, received)
    integer, target, intent(inout) :: sent(*), received(2, *)
    integer, target :: gathered(merge(4, 0, rank == 0))
    type(rh_step) :: step
    sent(1:4) = 100 * rank + [1, 2, 3, 4]
    call expect(step%create(MPI_COMM_WORLD, "assumed", error), "create")
    call step%exchange("shift", "ring")
    call step%outgoing(rh_buffer(sent), 4, MPI_INTEGER, right)
    call step%incoming(rh_buffer(received), 4, MPI_INTEGER, left)
    call step%collective("gather", RH_GATHER, rh_buffer(sent(3)), rh_buffer(gathered), &
                         datatype=MPI_INTEGER, &
                         output_counts=[1, 1, 2])
    call expect(step%commit(error), "commit")
    call expect(step%run(error), "run")
    call expect(all(received(:, 2) == 100 * left + [3, 4]), "what the left rank sent")
    if (rank == 0) call expect(all(gathered == [3, 103, 203, 204]), "the uneven blocks")
    call step%free()
  end subroutine

  subroutine sparse_blocks_that_do_not_fit_are_refused()
    type(rh_sparse) :: sparse
    integer :: ring
    call MPI_Cart_create(MPI_COMM_WORLD, 1, [ranks], [.true.], .false., ring, ierror)
    call expect(.not. sparse%plan(RH_GATHER, rh_neighbourhood(ring), &
                rh_blocks(rh_buffer(mine), 3, MPI_INTEGER), &
                rh_blocks(rh_buffer(theirs), 3, MPI_INTEGER), error), "six")
    call expect(index(error%message, "too small for the 24") > 0, "its message")
    call expect(.not. sparse%plan(RH_GATHER, rh_neighbourhood(ring), &
                rh_blocks(rh_buffer(mine), 2, MPI_INTEGER), &
                rh_blocks(rh_buffer(theirs), [2], MPI_INTEGER), error), "one")
    call expect(index(error%message, "each neighbour") > 0, "its message")
    call expect(sparse%algorithm() == "", "no algorithm without a plan")
  end subroutine

  subroutine sparse_calls_gather_and_reduce()
    type(rh_sparse) :: sparse
    type(rh_neighbourhood) :: both
    both = rh_neighbourhood(MPI_COMM_WORLD, [left, right], [right, left])
    mine = 10 * rank + [1, 2, 3, 4]
    call expect(sparse%plan(RH_GATHER, both, rh_blocks(rh_buffer(mine), 2, MPI_INTEGER), &
                            rh_blocks(rh_buffer(theirs), [2, 2], MPI_INTEGER, [2, 0]), &
                            error), "plan")
    call expect(sparse%start(error), "start")
    call expect(sparse%wait(error), "wait")
    call expect(all(theirs == [10 * right + [1, 2], 10 * left + [1, 2]]), "the gathered blocks")
    call expect(.not. sparse%use("no such", error), "an unknown algorithm")
    call expect(sparse%use(sparse%algorithm(), error), "its own algorithm")
    call sparse%free()
    call expect(sparse%plan(RH_REDUCE, both, rh_blocks(rh_buffer(mine), 1, MPI_INTEGER), &
                            rh_blocks(rh_buffer(total), 1, MPI_INTEGER), error, op=MPI_MAX), "plan")
    call expect(sparse%start(error), "start")
    call expect(sparse%wait(error), "wait")
    call expect(total(1) == 10 * max(left, right) + 1, "the greatest")
    call sparse%free()
  end subroutine
end program
