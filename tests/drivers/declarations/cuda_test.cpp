#include "cuda/api.hpp"
#include "cuda/family/resources.hpp"
#include "drivers/declarations/same_abi.hpp"

#ifdef HAS_CUDA_HEADER
#include <cuda.h>
#endif
#ifdef HAS_CUBLAS_HEADER
#include <cublas_v2.h>
#endif

namespace truenear::cuda {
namespace {

TEST(Declarations, ComparisonTellsSignaturesApart) {
  const auto& allocate = kDriverCalls.allocate;
  EXPECT_TRUE(test::same_abi(allocate, static_cast<int (*)(void**, size_t)>(nullptr)));
  EXPECT_FALSE(test::same_abi(allocate, static_cast<int (*)(unsigned*, size_t)>(nullptr)));
  EXPECT_FALSE(test::same_abi(allocate, static_cast<int (*)(void**, unsigned)>(nullptr)));
  EXPECT_FALSE(test::same_abi(allocate, static_cast<int (*)(void**)>(nullptr)));
}

TEST(Declarations, MatchCuda) {
#ifdef HAS_CUDA_HEADER
  EXPECT_DECLARED(kDriverCalls.initialise, cuInit);
  EXPECT_DECLARED(kDriverCalls.count_devices, cuDeviceGetCount);
  EXPECT_DECLARED(kDriverCalls.measure_memory, cuMemGetInfo);
  EXPECT_DECLARED(kDriverCalls.allocate, cuMemAlloc);
  EXPECT_DECLARED(kDriverCalls.free, cuMemFree);
  EXPECT_DECLARED(kDriverCalls.allocate_pinned, cuMemHostAlloc);
  EXPECT_DECLARED(kDriverCalls.free_pinned, cuMemFreeHost);
  EXPECT_DECLARED(kDriverCalls.create_stream, cuStreamCreate);
  EXPECT_DECLARED(kDriverCalls.destroy_stream, cuStreamDestroy);
  EXPECT_DECLARED(kDriverCalls.synchronise, cuStreamSynchronize);
  EXPECT_DECLARED(kDriverCalls.upload, cuMemcpyHtoDAsync);
  EXPECT_DECLARED(kDriverCalls.download, cuMemcpyDtoHAsync);
  EXPECT_DECLARED(kDriverCalls.load_module, cuModuleLoadData);
  EXPECT_DECLARED(kDriverCalls.unload_module, cuModuleUnload);
  EXPECT_DECLARED(kDriverCalls.find_kernel, cuModuleGetFunction);
  EXPECT_DECLARED(kDriverCalls.launch, cuLaunchKernel);
  EXPECT_DECLARED(kDriverCalls.exchange_capture_mode, cuThreadExchangeStreamCaptureMode);

  const DeviceCalls calls;
  EXPECT_DECLARED(calls.error_name, cuGetErrorName);
  EXPECT_DECLARED(calls.driver_version, cuDriverGetVersion);
  EXPECT_DECLARED(calls.device_at, cuDeviceGet);
  EXPECT_DECLARED(calls.name, cuDeviceGetName);
  EXPECT_DECLARED(calls.total_memory, cuDeviceTotalMem);
  EXPECT_DECLARED(calls.attribute, cuDeviceGetAttribute);
  EXPECT_DECLARED(calls.retain_primary, cuDevicePrimaryCtxRetain);
  EXPECT_DECLARED(calls.release_primary, cuDevicePrimaryCtxRelease);
  EXPECT_DECLARED(calls.push_context, cuCtxPushCurrent);
  EXPECT_DECLARED(calls.pop_context, cuCtxPopCurrent);

  EXPECT_EQ(cuda_family::kSuccess, CUDA_SUCCESS);
  EXPECT_EQ(cuda_family::kOutOfMemory, CUDA_ERROR_OUT_OF_MEMORY);
  EXPECT_EQ(cuda_family::kNonBlockingStream, CU_STREAM_NON_BLOCKING);
  EXPECT_EQ(cuda_family::kRelaxedCapture, CU_STREAM_CAPTURE_MODE_RELAXED);
  const std::array<Status, 4> misfits{CUDA_ERROR_INVALID_IMAGE, CUDA_ERROR_NO_BINARY_FOR_GPU,
                                      CUDA_ERROR_INVALID_PTX, CUDA_ERROR_UNSUPPORTED_PTX_VERSION};
  EXPECT_EQ(cuda_family::kMisfits, misfits);
  EXPECT_EQ(kIsIntegrated, CU_DEVICE_ATTRIBUTE_INTEGRATED);
  EXPECT_EQ(kMemoryKilohertz, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE);
  EXPECT_EQ(kMemoryBusBits, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH);
  EXPECT_EQ(kCapabilityMajor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  EXPECT_EQ(kCapabilityMinor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
#else
  GTEST_SKIP() << "cuda.h is not installed";
#endif
}

TEST(Declarations, MatchCublas) {
#ifdef HAS_CUBLAS_HEADER
  EXPECT_DECLARED(kCublas.status_name, cublasGetStatusName);
  EXPECT_DECLARED(kCublas.create, cublasCreate);
  EXPECT_DECLARED(kCublas.destroy, cublasDestroy);
  EXPECT_DECLARED(kCublas.set_stream, cublasSetStream);
  EXPECT_DECLARED(kCublas.set_math_mode, cublasSetMathMode);
  EXPECT_DECLARED(kCublas.sgemm, cublasSgemm);
  EXPECT_EQ(cuda_family::kSuccess, CUBLAS_STATUS_SUCCESS);
  EXPECT_EQ(kCublas.out_of_memory, CUBLAS_STATUS_ALLOC_FAILED);
  EXPECT_EQ(kCublas.true_float_mode, CUBLAS_PEDANTIC_MATH);
  EXPECT_EQ(kCublas.as_is, CUBLAS_OP_N);
  EXPECT_EQ(kCublas.transposed, CUBLAS_OP_T);
#else
  GTEST_SKIP() << "cublas_v2.h is not installed";
#endif
}

}  // namespace
}  // namespace truenear::cuda
