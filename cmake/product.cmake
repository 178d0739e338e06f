# The libraries and programs. The build tree is laid out as an installation is, since the programs
# find each other, the workloads and the platforms relative to themselves.

# rehearse_sources(VARIABLE FOLDERS folder... [EXCEPT path...]) finds the C files at any depth.
function(rehearse_sources variable)
  cmake_parse_arguments(PART "" "" "FOLDERS;EXCEPT;USES" ${ARGN})
  list(TRANSFORM PART_FOLDERS APPEND /*.c)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PART_FOLDERS})
  foreach(path ${PART_EXCEPT})
    list(FILTER sources EXCLUDE REGEX "^${path}")
  endforeach()
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# rehearse_part(NAME FOLDERS folder... [EXCEPT path...] [USES target...])
function(rehearse_part name)
  cmake_parse_arguments(PART "" "" "FOLDERS;EXCEPT;USES" ${ARGN})
  rehearse_sources(sources ${ARGN})
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${name} PUBLIC ${PART_USES})
  set_target_properties(${name} PROPERTIES ARCHIVE_OUTPUT_DIRECTORY parts)
endfunction()

# Without MPI and SimGrid.
rehearse_part(rh_base FOLDERS base USES PkgConfig::CJSON m ${CMAKE_DL_LIBS})
rehearse_part(rh_model FOLDERS model USES rh_base)
rehearse_part(rh_simulate FOLDERS simulate EXCEPT simulate/engines/simgrid
  USES rh_model Threads::Threads)
rehearse_part(rh_search FOLDERS search USES rh_simulate)
rehearse_part(rh_emit FOLDERS emit USES rh_model)
rehearse_part(rh_trace FOLDERS trace USES rh_model PkgConfig::ZLIB)
if(SQLITE_FOUND)
  target_compile_definitions(rh_trace PRIVATE RH_HAS_SQLITE)
  target_link_libraries(rh_trace PRIVATE PkgConfig::SQLITE)
endif()
rehearse_part(rh_advise FOLDERS advise USES rh_trace rh_simulate)
rehearse_part(rh_page FOLDERS report USES rh_trace)
rehearse_part(rh_fit FOLDERS calibrate/fit calibrate/import calibrate/refit USES rh_simulate)
rehearse_part(rh_timers FOLDERS runtime/timing/timers USES rh_base)
rehearse_part(rh_verdict FOLDERS validate/verdict validate/guidelines EXCEPT validate/guidelines/run
  USES rh_model rh_timers)
rehearse_part(rh_commands FOLDERS programs/rehearse EXCEPT programs/rehearse/main.c
  USES rh_fit rh_search rh_advise rh_page rh_verdict rh_emit)
target_sources(rh_commands PRIVATE intercept/check/finding.c)
target_compile_definitions(rh_commands PRIVATE RH_MPIRUN="${REHEARSE_MPIRUN}"
  PUBLIC RH_VERSION="${PROJECT_VERSION}")

file(GLOB_RECURSE page_sources CONFIGURE_DEPENDS report/web/*)
add_custom_command(OUTPUT page_frame.c DEPENDS ${page_sources} cmake/page.cmake VERBATIM
  COMMAND ${CMAKE_COMMAND} -DWEB=${PROJECT_SOURCE_DIR}/report/web -DOUTPUT=page_frame.c
    -P ${PROJECT_SOURCE_DIR}/cmake/page.cmake)
target_sources(rh_page PRIVATE page_frame.c)

add_executable(rehearse programs/rehearse/main.c)
target_link_libraries(rehearse PRIVATE rh_commands)
set_target_properties(rehearse PROPERTIES RUNTIME_OUTPUT_DIRECTORY bin)

add_custom_command(OUTPUT completion.bash DEPENDS rehearse
  COMMAND rehearse --completion >completion.bash)
add_custom_target(completion ALL DEPENDS completion.bash)

# The Python package as pip lays it out, with the programs inside it.
file(GLOB python_sources CONFIGURE_DEPENDS library/python/rehearse/*.py)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/python/rehearse)
foreach(source ${python_sources} ${PROJECT_BINARY_DIR}/bin ${PROJECT_BINARY_DIR}/lib)
  get_filename_component(name ${source} NAME)
  file(CREATE_LINK ${source} ${PROJECT_BINARY_DIR}/python/rehearse/${name} SYMBOLIC)
endforeach()

file(GLOB platforms CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} platforms/*.json)
foreach(platform ${platforms})
  configure_file(${platform} share/rehearse/${platform} COPYONLY)
endforeach()

if(REHEARSE_HAS_SIMGRID)
  rehearse_part(rh_simgrid FOLDERS simulate/engines/simgrid USES rh_simulate PkgConfig::SIMGRID)
  add_executable(rehearse-simulator programs/simulator/main.c)
  target_link_libraries(rehearse-simulator PRIVATE rh_simgrid)
  set_target_properties(rehearse-simulator PROPERTIES RUNTIME_OUTPUT_DIRECTORY libexec)
endif()

# All the rest needs MPI.
if(NOT REHEARSE_HAS_MPI)
  return()
endif()

rehearse_part(rh_mpi FOLDERS mpi USES rh_base MPI::MPI_C)
include(mpi/functions.cmake)

rehearse_part(rh_runtime FOLDERS runtime EXCEPT runtime/devices/cuda runtime/timing/timers
  USES rh_model rh_timers rh_mpi)
rehearse_part(rh_probes FOLDERS calibrate/probes calibrate/measure
  EXCEPT calibrate/probes/hardware USES rh_runtime rh_fit)
if(HWLOC_FOUND)
  target_sources(rh_probes PRIVATE calibrate/probes/hardware/hwloc.c)
  target_link_libraries(rh_probes PRIVATE PkgConfig::HWLOC)
else()
  target_sources(rh_probes PRIVATE calibrate/probes/hardware/unknown.c)
endif()
rehearse_part(rh_validate FOLDERS validate/run USES rh_runtime rh_verdict)
rehearse_part(rh_guidelines FOLDERS validate/guidelines/run USES rh_runtime)

rehearse_part(rh_intercept FOLDERS intercept EXCEPT intercept/check intercept/record USES rh_mpi)

# rehearse_interceptor(NAME FOLDER) makes lib/librehearse-NAME.so, to be preloaded.
function(rehearse_interceptor name folder)
  rehearse_sources(sources FOLDERS ${folder})
  add_library(rehearse-${name} SHARED ${sources})
  target_link_libraries(rehearse-${name} PRIVATE rh_intercept)
  # Nothing of base/ may stand in for a function of the program's.
  target_link_options(rehearse-${name} PRIVATE -Wl,--exclude-libs,ALL -Wl,--as-needed)
  set_target_properties(rehearse-${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY lib)
  install(TARGETS rehearse-${name} DESTINATION lib)
endfunction()
rehearse_interceptor(trace intercept/record)

rehearse_interceptor(check intercept/check)
if(LIBDW_FOUND)
  foreach(library rehearse-trace rehearse-check)
    target_compile_definitions(${library} PRIVATE RH_HAS_LIBDW)
    target_link_libraries(${library} PRIVATE PkgConfig::LIBDW)
  endforeach()
endif()

# Makes a program offer the public functions to the workloads that it loads.
function(rehearse_hosts_workloads program)
  target_link_libraries(${program} PRIVATE
    -Wl,--whole-archive $<TARGET_FILE:rh_runtime> -Wl,--no-whole-archive rh_runtime)
  set_target_properties(${program} PROPERTIES ENABLE_EXPORTS ON)
endfunction()

rehearse_sources(runner_sources FOLDERS programs/runner)
add_executable(rehearse-runner ${runner_sources})
# The checker comes ahead of MPI, so that its wrappers are found first.
target_link_libraries(rehearse-runner PRIVATE rehearse-check)
set_property(TARGET rehearse-runner APPEND PROPERTY INSTALL_RPATH $ORIGIN/../lib)
rehearse_hosts_workloads(rehearse-runner)
target_link_libraries(rehearse-runner PRIVATE rh_guidelines rh_probes rh_validate Threads::Threads)
set_target_properties(rehearse-runner PROPERTIES RUNTIME_OUTPUT_DIRECTORY libexec)

# The library that users link.
rehearse_sources(library_sources FOLDERS library)
add_library(librehearse SHARED ${library_sources})
add_library(Rehearse::rehearse ALIAS librehearse)
target_include_directories(librehearse PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_link_libraries(librehearse PUBLIC $<BUILD_INTERFACE:MPI::MPI_C> PRIVATE
  -Wl,--whole-archive $<TARGET_FILE:rh_runtime> -Wl,--no-whole-archive rh_probes rh_validate rh_search)
# Or mpi.h brings MPI's old C++ bindings into C++ programs, and they need a library of their own.
target_compile_definitions(librehearse INTERFACE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
# The soname changes with the ABI, so from 0.2 until 1.0 it carries the minor version.
set(abi ${PROJECT_VERSION_MAJOR})
if(abi EQUAL 0 AND PROJECT_VERSION_MINOR GREATER 1)
  string(APPEND abi .${PROJECT_VERSION_MINOR})
endif()
set_target_properties(librehearse PROPERTIES OUTPUT_NAME rehearse EXPORT_NAME rehearse
  VERSION ${PROJECT_VERSION} SOVERSION ${abi} LIBRARY_OUTPUT_DIRECTORY lib)

if(REHEARSE_HAS_CUDA)
  add_library(rehearse-cuda MODULE runtime/devices/cuda/cuda.c runtime/devices/cuda/synthetic.c
    runtime/devices/cuda/occupy.cu base/error.c base/memory.c)
  target_include_directories(rehearse-cuda PRIVATE . include)
  target_link_libraries(rehearse-cuda PRIVATE CUDA::cudart_static m)
  set_target_properties(rehearse-cuda PROPERTIES
    PREFIX "" OUTPUT_NAME cuda LIBRARY_OUTPUT_DIRECTORY lib/rehearse)
endif()

if(REHEARSE_HAS_NCCL)
  add_library(rehearse-nccl MODULE runtime/devices/cuda/nccl.c base/error.c)
  target_include_directories(rehearse-nccl PRIVATE . include)
  target_include_directories(rehearse-nccl SYSTEM PRIVATE
    ${NCCL_INCLUDE_DIR} ${CUDAToolkit_INCLUDE_DIRS})
  target_link_libraries(rehearse-nccl PRIVATE ${NCCL_LIBRARY} MPI::MPI_C)
  set_target_properties(rehearse-nccl PROPERTIES
    PREFIX "" OUTPUT_NAME nccl LIBRARY_OUTPUT_DIRECTORY lib/rehearse)
endif()
