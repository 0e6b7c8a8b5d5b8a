# Each NAME_bench.cpp becomes the program NAME_bench. The target `benchmarks` builds them all.
add_custom_target(benchmarks)
file(GLOB sources CONFIGURE_DEPENDS *_bench.cpp)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${name} PRIVATE weft_test_support benchmark::benchmark_main)
  add_dependencies(benchmarks ${name})
endforeach()
target_link_libraries(history_bench PRIVATE weft_history)

add_executable(fabric_probe EXCLUDE_FROM_ALL probe/fabric_probe.cpp)
target_link_libraries(fabric_probe PRIVATE weft_core rdma::umad)
add_dependencies(benchmarks fabric_probe)
