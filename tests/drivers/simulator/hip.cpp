// libamdhip64 and rocBLAS in one library: of ROCm 5 if SIMULATE_ROCM5 is defined, or else of 6
// and 7.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <utility>

#include "drivers/simulator/blas.hpp"
#include "drivers/simulator/code_formats.hpp"

namespace truenear::simulator {
namespace {

constexpr int kCallersDevice = 1;
thread_local int selected_device = 0;
thread_local int last_error = kSuccess;

// HIP keeps a thread's last error until someone asks for it.
int remember(int error) {
  if (error != kSuccess) last_error = error;
  return error;
}

struct PropertyOffsets {
  size_t size, memory_bytes, memory_kilohertz, memory_bus_bits, is_integrated, processor;
};

int read_properties(const char* symbol, const PropertyOffsets& at, char* properties, int index) {
  return remember(vendor_call(symbol, CallKind::kHostOnly, [&] {
    const DeviceState& device = device_at(index);
    const auto put = [&](size_t offset, auto value) {
      std::memcpy(properties + offset, &value, sizeof(value));
    };
    std::memset(properties, 0x7F, at.size);
    std::snprintf(properties, 256, "Simulated GPU %d", index);
    std::snprintf(properties + at.processor, 256, "%s:sramecc+:xnack-", device.target.c_str());
    put(at.memory_bytes, device.memory_bytes);
    put(at.memory_kilohertz, 1'600'000);
    put(at.memory_bus_bits, 8192);
    put(at.is_integrated, 0);
  }));
}

int rocblas_status(int error) {
  if (error == kSuccess) return 0;
  return error == kOutOfMemory ? 5 : 6;
}

void abort_without_blas_kernels() {
  const char* chosen = std::getenv("ROCBLAS_TENSILE_LIBPATH");
  std::filesystem::path folder = chosen != nullptr ? chosen : ROCBLAS_KERNEL_FOLDER;
  const std::string& target = device_at(selected_device).target;
  if (exists(folder / (target + "-xnack-"))) folder /= target + "-xnack-";
  if (!exists(folder / ("TensileLibrary_lazy_" + target + ".dat"))) std::abort();
}

}  // namespace

const module::Kind kKind = module::Kind::kHip;

Control initial_control() {
  return {.devices = {{{"gfx90a"}, {"gfx1030"}}},
          .select_for_caller = [] { selected_device = kCallersDevice; },
          .is_callers_selected =
              [] { return selected_device == kCallersDevice && last_error == kSuccess; }};
}

int current_device() { return selected_device; }

bool code_fits(const char* code, const std::string& target) {
  require(hip_code_fits(code, target), "code that does not fit ends the process under ROCm 5");
  return true;
}

SIMULATED int hipInit(unsigned flags) {
  return remember(vendor_call(__func__, CallKind::kInitialise,
                              [&] { require(flags == 0, "the flags must be zero"); }));
}
SIMULATED const char* hipGetErrorName(int error) {
  return error == kOutOfMemory      ? "hipErrorOutOfMemory"
         : error == kIllegalAddress ? "hipErrorIllegalAddress"
                                    : "hipErrorUnknown";
}
SIMULATED int hipGetLastError() { return std::exchange(last_error, kSuccess); }
SIMULATED int hipGetDeviceCount(int* count) {
  return remember(vendor_call(__func__, CallKind::kHostOnly, [&] { *count = kDeviceCount; }));
}
SIMULATED int hipGetDeviceProperties(char* properties, int device) {
  return read_properties(__func__, {792, 256, 312, 316, 652, 396}, properties, device);
}
#ifndef SIMULATE_ROCM5
SIMULATED int hipGetDevicePropertiesR0600(char* properties, int device) {
  return read_properties(__func__, {1472, 288, 608, 612, 396, 1160}, properties, device);
}
#endif
SIMULATED int hipGetDevice(int* device) {
  return remember(vendor_call(__func__, CallKind::kHostOnly, [&] { *device = selected_device; }));
}
SIMULATED int hipSetDevice(int device) {
  return remember(vendor_call(__func__, CallKind::kHostOnly, [&] {
    device_at(device);
    selected_device = device;
  }));
}

SIMULATED int hipMemGetInfo(size_t* unused, size_t* total) {
  return remember(measure_memory(__func__, unused, total));
}
SIMULATED int hipMalloc(Address* address, size_t bytes) {
  return remember(allocate(__func__, address, bytes));
}
SIMULATED int hipFree(Address address) { return remember(free(__func__, address)); }
SIMULATED int hipHostMalloc(void** data, size_t bytes, unsigned flags) {
  return remember(allocate_pinned(__func__, data, bytes, flags));
}
SIMULATED int hipHostFree(void* data) { return remember(free_pinned(__func__, data)); }
SIMULATED int hipStreamCreateWithFlags(void** stream, unsigned flags) {
  return remember(create_stream(__func__, stream, flags));
}
SIMULATED int hipStreamDestroy(void* stream) { return remember(destroy_stream(__func__, stream)); }
SIMULATED int hipThreadExchangeStreamCaptureMode(int* mode) { return exchange_capture_mode(mode); }
SIMULATED int hipStreamSynchronize(void* stream) { return remember(synchronise(__func__, stream)); }
SIMULATED int hipMemcpyHtoDAsync(Address to, const void* from, size_t bytes, void* stream) {
  return remember(upload(__func__, to, from, bytes, stream));
}
SIMULATED int hipMemcpyDtoHAsync(void* to, Address from, size_t bytes, void* stream) {
  return remember(download(__func__, to, from, bytes, stream));
}
SIMULATED int hipModuleLoadData(void** module, const void* code) {
  return remember(load_module(__func__, module, code));
}
SIMULATED int hipModuleUnload(void* module) { return remember(unload_module(__func__, module)); }
SIMULATED int hipModuleGetFunction(void** kernel, void* module, const char* name) {
  return remember(find_kernel(__func__, kernel, module, name));
}
SIMULATED int hipModuleLaunchKernel(void* kernel, unsigned groups_x, unsigned groups_y,
                                    unsigned groups_z, unsigned threads_x, unsigned threads_y,
                                    unsigned threads_z, unsigned shared_bytes, void* stream,
                                    void** arguments, void** extra) {
  const std::array groups{groups_x, groups_y, groups_z};
  const std::array threads{threads_x, threads_y, threads_z};
  return remember(
      launch(__func__, {kernel, groups, threads, shared_bytes, stream, arguments, extra}));
}

SIMULATED const char* rocblas_status_to_string(int status) {
  return status == 5 ? "rocblas_status_memory_error" : "rocblas_status_internal_error";
}
SIMULATED int rocblas_create_handle(void** blas) {
  return rocblas_status(create_blas(__func__, blas, true));
}
SIMULATED int rocblas_destroy_handle(void* blas) {
  return rocblas_status(destroy_blas(__func__, blas));
}
SIMULATED int rocblas_set_stream(void* blas, void* stream) {
  return rocblas_status(set_blas_stream(__func__, blas, stream));
}
SIMULATED int rocblas_sgemm(void* blas, int left_operation, int right_operation, int rows,
                            int columns, int depth, const float* alpha, Address left,
                            int left_stride, Address right, int right_stride, const float* beta,
                            Address product, int product_stride) {
  abort_without_blas_kernels();
  return rocblas_status(
      sgemm(__func__, blas,
            {left_operation != 111, right_operation != 111, rows, columns, depth, *alpha, left,
             left_stride, right, right_stride, *beta, product, product_stride}));
}

}  // namespace truenear::simulator
