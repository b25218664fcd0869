// The calls that HIP and rocBLAS took over from CUDA's driver API and cuBLAS, which differ only in
// their names. tests/drivers/declarations checks them against the vendors' headers.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/shared_library.hpp"

namespace truenear::cuda_family {

using Status = int;
using Handle = void*;
// An integer to CUDA and a pointer to the others, which 64-bit calling conventions pass alike.
using Address = uint64_t;
static_assert(sizeof(Address) == sizeof(void*));

inline constexpr Status kSuccess = 0;
inline constexpr Status kOutOfMemory = 2;
inline constexpr unsigned kNonBlockingStream = 1;
inline constexpr int kRelaxedCapture = 2;

template <class Signature>
struct Call {
  const char* symbol = nullptr;
  Signature* function = nullptr;
};

template <class... Signatures>
void bind_calls(const core::SharedLibrary& library, Call<Signatures>&... calls) {
  (library.require(calls.symbol, calls.function), ...);
}

struct DriverCalls {
  Call<Status(unsigned flags)> initialise;
  Call<Status(int* count)> count_devices;
  Call<Status(size_t* free, size_t* total)> measure_memory;
  Call<Status(Address* address, size_t bytes)> allocate;
  Call<Status(Address address)> free;
  Call<Status(void** data, size_t bytes, unsigned flags)> allocate_pinned;
  Call<Status(void* data)> free_pinned;
  Call<Status(Handle* stream, unsigned flags)> create_stream;
  Call<Status(Handle stream)> destroy_stream;
  Call<Status(Handle stream)> synchronise;
  Call<Status(Address destination, const void* source, size_t bytes, Handle stream)> upload;
  Call<Status(void* destination, Address source, size_t bytes, Handle stream)> download;
  Call<Status(Handle* module, const void* code)> load_module;
  Call<Status(Handle module)> unload_module;
  Call<Status(Handle* kernel, Handle module, const char* name)> find_kernel;
  Call<Status(Handle kernel, unsigned groups_x, unsigned groups_y, unsigned groups_z,
              unsigned threads_x, unsigned threads_y, unsigned threads_z, unsigned shared_bytes,
              Handle stream, void** arguments, void** extra)>
      launch;
  // Optional, as ROCm has it only from 5.2 on.
  Call<Status(int* mode)> exchange_capture_mode;

  void bind(const core::SharedLibrary& library) {
    bind_calls(library, initialise, count_devices, measure_memory, allocate, free, allocate_pinned,
               free_pinned, create_stream, destroy_stream, synchronise, upload, download,
               load_module, unload_module, find_kernel, launch);
    exchange_capture_mode.function = library.find<Status (*)(int*)>(exchange_capture_mode.symbol);
  }
};

struct Blas {
  Call<const char*(Status status)> status_name;
  Call<Status(Handle* blas)> create;
  Call<Status(Handle blas)> destroy;
  Call<Status(Handle blas, Handle stream)> set_stream;
  Call<Status(Handle blas, int left_operation, int right_operation, int rows, int columns,
              int depth, const float* alpha, Address left, int left_stride, Address right,
              int right_stride, const float* beta, Address product, int product_stride)>
      sgemm;
  // Has no symbol where a new handle already works in true float32.
  Call<Status(Handle blas, int mode)> set_math_mode;
  int true_float_mode = 0;
  int as_is = 0;
  int transposed = 0;
  Status out_of_memory = 0;

  void bind(const core::SharedLibrary& library) {
    bind_calls(library, status_name, create, destroy, set_stream, sgemm);
    if (set_math_mode.symbol != nullptr) bind_calls(library, set_math_mode);
  }
};

}  // namespace truenear::cuda_family
