# The GPU back ends hold the same codes as cpu, and so link to its code too.
truenear_inner_library(truenear_codes STATIC
  codes/frame.cpp
  cpu/avx2/multiply.cpp
  cpu/avx2/multiply_narrow.cpp
  cpu/avx2/scan.cpp
  cpu/avx512_vnni/multiply.cpp
  cpu/avx512_vnni/scan.cpp
  cpu/avx_vnni/scan.cpp
  cpu/basis.cpp
  cpu/coded_queries.cpp
  cpu/kernel.cpp
  cpu/layout/build.cpp
  cpu/layout/fit.cpp
  cpu/layout/order.cpp
  cpu/neon_dotprod/scan.cpp
  cpu/neon_i8mm/scan.cpp
  cpu/pacer.cpp
  cpu/portable/multiply.cpp
  cpu/portable/scan.cpp
  cpu/query_ball.cpp
  cpu/rotation.cpp
  cpu/row_coder.cpp
  cpu/scanner.cpp
  cpu/screen.cpp
  cpu/segment.cpp
  cpu/selection.cpp
  cpu/session.cpp
  cpu/suggest.cpp
  gpu/query_coder.cpp)
target_link_libraries(truenear_codes PUBLIC truenear_base)

truenear_inner_library(truenear_builtin_backends OBJECT
  bits/backend.cpp bits/kernel.cpp cpu/audit.cpp cpu/backend.cpp cpu/stored_form.cpp reference/backend.cpp)

# The bounds hold with fused arithmetic too, and nothing in these files is part of a score.
set_source_files_properties(cpu/coded_queries.cpp cpu/layout/fit.cpp
  cpu/layout/order.cpp cpu/query_ball.cpp cpu/rotation.cpp cpu/row_coder.cpp cpu/screen.cpp
  gpu/query_coder.cpp
  PROPERTIES
  COMPILE_OPTIONS "${TRUENEAR_FUSED_MATH};${TRUENEAR_QUIET_MATH}")

# Builds libtruenear-NAME.so, or .dll, beside the library, where the registry looks for it.
function(truenear_plugin name)
  truenear_inner_library(truenear-${name} MODULE ${ARGN})
  set_target_properties(truenear-${name} PROPERTIES
    PREFIX lib LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/src)
  set_property(GLOBAL APPEND PROPERTY TRUENEAR_PLUGINS truenear-${name})
endfunction()

truenear_inner_library(truenear_blas_code STATIC blas/backend.cpp blas/cblas.cpp)
target_link_libraries(truenear_blas_code PUBLIC truenear_base)
truenear_plugin(blas blas/entry.cpp)
target_link_libraries(truenear-blas PRIVATE truenear_blas_code)

# An object library, so that a plug-in exports the entry point though nothing in it calls that.
truenear_inner_library(truenear_gpu_host OBJECT
  gpu/dense_rows.cpp
  gpu/entry.cpp
  gpu/fork_guard.cpp
  gpu/kernel_check.cpp
  gpu/kernel_set.cpp
  gpu/lane.cpp
  gpu/residency.cpp
  gpu/runtime.cpp
  gpu/scanner.cpp
  gpu/segment.cpp
  gpu/session.cpp
  gpu/tile_table.cpp
  gpu/trip.cpp)
target_link_libraries(truenear_gpu_host PUBLIC truenear_module_code truenear_codes truenear_base)

# The shared host over one vendor's driver, and the module of kernels that goes beside it.
function(truenear_gpu_plugin name module_target)
  truenear_plugin(${name} ${ARGN})
  target_link_libraries(truenear-${name} PRIVATE truenear_gpu_host)
  truenear_plugin_module(${name} ${module_target})
endfunction()

truenear_gpu_plugin(opencl opencl opencl/api.cpp opencl/device.cpp opencl/driver.cpp)
add_subdirectory(cuda)
add_subdirectory(rocm)
