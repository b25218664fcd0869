// Takes any bytes for a module file. Each is refused as a file error, or saves to the same bytes.
#include <cstring>
#include <string_view>

#include "base/crc32c.hpp"
#include "base/failure.hpp"
#include "fuzzer.hpp"
#include "module/image.hpp"

namespace {

constexpr size_t kSizeOffset = 16;
constexpr size_t kHeaderBytes = 28;
constexpr size_t kChecksumBytes = 4;

void seal(uint8_t* part, size_t size) {
  const uint32_t checksum = truenear::core::crc32c(0, part, size - kChecksumBytes);
  std::memcpy(part + size - kChecksumBytes, &checksum, kChecksumBytes);
}

}  // namespace

// Most mutations get right checksums, and most of those the right size, to reach the fields.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  const uint64_t new_size = LLVMFuzzerMutate(data, size, most);
  if (new_size < kHeaderBytes + kChecksumBytes || seed % 8 == 0) return new_size;
  if (seed % 8 != 1) std::memcpy(data + kSizeOffset, &new_size, sizeof(new_size));
  seal(data, kHeaderBytes);
  seal(data + kHeaderBytes, new_size - kHeaderBytes);
  return new_size;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace truenear;
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  try {
    fuzz::check(module::serialise(module::parse(bytes)) == bytes, "a module saves to its bytes");
  } catch (const core::Failure& failure) {
    fuzz::check(failure.status() == TN_ERROR_FILE, "damage is a file error", failure.what());
  }
  return 0;
}
