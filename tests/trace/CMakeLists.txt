rehearse_test_program(synthetic-trace SOURCES synthetic.c USES rh_trace)

find_package(Threads REQUIRED)
add_executable(traced-program program.c)
target_link_libraries(traced-program PRIVATE MPI::MPI_C Threads::Threads)
set_target_properties(traced-program PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

# rehearse_trace_test(TOPIC [LABELS label...]) runs test_TOPIC.py.
function(rehearse_trace_test topic)
  rehearse_test(trace.${topic} COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/real
    MPIRUN=${REHEARSE_MPIRUN} MPICC=${MPI_C_COMPILER} ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/test_${topic}.py ${ARGN})
endfunction()

foreach(topic advice analysis files gaps profiles shared tracer)
  rehearse_trace_test(${topic})
endforeach()
rehearse_trace_test(programs LABELS slow)
