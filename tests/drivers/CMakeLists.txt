# Our declarations against the vendors' headers, each in a file of its own.
truenear_test(declarations_test truenear_base declarations/cuda_test.cpp declarations/rocm_test.cpp)
target_include_directories(declarations_test PRIVATE ..)
target_compile_definitions(declarations_test PRIVATE
  __HIP_PLATFORM_AMD__ __HIP_DISABLE_CPP_FUNCTIONS__)
function(truenear_use_header vendor header)
  find_path(TRUENEAR_${vendor}_HEADERS ${header} PATH_SUFFIXES include
            PATHS ENV CUDA_HOME ENV ROCM_PATH /usr/local/cuda /opt/rocm)
  if(TRUENEAR_${vendor}_HEADERS)
    target_include_directories(declarations_test SYSTEM PRIVATE ${TRUENEAR_${vendor}_HEADERS})
    target_compile_definitions(declarations_test PRIVATE HAS_${vendor}_HEADER)
  endif()
endfunction()
truenear_use_header(CUDA cuda.h)
truenear_use_header(CUBLAS cublas_v2.h)
truenear_use_header(HIP hip/hip_runtime_api.h)
truenear_use_header(ROCBLAS rocblas/rocblas.h)

truenear_inner_library(simulated_machine OBJECT
  simulator/blas.cpp
  simulator/calls.cpp
  simulator/code_formats.cpp
  simulator/compilers.cpp
  simulator/kernels.cpp
  simulator/memory.cpp
  simulator/streams.cpp)
target_link_libraries(simulated_machine PUBLIC truenear_kernel_emulator Threads::Threads)

# Where rocBLAS keeps its kernels, beside the library. Only the files' names matter.
set(rocblas_kernels ${CMAKE_CURRENT_BINARY_DIR}/rocblas/library)
foreach(processor gfx90a gfx1030)
  file(WRITE ${rocblas_kernels}/TensileLibrary_lazy_${processor}.dat "")
endforeach()

truenear_inner_library(simulated_cuda MODULE simulator/cuda.cpp)
truenear_inner_library(simulated_rocm MODULE simulator/hip.cpp)
truenear_inner_library(simulated_rocm5 MODULE simulator/hip.cpp)
target_compile_definitions(simulated_rocm5 PRIVATE SIMULATE_ROCM5)

# It holds the library's code, so that it can replace the stopwatch of "auto".
truenear_test_program(driver_test truenear_internal auto_test.cpp compilers_test.cpp driver_test.cpp)
target_compile_definitions(driver_test PRIVATE PLUGIN_FOLDER="$<TARGET_FILE_DIR:truenear-cuda>")
foreach(major 12 13)
  truenear_inner_library(simulated_nvrtc${major} SHARED simulator/compilers.cpp)
  target_include_directories(simulated_nvrtc${major} PRIVATE ..)
  target_compile_definitions(simulated_nvrtc${major} PRIVATE SIMULATE_NVRTC${major})
  set_target_properties(simulated_nvrtc${major} PROPERTIES
    OUTPUT_NAME nvrtc SOVERSION ${major} LIBRARY_OUTPUT_DIRECTORY nvrtc${major})
  target_compile_definitions(driver_test PRIVATE
    NVRTC_${major}_FILE="$<TARGET_FILE:simulated_nvrtc${major}>")
  add_dependencies(driver_test simulated_nvrtc${major})
