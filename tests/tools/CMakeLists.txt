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

add_library(cluster-files MODULE cluster_files.c)
target_compile_options(cluster-files PRIVATE -fno-sanitize=all)
target_link_options(cluster-files PRIVATE -fno-sanitize=all)
set_target_properties(cluster-files PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
