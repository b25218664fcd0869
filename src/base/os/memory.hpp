// Memory straight from the system.
#pragma once

#include <cstddef>
#include <cstdint>

namespace truenear::os {

// Zeroed pages that take up no physical memory until they are written, and are huge where the
// system has such pages. Throws std::bad_alloc.
void* map_zeros(size_t bytes);
void unmap_zeros(void* block, size_t bytes) noexcept;

// For the part of a block that can have them. They take far fewer faults to fill.
void ask_for_huge_pages(void* block, size_t bytes) noexcept;

uint64_t physical_memory_bytes();

}  // namespace truenear::os
