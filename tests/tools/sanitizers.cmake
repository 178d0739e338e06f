# Makes a sanitizer's finding fail the run, even in a child or a rank whose end no test looks at:
# every process writes its findings into one folder, and a last test demands that it has none.
if(NOT REHEARSE_SANITIZE)
  return()
endif()

# LeakSanitizer needs ptrace, which some containers forbid.
include(CheckCSourceRuns)
set(CMAKE_REQUIRED_LINK_OPTIONS -fsanitize=address)
check_c_source_runs("int main(void) { return 0; }" REHEARSE_CAN_FIND_LEAKS)
unset(CMAKE_REQUIRED_LINK_OPTIONS)
if(REHEARSE_CAN_FIND_LEAKS)
  set(detect_leaks 1)
else()
  set(detect_leaks 0)
  message(WARNING "LeakSanitizer cannot run here, so the tests will not look for leaks")
endif()

set(findings_folder ${PROJECT_BINARY_DIR}/findings)
set(address_options detect_leaks=${detect_leaks}
  allocator_may_return_null=1 # as malloc does, and Rehearse must cope with that
  handle_segv=0               # tests crash ranks on purpose, and look at how they end
  quarantine_size_mb=16       # fresh pages are what makes sanitized tests slow
  verify_asan_link_order=0)   # the tracer and the checker are preloaded into launchers
list(JOIN address_options : address_options)
list(APPEND test_environment
  "LSAN_OPTIONS=print_suppressions=0:suppressions='${CMAKE_CURRENT_LIST_DIR}/foreign_leaks.txt'")

# GCC's UndefinedBehaviorSanitizer writes only its summary to the log.
function(rehearse_watch_for_findings test)
  set(log "log_path='${findings_folder}/${test}'")
  set_property(TEST ${test} APPEND PROPERTY ENVIRONMENT "ASAN_OPTIONS=${address_options}:${log}"
    "UBSAN_OPTIONS=print_summary=1:print_stacktrace=1:report_error_type=1:${log}")
  set_tests_properties(${test} PROPERTIES FIXTURES_REQUIRED findings)
endfunction()

foreach(action forget report)
  add_test(NAME findings.${action}
    COMMAND Python3::Interpreter ${CMAKE_CURRENT_LIST_DIR}/findings.py ${action} ${findings_folder})
endforeach()
set_tests_properties(findings.forget PROPERTIES FIXTURES_SETUP findings)
set_tests_properties(findings.report PROPERTIES FIXTURES_CLEANUP findings)
