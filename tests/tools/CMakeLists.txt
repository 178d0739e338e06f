# The tests of the checks themselves: each of them can fail.

function(rehearse_tool_test topic)
  rehearse_test(tools.${topic}
    COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/test_${topic}.py)
endfunction()

rehearse_tool_test(folders)
rehearse_tool_test(coverage)
if(REHEARSE_SANITIZE)
  rehearse_test_program(planted-fault SOURCES planted.c USES MPI::MPI_C)
  rehearse_tool_test(findings)
endif()
