# The Debian package, which scripts/deb makes.

# These files go only into the package: `cmake --install` writes nothing into /etc.
set(only_deb COMPONENT debian EXCLUDE_FROM_ALL)
install(FILES default DESTINATION /etc/default RENAME weft ${only_deb})
install(FILES logrotate DESTINATION /etc/logrotate.d RENAME weft ${only_deb})

set(changelog ${CMAKE_CURRENT_BINARY_DIR}/changelog)
string(TIMESTAMP date "%a, %d %b %Y %H:%M:%S +0000" UTC)
configure_file(debian/changelog.in ${changelog} @ONLY)
execute_process(COMMAND gzip -9nf ${changelog} COMMAND_ERROR_IS_FATAL ANY)
install(FILES ${changelog}.gz DESTINATION ${CMAKE_INSTALL_DOCDIR} ${only_deb})

set(CPACK_GENERATOR DEB)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENTS_ALL Unspecified debian)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT ${WEFT_MAINTAINER})
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "InfiniBand subnet manager that takes OpenSM's files")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Weft discovers an InfiniBand fabric, gives it addresses, routes that are
proven free of credit loops, partitions and QoS, and answers subnet
administration queries. Installing it starts nothing.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libjs-dygraphs, logrotate, rdma-core")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS infiniband-diags)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA conffiles postinst prerm postrm)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/debian/)
include(CPack)
