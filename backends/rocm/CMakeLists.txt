truenear_gpu_plugin(rocm hip driver.cpp libraries.cpp)
target_link_libraries(truenear-rocm PRIVATE truenear_cuda_family)
