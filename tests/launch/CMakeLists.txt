# Where ranks are put, and what they are told.

rehearse_module(launch-queues queues queues.c)
set_target_properties(launch-queues PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

rehearse_test(launch.placement COMMAND ${CMAKE_COMMAND} -E env
  PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/real MPIRUN=${REHEARSE_MPIRUN}
  ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/test_placement.py)
