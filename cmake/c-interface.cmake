# The shared library behind slicekit.h. It exports nothing else, so a program needs no C++ to link it.
find_path(SLICEKIT_DLPACK_INCLUDE dlpack/dlpack.h DOC "The folder that holds dlpack/dlpack.h")
if(SLICEKIT_C STREQUAL AUTO AND NOT SLICEKIT_DLPACK_INCLUDE)
  message(STATUS "slicekit's C interface is left out: dlpack/dlpack.h was not found.")
  return()
elseif(NOT SLICEKIT_DLPACK_INCLUDE)
  message(FATAL_ERROR "slicekit's C interface needs dlpack/dlpack.h. Install libdlpack-dev (Debian, "
    "Ubuntu) or dlpack (conda-forge), or name its folder in SLICEKIT_DLPACK_INCLUDE.")
endif()

file(GLOB c_sources CONFIGURE_DEPENDS src/c/*.cpp)
add_library(slicekit_c SHARED ${c_sources})
add_library(slicekit::c ALIAS slicekit_c)
slicekit_compile_by_folder(slicekit_c)
target_sources(slicekit_c PUBLIC FILE_SET HEADERS BASE_DIRS include FILES include/slicekit/slicekit.h)
target_include_directories(slicekit_c SYSTEM PUBLIC $<BUILD_INTERFACE:${SLICEKIT_DLPACK_INCLUDE}>)
target_link_libraries(slicekit_c PRIVATE $<BUILD_LOCAL_INTERFACE:slicekit>
  $<BUILD_LOCAL_INTERFACE:slicekit_internal>)
target_compile_definitions(slicekit_c PRIVATE SLICEKIT_VERSION="${PROJECT_VERSION}")
set_target_properties(slicekit_c PROPERTIES EXPORT_NAME c VERSION ${PROJECT_VERSION}
  SOVERSION 0.${PROJECT_VERSION_MINOR})
slicekit_export_only(slicekit_c slicekit_*)
slicekit_search_own_folder(slicekit_c)
