# The tutorial's programs, built here too for the linters and for bench/tutorial.py.
foreach(program jacobi jacobi_tuned)
  add_executable(${program} ${PROJECT_SOURCE_DIR}/examples/jacobi/${program}.c)
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endforeach()
target_link_libraries(jacobi PRIVATE MPI::MPI_C)
target_link_libraries(jacobi_tuned PRIVATE Rehearse::rehearse)

# package_test(NAME [LABELS label...]) runs test_NAME.py. A user's program cannot link a sanitized
# library.
function(package_test name)
  rehearse_test(package-${name} ${ARGN}
    COMMAND ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
endfunction()

package_test(install LABELS plain)
package_test(abi LABELS plain)
package_test(symbols)
package_test(doctor)
package_test(gpu_check LABELS plain)
package_test(gpu_rehearsal LABELS slow plain)
package_test(tutorial LABELS plain)
package_test(fortran LABELS plain)
package_test(python LABELS plain)
package_test(pip LABELS slow plain)
package_test(kokkos LABELS slow plain)
package_test(archives LABELS slow plain)
package_test(builds LABELS slow plain)
