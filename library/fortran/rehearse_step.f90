! Steps. Each procedure does what the function rh_step_NAME() of step.h or rehearse.h does.
module rehearse_step
  use, intrinsic :: iso_c_binding
  use mpi_f08, only: MPI_BYTE, MPI_COMM_NULL, MPI_PROC_NULL, MPI_SUM, MPI_Comm, MPI_Comm_rank, &
                     MPI_Comm_size
  use rehearse_c
  implicit none
  private
  public :: rh_step, rh_outcome, rh_cpu_body, rh_gpu_body, rh_gpu_chunk_body

  abstract interface
    !> Does part `piece`, counted from 0, of `pieces`. `status` is 0, and is set on a failure.
    subroutine rh_cpu_body(piece, pieces, status)
      integer, intent(in) :: piece, pieces
      integer, intent(inout) :: status
    end subroutine
    !> Puts work on `stream`, a cudaStream_t, and returns without waiting.
    subroutine rh_gpu_body(stream, status)
      import
      type(c_ptr), intent(in) :: stream
      integer, intent(inout) :: status
    end subroutine
    subroutine rh_gpu_chunk_body(stream, chunk, chunks, status)
      import
      type(c_ptr), intent(in) :: stream
      integer, intent(in) :: chunk, chunks
      integer, intent(inout) :: status
    end subroutine
  end interface

  type, bind(c) :: rh_outcome
    integer(c_int) :: winner, count
    logical(c_bool) :: significant
    real(c_double) :: gain, baseline_us, winner_us
  end type

  !> What the library points to for as long as the step lives.
  type :: kept
    procedure(rh_cpu_body), pointer, nopass :: on_host => null()
    procedure(rh_gpu_body), pointer, nopass :: on_stream => null()
    procedure(rh_gpu_chunk_body), pointer, nopass :: on_chunk => null()
    integer(c_int), allocatable :: input_counts(:), output_counts(:)
    type(kept), pointer :: next => null()
  end type

  type :: rh_step
    private
    type(c_ptr) :: own = c_null_ptr
    type(kept), pointer :: first => null()
    integer :: rank = 0, ranks = 0
  contains
    procedure :: create, free, state, cpu, gpu, copy, send, recv, exchange, message, outgoing
    procedure :: incoming, collective, wait, pieces, on_stream, swaps, stream, time, tune, outcome
    procedure :: end => end_it, via_nccl, capturable, baseline_cuda_graph, run_ahead
    procedure :: skip_checks, group, choice, after, reads, writes, after_previous, commit, run
    procedure :: drain, sync, load, save => save_it, measure, add_candidates
    procedure :: chunks, gpu_chunked, grain, fuse
  end type

  type, bind(c) :: c_options
    type(c_ptr) :: device = c_null_ptr
    integer(c_int) :: staging
    logical(c_bool) :: picks_gpu
  end type

  type, bind(c) :: c_collective
    type(c_ptr) :: input = c_null_ptr, output = c_null_ptr
    type(c_ptr) :: input_counts = c_null_ptr, output_counts = c_null_ptr
    integer(c_int) :: call, count, root, memory, datatype, op, comm = 0
    logical(c_bool) :: has_comm, emulate
  end type

  abstract interface
    subroutine c_named(step, name) bind(c)
      import
      type(c_ptr), value :: step
      character(kind=c_char), intent(in) :: name(*)
    end subroutine
    subroutine c_two_names(step, name, other) bind(c)
      import
      type(c_ptr), value :: step
      character(kind=c_char), intent(in) :: name(*), other(*)
    end subroutine
    subroutine c_work(step, name, body, data) bind(c)
      import
      type(c_ptr), value :: step, data
      character(kind=c_char), intent(in) :: name(*)
      type(c_funptr), value :: body
    end subroutine
    subroutine c_post(step, name, channel, memory) bind(c)
      import
      type(c_ptr), value :: step
      character(kind=c_char), intent(in) :: name(*), channel(*)
      integer(c_int), value :: memory
    end subroutine
    subroutine c_block(step, buffer, count, datatype, peer) bind(c)
      import
      type(c_ptr), value :: step, buffer
      integer(c_int), value :: count, datatype, peer
    end subroutine
  end interface

  ! Call each of these in one place only. At a second, gfortran 12 passes the step by reference.
  procedure(c_note), bind(c) :: rh_step_end, rh_step_via_nccl, rh_step_capturable
  procedure(c_note), bind(c) :: rh_step_baseline_cuda_graph, rh_step_run_ahead
  procedure(c_note), bind(c) :: rh_step_skip_checks, rh_step_free
  procedure(c_named), bind(c) :: rh_step_group, rh_step_choice, rh_step_after, rh_step_reads
  procedure(c_named), bind(c) :: rh_step_writes, rh_step_after_previous, rh_step_refuse
  procedure(c_named), bind(c) :: rh_step_fuse
  procedure(c_two_names), bind(c) :: rh_step_wait, rh_step_swaps
  procedure(c_work), bind(c) :: rh_step_cpu, rh_step_gpu, rh_step_gpu_chunked
  procedure(c_post), bind(c) :: rh_step_send, rh_step_recv, rh_step_exchange
  procedure(c_block), bind(c) :: rh_step_message_f, rh_step_outgoing_f, rh_step_incoming_f
  procedure(c_action), bind(c) :: rh_step_commit, rh_step_run, rh_step_drain, rh_step_sync
  procedure(c_action_with_text), bind(c) :: rh_step_load, rh_step_save, rh_step_measure
  procedure(c_action_with_text), bind(c) :: rh_step_add_candidates

  interface
    type(c_ptr) function rh_step_create_f(comm, name, options, error) bind(c)
      import
      integer(c_int), value :: comm
      character(kind=c_char), intent(in) :: name(*)
      type(c_options), intent(in) :: options
      type(c_error) :: error
    end function
    subroutine rh_step_chunks(step, chunks) bind(c)
      import
      type(c_ptr), value :: step
      integer(c_int), value :: chunks
    end subroutine
    subroutine rh_step_grain(step, grain) bind(c)
      import
      type(c_ptr), value :: step
      integer(c_size_t), value :: grain
    end subroutine
    subroutine rh_step_state_f(step, buffer, count, datatype, memory) bind(c)
      import
      type(c_ptr), value :: step, buffer
      integer(c_size_t), value :: count
      integer(c_int), value :: datatype, memory
    end subroutine
    subroutine rh_step_copy(step, name, memory, to, from, bytes) bind(c)
      import
      type(c_ptr), value :: step, to, from
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: memory
      integer(c_size_t), value :: bytes
    end subroutine
    subroutine rh_step_collective_f(step, name, collective) bind(c)
      import
      type(c_ptr), value :: step
      character(kind=c_char), intent(in) :: name(*)
      type(c_collective), intent(in) :: collective
    end subroutine
    subroutine rh_step_pieces(step, pieces) bind(c)
      import
      type(c_ptr), value :: step
      integer(c_int), value :: pieces
    end subroutine
    subroutine rh_step_on_stream(step, stream, high_priority) bind(c)
      import
      type(c_ptr), value :: step
      integer(c_int), value :: stream
      logical(c_bool), value :: high_priority
    end subroutine
    type(c_ptr) function rh_step_stream(step, index) bind(c)
      import
      type(c_ptr), value :: step
      integer(c_int), value :: index
    end function
    logical(c_bool) function rh_step_time(step, outcome, error) bind(c)
      import
      type(c_ptr), value :: step
      type(rh_outcome) :: outcome
      type(c_error) :: error
    end function
    logical(c_bool) function rh_step_tune(step, steps, error) bind(c)
      import
      type(c_ptr), value :: step
      integer(c_int), value :: steps
      type(c_error) :: error
    end function
    logical(c_bool) function rh_step_outcome(step, outcome) bind(c)
      import
      type(c_ptr), value :: step
      type(rh_outcome) :: outcome
    end function
  end interface

