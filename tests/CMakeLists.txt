find_package(GTest REQUIRED)
find_package(Threads REQUIRED)

# Links to no truenear library, so that it serves the tests of the shared one and of the internals.
add_library(truenear_test_support STATIC
  cpp/support/configurations.cpp
  cpp/support/data.cpp
  cpp/support/oracle.cpp)
target_include_directories(truenear_test_support PUBLIC cpp ${PROJECT_SOURCE_DIR}/include)
target_compile_features(truenear_test_support PUBLIC cxx_std_20)
# The oracle's sums must not be fused.
target_compile_options(truenear_test_support PRIVATE -ffp-contract=off)
truenear_warnings(truenear_test_support)

# Optimising GoogleTest's macros costs more time than it saves; the arithmetic is in the support.
function(truenear_test_code target)
  target_link_libraries(${target} PRIVATE truenear_test_support GTest::gtest_main Threads::Threads)
  target_compile_options(${target} PRIVATE -O0)
  if(TRUENEAR_SANITIZE)
    target_compile_definitions(${target} PRIVATE TRUENEAR_SANITIZED)
  endif()
  truenear_warnings(${target})
endfunction()

function(truenear_test name library)
  add_executable(${name} ${ARGN})
  truenear_test_code(${name})
  target_link_libraries(${name} PRIVATE ${library})
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES TIMEOUT 3600)
endfunction()

truenear_test(conformance_test truenear::truenear
  cpp/conformance/cases_test.cpp
  cpp/conformance/changes_test.cpp
  cpp/conformance/exactness_test.cpp
  cpp/conformance/filters_test.cpp
  cpp/conformance/fixture.cpp
  cpp/conformance/invariance_test.cpp)

truenear_test(api_test truenear::truenear
  cpp/bad_input_test.cpp
  cpp/concurrency_test.cpp
  cpp/front_end_test.cpp
  cpp/oracle_test.cpp
  cpp/process_test.cpp
  cpp/progress_test.cpp)

truenear_test(bound_test truenear_internal cpp/bound_test.cpp)
truenear_test(quota_test truenear_internal cpp/quota_test.cpp)
truenear_test(out_of_memory_test truenear_internal
  cpp/out_of_memory_test.cpp
  cpp/support/failing_new.cpp)

foreach(target conformance_test api_test)
  target_precompile_headers(${target} PRIVATE <gtest/gtest.h> <truenear/truenear.hpp>)
endforeach()
