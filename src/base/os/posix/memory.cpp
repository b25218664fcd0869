#include "base/os/memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <memory>
#include <new>

#include "base/sizes.hpp"

namespace truenear::os {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;

char* map(size_t bytes) {
  void* data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED) throw std::bad_alloc();
  return static_cast<char*>(data);
}

}  // namespace

void* map_zeros(size_t bytes) {
  if (bytes < kHugePage) return map(bytes);
  // Only aligned ranges can become huge pages: map a huge page too much and trim both ends.
  const size_t length = core::round_up(bytes, static_cast<size_t>(sysconf(_SC_PAGESIZE)));
  char* mapping = map(length + kHugePage);
  const auto address = reinterpret_cast<uintptr_t>(mapping);
  const size_t head = core::round_up(address, kHugePage) - address;
  if (head != 0) munmap(mapping, head);
  munmap(mapping + head + length, kHugePage - head);
  ask_for_huge_pages(mapping + head, length);
  return mapping + head;
}

void unmap_zeros(void* block, size_t bytes) noexcept { munmap(block, bytes); }

void ask_for_huge_pages([[maybe_unused]] void* block, [[maybe_unused]] size_t bytes) noexcept {
#ifdef MADV_HUGEPAGE
  if (std::align(kHugePage, kHugePage, block, bytes) != nullptr)
    madvise(block, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
#endif
}

uint64_t physical_memory_bytes() {
  return static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
}

}  // namespace truenear::os
