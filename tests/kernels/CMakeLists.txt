add_library(scan_tests OBJECT scan_test.cpp)
truenear_test_code(scan_tests)
target_link_libraries(scan_tests PRIVATE truenear_base)
target_compile_options(scan_tests PRIVATE -O1)

truenear_test_program(cpu_kernels_test truenear_internal isa_test.cpp $<TARGET_OBJECTS:scan_tests>)

# Runs these tests of one instruction set. The rest of the arguments are the command.
function(truenear_kernel_test name isa tests)
  string(REPLACE "-" "_" configuration cpu_${isa})
  list(TRANSFORM tests REPLACE "(.+)" "*\\1*/${configuration}")
  list(JOIN tests ":" filter)
  add_test(NAME ${name} COMMAND ${ARGN} --gtest_brief=1 --gtest_filter=${filter})
  set_tests_properties(${name} PROPERTIES TIMEOUT 3600 FAIL_REGULAR_EXPRESSION " 0 tests from")
endfunction()

set(end_to_end RunsWhatWasAskedFor Golden ExactOnHurtfulData ExactAtEveryEdge ExactInTheLargest
    Layouts.AreBuiltAndScanned)

if(CMAKE_CROSSCOMPILING_EMULATOR MATCHES "qemu-aarch64")
  # Each model of CPU must get its own kernel, and would die of a later one's instructions.
  set(models cortex-a72 neoverse-n1 max)
  set(best_isas portable neon-dotprod neon-i8mm)
  foreach(model isa IN ZIP_LISTS models best_isas)
    set(qemu ${CMAKE_CROSSCOMPILING_EMULATOR} -cpu ${model})
    add_test(NAME arm_kernels_${model} COMMAND ${qemu} $<TARGET_FILE:cpu_kernels_test> --gtest_brief=1)
    set_tests_properties(arm_kernels_${model} PROPERTIES ENVIRONMENT TRUENEAR_TEST_BEST_ISA=${isa})
    truenear_kernel_test(arm_conformance_${model} ${isa} "${end_to_end}"
                         ${qemu} $<TARGET_FILE:conformance_test>)
    set_tests_properties(arm_conformance_${model} PROPERTIES ENVIRONMENT TRUENEAR_TEST_REQUIRE=cpu)
  endforeach()
  # scores() is the same code on all of them.
  truenear_kernel_test(arm_scores portable Scores
    ${CMAKE_CROSSCOMPILING_EMULATOR} -cpu cortex-a72 $<TARGET_FILE:conformance_test>)
  return()
endif()

add_test(NAME cpu_kernels_test COMMAND cpu_kernels_test --gtest_brief=1)

if(CMAKE_CROSSCOMPILING OR NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  return()
endif()
find_path(SIMDE_INCLUDE_DIR simde/x86/avx512/dpbusd.h)
if(NOT SIMDE_INCLUDE_DIR)
  add_test(NAME simde COMMAND ${CMAKE_COMMAND} -E echo "cannot run here: SIMDe is not installed")
  set_tests_properties(simde PROPERTIES SKIP_REGULAR_EXPRESSION "cannot run here: ")
  return()
endif()

# The linker takes these objects in place of the static library's own.
truenear_inner_library(simde_kernels OBJECT
  ${PROJECT_SOURCE_DIR}/backends/cpu/avx512_vnni/scan.cpp
  ${PROJECT_SOURCE_DIR}/backends/cpu/avx_vnni/scan.cpp)
target_include_directories(simde_kernels SYSTEM PRIVATE ${SIMDE_INCLUDE_DIR})
target_compile_options(simde_kernels PRIVATE
  -O1 -mavx2 -mfma -Wno-psabi -include ${CMAKE_CURRENT_SOURCE_DIR}/simde/prelude.hpp)
truenear_test_program(simde_test truenear_internal simde/cpu_report.cpp simde/sums.cpp
  $<TARGET_OBJECTS:simde_kernels> $<TARGET_OBJECTS:scan_tests> $<TARGET_OBJECTS:conformance_tests>)
foreach(isa avx-vnni avx512-vnni)
  truenear_kernel_test(simde_${isa} ${isa} "Scan.;${end_to_end}" simde_test)
  set_tests_properties(simde_${isa} PROPERTIES SKIP_REGULAR_EXPRESSION "cannot run here: ")
endforeach()
