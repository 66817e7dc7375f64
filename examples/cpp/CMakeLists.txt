cmake_minimum_required(VERSION 4.4)
project(slicekit_example LANGUAGES CXX)

if(NOT TARGET slicekit::slicekit)
  find_package(slicekit 0.3 REQUIRED)
endif()
add_executable(crop crop.cpp)
target_link_libraries(crop PRIVATE slicekit::slicekit)
