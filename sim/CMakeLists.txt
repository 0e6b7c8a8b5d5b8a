# The model, which weftd and the tests link.
file(GLOB model CONFIGURE_DEPENDS *.cpp)
weft_sources(traffic traffic)
add_library(weft_sim STATIC ${model} ${traffic})
target_link_libraries(weft_sim PUBLIC weft_core)
weft_batch(weft_sim 8)
weft_precompile(weft_sim)

# What puts the model behind a socket.
weft_sources(link link)
weft_sources(server server)
add_library(weft_sim_server STATIC ${link} ${server})
weft_batch(weft_sim_server 8)
target_link_libraries(weft_sim_server PUBLIC weft_sim
                      PRIVATE nlohmann_json::nlohmann_json Threads::Threads)

# The shim lies at the same place relative to weft-sim in the build tree as when installed.
file(RELATIVE_PATH shim_folder ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/weft)
weft_sources(shim shim)
add_library(weft-umad MODULE ${link} ${shim})
weft_batch(weft-umad 8)
target_include_directories(weft-umad PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(weft-umad PRIVATE ${CMAKE_DL_LIBS})
# It is loaded into other people's programs, which have no sanitizer runtime.
target_compile_options(weft-umad PRIVATE -fno-sanitize=all -U_FORTIFY_SOURCE)
target_link_options(weft-umad PRIVATE -fno-sanitize=all
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/shim/exports.map)
set_target_properties(weft-umad PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${shim_folder}
  WEFT_PATH_FROM_BIN ${shim_folder}/libweft-umad.so)
install(TARGETS weft-umad LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/weft)
