# Adds to the library the CUDA back end, its emulation for tests, or what stands in for it.
include(${CMAKE_CURRENT_LIST_DIR}/cuda-toolkit.cmake)

if(SLICEKIT_CUDA AND NOT SLICEKIT_CUDA STREQUAL EMULATED)
  # These are the places where CMake looks. CUDACXX may hold options after the program.
  separate_arguments(cudacxx UNIX_COMMAND "$ENV{CUDACXX}")
  find_program(slicekit_nvcc NAMES ${CMAKE_CUDA_COMPILER} ${cudacxx} nvcc PATHS $ENV{CUDA_PATH}/bin
    NO_CACHE)
  if(slicekit_nvcc AND NOT cudacxx)
    set(ENV{CUDACXX} ${slicekit_nvcc}) # CMake would prefer one that lies beside the C++ compiler.
  endif()
  slicekit_cuda_obstacle(cuda_obstacle ${slicekit_nvcc})
  if(cuda_obstacle AND SLICEKIT_CUDA STREQUAL AUTO)
    message(NOTICE "slicekit is built for the CPU alone: ${cuda_obstacle}.")
  elseif(cuda_obstacle)
    message(FATAL_ERROR "SLICEKIT_CUDA is ${SLICEKIT_CUDA}, but ${cuda_obstacle}.")
  endif()
endif()

file(GLOB kernel_sources CONFIGURE_DEPENDS src/cuda/*.cu)
file(GLOB host_sources CONFIGURE_DEPENDS src/cuda/*.cpp)
list(FILTER host_sources EXCLUDE REGEX "/absent.cpp$")

if(SLICEKIT_CUDA STREQUAL EMULATED)
  # The emulator stands in for CUDA's runtime and for CUB, and the kernels are compiled as C++.
  file(GLOB emulator_sources CONFIGURE_DEPENDS tests/emulator/*.cpp)
  list(FILTER host_sources EXCLUDE REGEX "/runtime_driver.cpp$")
  list(FILTER kernel_sources EXCLUDE REGEX "/sort.cu$")
  list(TRANSFORM kernel_sources REPLACE ".+" "#include \"\\0\"\n")
  string(JOIN "" includes ${kernel_sources})
  set(kernels ${PROJECT_BINARY_DIR}/emulated_kernels.cxx)
  file(CONFIGURE OUTPUT ${kernels} CONTENT "@includes@" @ONLY)
  set_source_files_properties(${kernels} PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)
  target_sources(slicekit PRIVATE ${kernels} ${host_sources} ${emulator_sources})
  target_include_directories(slicekit_internal INTERFACE tests tests/emulator/include)
  # Only Python calls these, so the linker would leave their files out.
  target_link_options(slicekit_internal INTERFACE LINKER:--undefined=slicekit_emulator_counts
    LINKER:--undefined=emulator_allocate)
  target_compile_definitions(slicekit_internal INTERFACE SLICEKIT_LAUNCH_HEADER="emulator/launch.hpp")
elseif(cuda_obstacle OR NOT SLICEKIT_CUDA)
  target_sources(slicekit PRIVATE src/cuda/absent.cpp)
else()
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND "$ENV{CUDAARCHS}" STREQUAL "")
    slicekit_cuda_architectures(CMAKE_CUDA_ARCHITECTURES ${slicekit_nvcc})
  endif()
  enable_language(CUDA)
  message(STATUS "CUDA architectures: ${CMAKE_CUDA_ARCHITECTURES}")
  find_package(CUDAToolkit REQUIRED)
  # The C++ compiler links, and must not find the older libraries of nvcc's host compiler first.
  set(CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES "")
  set(CMAKE_CUDA_IMPLICIT_LINK_LIBRARIES "")
  set(CMAKE_CUDA_RUNTIME_LIBRARY None)
  set_target_properties(slicekit PROPERTIES CUDA_RUNTIME_LIBRARY None)
  set(slicekit_has_cuda ON)
  add_library(slicekit_cuda OBJECT ${kernel_sources} ${host_sources})
  slicekit_compile_by_folder(slicekit_cuda)
  target_include_directories(slicekit_cuda PRIVATE include src)
  target_link_libraries(slicekit_cuda PRIVATE CUDA::cudart_static)
  target_compile_definitions(slicekit_cuda PRIVATE SLICEKIT_LAUNCH_HEADER="cuda/launch.hpp")
  # nvcc 13.0 has no later standard. CMake asks the library that holds the objects too.
  set_target_properties(slicekit_cuda slicekit PROPERTIES CUDA_STANDARD 20
    CUDA_ARCHITECTURES "${CMAKE_CUDA_ARCHITECTURES}")
  set_target_properties(slicekit_cuda PROPERTIES CXX_VISIBILITY_PRESET hidden)
  # Without fused multiply-add, results have the CPU's bits.
  target_compile_options(slicekit_cuda PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;--fmad=false>"
    "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-fvisibility=hidden;-Werror=cross-execution-space-call>")
  target_sources(slicekit PRIVATE $<TARGET_OBJECTS:slicekit_cuda>)
  target_link_libraries(slicekit PRIVATE CUDA::cudart_static)
endif()
