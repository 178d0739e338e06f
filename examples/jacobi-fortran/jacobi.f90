! Jacobi relaxation on a strip whose rows are divided among the ranks.  usage: jacobi [STEPS]
module strip
  use, intrinsic :: iso_fortran_env, only: real64
  implicit none
  integer, parameter :: ROWS = 256, COLUMNS = 16384 ! of each rank's part
  real(real64), allocatable, target :: now(:, :), next(:, :)
  real(real64), target :: edge(COLUMNS, 2) = 0, halo(COLUMNS, 2) = 0 ! for and from the neighbours

contains

  ! Computes a row of `next`. The outermost columns stay as they are.
  subroutine relax(y, above, below)
    integer, intent(in) :: y
    real(real64), intent(in) :: above(COLUMNS), below(COLUMNS)
    next(2:COLUMNS - 1, y) = (above(2:COLUMNS - 1) + below(2:COLUMNS - 1) + &
                              now(1:COLUMNS - 2, y) + now(3:COLUMNS, y)) / 4
  end subroutine

  subroutine inside(piece, pieces, status)
    integer, intent(in) :: piece, pieces
    integer, intent(inout) :: status
    integer :: y
    do y = 2 + (ROWS - 2) * piece / pieces, 1 + (ROWS - 2) * (piece + 1) / pieces
      call relax(y, now(:, y - 1), now(:, y + 1))
    end do
    status = 0
  end subroutine

  subroutine edges(piece, pieces, status)
    integer, intent(in) :: piece, pieces
    integer, intent(inout) :: status
    if (piece == 0) call relax(1, halo(:, 1), now(:, 2))
    if (piece == pieces - 1) call relax(ROWS, now(:, ROWS - 1), halo(:, 2))
    status = 0
  end subroutine

  subroutine swap()
    real(real64), allocatable :: old(:, :)
    call move_alloc(now, old)
    call move_alloc(next, now)
    call move_alloc(old, next)
  end subroutine
end module

program jacobi
  use, intrinsic :: iso_fortran_env, only: error_unit
  use mpi_f08
  use rehearse
  use strip
  implicit none
  type(rh_step) :: step
  type(rh_error) :: error
  character(4096) :: word
  integer :: rank, ranks, peer(2), steps, i, s, x, y
  real(real64) :: start, step_ms, total

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  steps = 200
  call get_command_argument(1, word)
  if (word /= "") read (word, *) steps
  peer = [merge(rank - 1, MPI_PROC_NULL, rank > 0), merge(rank + 1, MPI_PROC_NULL, rank < ranks - 1)]
  allocate (now(COLUMNS, ROWS))
  do concurrent(x=1:COLUMNS, y=1:ROWS)
    now(x, y) = mod((rank * ROWS + y - 1) * 31 + (x - 1) * 17, 101)
  end do
  allocate (next, source=now)

  if (.not. step%create(MPI_COMM_WORLD, "jacobi", error)) call die()
  call step%recv("recv", "halo")
  do s = 1, 2
    call step%message(rh_buffer(halo(:, s)), COLUMNS, MPI_DOUBLE_PRECISION, peer(s))
  end do
  call step%send("send", "halo")
  do s = 1, 2
    call step%message(rh_buffer(edge(:, s)), COLUMNS, MPI_DOUBLE_PRECISION, peer(s))
  end do
  call step%wait("received", "recv")
  call step%wait("sent", "send")
  call step%cpu("inside", inside)
  call step%pieces(32)
  call step%cpu("edges", edges)
  call step%after("received")
  call step%state(rh_buffer(now), MPI_DOUBLE_PRECISION)
  call step%state(rh_buffer(next), MPI_DOUBLE_PRECISION)
  if (.not. step%commit(error)) call die()
  call get_environment_variable("JACOBI_MEASURE", word)
  if (word /= "") then
    if (.not. step%measure(word, error)) call die()
  end if
  call get_environment_variable("JACOBI_SCHEDULE", word)
  if (word /= "") then
    if (.not. step%load(word, error)) call die()
  end if

  call MPI_Barrier(MPI_COMM_WORLD)
  start = MPI_Wtime()
  do i = 1, steps
    edge(:, 1) = now(:, 1)
    edge(:, 2) = now(:, ROWS)
    if (.not. step%run(error)) call die()
    call swap()
  end do
  if (.not. step%sync(error)) call die()
  step_ms = (MPI_Wtime() - start) * 1e3 / steps

  total = sum(now**2)
  call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD)
  if (rank == 0) print '("result ", g0, /, "step ", f0.3, " ms")', total, step_ms
  call step%free()
  call MPI_Finalize()

contains

  subroutine die()
    write (error_unit, '("jacobi: ", a)') error%message
    call MPI_Abort(MPI_COMM_WORLD, 1)
  end subroutine
end program
