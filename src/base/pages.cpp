#include "base/pages.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstring>
#include <memory>
#include <new>

#include "base/sizes.hpp"

namespace truenear::core {
namespace {

// A process may hold only so many mappings, so small blocks come from the heap.
constexpr size_t kSmallestMapping = size_t{256} << 10;
constexpr size_t kHugePage = size_t{2} << 20;
constexpr std::align_val_t kCacheLine{64};

char* map(size_t bytes) {
  void* data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED) throw std::bad_alloc();
  return static_cast<char*>(data);
}

// Only aligned ranges can become huge pages: map a huge page too much and trim both ends.
char* map_huge(size_t bytes) {
  const size_t length = round_up(bytes, static_cast<size_t>(sysconf(_SC_PAGESIZE)));
  char* mapping = map(length + kHugePage);
  const auto address = reinterpret_cast<uintptr_t>(mapping);
  const size_t head = round_up(address, kHugePage) - address;
  if (head != 0) munmap(mapping, head);
  munmap(mapping + head + length, kHugePage - head);
  ask_for_huge_pages(mapping + head, length);
  return mapping + head;
}

void* allocate(size_t bytes) {
  if (bytes >= kHugePage) return map_huge(bytes);
  if (bytes >= kSmallestMapping) return map(bytes);
  return std::memset(::operator new(bytes, kCacheLine), 0, bytes);
}

}  // namespace

void ask_for_huge_pages([[maybe_unused]] void* block, [[maybe_unused]] size_t bytes) {
#ifdef MADV_HUGEPAGE
  if (std::align(kHugePage, kHugePage, block, bytes) != nullptr)
    madvise(block, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
#endif
}

Pages::Pages(size_t bytes) : bytes_(bytes), data_(allocate(bytes)) {}

Pages::~Pages() {
  if (bytes_ >= kSmallestMapping) {
    munmap(data_, bytes_);
  } else {
    ::operator delete(data_, kCacheLine);
  }
}

}  // namespace truenear::core
