# Helpers that tests, benchmarks and fuzz targets share.
weft_sources(support support)
add_library(weft_test_support STATIC ${support})
target_link_libraries(weft_test_support PUBLIC weft_core weft_config weft_sim TBB::tbb)
weft_batch(weft_test_support 8)
weft_precompile(weft_test_support)

set(longest_test 600)
if(WEFT_SANITIZE)
  set(longest_test 3600)
endif()

# Test code is compiled without optimisation: it is a third of the build time that way.
function(weft_test name folder)
  weft_sources(sources ${folder})
  add_executable(${name} ${sources})
  weft_batch(${name} 8)
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE weft_test_support GTest::gmock_main rapidcheck::rapidcheck
                        nlohmann_json::nlohmann_json rdma::mad ${ARGN})
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT RC_PARAMS=seed=1 TIMEOUT ${longest_test})
endfunction()

# Each folder of unit/ becomes the program test_FOLDER. They run in the root of the checkout.
file(GLOB areas CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/unit unit/*)
foreach(area ${areas})
  weft_test(test_${area} unit/${area})
  if(area STREQUAL "base")
    weft_precompile(test_base <gmock/gmock.h> <gtest/gtest.h>)
  elseif(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    target_precompile_headers(test_${area} REUSE_FROM test_base)
  endif()
endforeach()
target_link_libraries(test_history PRIVATE weft_control)
target_link_libraries(test_inspect PRIVATE weft_control)
target_link_libraries(test_tenants PRIVATE weft_control)
target_link_libraries(test_sim PRIVATE weft_transport)
target_link_libraries(test_transport PRIVATE weft_transport)
# OpenSM's ib_types.h, an oracle for wire layouts, expects its own folder on the include path.
target_include_directories(test_mad PRIVATE ${ibmad_INCLUDE_DIR}/infiniband)

weft_test(test_actors actors ${WEFT_ACTORS} weft_control)
weft_precompile(test_actors <gmock/gmock.h> <gtest/gtest.h> <caf/all.hpp>)

# Each fuzz/NAME_fuzz.cpp becomes the libFuzzer program NAME_fuzz.
if(WEFT_FUZZ)
  file(GLOB sources CONFIGURE_DEPENDS fuzz/*_fuzz.cpp)
  foreach(source ${sources})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE weft_test_support -fsanitize=fuzzer)
  endforeach()
  target_link_libraries(api_fuzz PRIVATE weft_control)
endif()
