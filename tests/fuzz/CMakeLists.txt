# The fuzz targets. As a project of its own, built with clang, this makes a program of each; as part
# of the tests, it only compiles them, for the compiler's warnings and the linter.
cmake_minimum_required(VERSION 3.20)
file(GLOB targets CONFIGURE_DEPENDS targets/*.c)
file(GLOB support CONFIGURE_DEPENDS *.c)
set_property(SOURCE model.c PROPERTY
  COMPILE_DEFINITIONS FUZZ_FROZEN="${CMAKE_CURRENT_SOURCE_DIR}/../frozen")

if(NOT CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  add_library(fuzz-targets OBJECT ${targets} ${support})
  target_link_libraries(fuzz-targets PRIVATE rh_base)
  return()
endif()

project(RehearseFuzz LANGUAGES C)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET libcjson expat sqlite3 zlib)
add_compile_definitions(_GNU_SOURCE RH_HAS_SQLITE)
add_compile_options(-std=c11 -O1 -gline-tables-only
  -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
add_link_options(-fsanitize=fuzzer,address,undefined)

# The parsers, and what takes their results.
get_filename_component(top ../.. ABSOLUTE)
set(patterns advise/*.c base/*.c calibrate/fit/*.c calibrate/import/*.c calibrate/refit/*.c
  examples/sparse/matrix*.c model/*.c
  report/*.c search/*.c simulate/*.c trace/*.c)
list(TRANSFORM patterns PREPEND ${top}/)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
list(FILTER sources EXCLUDE REGEX "/simgrid/(engine|ports)\\.c$")
add_library(parsers STATIC ${sources} ${support})
target_include_directories(parsers PUBLIC ${top} ${top}/include)
target_link_libraries(parsers PUBLIC PkgConfig::LIBRARIES m ${CMAKE_DL_LIBS})

foreach(source ${targets})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE parsers)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY bin)
endforeach()
