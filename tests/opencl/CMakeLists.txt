truenear_test(opencl_declarations_test truenear_base declarations_test.cpp)

# Oclgrind simulates a device and reports races, stray accesses and misuse of the API, but does not
# change the exit status. The self-check alone launches every kernel.
find_program(OCLGRIND oclgrind)
if(OCLGRIND AND NOT TRUENEAR_SANITIZE)
  add_test(NAME oclgrind
    COMMAND ${OCLGRIND} --data-races --uniform-writes --check-api $<TARGET_FILE:conformance_test>
            --gtest_brief=1 "--gtest_filter=*RunsWhatWasAskedFor/opencl")
  set_tests_properties(oclgrind PROPERTIES LABELS slow TIMEOUT 1800
    ENVIRONMENT TRUENEAR_TEST_REQUIRE=opencl
    FAIL_REGULAR_EXPRESSION "data race;Invalid (read|write);divergence;Oclgrind - ;0 tests from")
elseif(NOT TRUENEAR_SANITIZE)
  add_test(NAME oclgrind COMMAND ${CMAKE_COMMAND} -E echo "skipped: Oclgrind is not installed")
  set_tests_properties(oclgrind PROPERTIES LABELS slow SKIP_REGULAR_EXPRESSION "skipped: ")
endif()
