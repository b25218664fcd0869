// What we use of HIP and rocBLAS, from ROCm 5 to 7.
#pragma once

#include "cuda/family/calls.hpp"

namespace truenear::rocm {

using cuda_family::Call;
using cuda_family::Status;

inline constexpr cuda_family::DriverCalls kDriverCalls{
    .initialise = {"hipInit"},
    .count_devices = {"hipGetDeviceCount"},
    .measure_memory = {"hipMemGetInfo"},
    .allocate = {"hipMalloc"},
    .free = {"hipFree"},
    .allocate_pinned = {"hipHostMalloc"},
    .free_pinned = {"hipHostFree"},
    .create_stream = {"hipStreamCreateWithFlags"},
    .destroy_stream = {"hipStreamDestroy"},
    .synchronise = {"hipStreamSynchronize"},
    .upload = {"hipMemcpyHtoDAsync"},
    .download = {"hipMemcpyDtoHAsync"},
    .load_module = {"hipModuleLoadData"},
    .unload_module = {"hipModuleUnload"},
    .find_kernel = {"hipModuleGetFunction"},
    .launch = {"hipModuleLaunchKernel"},
    .exchange_capture_mode = {"hipThreadExchangeStreamCaptureMode"},
};

struct DeviceCalls {
  Call<const char*(Status status)> error_name{"hipGetErrorName"};
  Call<Status()> take_last_error{"hipGetLastError"};
  Call<Status(int* device)> current_device{"hipGetDevice"};
  Call<Status(int device)> select_device{"hipSetDevice"};

  void bind(const core::SharedLibrary& library) {
    bind_calls(library, error_name, take_last_error, current_device, select_device);
  }
};

// Offsets into hipDeviceProp_t, the only place that names a device's processor. ROCm 6 rearranged
// it under a new symbol, so the symbol tells the layout. Nothing tells the numbering of the device
// attributes, which has changed too, so we use none.
struct PropertyLayout {
  Call<Status(void* properties, int device)> read;
  size_t name;              // char[256]
  size_t processor;         // char[256], such as "gfx90a:sramecc+:xnack-"
  size_t memory_bytes;      // size_t
  size_t memory_kilohertz;  // int
  size_t memory_bus_bits;   // int
  size_t is_integrated;     // int
};

inline constexpr PropertyLayout kRocm5Properties{
    {"hipGetDeviceProperties"}, 0, 396, 256, 312, 316, 652};
inline constexpr PropertyLayout kRocm6Properties{
    {"hipGetDevicePropertiesR0600"}, 0, 1160, 288, 608, 612, 396};
inline constexpr size_t kPropertyTextBytes = 256;
inline constexpr size_t kRoomForProperties = 4096;

inline constexpr cuda_family::Blas kRocblas{
    .status_name = {"rocblas_status_to_string"},
    .create = {"rocblas_create_handle"},
    .destroy = {"rocblas_destroy_handle"},
    .set_stream = {"rocblas_set_stream"},
    .sgemm = {"rocblas_sgemm"},
    .as_is = 111,
    .transposed = 112,
    .out_of_memory = 5,
};

}  // namespace truenear::rocm
