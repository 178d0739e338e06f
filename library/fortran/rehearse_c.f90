! The C library as Fortran sees it, and what both halves of the module `rehearse` share.
module rehearse_c
  use, intrinsic :: iso_c_binding
  implicit none

  enum, bind(c)
    enumerator :: RH_HOST, RH_DEVICE
  end enum
  enum, bind(c)
    enumerator :: RH_BARRIER, RH_BCAST, RH_REDUCE, RH_ALLREDUCE, RH_SCAN, RH_EXSCAN
    enumerator :: RH_REDUCE_SCATTER, RH_GATHER, RH_SCATTER, RH_ALLGATHER, RH_ALLTOALL
  end enum
  enum, bind(c)
    enumerator :: RH_STAGE_IF_NEEDED, RH_STAGE_ALWAYS, RH_STAGE_NEVER
  end enum

  !> Filled in by a function that fails. `status` is 1 if the run failed, 2 if the call is wrong.
  type :: rh_error
    integer :: status = 0
    character(:), allocatable :: message
  end type

  type, bind(c) :: c_error
    integer(c_int) :: status = 0
    character(kind=c_char) :: message(2048)
  end type

  !> What rh_buffer() found. `items` is negative for an array of assumed size.
  type, bind(c) :: rh_array
    type(c_ptr) :: address
    integer(c_size_t) :: items, item_bytes
    logical(c_bool) :: is_scalar, has_gaps
  end type

  !> The memory of an array. Nothing is known of where an element or an assumed-size array ends.
  type :: span
    type(c_ptr) :: address = c_null_ptr
    integer(c_size_t) :: bytes = huge(0_c_size_t)
    character(128) :: mistake = ""
  end type

  interface
    integer(c_size_t) function rh_element_bytes_f(array) bind(c)
      import
      type(*), dimension(..), intent(in) :: array
    end function
    integer(c_size_t) function rh_reach_bytes_f(count, datatype) bind(c)
      import
      integer(c_size_t), value :: count
      integer(c_int), value :: datatype
    end function
  end interface

  abstract interface
    logical(c_bool) function c_action(object, error) bind(c)
      import
      type(c_ptr), value :: object
      type(c_error) :: error
    end function
    logical(c_bool) function c_action_with_text(object, text, error) bind(c)
      import
      type(c_ptr), value :: object
      character(kind=c_char), intent(in) :: text(*)
      type(c_error) :: error
    end function
    subroutine c_note(object) bind(c)
      import
      type(c_ptr), value :: object
    end subroutine
  end interface

contains

  !> A name may be padded with blanks.
  pure function c_text(text)
    character(*), intent(in) :: text
    character(len=len_trim(text) + 1, kind=c_char) :: c_text
    c_text = trim(text) // c_null_char
  end function

  function text_of(characters) result(text)
    character(kind=c_char), intent(in) :: characters(:)
    character(:), allocatable :: text
    integer :: i
    text = ""
    do i = 1, size(characters)
      if (characters(i) == c_null_char) exit
      text = text // characters(i)
    end do
  end function

  logical function passed(ok, own, error)
    logical(c_bool), intent(in) :: ok
    type(c_error), intent(in) :: own
    type(rh_error), intent(out) :: error
    passed = ok
    error%message = ""
    if (passed) return
    error%status = own%status
    error%message = text_of(own%message)
  end function

  logical function is_there(object, error)
    type(c_ptr), intent(in) :: object
    type(rh_error), intent(out) :: error
    is_there = c_associated(object)
    if (.not. is_there) error = rh_error(2, "the step or the sparse collective has not been made")
  end function

  logical function act(action, object, error)
    procedure(c_action) :: action
    type(c_ptr), intent(in) :: object
    type(rh_error), intent(out) :: error
    type(c_error) :: own
    logical(c_bool) :: ok
    act = is_there(object, error)
    if (.not. act) return
    ok = action(object, own)
    act = passed(ok, own, error)
  end function

  logical function act_with(action, object, text, error)
    procedure(c_action_with_text) :: action
    type(c_ptr), intent(in) :: object
    character(*), intent(in) :: text
    type(rh_error), intent(out) :: error
    type(c_error) :: own
    logical(c_bool) :: ok
    act_with = is_there(object, error)
    if (.not. act_with) return
    ok = action(object, c_text(text), own)
    act_with = passed(ok, own, error)
  end function

  !> Takes an integer of `mpi`, or an object of `mpi_f08`, which holds nothing but that integer.
  integer(c_int) function handle_of(object)
    class(*), intent(in) :: object
    if (storage_size(object) /= storage_size(handle_of)) &
      error stop "rehearse: an argument is no communicator, datatype or operator of MPI"
    handle_of = transfer(object, 0_c_int)
  end function

  !> Only to a bind(c) procedure does gfortran pass a component such as cells%x as it is, and not as
  !> a copy that is gone after the call. With intent(inout) it refuses an expression.
  type(rh_array) function rh_buffer(array) bind(c, name="")
    type(*), dimension(..), target, intent(inout) :: array
    rh_buffer = rh_array(c_null_ptr, size(array, kind=c_size_t), rh_element_bytes_f(array), &
                         rank(array) == 0, .not. is_contiguous(array))
    if (rh_buffer%items /= 0) rh_buffer%address = c_loc(array)
  end function

  type(span) function span_of(array)
    type(rh_array), intent(in) :: array
    if (array%has_gaps) then
      span_of%mistake = "an array section with gaps cannot be a buffer; " // &
                        "give its first element and a datatype that has the gaps"
      return
    end if
    span_of%address = array%address
    if (.not. array%is_scalar .and. array%items >= 0) span_of%bytes = array%items * array%item_bytes
    if (is_in_place(span_of%address)) &
      span_of%mistake = "MPI_IN_PLACE is not supported; give two buffers"
  end function

  !> Fortran's MPI_IN_PLACE is a variable, which the C library would take for a buffer.
  logical function is_in_place(address)
    use mpi, only: OF_MPI => MPI_IN_PLACE
    use mpi_f08, only: OF_MPI_F08 => MPI_IN_PLACE
    type(c_ptr), intent(in) :: address
    is_in_place = any([lies_at(OF_MPI, address), lies_at(OF_MPI_F08, address)])
  end function

  logical function lies_at(variable, address)
    type(*), dimension(..), target :: variable
    type(c_ptr), intent(in) :: address
    lies_at = c_associated(address, c_loc(variable))
  end function

  subroutine require_bytes(memory, bytes)
    type(span), intent(inout) :: memory
    integer(c_size_t), intent(in) :: bytes
    if (memory%mistake /= "" .or. bytes <= memory%bytes) return
    write (memory%mistake, '("an array of ", i0, " bytes is too small for the ", i0, a)') &
      memory%bytes, bytes, " that its count and its datatype say"
  end subroutine

  subroutine require_items(memory, count, datatype)
    type(span), intent(inout) :: memory
    integer(c_size_t), intent(in) :: count
    integer(c_int), intent(in) :: datatype
    if (count > 0) call require_bytes(memory, rh_reach_bytes_f(count, datatype))
  end subroutine

  integer(c_int) function int_or(value, otherwise)
    integer, intent(in), optional :: value
    integer, intent(in) :: otherwise
    int_or = otherwise
    if (present(value)) int_or = value
  end function

  logical(c_bool) function is_set(flag)
    logical, intent(in), optional :: flag
    is_set = .false.
    if (present(flag)) is_set = flag
  end function
end module
