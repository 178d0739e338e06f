# The tests that run real MPI, and those of the parts that only such runs use.

set(here ${CMAKE_CURRENT_SOURCE_DIR})

# With these, a copy of the build folder can run device-tests on its own.
foreach(file device-tests on-ranks mpi.env workloads.txt data/rectangular.mtx)
  configure_file(${file} ${file} COPYONLY)
endforeach()

# Workloads for tests alone, kept apart from those that come with Rehearse.
rehearse_module(example-faulty faulty workloads/faulty.c)
rehearse_module(example-unruly unruly workloads/unruly.c)
rehearse_example(reuse SOURCES workloads/reuse.c KERNELS workloads/reuse_kernels.c)
rehearse_example(parts SOURCES workloads/parts.c KERNELS workloads/parts_kernels.c)
foreach(module example-faulty example-unruly example-reuse example-reuse-cuda example-parts
               example-parts-cuda)
  if(TARGET ${module})
    set_target_properties(${module} PROPERTIES
      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/workloads)
  endif()
endforeach()

rehearse_test_program(test-emulated SOURCES test_emulated.c USES rh_runtime)
rehearse_test(emulated-device COMMAND test-emulated)

set(sparse ${PROJECT_SOURCE_DIR}/examples/sparse)
rehearse_test_program(test-matrix-market
  SOURCES test_matrix_market.c ${sparse}/matrix.c ${sparse}/matrix_market.c USES rh_base)
rehearse_test(matrix-market COMMAND test-matrix-market)

add_library(real_support STATIC support/job.c support/every_op.c support/mutation.c
  support/random_rewrites.c)
target_link_libraries(real_support PUBLIC rh_validate rh_search)

rehearse_test_program(test-buffers SOURCES test_buffers.c USES real_support)
rehearse_test(buffers COMMAND ${here}/on-ranks 1 $<TARGET_FILE:test-buffers>)

rehearse_test_program(test-priorities SOURCES test_priorities.c USES real_support)
rehearse_test(priorities COMMAND ${here}/on-ranks 1 $<TARGET_FILE:test-priorities>)

rehearse_test_program(test-synthetic SOURCES test_synthetic.c USES real_support)
target_link_options(test-synthetic PRIVATE -Wl,--wrap=clock_gettime,--wrap=rh_work_for)
rehearse_test(synthetic COMMAND ${here}/on-ranks 1 $<TARGET_FILE:test-synthetic>)

rehearse_test_program(test-numbers SOURCES test_numbers.c USES rh_runtime)
rehearse_test(numbers COMMAND ${here}/on-ranks 1 $<TARGET_FILE:test-numbers>)

rehearse_test_program(test-timing-ranks SOURCES test_timing_ranks.c USES rh_guidelines)
target_link_options(test-timing-ranks PRIVATE -Wl,--wrap=clock_gettime)
rehearse_test(timing-ranks COMMAND ${here}/on-ranks 3 $<TARGET_FILE:test-timing-ranks>)

# These do without cmocka, which a GPU node may lack.
foreach(topic random_schedules random_graphs overwrite mutation)
  string(REPLACE _ - program test-${topic})
  add_executable(${program} test_${topic}.c)
  rehearse_hosts_workloads(${program})
  target_link_libraries(${program} PRIVATE real_support)
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endforeach()

file(STRINGS workloads.txt cases REGEX "^[^#]")
list(TRANSFORM cases REPLACE " .*" "")
set(run ${here}/device-tests ${PROJECT_BINARY_DIR})
foreach(case ${cases} overwrite)
  rehearse_test(none.${case} COMMAND ${run} none ${case})
  rehearse_test(emulated.${case} COMMAND ${run} emulated ${case} LABELS alone)
  rehearse_test(cuda.${case} COMMAND ${run} cuda ${case} LABELS gpu plain)
endforeach()
# These have many collectives, each of which is slow on shared cores.
set(many_calls train-uneven rewritten-parts)
foreach(device none emulated)
  rehearse_test(${device}.rewrites-many COMMAND ${run} ${device} ${many_calls} LABELS slow alone)
  foreach(case ${many_calls})
    set_property(TEST ${device}.${case} APPEND PROPERTY ENVIRONMENT REHEARSE_TEST_SCHEDULES=7)
  endforeach()
endforeach()

set(mutate ${here}/on-ranks 2 $<TARGET_FILE:test-mutation>)
rehearse_test(mutation.graph COMMAND ${mutate} ${here}/data/diamonds.graph.json LABELS alone)
rehearse_test(mutation.every-op COMMAND ${mutate} every-op LABELS alone)
rehearse_test(mutation.cg COMMAND ${mutate} cg rows=40 width=6 LABELS alone)
rehearse_test(mutation.spmv COMMAND ${mutate} spmv rows=40 entries=5 half_width=6)
rehearse_test(mutation.halo COMMAND ${mutate} halo side=6 quantities=1)

# rehearse_command_test(TOPIC [LABELS label...]) runs test_TOPIC.py.
function(rehearse_command_test topic)
  rehearse_test(commands.${topic} COMMAND Python3::Interpreter ${here}/test_${topic}.py ${ARGN})
endfunction()

foreach(topic calibrate measure measure_parts validate tune launcher_faults rank_faults two_hosts)
  rehearse_command_test(${topic})
endforeach()
rehearse_command_test(guidelines)
rehearse_command_test(examples)
rehearse_command_test(rewrites)
rehearse_test(random-graphs COMMAND Python3::Interpreter ${here}/test_random_graphs.py 16 LABELS alone)
rehearse_test(random-graphs.many COMMAND Python3::Interpreter ${here}/test_random_graphs.py 100
  LABELS slow alone)
rehearse_test(commands.callbacks COMMAND Python3::Interpreter ${here}/test_callbacks.py Usual)
rehearse_test(commands.every_callback COMMAND Python3::Interpreter ${here}/test_callbacks.py Every
  LABELS slow)
rehearse_command_test(matrices LABELS slow)

# For bench/by_hand.py.
set(hand_written ${PROJECT_SOURCE_DIR}/bench/hand_written)
rehearse_test_program(by-hand SOURCES ${hand_written}/main.c ${hand_written}/steps.c)
rehearse_hosts_workloads(by-hand)
