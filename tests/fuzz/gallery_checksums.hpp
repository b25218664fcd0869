#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "storage/format.hpp"

namespace truenear::fuzz {

inline constexpr size_t kCommitPointBytes = 48;

// Makes every checksum that can be found in a gallery file right, so that the parser has to judge
// the fields themselves. With `commit_all`, the commit points come to end where the records do.
// Returns the records that lie within the file.
std::vector<storage::Place> repair_checksums(std::span<uint8_t> file, bool commit_all);

}  // namespace truenear::fuzz
