foreach(part style.css dom.js map.js report.js)
  get_filename_component(name ${part} NAME_WE)
  file(READ page/${part} ${name})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/${part})
endforeach()
configure_file(page/parts.cpp.in page_parts.cpp @ONLY)

weft_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
add_executable(weft ${sources})
weft_batch(weft 16)
target_sources(weft PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/page_parts.cpp)
target_link_libraries(weft PRIVATE weft_answers weft_archive Boost::program_options)
target_compile_options(weft PRIVATE ${WEFT_JSON_OPTIONS})
target_compile_definitions(weft PRIVATE WEFT_VERSION="${PROJECT_VERSION}")
install(TARGETS weft)

add_custom_command(TARGET weft POST_BUILD COMMAND weft completion > weft.bash)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/weft.bash RENAME weft
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
