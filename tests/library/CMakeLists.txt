# The library and the diagnosis of wrong results, seen as a user sees them: through the public
# headers and the commands.

add_library(library-harness STATIC harness.c)
target_link_libraries(library-harness PUBLIC librehearse PkgConfig::CMOCKA m)

# library_test(TOPIC RANKS [USES harness])
function(library_test topic ranks)
  cmake_parse_arguments(given "" USES "" ${ARGN})
  if(NOT given_USES)
    set(given_USES library-harness)
  endif()
  rehearse_test_program(library-${topic} SOURCES ${topic}.c USES ${given_USES})
  rehearse_test(library-${topic} COMMAND
    ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} $<TARGET_FILE:library-${topic}>)
endfunction()

library_test(messages 3)
library_test(collectives 4)
library_test(emulations 3)
library_test(mistakes 2)
library_test(lifetime 1)
library_test(accesses 2)
library_test(schedules 2)
library_test(tuning 2)
library_test(state 2)
library_test(checks 2)
library_test(small_changes 1)
library_test(failures 4)
library_test(roles 3)
library_test(nccl 3)
library_test(loops 1)
library_test(rewrites 2)

# These two look inside, and so link the library's parts.
file(GLOB library_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/library/*.c)
add_library(library-open-harness STATIC harness.c ${library_sources})
target_link_libraries(library-open-harness PUBLIC rh_probes rh_validate rh_search PkgConfig::CMOCKA)
library_test(ahead 3 USES library-open-harness)
library_test(issuing 1 USES library-open-harness)

foreach(topic roles nccl ahead)
  foreach(ranks 1 2 4)
    rehearse_test(library-${topic}-on-${ranks} LABELS slow COMMAND
      ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} $<TARGET_FILE:library-${topic}>)
  endforeach()
endforeach()

# Started without a launcher, so that its exit status can say that it was skipped.
rehearse_test_program(library-streams SOURCES streams.c USES librehearse)
rehearse_test(library-streams COMMAND library-streams LABELS gpu plain)

rehearse_test_program(library-program SOURCES program.c USES librehearse)

function(library_workload name)
  rehearse_module(library-${name} ${name} ${ARGN})
  set_target_properties(library-${name} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endfunction()

library_workload(faulty faulty.c)

# The examples as they are, with forgetful.c between them and the library.
add_library(library-forgetful OBJECT forgetful.c)
target_include_directories(library-forgetful PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(library-forgetful PRIVATE MPI::MPI_C)
target_link_options(library-forgetful INTERFACE
  LINKER:--wrap=rh_step_after,--wrap=rh_step_reads,--wrap=rh_step_writes)
foreach(example spmv halo cg fft)
  if(TARGET example-${example})
    library_workload(forgetful_${example} $<TARGET_OBJECTS:example-${example}>)
    target_link_libraries(library-forgetful_${example} PRIVATE library-forgetful)
  endif()
endforeach()
if(TARGET example-fft)
  target_link_libraries(library-forgetful_fft PRIVATE ${FFTW_LDFLAGS})
endif()
rehearse_test_program(forgetful_jacobi SOURCES $<TARGET_OBJECTS:jacobi_tuned>
  USES library-forgetful librehearse)

# library_script(NAME TOPIC SEEDS [LABELS label...])
function(library_script name topic seeds)
  rehearse_test(library-${name} COMMAND ${CMAKE_COMMAND} -E env
    MPIEXEC=${MPIEXEC_EXECUTABLE} SEEDS=${seeds}
    ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/test_${topic}.py -v ${ARGN})
endfunction()

library_script(round-trip round_trip 1)
library_script(teams teams 1)
library_script(causes causes 1)
library_script(every-route every_route 1)
library_script(every-route-every-dependence every_route 2 LABELS slow alone)
library_script(forgotten forgotten 1 LABELS alone)
library_script(forgotten-many-seeds forgotten 5 LABELS slow alone)
