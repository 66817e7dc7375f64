# What a wheel carries beside the module.
option(SLICEKIT_PORTABLE "Make the Python module need nothing newer than its C library" OFF)
set(SLICEKIT_LICENSES "" CACHE PATH "A folder with the licences of what the wheel carries")

# A wheel has no links, so a library goes in once, under the name by which it is loaded.
function(slicekit_bundle library name)
  file(REAL_PATH ${library} library)
  install(FILES ${library} DESTINATION slicekit RENAME ${name} COMPONENT python)
endfunction()

get_target_property(hwy_type hwy::hwy TYPE)
if(SLICEKIT_PORTABLE)
  target_link_options(_core PRIVATE -static-libstdc++ -static-libgcc)
  # The compiler adds its own folder to the search path, and CMake leaves that in.
  install(CODE [[execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND patchelf --force-rpath
    --set-rpath $ORIGIN ${CMAKE_INSTALL_PREFIX}/slicekit/$<TARGET_FILE_NAME:_core>)]] COMPONENT python)
  slicekit_export_only(_core PyInit__core)
  slicekit_bundle(${OpenMP_gomp_LIBRARY} libgomp.so.1)
endif()
if(hwy_type STREQUAL SHARED_LIBRARY)
  get_target_property(hwy_library hwy::hwy LOCATION)
  slicekit_bundle(${hwy_library} $<TARGET_SONAME_FILE_NAME:hwy::hwy>)
endif()

set(licenses ${SKBUILD_METADATA_DIR}/licenses)
FetchContent_GetProperties(hwy)
if(SKBUILD AND SLICEKIT_LICENSES)
  install(DIRECTORY ${SLICEKIT_LICENSES}/ DESTINATION ${licenses} COMPONENT python)
endif()
if(SKBUILD AND hwy_POPULATED)
  install(FILES ${hwy_SOURCE_DIR}/LICENSE DESTINATION ${licenses}/highway COMPONENT python)
endif()
