slicekit_require(GTest)
include(GoogleTest)

file(GLOB test_sources CONFIGURE_DEPENDS *.cpp)
if(NOT slicekit_has_cuda AND NOT SLICEKIT_CUDA STREQUAL EMULATED)
  list(FILTER test_sources EXCLUDE REGEX "gpu_test")
endif()
if(NOT TARGET slicekit_c)
  list(FILTER test_sources EXCLUDE REGEX "c_interface_test")
endif()
if(APPLE) # Its linker has no --wrap.
  list(FILTER test_sources EXCLUDE REGEX "allocation_test")
endif()
add_executable(slicekit_tests ${test_sources})
slicekit_compile_by_folder(slicekit_tests)
target_link_libraries(slicekit_tests PRIVATE slicekit slicekit_internal GTest::gtest_main
  $<TARGET_NAME_IF_EXISTS:slicekit_c>)
target_link_options(slicekit_tests PRIVATE
  $<$<NOT:$<PLATFORM_ID:Darwin>>:LINKER:--wrap=malloc,--wrap=_Znwm,--wrap=mmap>)
gtest_discover_tests(slicekit_tests DISCOVERY_MODE PRE_TEST)
