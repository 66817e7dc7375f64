# Describes the copy of Highway that scripts/prepare-gpu-kit makes. Debian's own description names
# libraries that are not needed, in a folder that other systems do not search.
cmake_path(SET hwy_prefix NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../../..)
add_library(hwy::hwy SHARED IMPORTED)
set_target_properties(hwy::hwy PROPERTIES
  IMPORTED_LOCATION ${hwy_prefix}lib/libhwy.so.1
  IMPORTED_SONAME libhwy.so.1
  INTERFACE_COMPILE_DEFINITIONS HWY_SHARED_DEFINE
  INTERFACE_INCLUDE_DIRECTORIES ${hwy_prefix}include)
