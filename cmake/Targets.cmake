# How a folder becomes a target.

set(WEFT_COMMON_HEADERS
    <algorithm> <array> <chrono> <deque> <functional> <map> <memory> <numeric> <optional> <random>
    <ranges> <set> <span> <string> <string_view> <unordered_map> <unordered_set> <utility> <variant> <vector>
    <boost/endian/arithmetic.hpp> <fmt/format.h>)

# Sets `variable` to every source file below `folder`.
function(weft_sources variable folder)
  file(GLOB_RECURSE found CONFIGURE_DEPENDS ${folder}/*.cpp)
  set(${variable} ${found} PARENT_SCOPE)
endfunction()

# Precompiles the common headers for a target, and any others that follow its name.
function(weft_precompile target)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    target_precompile_headers(${target} PRIVATE ${WEFT_COMMON_HEADERS} ${ARGN})
  endif()
endfunction()

# Makes a static library of the current folder.
#   weft_library(NAME [PUBLIC libraries...] [PRIVATE libraries...] [PRECOMPILE headers...])
function(weft_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "PUBLIC;PRIVATE;PRECOMPILE")
  weft_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  weft_precompile(${name} ${arg_PRECOMPILE})
endfunction()
