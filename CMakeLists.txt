cmake_minimum_required(VERSION 3.25)
project(weft VERSION 0.2.0 DESCRIPTION "An InfiniBand subnet manager" LANGUAGES CXX)

option(WEFT_TESTS "Build the tests and benchmarks" ON)

include(GNUInstallDirs)
include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

# Code that builds or prints JSON is slow to optimise, and no sweep waits for it.
set(WEFT_JSON_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-O1>)

foreach(folder core config sim transport messages control actors apps packaging)
  add_subdirectory(${folder})
endforeach()

if(WEFT_SANITIZE)
  # The tests spend their time in these. Optimised, GCC warns falsely of what the sanitizers add.
  foreach(target weft_core weft_config weft_sim)
    target_compile_options(${target} PRIVATE -O1 -Wno-error)
  endforeach()
endif()

if(WEFT_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
