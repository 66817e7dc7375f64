include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/slicekit)
install(TARGETS slicekit EXPORT slicekit-targets FILE_SET HEADERS)
install(EXPORT slicekit-targets NAMESPACE slicekit:: DESTINATION ${package_dir})
write_basic_package_version_file(slicekit-config-version.cmake COMPATIBILITY SameMajorVersion)
configure_file(cmake/slicekit-config.cmake.in slicekit-config.cmake @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/slicekit-config.cmake
   ${PROJECT_BINARY_DIR}/slicekit-config-version.cmake
  DESTINATION ${package_dir})
