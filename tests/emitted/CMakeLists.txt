# For glue.py. The place of nvcc does not tell: it may be a link, or a script that starts the real one.
set(REHEARSE_CUDA_HEADERS "${CUDAToolkit_INCLUDE_DIRS}" CACHE INTERNAL "")

file(GLOB library_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/library/*.c)
rehearse_test_program(emitted-harness SOURCES harness.c emulated_cuda.c emulated_nccl.c
                      ../real/support/random_rewrites.c ${library_sources})
rehearse_hosts_workloads(emitted-harness)
target_link_libraries(emitted-harness PRIVATE rh_probes rh_validate rh_search)

rehearse_test(emitted-programs COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/test_programs.py)

rehearse_test(emit-rewrites COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/test_rewrites.py Few)
rehearse_test(emit-rewrites.many COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/test_rewrites.py Many
  LABELS slow)

foreach(topic emit emit_keys show)
  rehearse_test(${topic} COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/test_${topic}.py)
endforeach()
