# Builds everything, tests too, with the sanitizers or with counters of the lines that are run.

# Links tests/tools/NAME.c into every program and shared object, to stand in for the functions named.
function(rehearse_wrap_everywhere name)
  set(source ${PROJECT_SOURCE_DIR}/tests/tools/${name}.c)
  set(object ${PROJECT_BINARY_DIR}/${name}.o)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND
    ${CMAKE_C_COMPILER} -Wall -Wextra -O2 -fPIC -fvisibility=hidden -c ${source} -o ${object})
  list(TRANSFORM ARGN PREPEND LINKER:--wrap=)
  add_link_options(${object} ${ARGN})
endfunction()

if(REHEARSE_SANITIZE)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow)
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:C>:${sanitizers};-fno-sanitize-recover=all;-fno-omit-frame-pointer>")
  add_link_options(${sanitizers})
  rehearse_wrap_everywhere(own_leaks MPI_Init MPI_Init_thread MPI_Finalize)
endif()

if(REHEARSE_COVERAGE)
  add_compile_options($<$<COMPILE_LANGUAGE:C>:--coverage>)
  add_link_options(--coverage)
  rehearse_wrap_everywhere(counts_at_any_end _exit MPI_Abort execvp kill)
endif()
