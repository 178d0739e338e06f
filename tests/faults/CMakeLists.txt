# What the commands do when the disk, a process or the user gets in their way.

# rehearse_fault_test(NAME TOPIC [class...] [LABELS label...]) runs classes of test_TOPIC.py.
function(rehearse_fault_test name topic)
  rehearse_test(faults.${name} COMMAND ${CMAKE_COMMAND} -E env
    PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/real MPIRUN=${REHEARSE_MPIRUN}
    ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/test_${topic}.py ${ARGN})
endfunction()

foreach(topic disk streams folder workers signals)
  rehearse_fault_test(${topic} ${topic})
endforeach()
rehearse_fault_test(locks locks Quick)
rehearse_fault_test(locks-left-behind locks Slow LABELS slow)
# A kill in the midst of the search for leaks, at a program's end, would count as a finding.
rehearse_fault_test(kills kills WithoutMpi LABELS plain)
rehearse_fault_test(kills-of-real-runs kills WithMpi LABELS slow plain)
foreach(topic names kept hangs)
  rehearse_fault_test(${topic} ${topic} LABELS slow)
endforeach()
