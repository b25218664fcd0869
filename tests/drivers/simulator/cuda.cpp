// libcuda and cuBLAS in one library. Only primary contexts can be had from it.
#include <cstdio>
#include <vector>

#include "drivers/simulator/blas.hpp"
#include "drivers/simulator/code_formats.hpp"

namespace truenear::simulator {
namespace {

// A context's handle points at its device's number.
constexpr std::array<int, kDeviceCount> kPrimaryContexts{0, 1};
constexpr int kCallersContext = -1;
thread_local std::vector<const int*> context_stack;

// Devices' handles differ from their indices, so that mixing them up shows.
constexpr int kFirstDeviceHandle = 40;
DeviceState& device_of(int handle) { return device_at(handle - kFirstDeviceHandle); }

int attribute_of(const DeviceState& device, int attribute) {
  const int architecture = std::stoi(device.target.substr(3));
  const std::map<int, int> values{
      {18, 0}, {36, 2'619'000}, {37, 5120}, {75, architecture / 10}, {76, architecture % 10}};
  require(values.contains(attribute), "the attribute is not simulated");
  return values.at(attribute);
}

int cublas_status(int error) {
  if (error == kSuccess) return 0;
  return error == kOutOfMemory ? 3 : 13;
}

}  // namespace

const module::Kind kKind = module::Kind::kCuda;

Control initial_control() {
  return {.devices = {{{"sm_90"}, {"sm_75"}}},
          .select_for_caller = [] { context_stack = {&kCallersContext}; },
          .is_callers_selected = [] { return context_stack == std::vector{&kCallersContext}; }};
}

int current_device() { return context_stack.empty() ? -1 : *context_stack.back(); }
bool code_fits(const char* code, const std::string& target) {
  return cuda_code_fits(code, target) && cuda_toolkit_of(code) != control().refused_toolkit &&
         least_cuda_driver(code) <= control().driver_version;
}

SIMULATED int cuInit(unsigned flags) {
  return vendor_call(__func__, CallKind::kInitialise,
                     [&] { require(flags == 0, "the flags must be zero"); });
}
SIMULATED int cuGetErrorName(int error, const char** name) {
  *name = error == kOutOfMemory      ? "CUDA_ERROR_OUT_OF_MEMORY"
          : error == kNoBinaryForGpu ? "CUDA_ERROR_NO_BINARY_FOR_GPU"
          : error == kIllegalAddress ? "CUDA_ERROR_ILLEGAL_ADDRESS"
                                     : nullptr;
  return *name != nullptr ? kSuccess : kInvalidValue;
}
SIMULATED int cuDriverGetVersion(int* version) {
  return vendor_call(__func__, CallKind::kHostOnly, [&] { *version = control().driver_version; });
}
SIMULATED int cuDeviceGetCount(int* count) {
  return vendor_call(__func__, CallKind::kHostOnly, [&] { *count = kDeviceCount; });
}
SIMULATED int cuDeviceGet(int* device, int index) {
  return vendor_call(__func__, CallKind::kHostOnly, [&] { *device = kFirstDeviceHandle + index; });
}
SIMULATED int cuDeviceGetName(char* name, int room, int device) {
  return vendor_call(__func__, CallKind::kHostOnly, [&] {
    device_of(device);
    std::snprintf(name, static_cast<size_t>(room), "Simulated GPU %d", device - kFirstDeviceHandle);
  });
}
SIMULATED int cuDeviceTotalMem_v2(size_t* bytes, int device) {
  return vendor_call(__func__, CallKind::kHostOnly,
                     [&] { *bytes = device_of(device).memory_bytes; });
}
SIMULATED int cuDeviceGetAttribute(int* value, int attribute, int device) {
  return vendor_call(__func__, CallKind::kHostOnly,
                     [&] { *value = attribute_of(device_of(device), attribute); });
}

SIMULATED int cuDevicePrimaryCtxRetain(const void** context, int device) {
  return vendor_call(__func__, CallKind::kDevice, [&] {
    ++device_of(device).primary_context_users;
    *context = &kPrimaryContexts[static_cast<size_t>(device - kFirstDeviceHandle)];
  });
}
SIMULATED int cuDevicePrimaryCtxRelease_v2(int device) {
  return vendor_call(__func__, CallKind::kUndo, [&] {
    require(device_of(device).primary_context_users > 0, "the context must be retained");
    --device_of(device).primary_context_users;
  });
}
SIMULATED int cuCtxPushCurrent_v2(void* context) {
  return vendor_call(__func__, CallKind::kHostOnly, [&] {
    const auto* device = static_cast<const int*>(context);
    require(device_at(*device).primary_context_users > 0, "the context must be retained");
    context_stack.push_back(device);
  });
}
SIMULATED int cuCtxPopCurrent_v2(const void** context) {
  return vendor_call(__func__, CallKind::kHostOnlyUndo, [&] {
    required_device();
    *context = context_stack.back();
    context_stack.pop_back();
  });
}

SIMULATED int cuMemGetInfo_v2(size_t* unused, size_t* total) {
  return measure_memory(__func__, unused, total);
}
SIMULATED int cuMemAlloc_v2(Address* address, size_t bytes) {
  return allocate(__func__, address, bytes);
}
SIMULATED int cuMemFree_v2(Address address) { return free(__func__, address); }
SIMULATED int cuMemHostAlloc(void** data, size_t bytes, unsigned flags) {
  return allocate_pinned(__func__, data, bytes, flags);
}
SIMULATED int cuMemFreeHost(void* data) { return free_pinned(__func__, data); }
SIMULATED int cuStreamCreate(void** stream, unsigned flags) {
  return create_stream(__func__, stream, flags);
}
SIMULATED int cuStreamDestroy_v2(void* stream) { return destroy_stream(__func__, stream); }
SIMULATED int cuThreadExchangeStreamCaptureMode(int* mode) { return exchange_capture_mode(mode); }
SIMULATED int cuStreamSynchronize(void* stream) { return synchronise(__func__, stream); }
SIMULATED int cuMemcpyHtoDAsync_v2(Address to, const void* from, size_t bytes, void* stream) {
  return upload(__func__, to, from, bytes, stream);
}
SIMULATED int cuMemcpyDtoHAsync_v2(void* to, Address from, size_t bytes, void* stream) {
  return download(__func__, to, from, bytes, stream);
}
SIMULATED int cuModuleLoadData(void** module, const void* code) {
  return load_module(__func__, module, code);
}
SIMULATED int cuModuleUnload(void* module) { return unload_module(__func__, module); }
SIMULATED int cuModuleGetFunction(void** kernel, void* module, const char* name) {
  return find_kernel(__func__, kernel, module, name);
}
SIMULATED int cuLaunchKernel(void* kernel, unsigned groups_x, unsigned groups_y, unsigned groups_z,
                             unsigned threads_x, unsigned threads_y, unsigned threads_z,
                             unsigned shared_bytes, void* stream, void** arguments, void** extra) {
  const std::array groups{groups_x, groups_y, groups_z};
  const std::array threads{threads_x, threads_y, threads_z};
  return launch(__func__, {kernel, groups, threads, shared_bytes, stream, arguments, extra});
}

SIMULATED const char* cublasGetStatusName(int status) {
  return status == 3 ? "CUBLAS_STATUS_ALLOC_FAILED" : "CUBLAS_STATUS_EXECUTION_FAILED";
}
// Behaves as if the environment asked for TF32, which only the pedantic mode overrules.
SIMULATED int cublasCreate_v2(void** blas) {
  return cublas_status(create_blas(__func__, blas, false));
}
SIMULATED int cublasSetMathMode(void* blas, int mode) {
  return cublas_status(set_true_float(__func__, blas, mode == 2));
}
SIMULATED int cublasDestroy_v2(void* blas) { return cublas_status(destroy_blas(__func__, blas)); }
SIMULATED int cublasSetStream_v2(void* blas, void* stream) {
  return cublas_status(set_blas_stream(__func__, blas, stream));
}
SIMULATED int cublasSgemm_v2(void* blas, int left_operation, int right_operation, int rows,
                             int columns, int depth, const float* alpha, Address left,
                             int left_stride, Address right, int right_stride, const float* beta,
                             Address product, int product_stride) {
  return cublas_status(
      sgemm(__func__, blas,
            {left_operation != 0, right_operation != 0, rows, columns, depth, *alpha, left,
             left_stride, right, right_stride, *beta, product, product_stride}));
}

}  // namespace truenear::simulator
