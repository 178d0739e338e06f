# What the commands do when the disk, a process or the user gets in their way.

# rehearse_fault_test(NAME TOPIC [class...] [LABELS label...]) runs classes of test_TOPIC.py.
function(rehearse_fault_test name topic)
  rehearse_test(faults.${name} COMMAND ${CMAKE_COMMAND} -E env
    PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/real MPIRUN=${REHEARSE_MPIRUN}
    ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/test_${topic}.py ${ARGN})
endfunction()

foreach(topic disk streams folder names workers signals)
  rehearse_fault_test(${topic} ${topic})
endforeach()
rehearse_fault_test(kills kills WithoutMpi)
rehearse_fault_test(kills-of-real-runs kills WithMpi LABELS slow)
rehearse_fault_test(kept kept LABELS slow)
rehearse_fault_test(hangs hangs LABELS slow)
