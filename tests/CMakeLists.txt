if(CMAKE_CROSSCOMPILING)
  # Debian ships the sources beside the host's build.
  add_subdirectory(/usr/src/googletest googletest EXCLUDE_FROM_ALL)
  target_compile_options(gtest PRIVATE -O0 -w)
else()
  find_package(GTest REQUIRED)
endif()
find_package(Threads REQUIRED)

# Links to no truenear library, so that it serves the tests of the shared one and of the internals.
add_library(truenear_test_support STATIC
  cpp/support/configurations.cpp
  cpp/support/data.cpp
  cpp/support/oracle.cpp
  cpp/support/uneven.cpp)
target_include_directories(truenear_test_support PUBLIC cpp ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(truenear_test_support PRIVATE GTest::gtest truenear_base)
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

function(truenear_test_program name library)
  add_executable(${name} ${ARGN})
  truenear_test_code(${name})
  target_link_libraries(${name} PRIVATE ${library})
endfunction()

function(truenear_test name library)
  truenear_test_program(${name} ${library} ${ARGN})
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES TIMEOUT 3600)
endfunction()

if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT CMAKE_CROSSCOMPILING)
  add_subdirectory(emulator)
endif()

add_library(conformance_tests OBJECT
  cpp/conformance/annex_test.cpp
  cpp/conformance/cases_test.cpp
  cpp/conformance/changes_test.cpp
  cpp/conformance/crowds_test.cpp
  cpp/conformance/dtypes_test.cpp
  cpp/conformance/exactness_test.cpp
  cpp/conformance/files_test.cpp
  cpp/conformance/filters_test.cpp
  cpp/conformance/fixture.cpp
  cpp/conformance/golden_test.cpp
  cpp/conformance/identity_test.cpp
  cpp/conformance/invariance_test.cpp
  cpp/conformance/layouts_test.cpp
  cpp/conformance/metadata_test.cpp
  cpp/conformance/overflow_test.cpp
  cpp/conformance/scores_test.cpp
  cpp/conformance/survey_test.cpp)
truenear_test_code(conformance_tests)
target_include_directories(conformance_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
truenear_test_program(conformance_test truenear::truenear $<TARGET_OBJECTS:conformance_tests>)

# One entry for each back end, so that they run side by side.
get_property(plugins GLOBAL PROPERTY TRUENEAR_PLUGINS)
add_dependencies(conformance_test truenear_example_plugin ${plugins})
set(isa_header ${PROJECT_SOURCE_DIR}/src/base/isa.hpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${isa_header})
file(STRINGS ${isa_header} configurations REGEX "NamedIsa{")
list(TRANSFORM configurations REPLACE ".*\"(.*)\".*" "cpu_\\1")
list(TRANSFORM configurations REPLACE "-" "_")
list(APPEND configurations reference example)
foreach(plugin IN LISTS plugins)
  string(REPLACE "truenear-" "" name ${plugin})
  list(APPEND configurations ${name})
endforeach()
foreach(name IN LISTS configurations)
  add_test(NAME conformance_${name}
           COMMAND conformance_test --gtest_brief=1 --gtest_filter=*/${name})
  set_tests_properties(conformance_${name} PROPERTIES TIMEOUT 3600
    SKIP_REGULAR_EXPRESSION "cannot run here: " FAIL_REGULAR_EXPRESSION " 0 tests from")
endforeach()
if(CMAKE_CROSSCOMPILING_EMULATOR MATCHES wine)
  set(drive Z:)
endif()
set_tests_properties(conformance_example PROPERTIES ENVIRONMENT
  "TRUENEAR_PLUGIN_PATH=${drive}$<TARGET_FILE_DIR:truenear_example_plugin>;TRUENEAR_TEST_REQUIRE=example")

truenear_test(api_test truenear::truenear
  cpp/bad_input_test.cpp
  cpp/concurrency_test.cpp
  cpp/front_end_test.cpp
  cpp/oracle_test.cpp
  cpp/progress_test.cpp)

truenear_test(bound_test truenear_internal
  cpp/bound_test.cpp
  cpp/device_bound_check.cpp
  cpp/float_check_test.cpp
  cpp/frame_test.cpp
  cpp/staged_bound_check.cpp
  cpp/staged_bound_test.cpp)
target_link_libraries(bound_test PRIVATE truenear_blas_code truenear_codes)
truenear_test(best_last_test truenear_internal cpp/best_last_test.cpp)
truenear_test(elements_test truenear_internal cpp/elements_test.cpp)
truenear_test(plan_test truenear_internal cpp/plan_test.cpp)

foreach(target conformance_tests api_test)
  target_precompile_headers(${target} PRIVATE <gtest/gtest.h> <truenear/truenear.hpp>)
endforeach()
add_subdirectory(kernels)
add_subdirectory(platform)
add_subdirectory(storage)

# The rest fork, read /proc, or stand in for Linux's drivers.
if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  return()
endif()

# The example with its entry point renamed: alone a library that is no plug-in, and with puppet.c
# one that has whichever fault a test asks for.
add_library(renamed_example OBJECT ${PROJECT_SOURCE_DIR}/examples/plugin/example.c)
target_compile_definitions(renamed_example PRIVATE tn_plugin_entry=example_entry)
target_link_libraries(renamed_example PUBLIC truenear::plugin m)
add_library(no_entry MODULE)
target_link_libraries(no_entry PRIVATE renamed_example)
add_library(puppet MODULE cpp/registry/puppet.c)
target_include_directories(puppet PRIVATE cpp)
target_link_libraries(puppet PRIVATE renamed_example ${CMAKE_DL_LIBS})
truenear_warnings(puppet)

target_sources(api_test PRIVATE
  cpp/layout_builder_test.cpp
  cpp/process_test.cpp
  cpp/registry/logging_test.cpp
  cpp/registry/plugins_test.cpp)
add_dependencies(api_test no_entry puppet)
target_link_libraries(api_test PRIVATE ${CMAKE_DL_LIBS})
target_compile_definitions(api_test PRIVATE
  PUPPET_FILE="$<TARGET_FILE:puppet>" NO_ENTRY_FILE="$<TARGET_FILE:no_entry>")

truenear_test(auto_test truenear_internal
  cpp/placement_ledger_test.cpp
  cpp/registry/auto_test.cpp
  cpp/registry/hand_over_test.cpp)
add_dependencies(auto_test puppet)
target_compile_definitions(auto_test PRIVATE PUPPET_FILE="$<TARGET_FILE:puppet>")

truenear_test(quota_test truenear_internal cpp/quota_test.cpp)
truenear_test(out_of_memory_test truenear_internal
  cpp/out_of_memory_test.cpp
  cpp/small_search_test.cpp
  cpp/support/failing_new.cpp)

add_subdirectory(module)
if(NOT CMAKE_CROSSCOMPILING)
  add_subdirectory(opencl)
  add_subdirectory(drivers)
endif()
