weft_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
add_executable(weft-sim ${sources})
weft_batch(weft-sim 8)
target_link_libraries(weft-sim PRIVATE weft_sim_server weft_config weft_archive
                      Boost::program_options)
target_compile_definitions(weft-sim PRIVATE WEFT_VERSION="${PROJECT_VERSION}"
                           WEFT_SHIM="$<TARGET_PROPERTY:weft-umad,WEFT_PATH_FROM_BIN>")
add_dependencies(weft-sim weft-umad)
install(TARGETS weft-sim)
