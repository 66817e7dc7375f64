# Adds to the library the CUDA back end, its emulation for tests, or what stands in for it.
include(CheckLanguage)

if(SLICEKIT_CUDA STREQUAL AUTO)
  check_language(CUDA)
endif()

if(SLICEKIT_CUDA STREQUAL EMULATED)
  target_sources(slicekit PRIVATE tests/emulator/runtime.cpp)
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
  add_library(slicekit_cuda OBJECT src/cuda/backend.cu src/cuda/runtime.cu)
  target_include_directories(slicekit_cuda PRIVATE include src)
  target_compile_definitions(slicekit_cuda PRIVATE SLICEKIT_LAUNCH_HEADER="cuda/launch.hpp")
  # CMake 3.25 rejects CUDA_STANDARD 20 with nvcc 13, so the flag is given directly. Without fused
  # multiply-add, results have the CPU's bits.
  target_compile_options(slicekit_cuda PRIVATE -std=c++20 --expt-relaxed-constexpr --fmad=false
    -Xcompiler=-fvisibility=hidden -Werror=cross-execution-space-call)
  target_sources(slicekit PRIVATE $<TARGET_OBJECTS:slicekit_cuda>)
  target_link_libraries(slicekit PRIVATE CUDA::cudart_static)
endif()
