slicekit_require(GTest)
include(GoogleTest)

file(GLOB test_sources CONFIGURE_DEPENDS *.cpp)
add_executable(slicekit_tests ${test_sources})
target_link_libraries(slicekit_tests PRIVATE slicekit slicekit_internal GTest::gtest_main)
gtest_discover_tests(slicekit_tests DISCOVERY_MODE PRE_TEST)
