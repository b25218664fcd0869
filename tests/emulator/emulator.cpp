#include "emulator/emulator.hpp"

#include <cstring>
#include <string_view>
#include <utility>

#include "emulator/builtins.hpp"

// In the order in which a module joins them.
// clang-format off
#include "gpu/kernels/dialect.cl"
#include "gpu/kernels/interface.cl"
#include "gpu/kernels/multiply.cl"
#include "gpu/kernels/portable.cl"
#include "gpu/kernels/select.cl"
#include "gpu/kernels/stream.cu"
#include "gpu/kernels/tensor.cu"
// clang-format on

namespace truenear::emulator {
namespace {

template <class Value>
Value read_argument(const void* place) {
  Value value;
  std::memcpy(&value, place, sizeof value);
  return value;
}

template <class... Parameters>
void call(void (*function)(Parameters...), void** arguments) {
  [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
    function(read_argument<Parameters>(arguments[kIndex])...);
  }
  (std::index_sequence_for<Parameters...>{});
}

template <auto kFunction>
void unpack(void** arguments) {
  call(kFunction, arguments);
}

struct Entry {
  std::string_view name;
  Kernel kernel;
  unsigned threads;
  bool threads_meet;
};

constexpr Entry kEntries[] = {
    {"tn_scan_one", unpack<tn_scan_one>, TN_TILE_ROWS, false},
    {"tn_scan_eight", unpack<tn_scan_eight>, TN_TILE_ROWS, false},
    {"tn_multiply", unpack<tn_multiply>, TN_MULTIPLY_ROWS, true},
    {"tn_scan_stream", unpack<tn_scan_stream>, TN_TILE_ROWS, true},
    {"tn_scan_stream_four", unpack<tn_scan_stream_four>, TN_TILE_ROWS, true},
    {"tn_select", unpack<tn_select>, TN_SELECT_THREADS, true},
    {"tn_scan_tensor", unpack<tn_scan_tensor>, TN_TENSOR_THREADS, true},
};

const Entry* find(std::string_view name) {
  for (const Entry& entry : kEntries) {
    if (entry.name == name) return &entry;
  }
  return nullptr;
}

}  // namespace

bool has_kernel(const char* name) { return find(name) != nullptr; }

void launch(const char* name, unsigned groups, unsigned threads, void** arguments) {
  const Entry* entry = find(name);
  if (entry == nullptr) fail("no kernel has that name");
  if (threads != entry->threads) fail("the kernel was written for another number of threads");
  for (unsigned group = 0; group < groups; ++group) {
    if (entry->threads_meet) {
      run_group(entry->kernel, arguments, group, threads);
      continue;
    }
    for (unsigned thread = 0; thread < threads; ++thread) {
      position = {group, thread};
      entry->kernel(arguments);
    }
  }
}

}  // namespace truenear::emulator
