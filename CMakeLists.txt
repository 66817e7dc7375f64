cmake_minimum_required(VERSION 4.4)
project(slicekit VERSION 0.3.0 DESCRIPTION "A tensor slicing engine" LANGUAGES CXX)
# Cross compilers come a release later.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16
    AND NOT (CMAKE_CROSSCOMPILING AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 15))
  message(FATAL_ERROR "slicekit needs GCC 16 or later, but ${CMAKE_CXX_COMPILER} is "
    "${CMAKE_CXX_COMPILER_VERSION}. Name a newer one in the environment variable CXX.")
endif()

option(SLICEKIT_PYTHON "Build the Python module instead of installing the C++ library" OFF)
option(SLICEKIT_INSTALL "Add rules that install the libraries" ${PROJECT_IS_TOP_LEVEL})
# Apple's compiler has no OpenMP, and a second runtime beside PyTorch's would abort the process.
string(COMPARE NOTEQUAL ${CMAKE_SYSTEM_NAME} Darwin slicekit_suits_openmp)
option(SLICEKIT_OPENMP "Share work among OpenMP's threads" ${slicekit_suits_openmp})
option(SLICEKIT_TESTS "Build the C++ tests and the examples" OFF)
option(SLICEKIT_BENCH "Build the C++ benchmark" OFF)
option(SLICEKIT_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(SLICEKIT_UNITY "Compile the files of each folder together" ON)
option(SLICEKIT_CUDA_UNITY "Compile all CUDA kernels as one file, which suits a machine with few cores" OFF)
option(SLICEKIT_WERROR "Treat warnings as errors" OFF)

set(SLICEKIT_CUDA AUTO CACHE STRING "AUTO (if a recent nvcc is found), ON, OFF, or EMULATED on the host for tests")
set(SLICEKIT_C AUTO CACHE STRING "The C interface: AUTO (if dlpack.h is found), ON or OFF")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

include(GNUInstallDirs)
include(cmake/dependencies.cmake)
include(cmake/platform.cmake)
include(cmake/unity.cmake)
slicekit_require(hwy)
if(NOT TARGET hwy::hwy)
  add_library(hwy::hwy ALIAS hwy)
endif()

# What everything that sees the internal headers is compiled with.
add_library(slicekit_internal INTERFACE)
target_include_directories(slicekit_internal INTERFACE src)
target_compile_options(slicekit_internal INTERFACE
  -Wall -Wextra $<$<BOOL:${SLICEKIT_WERROR}>:-Werror>
  # g++ gives this falsely for std::variant and std::optional, when it optimises.
  $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>
  # The kernels join bools with & and |, so that no branch keeps them from vectorising.
  "$<$<CXX_COMPILER_ID:Clang,AppleClang>:-Wno-bitwise-instead-of-logical;-Wno-bitwise-conditional-parentheses>"
  # No fused multiply-add, so that results have the same bits on every instruction set.
  -ffp-contract=off
  # Nothing reads the floating-point flags; keeping them exact would stop loops from vectorising.
  -fno-trapping-math)
if(SLICEKIT_SANITIZE)
  # Two checks are slow to compile, and AddressSanitizer finds the bad accesses that they guard.
  add_compile_options(-fsanitize=address,undefined -fno-sanitize=null,object-size -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER sources EXCLUDE REGEX "/src/(c|cuda)/")
add_library(slicekit ${sources})
add_library(slicekit::slicekit ALIAS slicekit)
# Outside the kernels, loops run over a few axes, and vectorising them only slows small calls.
set(scalar_code_options -fno-tree-vectorize -fno-tree-slp-vectorize)
target_compile_options(slicekit PRIVATE ${scalar_code_options})
list(FILTER sources INCLUDE REGEX "/cpu/kernels/")
set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS "-ftree-vectorize;-ftree-slp-vectorize")
# An optimised build goes without, because the kernels' options differ from those of the header.
target_precompile_headers(slicekit PRIVATE "$<$<CONFIG:None,Debug>:${PROJECT_SOURCE_DIR}/cmake/precompiled.hpp>")
# The public headers stay C++20, because nvcc compiles them too, here and in users' programs.
target_compile_features(slicekit PUBLIC cxx_std_20)
file(GLOB headers CONFIGURE_DEPENDS include/slicekit/*.hpp)
target_sources(slicekit PUBLIC FILE_SET HEADERS BASE_DIRS include FILES ${headers})
target_link_libraries(slicekit PRIVATE $<BUILD_INTERFACE:slicekit_internal> hwy::hwy)
if(SLICEKIT_OPENMP)
  find_package(OpenMP REQUIRED COMPONENTS CXX)
  target_link_libraries(slicekit PRIVATE OpenMP::OpenMP_CXX)
endif()
target_compile_definitions(slicekit PRIVATE
  # Highway 1.0 leaves out the target with AVX-512's byte permutations unless asked.
  HWY_WANT_AVX3_DL
  # The kernels keep vectors in arrays, which scalable ones cannot be; Arm machines use NEON. The
  # x86 targets left out would compile to the same kernels as their neighbours.
  "HWY_DISABLED_TARGETS=(HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV|HWY_SSE4|(HWY_AVX3_DL-1))")
set_target_properties(slicekit PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0.${PROJECT_VERSION_MINOR})

include(cmake/cuda.cmake)
slicekit_compile_by_folder(slicekit)

if(SLICEKIT_PYTHON)
  add_subdirectory(python)
endif()
if(SLICEKIT_C AND (NOT SLICEKIT_PYTHON OR NOT SLICEKIT_C STREQUAL AUTO))
  include(cmake/c-interface.cmake)
endif()
if(SLICEKIT_INSTALL AND NOT SLICEKIT_PYTHON)
  include(cmake/install.cmake)
endif()
if(SLICEKIT_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
  add_subdirectory(examples/cpp)
  if(TARGET slicekit_c)
    add_subdirectory(examples/c)
    add_test(NAME CExample COMMAND runtime)
  endif()
endif()
if(SLICEKIT_BENCH)
  add_subdirectory(bench/cpp)
endif()
