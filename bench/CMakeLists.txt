# Each NAME_bench.cpp becomes the program NAME_bench. The target `benchmarks` builds them all.
add_custom_target(benchmarks)
file(GLOB sources CONFIGURE_DEPENDS *_bench.cpp)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${name} PRIVATE weft_test_support benchmark::benchmark_main)
  add_dependencies(benchmarks ${name})
endforeach()
