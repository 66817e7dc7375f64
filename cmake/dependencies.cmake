# slicekit_require(NAME) uses an installed package if there is one, and otherwise fetches a pinned
# release. Where neither works, it stops and names what to install.
include(FetchContent)

set(slicekit_hwy_source https://github.com/google/highway.git 1.4.0)
set(slicekit_hwy_advice "libhwy-dev (Debian, Ubuntu), highway-devel (Fedora) or libhwy (conda-forge)")
set(slicekit_dlpack_source https://github.com/dmlc/dlpack.git v1.3)
set(slicekit_dlpack_advice "apache-tvm-ffi (PyPI) or dlpack (conda-forge)")
set(slicekit_GTest_source https://github.com/google/googletest.git v1.18.0)
set(slicekit_GTest_advice "libgtest-dev (Debian, Ubuntu), gtest-devel (Fedora) or gtest (conda-forge)")

# A failed download ends in an error about a build step, so the source is asked first, unless a copy
# is given in FETCHCONTENT_SOURCE_DIR_<NAME>.
function(slicekit_fetch name)
  list(GET slicekit_${name}_source 0 repository)
  list(GET slicekit_${name}_source 1 tag)
  string(TOUPPER ${name} upper_name)
  if(NOT FETCHCONTENT_SOURCE_DIR_${upper_name})
    execute_process(COMMAND git ls-remote --exit-code ${repository} ${tag}
      RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET TIMEOUT 30)
  endif()
  if(failed)
    message(FATAL_ERROR "slicekit needs ${name}, which is not installed and could not be fetched "
      "from ${repository}. Install ${slicekit_${name}_advice}.")
  endif()
  # The variables below then outweigh both its options and its cache entries.
  set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)
  set(CMAKE_POLICY_DEFAULT_CMP0126 NEW)
  foreach(part HWY_ENABLE_CONTRIB HWY_ENABLE_EXAMPLES HWY_ENABLE_TESTS BUILD_GMOCK INSTALL_GTEST)
    set(${part} OFF)
  endforeach()
  # An installed static library needs Highway beside it. Nothing else is installed.
  set(HWY_ENABLE_INSTALL ${SLICEKIT_INSTALL})
  FetchContent_Declare(${name} GIT_REPOSITORY ${repository} GIT_TAG ${tag} GIT_SHALLOW ON)
  FetchContent_MakeAvailable(${name})
endfunction()

macro(slicekit_require name)
  find_package(${name} CONFIG QUIET)
  if(NOT ${name}_FOUND)
    slicekit_fetch(${name})
  endif()
endmacro()
