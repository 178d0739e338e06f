rehearse_test(page COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/in-browser chromium)
rehearse_test(page-firefox COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/in-browser firefox-esr LABELS slow)
