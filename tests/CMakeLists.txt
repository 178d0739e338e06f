# How tests are declared, and the folders that have them.

# A test that cannot run here exits with this status, and is reported as skipped.
set(SKIPPED 77)

# A test program lies one folder below the top of the build, as the product's programs do, so that
# it finds the simulator, the workloads and the CUDA module.
# rehearse_test_program(NAME SOURCES file... USES target...)
function(rehearse_test_program name)
  cmake_parse_arguments(TEST "" "" "SOURCES;USES" ${ARGN})
  add_executable(${name} ${TEST_SOURCES})
  target_link_libraries(${name} PRIVATE ${TEST_USES} PkgConfig::CMOCKA)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endfunction()

file(STRINGS real/mpi.env test_environment REGEX "^[A-Z]")
list(APPEND test_environment REHEARSE_BUILD=${PROJECT_BINARY_DIR} PYTHONDONTWRITEBYTECODE=1
  OMPI_MCA_pml=ob1) # or Open MPI spends half of each launch looking for fabrics
include(tools/sanitizers.cmake)

# These repeat many times what other tests do once. To keep CI short, only `./run test-all` runs
# them under the sanitizers too.
set(costly_tests library-forgotten library-every-route simulated.collectives simulated.folding simulated.timing
  mutation.every-op simulated.search_parts simulated.search_quality)

# All but these get the label "mpi", and are repeated with each MPI.
set(serial_tests "^(tools|simulated|formats|fuzz)\\." "^trace\\.(analysis|files|gaps|shared)$"
  "^faults\\.(workers|locks|kills)$" "^sparse\\.(plans|exchange)$" "^docs-(names|slips|commands)$"
  "^(page.*|show|emulated-device|matrix-market|memory-model|frozen-commands)$")
list(JOIN serial_tests | serial_tests)

# Labels: "slow" for what only `./run test-all` runs, "slow-each-mpi" if it is to do so with each
# MPI, "gpu" for what needs one, "plain" for what cannot run under the sanitizers, and "alone" for
# what crawls beside another test.
# rehearse_test(NAME COMMAND word... [LABELS label...])
function(rehearse_test name)
  cmake_parse_arguments(TEST "" "" "COMMAND;LABELS" ${ARGN})
  if(name IN_LIST costly_tests)
    list(APPEND TEST_LABELS costly)
  endif()
  if(NOT name MATCHES "${serial_tests}")
    list(APPEND TEST_LABELS mpi)
  endif()
  add_test(NAME ${name} COMMAND ${TEST_COMMAND})
  set_tests_properties(${name} PROPERTIES LABELS "${TEST_LABELS}" TIMEOUT 900
    SKIP_RETURN_CODE ${SKIPPED} ENVIRONMENT "${test_environment}")
  if(alone IN_LIST TEST_LABELS)
    set_tests_properties(${name} PROPERTIES PROCESSORS 2)
  endif()
  if(REHEARSE_SANITIZE)
    rehearse_watch_for_findings(${name})
  endif()
endfunction()

add_subdirectory(tools)
add_subdirectory(simulated)
add_subdirectory(real)
add_subdirectory(launch)
add_subdirectory(faults)
add_subdirectory(package)
add_subdirectory(docs)
if(REHEARSE_HAS_CUDA)
  add_subdirectory(cuda)
endif()
add_subdirectory(emitted)
add_subdirectory(library)
add_subdirectory(memory)
add_subdirectory(frozen/interface)
add_subdirectory(sparse)
add_subdirectory(trace)
add_subdirectory(page)
add_subdirectory(check)
add_subdirectory(fuzz)
add_subdirectory(formats)
