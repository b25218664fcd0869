add_library(truenear_kernel_emulator STATIC emulator.cpp fiber.cpp group.cpp instructions.cpp)
target_include_directories(truenear_kernel_emulator
  PUBLIC ${PROJECT_SOURCE_DIR}/tests PRIVATE ${PROJECT_SOURCE_DIR}/backends)
truenear_warnings(truenear_kernel_emulator)
# Whole suites run on it, so it is always optimised. Neither ThreadSanitizer nor a shadow stack can
# follow its fibers, each of which stays on one thread.
target_compile_options(truenear_kernel_emulator PRIVATE -O3 -fno-sanitize=thread -fno-strict-aliasing
  -Wno-unknown-pragmas $<$<STREQUAL:${CMAKE_SYSTEM_PROCESSOR},x86_64>:-fcf-protection=none>)
set_source_files_properties(emulator.cpp PROPERTIES COMPILE_OPTIONS -Wno-unused-parameter)

truenear_test(kernels_test truenear_internal emulated_driver.cpp kernels_test.cpp)
target_link_libraries(kernels_test PRIVATE truenear_kernel_emulator truenear_gpu_host)
