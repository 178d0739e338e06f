# What `cmake --install` copies. The folders are fixed, not GNUInstallDirs': the programs find each
# other by these names, relative to themselves, and so an installation can be moved.
include(CMakePackageConfigHelpers)

install(TARGETS rehearse DESTINATION bin)
install(DIRECTORY platforms schemas DESTINATION share/rehearse)
install(FILES docs/rehearse.1 DESTINATION share/man/man1)
install(FILES ${PROJECT_BINARY_DIR}/completion.bash
  DESTINATION share/bash-completion/completions RENAME rehearse)

# The manual lies as it does in the checkout, so that its links hold.
install(FILES README.md CHANGELOG.md DESTINATION share/doc/rehearse)
install(DIRECTORY docs schemas DESTINATION share/doc/rehearse PATTERN rehearse.1 EXCLUDE)
install(DIRECTORY examples DESTINATION share/doc/rehearse PATTERN __pycache__ EXCLUDE)
install(DIRECTORY include DESTINATION share/doc/rehearse)
install(PROGRAMS tests/tools/two-hosts DESTINATION share/rehearse)

if(REHEARSE_HAS_SIMGRID)
  install(TARGETS rehearse-simulator DESTINATION libexec)
endif()
if(REHEARSE_HAS_CUDA)
  install(TARGETS rehearse-cuda DESTINATION lib/rehearse)
endif()
if(REHEARSE_HAS_NCCL)
  install(TARGETS rehearse-nccl DESTINATION lib/rehearse)
endif()
if(NOT REHEARSE_HAS_MPI)
  return()
endif()

install(TARGETS rehearse-runner DESTINATION libexec)
install(TARGETS librehearse EXPORT Rehearse DESTINATION lib)
install(DIRECTORY include/rehearse DESTINATION include)
install(DIRECTORY library/fortran DESTINATION share/rehearse)

get_directory_property(example_targets DIRECTORY examples BUILDSYSTEM_TARGETS)
foreach(target ${example_targets})
  get_target_property(type ${target} TYPE)
  if(type STREQUAL MODULE_LIBRARY)
    install(TARGETS ${target} DESTINATION lib/rehearse/workloads)
  endif()
endforeach()

string(REGEX REPLACE "mpicc([^/]*)$" "mpifort\\1" mpi_fortran "${MPI_C_COMPILER}")
if(mpi_fortran STREQUAL MPI_C_COMPILER)
  set(mpi_fortran "")
endif()
configure_file(cmake/RehearseConfig.cmake.in package/RehearseConfig.cmake @ONLY)
# Source that was written for an earlier minor version still compiles.
write_basic_package_version_file(package/RehearseConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT Rehearse NAMESPACE Rehearse:: FILE RehearseTargets.cmake
  DESTINATION lib/cmake/Rehearse)
install(FILES ${PROJECT_BINARY_DIR}/package/RehearseConfig.cmake
  ${PROJECT_BINARY_DIR}/package/RehearseConfigVersion.cmake DESTINATION lib/cmake/Rehearse)

# MPI's flags are spelt out, since no name of a pkg-config file is common to all MPIs.
list(TRANSFORM MPI_C_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE mpi_cflags)
list(JOIN mpi_cflags " " mpi_cflags)
list(JOIN MPI_C_LIBRARIES " " mpi_libs)
# Or the loader would take the system's library of the same name, and each rank would run alone.
foreach(library ${MPI_C_LIBRARIES})
  get_filename_component(folder ${library} DIRECTORY)
  if(folder AND NOT folder IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
    string(APPEND mpi_libs " -Wl,-rpath,${folder}")
  endif()
endforeach()
configure_file(cmake/rehearse.pc.in package/rehearse.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/package/rehearse.pc DESTINATION lib/pkgconfig)
