# Bug reports, which weft writes and weft-sim reads. The daemon does not link it.
weft_import(archive::archive archive archive.h)

add_library(weft_archive STATIC archive.cpp)
target_include_directories(weft_archive PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(weft_archive PRIVATE archive::archive)
