#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <new>
#include <vector>

namespace truenear::emulator {

// A copy of `values` that ends at an inaccessible page, so an overrun faults in any build.
template <class Value>
class FencedBuffer {
 public:
  explicit FencedBuffer(const std::vector<Value>& values) {
    const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
    const size_t usable = (values.size() * sizeof(Value) + page - 1) / page * page;
    bytes_ = usable + page;
    mapping_ = mmap(nullptr, bytes_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping_ == MAP_FAILED || mprotect(mapping_, usable, PROT_READ | PROT_WRITE) != 0) {
      throw std::bad_alloc();
    }
    data = static_cast<Value*>(mapping_) + usable / sizeof(Value) - values.size();
    std::ranges::copy(values, data);
  }
  FencedBuffer(const FencedBuffer&) = delete;
  FencedBuffer& operator=(const FencedBuffer&) = delete;
  ~FencedBuffer() { munmap(mapping_, bytes_); }

  Value* data = nullptr;

 private:
  void* mapping_ = nullptr;
  size_t bytes_ = 0;
};

}  // namespace truenear::emulator
