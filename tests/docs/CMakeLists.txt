set(here ${CMAKE_CURRENT_SOURCE_DIR})
rehearse_test(docs-names COMMAND ${Python3_EXECUTABLE} ${here}/test_names.py)
rehearse_test(docs-slips COMMAND ${Python3_EXECUTABLE} ${here}/test_slips.py)
rehearse_test(docs-commands COMMAND ${Python3_EXECUTABLE} ${here}/test_commands.py Quick)
rehearse_test(docs-real-runs COMMAND ${Python3_EXECUTABLE} ${here}/test_commands.py Slow
  LABELS slow plain) # the programs that the pages compile have no sanitizer
