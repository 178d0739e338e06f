# The tests of the checks themselves: each of them can fail.

function(rehearse_tool_test topic)
  rehearse_test(tools.${topic}
    COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/test_${topic}.py)
endfunction()

rehearse_tool_test(folders)
rehearse_tool_test(circles)
rehearse_tool_test(coverage)
if(REHEARSE_SANITIZE)
  rehearse_test_program(planted-fault SOURCES planted.c USES MPI::MPI_C)
  rehearse_tool_test(findings)
endif()

# All the product's headers in one file, which compiles only while each name has one definition.
set(patterns base calibrate emit include intercept library model mpi programs report runtime search
  simulate trace validate)
list(TRANSFORM patterns REPLACE ".+" ${PROJECT_SOURCE_DIR}/\\0/*.h)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${patterns})
if(NOT REHEARSE_HAS_CUDA)
  list(FILTER headers EXCLUDE REGEX /cuda/)
endif()
list(TRANSFORM headers REPLACE ".+" "#include \"\\0\"\n")
string(JOIN "" includes ${headers})
file(CONFIGURE OUTPUT all_headers.c CONTENT "${includes}")
add_library(all-headers OBJECT ${CMAKE_CURRENT_BINARY_DIR}/all_headers.c)
target_link_libraries(all-headers PRIVATE rh_intercept $<TARGET_NAME_IF_EXISTS:CUDA::toolkit>)

foreach(preload cluster-files yield-when-idle)
  string(REPLACE - _ source ${preload})
  add_library(${preload} MODULE ${source}.c)
  target_compile_options(${preload} PRIVATE -fno-sanitize=all)
  target_link_options(${preload} PRIVATE -fno-sanitize=all)
  set_target_properties(${preload} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endforeach()
