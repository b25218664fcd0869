#include "base/os/memory.hpp"

#include <new>

#include "base/os/windows/api.hpp"

namespace truenear::os {

void* map_zeros(size_t bytes) {
  void* block = VirtualAlloc(nullptr, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

void unmap_zeros(void* block, size_t /*bytes*/) noexcept { VirtualFree(block, 0, MEM_RELEASE); }

// Large pages need a privilege here, and are taken whole at once.
void ask_for_huge_pages(void* /*block*/, size_t /*bytes*/) noexcept {}

uint64_t physical_memory_bytes() {
  MEMORYSTATUSEX status{.dwLength = sizeof(status)};
  return GlobalMemoryStatusEx(&status) != 0 ? status.ullTotalPhys : UINT64_MAX;
}

}  // namespace truenear::os
