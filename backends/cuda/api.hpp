// What we use of CUDA's driver API and cuBLAS. The headers map many names to _v2 symbols; the
// plain symbols that the libraries also export take 32-bit addresses and sizes.
#pragma once

#include "cuda/family/calls.hpp"

namespace truenear::cuda {

using cuda_family::Call;
using cuda_family::Handle;
using cuda_family::Status;

inline constexpr cuda_family::DriverCalls kDriverCalls{
    .initialise = {"cuInit"},
    .count_devices = {"cuDeviceGetCount"},
    .measure_memory = {"cuMemGetInfo_v2"},
    .allocate = {"cuMemAlloc_v2"},
    .free = {"cuMemFree_v2"},
    .allocate_pinned = {"cuMemHostAlloc"},
    .free_pinned = {"cuMemFreeHost"},
    .create_stream = {"cuStreamCreate"},
    .destroy_stream = {"cuStreamDestroy_v2"},
    .synchronise = {"cuStreamSynchronize"},
    .upload = {"cuMemcpyHtoDAsync_v2"},
    .download = {"cuMemcpyDtoHAsync_v2"},
    .load_module = {"cuModuleLoadData"},
    .unload_module = {"cuModuleUnload"},
    .find_kernel = {"cuModuleGetFunction"},
    .launch = {"cuLaunchKernel"},
    .exchange_capture_mode = {"cuThreadExchangeStreamCaptureMode"},
};

struct DeviceCalls {
  Call<Status(Status status, const char** name)> error_name{"cuGetErrorName"};
  Call<Status(int* version)> driver_version{"cuDriverGetVersion"};
  Call<Status(int* device, int index)> device_at{"cuDeviceGet"};
  Call<Status(char* name, int room, int device)> name{"cuDeviceGetName"};
  Call<Status(size_t* bytes, int device)> total_memory{"cuDeviceTotalMem_v2"};
  Call<Status(int* value, int attribute, int device)> attribute{"cuDeviceGetAttribute"};
  Call<Status(Handle* context, int device)> retain_primary{"cuDevicePrimaryCtxRetain"};
  Call<Status(int device)> release_primary{"cuDevicePrimaryCtxRelease_v2"};
  Call<Status(Handle context)> push_context{"cuCtxPushCurrent_v2"};
  Call<Status(Handle* context)> pop_context{"cuCtxPopCurrent_v2"};

  void bind(const core::SharedLibrary& library) {
    bind_calls(library, error_name, driver_version, device_at, name, total_memory, attribute,
               retain_primary, release_primary, push_context, pop_context);
  }
};

inline constexpr int kIsIntegrated = 18;
inline constexpr int kMemoryKilohertz = 36;
inline constexpr int kMemoryBusBits = 37;
inline constexpr int kCapabilityMajor = 75;
inline constexpr int kCapabilityMinor = 76;

inline constexpr cuda_family::Blas kCublas{
    .status_name = {"cublasGetStatusName"},
    .create = {"cublasCreate_v2"},
    .destroy = {"cublasDestroy_v2"},
    .set_stream = {"cublasSetStream_v2"},
    .sgemm = {"cublasSgemm_v2"},
    .set_math_mode = {"cublasSetMathMode"},
    // Pedantic: in the default mode, environment variables can switch on TF32 or emulation.
    .true_float_mode = 2,
    .as_is = 0,
    .transposed = 1,
    .out_of_memory = 3,
};

}  // namespace truenear::cuda