endforeach()
target_include_directories(driver_test PRIVATE ..)
target_link_libraries(driver_test PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(driver_test truenear-cuda truenear-rocm)
foreach(simulator simulated_cuda simulated_rocm simulated_rocm5)
  target_link_libraries(${simulator} PRIVATE simulated_machine)
  target_compile_definitions(${simulator} PRIVATE ROCBLAS_KERNEL_FOLDER="${rocblas_kernels}")
  add_dependencies(driver_test ${simulator})
endforeach()

# Runs a test program with one vendor's libraries simulated and the other's hidden. Further
# arguments are environment variables.
function(truenear_simulated_test name simulator program filter)
  set(file $<TARGET_FILE:simulated_${simulator}>)
  if(simulator STREQUAL "cuda")
    set(environment TRUENEAR_TEST_REQUIRE=cuda TRUENEAR_HIP_LIBRARY=hidden
        TRUENEAR_CUDA_LIBRARY=${file} TRUENEAR_CUBLAS_LIBRARY=${file})
  else()
    set(environment TRUENEAR_TEST_REQUIRE=rocm TRUENEAR_CUDA_LIBRARY=hidden
        TRUENEAR_HIP_LIBRARY=${file} TRUENEAR_ROCBLAS_LIBRARY=${file})
  endif()
  # What the simulated compilers make must never reach the user's cache.
  list(APPEND environment TRUENEAR_NVRTC_LIBRARY=${file} TRUENEAR_HIPRTC_LIBRARY=${file}
       TRUENEAR_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache TRUENEAR_TEST_SIMULATOR=${file} ${ARGN})
  add_test(NAME ${name} COMMAND ${program} --gtest_brief=1 --gtest_filter=${filter})
  set_tests_properties(${name} PROPERTIES TIMEOUT 3600 ENVIRONMENT "${environment}"
    FAIL_REGULAR_EXPRESSION "driver misuse in ; 0 tests from")
endfunction()

set(lengthy *.Exact*:*.LargeOffset*:*.SameBits*:*.ScoresAreAccurate*:*.ScoresAreWhole*)
set(not_for_cuda *.RocmOnly*)
set(not_for_rocm *.CudaOnly*)
foreach(backend cuda rocm)
  truenear_simulated_test(simulated_${backend}_driver ${backend} driver_test
                          -*FirstUse:${not_for_${backend}})
  truenear_simulated_test(simulated_${backend}_first_use ${backend} driver_test *FirstUse)
  set_tests_properties(simulated_${backend}_first_use PROPERTIES LABELS slow)
  foreach(memory resident streamed)
    set(limit "")
    if(memory STREQUAL "streamed")
      set(limit TRUENEAR_DEVICE_MEMORY=0)
    endif()
    set(name simulated_${backend}_${memory})
    truenear_simulated_test(${name}_quick ${backend} conformance_test */${backend}-${lengthy} ${limit})
    truenear_simulated_test(${name}_whole ${backend} conformance_test */${backend} ${limit})
    set_tests_properties(${name}_whole PROPERTIES LABELS slow)
  endforeach()
endforeach()
truenear_simulated_test(simulated_rocm5_driver rocm5 driver_test *.ListsAndUses*:*.AutoGallery*)

# Each folder has the simulated CBLAS under one name, and empty files that hide the names before it.
truenear_inner_library(simulated_cblas MODULE simulator/cblas.cpp)
target_include_directories(simulated_cblas PRIVATE ..)
truenear_test_program(blas_test truenear::truenear blas_test.cpp)
target_link_libraries(blas_test PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(blas_test simulated_cblas truenear-blas)
foreach(name libmkl_rt.so.3 libblis-mt.so.5)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/only-${name})
  set(hidden libopenblas.so.0 libmkl_rt.so.3 libmkl_rt.so.2 libmkl_rt.so)
  list(REMOVE_ITEM hidden ${name})
  foreach(other IN LISTS hidden)
    file(WRITE ${folder}/${other} "")
  endforeach()
  add_custom_command(TARGET simulated_cblas POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:simulated_cblas> ${folder}/${name})
  add_test(NAME simulated_${name} COMMAND blas_test --gtest_brief=1)
  set_tests_properties(simulated_${name} PROPERTIES
    ENVIRONMENT "LD_LIBRARY_PATH=${folder};TRUENEAR_TEST_BLAS=${name}")
endforeach()
