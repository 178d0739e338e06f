# The tests that need no MPI.

foreach(topic accuracy guideline_comparison sampling timers
    curve_fit deadlines finalists fit link_fit reduced_times rounds split_command statistics)
  rehearse_test_program(test_${topic} SOURCES test_${topic}.c USES rh_commands)
  rehearse_test(simulated.${topic} COMMAND test_${topic})
endforeach()

rehearse_test_program(test_lean SOURCES test_lean.c USES rh_simulate Threads::Threads)
rehearse_test(simulated.lean COMMAND test_lean)

rehearse_test_program(examine_schedules SOURCES examine_schedules.c USES rh_simulate)

foreach(topic assumptions bad_input collectives crowds edits engines exhaustive exhaustive_keys files folding import import_files
    job_sizes links nccl noise pipelines platforms reduced refit rewrites rules search search_parts search_quality search_streams
    shared_cases sweep timing topology translation worked_cases)
  rehearse_test(simulated.${topic}
    COMMAND ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/test_${topic}.py)
endforeach()

# For bench/search_speed.py.
rehearse_test_program(simgrid-loop SOURCES ${PROJECT_SOURCE_DIR}/bench/simgrid_loop.c
  USES rh_base PkgConfig::SIMGRID)
