weft_import(systemd::systemd systemd systemd/sd-daemon.h)

add_executable(weftd main.cpp daemon.cpp service.cpp)
weft_batch(weftd 8)
target_link_libraries(weftd PRIVATE ${WEFT_ACTORS} weft_control systemd::systemd)
target_compile_definitions(weftd PRIVATE WEFT_VERSION="${PROJECT_VERSION}")
