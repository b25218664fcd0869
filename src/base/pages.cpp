#include "base/pages.hpp"

#include <cstring>
#include <new>

#include "base/os/memory.hpp"

namespace truenear::core {
namespace {

// A process may hold only so many mappings, so small blocks come from the heap.
constexpr size_t kSmallestMapping = size_t{256} << 10;
constexpr std::align_val_t kCacheLine{64};

void* allocate(size_t bytes) {
  if (bytes >= kSmallestMapping) return os::map_zeros(bytes);
  return std::memset(::operator new(bytes, kCacheLine), 0, bytes);
}

}  // namespace

Pages::Pages(size_t bytes) : bytes_(bytes), data_(allocate(bytes)) {}

Pages::~Pages() {
  if (bytes_ >= kSmallestMapping) {
    os::unmap_zeros(data_, bytes_);
  } else {
    ::operator delete(data_, kCacheLine);
  }
}

}  // namespace truenear::core
