! Sparse collectives. Each procedure does what the function rh_sparse_NAME() of sparse.h does.
module rehearse_sparse
  use, intrinsic :: iso_c_binding
  use mpi_f08, only: MPI_CART, MPI_COMM_NULL, MPI_DIST_GRAPH, MPI_GRAPH, MPI_SUM, MPI_Cartdim_get, &
                     MPI_Comm, MPI_Comm_rank, MPI_Dist_graph_neighbors_count, &
                     MPI_Graph_neighbors_count, MPI_Topo_test
  use rehearse_c
  implicit none
  private
  public :: rh_sparse, rh_neighbourhood, rh_blocks

  type :: rh_neighbourhood
    private
    integer(c_int) :: comm
    integer(c_int), allocatable :: sources(:), destinations(:)
  end type

  type :: rh_blocks
    private
    type(span) :: memory
    integer(c_int) :: count, datatype
    integer(c_int), allocatable :: counts(:), displacements(:)
    logical :: has_counts = .false., has_displacements = .false.
  end type

  interface rh_neighbourhood
    module procedure from_topology, from_lists
  end interface

  interface rh_blocks
    module procedure regular_blocks, vector_blocks
  end interface

  type :: rh_sparse
    private
    type(c_ptr) :: own = c_null_ptr
  contains
    procedure :: plan, free, start, test, wait, algorithm, load, use => use_it, save => save_it
  end type

  type, bind(c) :: c_blocks
    type(c_ptr) :: buffer, counts = c_null_ptr, displacements = c_null_ptr
    integer(c_int) :: count, datatype
  end type

  type, bind(c) :: c_neighbourhood
    type(c_ptr) :: sources = c_null_ptr, destinations = c_null_ptr
    integer(c_int) :: source_count = 0, destination_count = 0, comm
    logical(c_bool) :: from_topology
  end type

  type, bind(c) :: c_options
    type(c_ptr) :: algorithm = c_null_ptr
    integer(c_int) :: memory
    type(c_ptr) :: device = c_null_ptr
    integer(c_int) :: ranks_per_node = 0
  end type

  procedure(c_note), bind(c) :: rh_sparse_free
  procedure(c_action), bind(c) :: rh_sparse_start, rh_sparse_wait
  procedure(c_action_with_text), bind(c) :: rh_sparse_use, rh_sparse_save, rh_sparse_load

  interface
    type(c_ptr) function rh_sparse_plan_f(call, neighbourhood, send, receive, op, options, &
                                          mistake, error) bind(c)
      import
      integer(c_int), value :: call, op
      type(c_neighbourhood), intent(in) :: neighbourhood
      type(c_blocks), intent(in) :: send, receive
      type(c_options), intent(in) :: options
      type(c_ptr), value :: mistake
      type(c_error) :: error
    end function
    logical(c_bool) function rh_sparse_test(sparse, done, error) bind(c)
      import
      type(c_ptr), value :: sparse
      logical(c_bool) :: done
      type(c_error) :: error
    end function
    type(c_ptr) function rh_sparse_algorithm(sparse) bind(c)
      import
      type(c_ptr), value :: sparse
    end function
    integer(c_size_t) function strlen(text) bind(c)
      import
      type(c_ptr), value :: text
    end function
  end interface