contains

  logical function create(step, comm, name, error, device, staging, picks_gpu)
    class(rh_step), intent(out) :: step
    class(*), intent(in) :: comm
    character(*), intent(in) :: name
    type(rh_error), intent(out) :: error
    character(*), intent(in), optional :: device
    integer, intent(in), optional :: staging
    logical, intent(in), optional :: picks_gpu
    character(len=:, kind=c_char), allocatable, target :: device_name
    type(c_options) :: options
    type(c_error) :: own
    options%staging = int_or(staging, RH_STAGE_IF_NEEDED)
    options%picks_gpu = is_set(picks_gpu)
    if (present(device)) then
      device_name = c_text(device)
      options%device = c_loc(device_name)
    end if
    step%own = rh_step_create_f(handle_of(comm), c_text(name), options, own)
    create = passed(logical(c_associated(step%own), c_bool), own, error)
    if (create) call find_rank(handle_of(comm), step%rank, step%ranks)
  end function

  !> MPI_COMM_NULL has no ranks.
  subroutine find_rank(comm, own, ranks)
    integer(c_int), intent(in) :: comm
    integer, intent(out) :: own, ranks
    own = 0
    ranks = 0
    if (comm == MPI_COMM_NULL%MPI_VAL) return
    call MPI_Comm_rank(MPI_Comm(comm), own)
    call MPI_Comm_size(MPI_Comm(comm), ranks)
  end subroutine

  subroutine free(step)
    class(rh_step), intent(inout) :: step
    type(kept), pointer :: next
    call rh_step_free(step%own)
    step%own = c_null_ptr
    do while (associated(step%first))
      next => step%first%next
      deallocate (step%first)
      step%first => next
    end do
  end subroutine

  subroutine keep_more(step)
    class(rh_step), intent(inout) :: step
    type(kept), pointer :: more
    allocate (more)
    more%next => step%first
    step%first => more
  end subroutine

  subroutine refuse(step, mistake)
    class(rh_step), intent(in) :: step
    character(*), intent(in) :: mistake
    call rh_step_refuse(step%own, c_text(mistake))
  end subroutine

  type(c_ptr) function address_of(step, name, memory)
    class(rh_step), intent(in) :: step
    character(*), intent(in) :: name
    type(span), intent(in) :: memory
    if (memory%mistake /= "") call refuse(step, name // ": " // memory%mistake)
    address_of = memory%address
  end function

  type(c_ptr) function message_at(step, buffer, count, datatype, peer)
    class(rh_step), intent(in) :: step
    type(rh_array), intent(in) :: buffer
    integer, intent(in) :: count, peer
    class(*), intent(in) :: datatype
    type(span) :: memory
    character(40) :: name
    memory = span_of(buffer)
    if (peer /= MPI_PROC_NULL) call require_items(memory, int(count, c_size_t), handle_of(datatype))
    write (name, '("a message with rank ", i0)') peer
    message_at = address_of(step, trim(name), memory)
  end function

  !> Names all of an array, whose elements are of `datatype`.
  subroutine state(step, array, datatype, memory)
    class(rh_step), intent(in) :: step
    type(rh_array), intent(in) :: array
    class(*), intent(in) :: datatype
    integer, intent(in), optional :: memory
    type(span) :: whole
    integer(c_size_t) :: extent
    whole = span_of(array)
    extent = rh_reach_bytes_f(2_c_size_t, handle_of(datatype)) - &
             rh_reach_bytes_f(1_c_size_t, handle_of(datatype))
    if (extent /= array%item_bytes) &
      whole%mistake = "the datatype is not as large as an element of the array"
    if (array%items < 0) &
      whole%mistake = "an assumed-size array has no end; give a section, as in u(1:n)"
    call rh_step_state_f(step%own, address_of(step, "state", whole), array%items, &
                         handle_of(datatype), int_or(memory, RH_HOST))
  end subroutine

  integer(c_int) function run_on_host(data, piece, pieces) bind(c, name="")
    type(c_ptr), value :: data
    integer(c_int), value :: piece, pieces
    type(kept), pointer :: body
    call c_f_pointer(data, body)
    run_on_host = 0
    call body%on_host(piece, pieces, run_on_host)
  end function

  integer(c_int) function run_on_stream(data, stream) bind(c, name="")
    type(c_ptr), value :: data, stream
    type(kept), pointer :: body
    call c_f_pointer(data, body)
    run_on_stream = 0
    call body%on_stream(stream, run_on_stream)
  end function

  integer(c_int) function run_chunk(data, stream, chunk, chunks) bind(c, name="")
    type(c_ptr), value :: data, stream
    integer(c_int), value :: chunk, chunks
    type(kept), pointer :: body
    call c_f_pointer(data, body)
    run_chunk = 0
    call body%on_chunk(stream, chunk, chunks, run_chunk)
  end function

  subroutine cpu(step, name, body)
    class(rh_step), intent(inout) :: step
    character(*), intent(in) :: name
    procedure(rh_cpu_body) :: body
    call keep_more(step)
    step%first%on_host => body
    call rh_step_cpu(step%own, c_text(name), c_funloc(run_on_host), c_loc(step%first))
  end subroutine

  subroutine gpu(step, name, body)
    class(rh_step), intent(inout) :: step
    character(*), intent(in) :: name
    procedure(rh_gpu_body) :: body
    call keep_more(step)
    step%first%on_stream => body
    call rh_step_gpu(step%own, c_text(name), c_funloc(run_on_stream), c_loc(step%first))
  end subroutine

  subroutine gpu_chunked(step, name, body)
    class(rh_step), intent(inout) :: step
    character(*), intent(in) :: name
    procedure(rh_gpu_chunk_body) :: body
    call keep_more(step)
    step%first%on_chunk => body
    call rh_step_gpu_chunked(step%own, c_text(name), c_funloc(run_chunk), c_loc(step%first))
  end subroutine

  subroutine chunks(step, most)
    class(rh_step), intent(in) :: step
    integer, intent(in) :: most
    call rh_step_chunks(step%own, most)
  end subroutine

  subroutine grain(step, bytes)
    class(rh_step), intent(in) :: step
    integer(c_size_t), intent(in) :: bytes
    call rh_step_grain(step%own, bytes)
  end subroutine

  subroutine fuse(step, label)
    class(rh_step), intent(in) :: step
    character(*), intent(in) :: label
    call rh_step_fuse(step%own, c_text(label))
  end subroutine

  subroutine copy(step, name, memory, to, from, bytes)
    class(rh_step), intent(in) :: step
    character(*), intent(in) :: name
    integer, intent(in) :: memory
    type(rh_array), intent(in) :: to, from
    integer(c_size_t), intent(in) :: bytes
    type(span) :: written, origin
    written = span_of(to)
    origin = span_of(from)
    call require_bytes(written, bytes)
    call require_bytes(origin, bytes)
    call rh_step_copy(step%own, c_text(name), memory, address_of(step, quoted(name), written), &
                      address_of(step, quoted(name), origin), bytes)
  end subroutine

  subroutine send(step, name, channel, memory)
    class(rh_step), intent(in) :: step
    character(*), intent(in) :: name, channel
    integer, intent(in), optional :: memory
    call rh_step_send(step%own, c_text(name), c_text(channel), int_or(memory, RH_HOST))
  end subroutine

  subroutine recv(step, name, channel, memory)
    class(rh_step), intent(in) :: step
    character(*), intent(in) :: name, channel
    integer, intent(in), optional :: memory
    call rh_step_recv(step%own, c_text(name), c_text(channel), int_or(memory, RH_HOST))
  end subroutine

  subroutine exchange(step, name, channel, memory)
    class(rh_step), intent(in) :: step
    character(*), intent(in) :: name, channel
    integer, intent(in), optional :: memory
    call rh_step_exchange(step%own, c_text(name), c_text(channel), int_or(memory, RH_HOST))
  end subroutine

  subroutine message(step, buffer, count, datatype, peer)
    class(rh_step), intent(in) :: step
    type(rh_array), intent(in) :: buffer
    integer, intent(in) :: count, peer
    class(*), intent(in) :: datatype
    call rh_step_message_f(step%own, message_at(step, buffer, count, datatype, peer), count, &
                           handle_of(datatype), peer)
  end subroutine

  subroutine outgoing(step, buffer, count, datatype, peer)
    class(rh_step), intent(in) :: step
    type(rh_array), intent(in) :: buffer
    integer, intent(in) :: count, peer
    class(*), intent(in) :: datatype
    call rh_step_outgoing_f(step%own, message_at(step, buffer, count, datatype, peer), count, &
                            handle_of(datatype), peer)
  end subroutine

  subroutine incoming(step, buffer, count, datatype, peer)
    class(rh_step), intent(in) :: step
    type(rh_array), intent(in) :: buffer
    integer, intent(in) :: count, peer
    class(*), intent(in) :: datatype
    call rh_step_incoming_f(step%own, message_at(step, buffer, count, datatype, peer), count, &
                            handle_of(datatype), peer)
  end subroutine

  pure function quoted(name)
    character(*), intent(in) :: name
    character(len_trim(name) + 2) :: quoted
    quoted = '"' // trim(name) // '"'
  end function

  !> Finds where a collective call would overrun its input or its output, which are the `sides`.
  subroutine require_blocks(sides, own, own_rank, ranks, input_counts, output_counts)
    type(span), intent(inout) :: sides(2)
    type(c_collective), intent(in) :: own
    integer, intent(in) :: own_rank, ranks
    integer, intent(in), optional :: input_counts(:), output_counts(:)
    integer(c_size_t) :: items(2), own_block
    logical :: has_all(2), is_used(2), is_root
    own_block = own%count
    items = own_block * ranks
    if (present(input_counts)) call add_up(1, input_counts)
    if (present(output_counts)) call add_up(2, output_counts)
    is_root = own_rank == own%root
    has_all = [any(own%call == [RH_REDUCE_SCATTER, RH_SCATTER, RH_ALLTOALL]), &
               any(own%call == [RH_GATHER, RH_ALLGATHER, RH_ALLTOALL])]
    is_used = [own%call /= RH_BCAST .and. (is_root .or. own%call /= RH_SCATTER), &
               is_root .or. all(own%call /= [RH_REDUCE, RH_GATHER])]
    where (.not. has_all) items = own_block
    where (.not. is_used .or. own%call == RH_BARRIER) items = 0
    call require_items(sides(1), items(1), own%datatype)
    call require_items(sides(2), items(2), own%datatype)
  contains
    subroutine add_up(side, counts)
      integer, intent(in) :: side, counts(:)
      items(side) = sum(int(counts, c_size_t))
      if (size(counts) == ranks) then
        own_block = counts(own_rank + 1)
      else
        sides(side)%mistake = "a list of counts needs one for each rank"
      end if
    end subroutine
  end subroutine

  !> `op` is MPI_SUM unless it is given.
  subroutine collective(step, name, call, input, output, count, datatype, op, root, memory, &
                        input_counts, output_counts, comm, emulate)
    class(rh_step), intent(inout) :: step
    character(*), intent(in) :: name
    integer, intent(in) :: call
    type(rh_array), intent(in), optional :: input, output
    integer, intent(in), optional :: count, root, memory, input_counts(:), output_counts(:)
    class(*), intent(in), optional :: datatype, op, comm
    logical, intent(in), optional :: emulate
    type(c_collective) :: own
    type(span) :: sides(2)
    integer :: own_rank, ranks
    if (call /= RH_BARRIER .and. .not. (present(datatype) .and. (present(count) .or. &
        present(input_counts) .or. present(output_counts)))) &
      call refuse(step, quoted(name) // " needs its count and its datatype")
    own = c_collective(call=call, count=int_or(count, 0), root=int_or(root, 0), &
                       memory=int_or(memory, RH_HOST), datatype=MPI_BYTE%MPI_VAL, &
                       op=MPI_SUM%MPI_VAL, has_comm=present(comm), emulate=is_set(emulate))
    if (present(datatype)) own%datatype = handle_of(datatype)
    if (present(op)) own%op = handle_of(op)
    if (present(comm)) own%comm = handle_of(comm)
    own_rank = step%rank
    ranks = step%ranks
    if (present(comm)) call find_rank(own%comm, own_rank, ranks)
    sides%bytes = 0
    if (present(input)) sides(1) = span_of(input)
    if (present(output)) sides(2) = span_of(output)
    if (ranks > 0) call require_blocks(sides, own, own_rank, ranks, input_counts, output_counts)
    own%input = address_of(step, quoted(name), sides(1))
    own%output = address_of(step, quoted(name), sides(2))
    if (any(sides%mistake /= "")) return
    call keep_more(step)
    if (present(input_counts)) then
      allocate (step%first%input_counts, source=input_counts)
      own%input_counts = c_loc(step%first%input_counts)
    end if
    if (present(output_counts)) then
      allocate (step%first%output_counts, source=output_counts)
      own%output_counts = c_loc(step%first%output_counts)
    end if
    call rh_step_collective_f(step%own, c_text(name), own)
  end subroutine

  subroutine wait(step, name, posted)
    class(rh_step), intent(in) :: step
    character(*), intent(in) :: name, posted
    call rh_step_wait(step%own, c_text(name), c_text(posted))
  end subroutine

  subroutine swaps(step, name, other)
    class(rh_step), intent(in) :: step
    character(*), intent(in) :: name, other
    call rh_step_swaps(step%own, c_text(name), c_text(other))
  end subroutine

  subroutine pieces(step, most)
    class(rh_step), intent(in) :: step
    integer, intent(in) :: most
    call rh_step_pieces(step%own, most)
  end subroutine

  subroutine on_stream(step, stream, high_priority)
    class(rh_step), intent(in) :: step
    integer, intent(in) :: stream
    logical, intent(in), optional :: high_priority
    call rh_step_on_stream(step%own, stream, is_set(high_priority))
  end subroutine

  type(c_ptr) function stream(step, index)
    class(rh_step), intent(in) :: step
    integer, intent(in) :: index
    stream = rh_step_stream(step%own, index)
  end function

  subroutine end_it(step)
    class(rh_step), intent(in) :: step
    call rh_step_end(step%own)
  end subroutine

  subroutine via_nccl(step)
    class(rh_step), intent(in) :: step
    call rh_step_via_nccl(step%own)
  end subroutine

  subroutine capturable(step)
    class(rh_step), intent(in) :: step
    call rh_step_capturable(step%own)
  end subroutine

  subroutine baseline_cuda_graph(step)
    class(rh_step), intent(in) :: step
    call rh_step_baseline_cuda_graph(step%own)
  end subroutine

  subroutine run_ahead(step)
    class(rh_step), intent(in) :: step
    call rh_step_run_ahead(step%own)
  end subroutine

  subroutine skip_checks(step)
    class(rh_step), intent(in) :: step
    call rh_step_skip_checks(step%own)
  end subroutine

  subroutine group(step, name)
    class(rh_step), intent(in) :: step
    character(*), intent(in) :: name
    call rh_step_group(step%own, c_text(name))
  end subroutine

  subroutine choice(step, name)
    class(rh_step), intent(in) :: step
    character(*), intent(in) :: name
    call rh_step_choice(step%own, c_text(name))
  end subroutine

  subroutine after(step, name)
    class(rh_step), intent(in) :: step
    character(*), intent(in) :: name
    call rh_step_after(step%own, c_text(name))
  end subroutine

  subroutine reads(step, name)
    class(rh_step), intent(in) :: step
    character(*), intent(in) :: name
    call rh_step_reads(step%own, c_text(name))
  end subroutine

  subroutine writes(step, name)
    class(rh_step), intent(in) :: step
    character(*), intent(in) :: name
    call rh_step_writes(step%own, c_text(name))
  end subroutine

  subroutine after_previous(step, name)
    class(rh_step), intent(in) :: step
    character(*), intent(in) :: name
    call rh_step_after_previous(step%own, c_text(name))
  end subroutine

  logical function commit(step, error)
    class(rh_step), intent(in) :: step
    type(rh_error), intent(out) :: error
    commit = act(rh_step_commit, step%own, error)
  end function

  logical function run(step, error)
    class(rh_step), intent(in) :: step
    type(rh_error), intent(out) :: error
    run = act(rh_step_run, step%own, error)
  end function

  logical function drain(step, error)
    class(rh_step), intent(in) :: step
    type(rh_error), intent(out) :: error
    drain = act(rh_step_drain, step%own, error)
  end function

  logical function sync(step, error)
    class(rh_step), intent(in) :: step
    type(rh_error), intent(out) :: error
    sync = act(rh_step_sync, step%own, error)
  end function

  logical function load(step, path, error)
    class(rh_step), intent(in) :: step
    character(*), intent(in) :: path
    type(rh_error), intent(out) :: error
    load = act_with(rh_step_load, step%own, path, error)
  end function

  logical function save_it(step, path, error)
    class(rh_step), intent(in) :: step
    character(*), intent(in) :: path
    type(rh_error), intent(out) :: error
    save_it = act_with(rh_step_save, step%own, path, error)
  end function

  logical function measure(step, path, error)
    class(rh_step), intent(in) :: step
    character(*), intent(in) :: path
    type(rh_error), intent(out) :: error
    measure = act_with(rh_step_measure, step%own, path, error)
  end function

  logical function add_candidates(step, path, error)
    class(rh_step), intent(in) :: step
    character(*), intent(in) :: path
    type(rh_error), intent(out) :: error
    add_candidates = act_with(rh_step_add_candidates, step%own, path, error)
  end function

  logical function time(step, found, error)
    class(rh_step), intent(in) :: step
    type(rh_outcome), intent(out) :: found
    type(rh_error), intent(out) :: error
    type(c_error) :: own
    logical(c_bool) :: ok
    time = is_there(step%own, error)
    if (.not. time) return
    ok = rh_step_time(step%own, found, own)
    time = passed(ok, own, error)
  end function

  logical function tune(step, steps, error)
    class(rh_step), intent(in) :: step
    integer, intent(in) :: steps
    type(rh_error), intent(out) :: error
    type(c_error) :: own
    logical(c_bool) :: ok
    tune = is_there(step%own, error)
    if (.not. tune) return
    ok = rh_step_tune(step%own, steps, own)
    tune = passed(ok, own, error)
  end function

  logical function outcome(step, found)
    class(rh_step), intent(in) :: step
    type(rh_outcome), intent(out) :: found
    outcome = rh_step_outcome(step%own, found)
  end function
end module
