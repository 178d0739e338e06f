# A project of its own, built against an installed Rehearse: see docs/fortran.md.
cmake_minimum_required(VERSION 3.20)
project(Jacobi LANGUAGES Fortran)

find_package(Rehearse 0.1 REQUIRED)

add_executable(jacobi jacobi.f90)
target_link_libraries(jacobi PRIVATE Rehearse::fortran)
