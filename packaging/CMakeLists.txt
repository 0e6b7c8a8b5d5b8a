# What `cmake --install` and `cpack` put beside weft and weft-sim, which install themselves.

set(WEFT_MAINTAINER "The Weft authors <weft@packages.invalid>" CACHE STRING
    "The Maintainer field of the Debian package")

find_program(WEFT_HELP2MAN help2man REQUIRED)

install(TARGETS weftd DESTINATION ${CMAKE_INSTALL_SBINDIR})
install(PROGRAMS ${PROJECT_SOURCE_DIR}/scripts/weft-slurm DESTINATION ${CMAKE_INSTALL_SBINDIR})
install(PROGRAMS ${PROJECT_SOURCE_DIR}/scripts/weft-certificates DESTINATION ${CMAKE_INSTALL_SBINDIR})

# All that is installed.
add_custom_target(programs ALL)

# A manual page is the program's --help, with the sections of man/PROGRAM.h2m around it.
function(weft_manual program section)
  set(page ${CMAKE_CURRENT_BINARY_DIR}/${program}.${section})
  set(prose ${CMAKE_CURRENT_SOURCE_DIR}/man/${program}.h2m)
  add_custom_command(
    OUTPUT ${page}.gz
    COMMAND ${WEFT_HELP2MAN} --no-info --section ${section} --include ${prose} --output ${page}
            --source "Weft ${PROJECT_VERSION}" --version-string ${PROJECT_VERSION}
            $<TARGET_FILE:${program}>
    COMMAND gzip -9nf ${page}
    DEPENDS ${program} ${prose} VERBATIM)
  add_custom_target(${program}_manual DEPENDS ${page}.gz)
  add_dependencies(programs ${program}_manual)
  install(FILES ${page}.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section})
endfunction()

weft_manual(weftd 8)
weft_manual(weft 1)
weft_manual(weft-sim 1)

# The units name weftd by its full path, which is known only when a prefix has been chosen.
configure_file(install_units.cmake.in install_units.cmake @ONLY)
install(SCRIPT ${CMAKE_CURRENT_BINARY_DIR}/install_units.cmake)

install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md
        DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/examples
        DESTINATION ${CMAKE_INSTALL_DOCDIR} USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)

include(Debian.cmake)