contains

  type(rh_neighbourhood) function from_topology(comm)
    class(*), intent(in) :: comm
    from_topology%comm = handle_of(comm)
  end function

  type(rh_neighbourhood) function from_lists(comm, sources, destinations)
    class(*), intent(in) :: comm
    integer, intent(in) :: sources(:), destinations(:)
    from_lists%comm = handle_of(comm)
    allocate (from_lists%sources, source=sources)
    allocate (from_lists%destinations, source=destinations)
  end function

  type(rh_blocks) function regular_blocks(buffer, count, datatype) result(blocks)
    type(rh_array), intent(in) :: buffer
    integer, intent(in) :: count
    class(*), intent(in) :: datatype
    ! gfortran 12 warns of a result whose arrays are not allocated.
    allocate (blocks%counts(0), blocks%displacements(0))
    blocks%memory = span_of(buffer)
    blocks%count = count
    blocks%datatype = handle_of(datatype)
  end function

  !> Displacements count from 0, as in MPI.
  type(rh_blocks) function vector_blocks(buffer, counts, datatype, displacements) result(blocks)
    type(rh_array), intent(in) :: buffer
    integer, intent(in) :: counts(:)
    class(*), intent(in) :: datatype
    integer, intent(in), optional :: displacements(:)
    blocks = regular_blocks(buffer, 0, datatype)
    blocks%counts = counts
    blocks%has_counts = .true.
    blocks%has_displacements = present(displacements)
    if (present(displacements)) blocks%displacements = displacements
  end function

  !> An empty list still needs an address, to tell it from none.
  type(c_ptr) function list_at(list)
    integer(c_int), allocatable, target, intent(in) :: list(:)
    integer(c_int), target, save :: nothing = 0
    list_at = c_null_ptr
    if (.not. allocated(list)) return
    list_at = c_loc(nothing)
    if (size(list) > 0) list_at = c_loc(list)
  end function

  type(c_blocks) function as_c(blocks)
    type(rh_blocks), target, intent(in) :: blocks
    as_c = c_blocks(blocks%memory%address, count=blocks%count, datatype=blocks%datatype)
    if (blocks%has_counts) as_c%counts = list_at(blocks%counts)
    if (blocks%has_displacements) as_c%displacements = list_at(blocks%displacements)
  end function

  !> The numbers of sources and of destinations.
  function degrees_of(neighbourhood) result(degrees)
    type(rh_neighbourhood), intent(in) :: neighbourhood
    integer :: degrees(2), topology, number
    logical :: is_weighted
    type(MPI_Comm) :: comm
    degrees = 0
    if (allocated(neighbourhood%sources)) then
      degrees = [size(neighbourhood%sources), size(neighbourhood%destinations)]
    else if (neighbourhood%comm /= MPI_COMM_NULL%MPI_VAL) then
      comm = MPI_Comm(neighbourhood%comm)
      call MPI_Topo_test(comm, topology)
      if (topology == MPI_CART) then
        call MPI_Cartdim_get(comm, number)
        degrees = 2 * number
      else if (topology == MPI_GRAPH) then
        call MPI_Comm_rank(comm, number)
        call MPI_Graph_neighbors_count(comm, number, degrees(1))
        degrees(2) = degrees(1)
      else if (topology == MPI_DIST_GRAPH) then
        call MPI_Dist_graph_neighbors_count(comm, degrees(1), degrees(2), is_weighted)
      end if
    end if
  end function

  !> Blank if the array holds its blocks: one for each neighbour, unless one serves them all.
  function mistake_in(blocks, neighbours, is_one_block) result(mistake)
    type(rh_blocks), intent(in) :: blocks
    integer, intent(in) :: neighbours
    logical, intent(in) :: is_one_block
    character(:), allocatable :: mistake
    type(span) :: memory
    integer(c_size_t) :: items
    memory = blocks%memory
    items = int(blocks%count, c_size_t) * merge(min(neighbours, 1), neighbours, is_one_block)
    if (blocks%has_counts) then
      items = sum(int(blocks%counts, c_size_t))
      if (size(blocks%counts) /= neighbours) &
        memory%mistake = "a list of counts needs one for each neighbour"
    end if
    if (blocks%has_displacements) then
      if (size(blocks%displacements) == size(blocks%counts)) then
        items = maxval(int(blocks%displacements, c_size_t) + blocks%counts, blocks%counts > 0)
      else
        memory%mistake = "a list of displacements needs one for each count"
      end if
    end if
    call require_items(memory, items, blocks%datatype)
    mistake = trim(memory%mistake)
  end function

  !> `call` is RH_GATHER, RH_ALLTOALL or RH_REDUCE, whose `op` is MPI_SUM unless it is given.
  logical function plan(sparse, call, neighbourhood, send, receive, error, op, algorithm, memory, &
                        device)
    class(rh_sparse), intent(out) :: sparse
    integer, intent(in) :: call
    type(rh_neighbourhood), target, intent(in) :: neighbourhood
    type(rh_blocks), target, intent(in) :: send, receive
    type(rh_error), intent(out) :: error
    class(*), intent(in), optional :: op
    character(*), intent(in), optional :: algorithm, device
    integer, intent(in), optional :: memory
    character(len=:, kind=c_char), allocatable, target :: algorithm_name, device_name, mistake
    type(c_neighbourhood) :: around
    type(c_options) :: options
    type(c_error) :: own
    type(c_ptr) :: mistake_at
    integer(c_int) :: op_handle
    integer :: degrees(2)
    around = c_neighbourhood(list_at(neighbourhood%sources), list_at(neighbourhood%destinations), &
                             comm=neighbourhood%comm, &
                             from_topology=.not. allocated(neighbourhood%sources))
    if (allocated(neighbourhood%sources)) then
      around%source_count = size(neighbourhood%sources)
      around%destination_count = size(neighbourhood%destinations)
    end if
    options%memory = int_or(memory, RH_HOST)
    if (present(algorithm)) then
      algorithm_name = c_text(algorithm)
      options%algorithm = c_loc(algorithm_name)
    end if
    if (present(device)) then
      device_name = c_text(device)
      options%device = c_loc(device_name)
    end if
    op_handle = MPI_SUM%MPI_VAL
    if (present(op)) op_handle = handle_of(op)
    degrees = degrees_of(neighbourhood)
    mistake = mistake_in(send, degrees(2), call /= RH_ALLTOALL)
    if (mistake == "") mistake = mistake_in(receive, degrees(1), call == RH_REDUCE)
    if (all(call /= [RH_GATHER, RH_ALLTOALL, RH_REDUCE])) &
      mistake = "a sparse call is RH_GATHER, RH_ALLTOALL or RH_REDUCE"
    mistake_at = c_null_ptr
    if (mistake /= "") then
      mistake = c_text(mistake)
      mistake_at = c_loc(mistake)
    end if
    sparse%own = rh_sparse_plan_f(call, around, as_c(send), as_c(receive), op_handle, options, &
                                  mistake_at, own)
    plan = passed(logical(c_associated(sparse%own), c_bool), own, error)
  end function

  subroutine free(sparse)
    class(rh_sparse), intent(inout) :: sparse
    call rh_sparse_free(sparse%own)
    sparse%own = c_null_ptr
  end subroutine

  logical function start(sparse, error)
    class(rh_sparse), intent(in) :: sparse
    type(rh_error), intent(out) :: error
    start = act(rh_sparse_start, sparse%own, error)
  end function

  logical function wait(sparse, error)
    class(rh_sparse), intent(in) :: sparse
    type(rh_error), intent(out) :: error
    wait = act(rh_sparse_wait, sparse%own, error)
  end function

  logical function test(sparse, done, error)
    class(rh_sparse), intent(in) :: sparse
    logical, intent(out) :: done
    type(rh_error), intent(out) :: error
    type(c_error) :: own
    logical(c_bool) :: ok, is_done
    done = .false.
    test = is_there(sparse%own, error)
    if (.not. test) return
    ok = rh_sparse_test(sparse%own, is_done, own)
    test = passed(ok, own, error)
    if (test) done = is_done
  end function

  function algorithm(sparse) result(name)
    class(rh_sparse), intent(in) :: sparse
    character(:), allocatable :: name
    character(kind=c_char), pointer :: characters(:)
    type(c_ptr) :: text
    name = ""
    if (.not. c_associated(sparse%own)) return
    text = rh_sparse_algorithm(sparse%own)
    call c_f_pointer(text, characters, [strlen(text)])
    name = text_of(characters)
  end function

  logical function use_it(sparse, algorithm, error)
    class(rh_sparse), intent(in) :: sparse
    character(*), intent(in) :: algorithm
    type(rh_error), intent(out) :: error
    use_it = act_with(rh_sparse_use, sparse%own, algorithm, error)
  end function

  logical function save_it(sparse, path, error)
    class(rh_sparse), intent(in) :: sparse
    character(*), intent(in) :: path
    type(rh_error), intent(out) :: error
    save_it = act_with(rh_sparse_save, sparse%own, path, error)
  end function

  logical function load(sparse, path, error)
    class(rh_sparse), intent(in) :: sparse
    character(*), intent(in) :: path
    type(rh_error), intent(out) :: error
    load = act_with(rh_sparse_load, sparse%own, path, error)
  end function
end module
