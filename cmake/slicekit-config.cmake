include(CMakeFindDependencyMacro)
find_dependency(hwy CONFIG)
find_dependency(OpenMP COMPONENTS CXX)
include(${CMAKE_CURRENT_LIST_DIR}/slicekit-targets.cmake)
