// The bytes of a file that stand for its writer's lock and for marks. Every system uses the same,
// so that machines which share a file see each other's. They lie far past the end of the file,
// since Windows and SMB refuse reads and writes of locked bytes.
#pragma once

#include <cstdint>

namespace truenear::os {

// The mark on a number is on the byte that is so far past this one.
inline constexpr uint64_t kMarkZero = uint64_t{1} << 61U;
inline constexpr uint64_t kWritersByte = kMarkZero - 1;
// Held on Windows while looking for marks.
inline constexpr uint64_t kLookersByte = kMarkZero - 2;

}  // namespace truenear::os
