# Adds to the library the CUDA back end, its emulation for tests, or what stands in for it.
include(CheckLanguage)

if(SLICEKIT_CUDA STREQUAL AUTO)
  check_language(CUDA)
endif()

file(GLOB kernel_sources CONFIGURE_DEPENDS src/cuda/*.cu)
file(GLOB host_sources CONFIGURE_DEPENDS src/cuda/*.cpp)
list(FILTER host_sources EXCLUDE REGEX "/absent.cpp$")

if(SLICEKIT_CUDA STREQUAL EMULATED)
  # The emulator stands in for CUDA's runtime and for CUB, and the kernels are compiled as C++.
  file(GLOB emulator_sources CONFIGURE_DEPENDS tests/emulator/*.cpp)
  set(sources ${kernel_sources} ${host_sources})
  list(FILTER sources EXCLUDE REGEX "/(runtime|sort)[.](cu|cpp)$")
  set_source_files_properties(${kernel_sources} PROPERTIES LANGUAGE CXX)
  target_sources(slicekit PRIVATE ${sources} ${emulator_sources})
  target_include_directories(slicekit_internal INTERFACE tests)
  target_compile_definitions(slicekit_internal INTERFACE SLICEKIT_LAUNCH_HEADER="emulator/launch.hpp")
elseif(SLICEKIT_CUDA STREQUAL AUTO AND NOT CMAKE_CUDA_COMPILER OR NOT SLICEKIT_CUDA)
  target_sources(slicekit PRIVATE src/cuda/absent.cpp)
else()
  # "native" would need a GPU at build time. The driver compiles the PTX for any newer one.
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
    set(CMAKE_CUDA_ARCHITECTURES 75-virtual 90-real)
  endif()
  enable_language(CUDA)
  find_package(CUDAToolkit REQUIRED)
  set(slicekit_has_cuda ON)
  add_library(slicekit_cuda OBJECT ${kernel_sources})
  target_include_directories(slicekit_cuda PRIVATE include src)
  target_compile_definitions(slicekit_cuda PRIVATE SLICEKIT_LAUNCH_HEADER="cuda/launch.hpp")
  # CMake 3.25 rejects CUDA_STANDARD 20 with nvcc 13, so the flag is given directly. Without fused
  # multiply-add, results have the CPU's bits.
  target_compile_options(slicekit_cuda PRIVATE -std=c++20 --expt-relaxed-constexpr --fmad=false
    -Xcompiler=-fvisibility=hidden -Werror=cross-execution-space-call)
  target_sources(slicekit PRIVATE ${host_sources} $<TARGET_OBJECTS:slicekit_cuda>)
  target_link_libraries(slicekit PRIVATE CUDA::cudart_static)
endif()
