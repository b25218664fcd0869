# Apart from the tests, so that it is optimised: they spend most of their time in it.
add_library(storage_test_support STATIC history.cpp simulated_disk.cpp)
target_link_libraries(storage_test_support PUBLIC truenear_test_support GTest::gtest truenear_internal)
truenear_warnings(storage_test_support)

truenear_test(storage_test storage_test_support
  crash_test.cpp
  damage_test.cpp
  erasure_test.cpp
  large_file_test.cpp
  transaction_test.cpp
  ../cpp/support/failing_new.cpp)
target_compile_definitions(storage_test PRIVATE
  TRUENEAR_GALLERY_SAMPLES="${PROJECT_SOURCE_DIR}/tests/format/gallery")
if(CMAKE_CROSSCOMPILING)
  # Power cuts and failed calls are simulated above the platform layer, and take long under Wine.
  set_tests_properties(storage_test PROPERTIES ENVIRONMENT "GTEST_FILTER=-*Crash*:*PowerCut*")
endif()
