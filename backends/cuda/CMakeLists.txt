# HIP copies CUDA's driver API, so the rocm plug-in is built on this library too.
truenear_inner_library(truenear_cuda_family STATIC
  family/blas_handle.cpp
  family/context.cpp
  family/runtime.cpp
  family/stream.cpp)
target_link_libraries(truenear_cuda_family PUBLIC truenear_base)

truenear_gpu_plugin(cuda cuda driver.cpp)
target_link_libraries(truenear-cuda PRIVATE truenear_cuda_family)
