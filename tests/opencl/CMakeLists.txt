truenear_test(opencl_declarations_test truenear_base declarations_test.cpp)

# Oclgrind simulates a device and reports races, stray accesses and misuse of the API, but does not
# change the exit status. The self-check alone launches every kernel.
find_program(OCLGRIND oclgrind)
# Its launcher preloads this, which would not reach a program that opens the OpenCL loader by name.
find_library(OCLGRIND_RUNTIME oclgrind-rt PATH_SUFFIXES oclgrind)
if(OCLGRIND AND OCLGRIND_RUNTIME AND NOT TRUENEAR_SANITIZE)
  # Inlining gives the scan kernels llvm.experimental.noalias.scope.decl, which it cannot run.
  add_test(NAME oclgrind
    COMMAND ${OCLGRIND} --data-races --uniform-writes --check-api --build-options -fno-inline
            $<TARGET_FILE:conformance_test>
            --gtest_brief=1 "--gtest_filter=*RunsWhatWasAskedFor/opencl")
  set_tests_properties(oclgrind PROPERTIES LABELS slow TIMEOUT 1800
    ENVIRONMENT "TRUENEAR_TEST_REQUIRE=opencl;TRUENEAR_OPENCL_LIBRARY=${OCLGRIND_RUNTIME};TRUENEAR_HIP_LIBRARY=hidden"
    FAIL_REGULAR_EXPRESSION "data race;Invalid (read|write);divergence;Oclgrind - ;0 tests from")
elseif(NOT TRUENEAR_SANITIZE)
  add_test(NAME oclgrind COMMAND ${CMAKE_COMMAND} -E echo "skipped: Oclgrind is not installed")
  set_tests_properties(oclgrind PROPERTIES LABELS slow SKIP_REGULAR_EXPRESSION "skipped: ")
endif()
