#include "drivers/declarations/same_abi.hpp"
#include "rocm/api.hpp"

#ifdef HAS_HIP_HEADER
#include <hip/hip_runtime_api.h>
#endif
#ifdef HAS_ROCBLAS_HEADER
#include <rocblas/rocblas.h>
#endif

namespace truenear::rocm {
namespace {

TEST(Declarations, MatchHip) {
#ifdef HAS_HIP_HEADER
  EXPECT_DECLARED(kDriverCalls.initialise, hipInit);
  EXPECT_DECLARED(kDriverCalls.count_devices, hipGetDeviceCount);
  EXPECT_DECLARED(kDriverCalls.measure_memory, hipMemGetInfo);
  EXPECT_DECLARED(kDriverCalls.allocate, hipMalloc);
  EXPECT_DECLARED(kDriverCalls.free, hipFree);
  EXPECT_DECLARED(kDriverCalls.allocate_pinned, hipHostMalloc);
  EXPECT_DECLARED(kDriverCalls.free_pinned, hipHostFree);
  EXPECT_DECLARED(kDriverCalls.create_stream, hipStreamCreateWithFlags);
  EXPECT_DECLARED(kDriverCalls.destroy_stream, hipStreamDestroy);
  EXPECT_DECLARED(kDriverCalls.synchronise, hipStreamSynchronize);
  EXPECT_DECLARED(kDriverCalls.upload, hipMemcpyHtoDAsync);
  EXPECT_DECLARED(kDriverCalls.download, hipMemcpyDtoHAsync);
  EXPECT_DECLARED(kDriverCalls.load_module, hipModuleLoadData);
  EXPECT_DECLARED(kDriverCalls.unload_module, hipModuleUnload);
  EXPECT_DECLARED(kDriverCalls.find_kernel, hipModuleGetFunction);
  EXPECT_DECLARED(kDriverCalls.launch, hipModuleLaunchKernel);
  EXPECT_DECLARED(kDriverCalls.exchange_capture_mode, hipThreadExchangeStreamCaptureMode);
  EXPECT_EQ(cuda_family::kRelaxedCapture, hipStreamCaptureModeRelaxed);

  const DeviceCalls calls;
  EXPECT_DECLARED(calls.error_name, hipGetErrorName);
  EXPECT_DECLARED(calls.take_last_error, hipGetLastError);
  EXPECT_DECLARED(calls.current_device, hipGetDevice);
  EXPECT_DECLARED(calls.select_device, hipSetDevice);

  EXPECT_EQ(cuda_family::kSuccess, hipSuccess);
  EXPECT_EQ(cuda_family::kOutOfMemory, hipErrorOutOfMemory);
  EXPECT_EQ(cuda_family::kNonBlockingStream, unsigned{hipStreamNonBlocking});

  const PropertyLayout& layout = HIP_VERSION_MAJOR >= 6 ? kRocm6Properties : kRocm5Properties;
  EXPECT_DECLARED(layout.read, hipGetDeviceProperties);
  EXPECT_EQ(layout.name, offsetof(hipDeviceProp_t, name));
  EXPECT_EQ(layout.processor, offsetof(hipDeviceProp_t, gcnArchName));
  EXPECT_EQ(layout.memory_bytes, offsetof(hipDeviceProp_t, totalGlobalMem));
  EXPECT_EQ(layout.memory_kilohertz, offsetof(hipDeviceProp_t, memoryClockRate));
  EXPECT_EQ(layout.memory_bus_bits, offsetof(hipDeviceProp_t, memoryBusWidth));
  EXPECT_EQ(layout.is_integrated, offsetof(hipDeviceProp_t, integrated));
  EXPECT_EQ(kPropertyTextBytes, sizeof(hipDeviceProp_t::gcnArchName));
  EXPECT_GE(kRoomForProperties, sizeof(hipDeviceProp_t));
#else
  GTEST_SKIP() << "hip/hip_runtime_api.h is not installed";
#endif
}

TEST(Declarations, MatchRocblas) {
#ifdef HAS_ROCBLAS_HEADER
  EXPECT_DECLARED(kRocblas.status_name, rocblas_status_to_string);
  EXPECT_DECLARED(kRocblas.create, rocblas_create_handle);
  EXPECT_DECLARED(kRocblas.destroy, rocblas_destroy_handle);
  EXPECT_DECLARED(kRocblas.set_stream, rocblas_set_stream);
  EXPECT_DECLARED(kRocblas.sgemm, rocblas_sgemm);
  EXPECT_EQ(cuda_family::kSuccess, rocblas_status_success);
  EXPECT_EQ(kRocblas.out_of_memory, rocblas_status_memory_error);
  EXPECT_EQ(kRocblas.as_is, rocblas_operation_none);
  EXPECT_EQ(kRocblas.transposed, rocblas_operation_transpose);
#else
  GTEST_SKIP() << "rocblas/rocblas.h is not installed";
#endif
}

}  // namespace
}  // namespace truenear::rocm
