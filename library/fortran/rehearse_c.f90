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

  !> The memory of an array. Nothing is known of where an element or an assumed-size array ends.
  type :: span
    type(c_ptr) :: address = c_null_ptr
    integer(c_size_t) :: bytes = huge(0_c_size_t), element_bytes = 0
    logical :: has_gaps = .false., is_spread = .false.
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

  !> The public procedures declare their arrays intent(inout), so that the compiler refuses an
  !> expression, whose value is gone after the call.
  !> They take class(*), since for type(*) gfortran copies a component such as cells%x.
  type(span) function span_of(array)
    class(*), dimension(..), target :: array
    span_of = span_as_passed(array)
    if (rank(array) == 0) return
    ! gfortran describes a component by the elements of its parent.
    if (.not. is_like(array, "") .and. span_of%element_bytes /= storage_size(array) / 8) &
      span_of%has_gaps = .true.
    ! It leaves the distance between elements undefined for an array of a derived type.
    if (span_of%is_spread .and. is_of_plain_type(array)) span_of%has_gaps = .true.
    if (span_of%has_gaps) span_of%mistake = "an array section or component with gaps cannot " // &
      "be a buffer; give its first element and a datatype that has the gaps"
  end function

  type(span) function span_as_passed(array) result(found)
    type(*), dimension(..), target :: array
    found%element_bytes = rh_element_bytes_f(array)
    found%has_gaps = .not. is_contiguous(array)
    if (rank(array) > 0 .and. found%element_bytes > 0) &
      found%is_spread = .not. is_contiguous_for_c(array)
    if (size(array, kind=c_size_t) /= 0) found%address = c_loc(array)
    if (rank(array) > 0 .and. size(array, kind=c_size_t) >= 0) &
      found%bytes = size(array, kind=c_size_t) * found%element_bytes
    if (is_in_place(found%address)) &
      found%mistake = "MPI_IN_PLACE is not supported; give two buffers"
  end function

  !> Only so does gfortran see the gaps in a section of a pointer to a component.
  logical(c_bool) function is_contiguous_for_c(array) bind(c, name="")
    type(*), dimension(..), target :: array
    is_contiguous_for_c = is_contiguous(array)
  end function

  pure logical function is_like(array, example)
    class(*), intent(in) :: array(..), example
    is_like = same_type_as(array, example)
  end function

  pure logical function is_of_plain_type(array)
    class(*), intent(in) :: array(..)
    ! Within one statement, gfortran 12 takes the zeros of two kinds for the same.
    is_of_plain_type = .true.
    if (is_like(array, 0.0_c_float) .or. is_like(array, 0_c_int8_t)) return
    if (is_like(array, 0.0_c_double) .or. is_like(array, 0_c_int16_t)) return
    if (is_like(array, (0.0_c_float, 0.0_c_float)) .or. is_like(array, 0_c_int32_t)) return
    if (is_like(array, (0.0_c_double, 0.0_c_double)) .or. is_like(array, 0_c_int64_t)) return
    is_of_plain_type = is_like(array, .true.) .or. is_like(array, "")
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
