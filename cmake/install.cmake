include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/slicekit)
install(TARGETS slicekit EXPORT slicekit-targets FILE_SET HEADERS)
if(TARGET slicekit_c)
  install(TARGETS slicekit_c EXPORT slicekit-c-targets FILE_SET HEADERS)
  install(EXPORT slicekit-c-targets NAMESPACE slicekit:: DESTINATION ${package_dir})
  # Its paths are relative, because `cmake --install --prefix` may choose the place later.
  file(RELATIVE_PATH include_from_pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
    ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(cmake/slicekit.pc.in slicekit.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/slicekit.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endif()
install(EXPORT slicekit-targets NAMESPACE slicekit:: DESTINATION ${package_dir})
write_basic_package_version_file(slicekit-config-version.cmake COMPATIBILITY SameMajorVersion)
configure_file(cmake/slicekit-config.cmake.in slicekit-config.cmake @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/slicekit-config.cmake
   ${PROJECT_BINARY_DIR}/slicekit-config-version.cmake
  DESTINATION ${package_dir})
