find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

function(find_python_package name)
  execute_process(COMMAND ${Python_EXECUTABLE} -c
    "from importlib.util import find_spec; print(find_spec('${name}').submodule_search_locations[0])"
    OUTPUT_VARIABLE folder OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  set(${name}_dir ${folder} PARENT_SCOPE)
endfunction()

# Debian's dlpack.h is too old for the C exchange table. apache-tvm-ffi ships a recent one.
find_python_package(tvm_ffi)
find_path(dlpack_include_dir dlpack/dlpack.h HINTS ${tvm_ffi_dir}/include NO_CACHE)
if(NOT dlpack_include_dir)
  slicekit_fetch(dlpack)
  FetchContent_GetProperties(dlpack)
  set(dlpack_include_dir ${dlpack_SOURCE_DIR}/include)
endif()

# The docstrings are written in the stub file, where editors read them. The header is made while
# configuring, because clang-tidy runs without a build.
execute_process(COMMAND ${Python_EXECUTABLE} extract_docstrings.py slicekit/_core.pyi
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} OUTPUT_VARIABLE docstrings COMMAND_ERROR_IS_FATAL ANY)
file(CONFIGURE OUTPUT generated/docstrings.hpp CONTENT "@docstrings@" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS extract_docstrings.py slicekit/_core.pyi)

file(GLOB_RECURSE binding_sources CONFIGURE_DEPENDS binding/*.cpp)
nanobind_add_module(_core NOMINSIZE NB_SUPPRESS_WARNINGS ${binding_sources})
slicekit_compile_by_folder(_core)
set_source_files_properties(binding/numpy_arrays.cpp PROPERTIES COMPILE_DEFINITIONS SLICEKIT_DEFINES_NUMPY_API)
target_include_directories(_core PRIVATE . ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_include_directories(_core SYSTEM PRIVATE ${dlpack_include_dir})
# Without these headers everything works but JAX's transformations.
find_python_package(jaxlib)
if(jaxlib_dir)
  target_include_directories(_core SYSTEM PRIVATE ${jaxlib_dir}/include)
endif()
target_link_libraries(_core PRIVATE slicekit slicekit_internal Python::NumPy)
target_compile_options(_core PRIVATE ${scalar_code_options})
target_compile_definitions(_core PRIVATE SLICEKIT_VERSION="${PROJECT_VERSION}")

# Calls inside the module are then direct or inlined, which small slices notice.
set_target_properties(slicekit _core PROPERTIES CXX_VISIBILITY_PRESET hidden)
if(NOT DEFINED CMAKE_INTERPROCEDURAL_OPTIMIZATION)
  set_target_properties(slicekit _core PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON)
endif()

# By default g++ stops inlining once a module this large has grown by 40%, small calls first.
target_link_options(_core PRIVATE $<$<CXX_COMPILER_ID:GNU>:--param=inline-unit-growth=200
  --param=max-inline-insns-auto=80>)

slicekit_search_own_folder(_core)
install(TARGETS _core LIBRARY DESTINATION slicekit COMPONENT python)
include(${PROJECT_SOURCE_DIR}/cmake/bundle.cmake)
