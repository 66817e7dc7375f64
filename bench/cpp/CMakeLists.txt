find_package(Eigen3 REQUIRED NO_MODULE)
find_package(xtensor REQUIRED)
find_package(Threads REQUIRED)

add_executable(slicekit_bench bench.cpp)
target_link_libraries(slicekit_bench PRIVATE slicekit::slicekit Eigen3::Eigen xtensor Threads::Threads
  OpenMP::OpenMP_CXX)
# The peers are templates with no run-time dispatch, so this program alone is built for this machine.
target_compile_options(slicekit_bench PRIVATE -march=native)

add_executable(slicekit_job job.cpp)
target_link_libraries(slicekit_job PRIVATE slicekit::slicekit)
