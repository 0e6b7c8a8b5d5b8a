weft_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
add_executable(weft ${sources})
weft_batch(weft 16)
target_link_libraries(weft PRIVATE weft_answers weft_archive weft_history Boost::program_options)
target_compile_options(weft PRIVATE ${WEFT_JSON_OPTIONS})
target_compile_definitions(weft PRIVATE WEFT_VERSION="${PROJECT_VERSION}")
install(TARGETS weft)

set(web ${PROJECT_SOURCE_DIR}/control/page/web)
weft_embed(weft page/parts.cpp.in ${web}/style.css ${web}/dom.js ${web}/map.js page/report.js)

add_custom_command(TARGET weft POST_BUILD COMMAND weft completion > weft.bash)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/weft.bash RENAME weft
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
