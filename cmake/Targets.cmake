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

# Compiles a target's sources in batches from one folder each, which is several times faster than
# file by file. Names in anonymous namespaces must therefore be unique within a folder.
function(weft_batch target size)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    get_filename_component(source ${source} ABSOLUTE)
    get_filename_component(folder ${source} DIRECTORY)
    file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${folder})
    string(MAKE_C_IDENTIFIER ${folder} folder)
    list(LENGTH seen_in_${folder} count)
    list(APPEND seen_in_${folder} ${source})
    math(EXPR batch "${count} / ${size}")
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder}_${batch})
  endforeach()
  set_target_properties(${target} PROPERTIES
    UNITY_BUILD ON
    UNITY_BUILD_MODE GROUP
    UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
endfunction()

# Adds to a target the source that `template` becomes with the text of each file for its @NAME@.
function(weft_embed target template)
  foreach(file ${ARGN})
    get_filename_component(name ${file} NAME)
    string(MAKE_C_IDENTIFIER ${name} name)
    file(READ ${file} ${name})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  endforeach()
  configure_file(${template} page_parts.cpp @ONLY)
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/page_parts.cpp)
endfunction()

# Makes a static library of the current folder.
#   weft_library(NAME [BATCH size] [PUBLIC libraries...] [PRIVATE libraries...]
#                [PRECOMPILE headers...])
function(weft_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "BATCH" "PUBLIC;PRIVATE;PRECOMPILE")
  weft_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  if(NOT arg_BATCH)
    set(arg_BATCH 8)
  endif()
  weft_batch(${name} ${arg_BATCH})
  weft_precompile(${name} ${arg_PRECOMPILE})
endfunction()
