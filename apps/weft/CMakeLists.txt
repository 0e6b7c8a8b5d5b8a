weft_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
add_executable(weft ${sources})
target_link_libraries(weft PRIVATE weft_config Boost::program_options nlohmann_json::nlohmann_json)
set_source_files_properties(dispatch.cpp PROPERTIES
                            COMPILE_DEFINITIONS WEFT_VERSION="${PROJECT_VERSION}")
install(TARGETS weft)
