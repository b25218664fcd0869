#pragma once

#include <cstddef>
#include <cstdint>

namespace truenear::core {

// The CRC-32C (Castagnoli) of the bytes that `crc` covers followed by these. Start with 0.
uint32_t crc32c(uint32_t crc, const void* data, size_t size);

// The same value without the CPU's instruction for it.
uint32_t crc32c_portable(uint32_t crc, const void* data, size_t size);

}  // namespace truenear::core
