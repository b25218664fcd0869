#include "gpu/lane.hpp"

#include <cstring>

namespace truenear::gpu {

// The next piece is copied into pinned memory while the last goes up.
void Lane::upload(Buffer& destination, size_t offset, std::span<const std::byte> bytes) {
  constexpr size_t kPieceBytes = kSlabBytes / 16;
  if (staging_.reserve(device, std::min(kSlabBytes / 2, staged_ + bytes.size()))) staged_ = 0;
  while (!bytes.empty()) {
    const size_t size = std::min(bytes.size(), kPieceBytes);
    if (staged_ + size > staging_.bytes()) wait();
    std::byte* piece = staging_->data() + staged_;
    std::memcpy(piece, bytes.data(), size);
    stream->upload(destination, offset, piece, size);
    staged_ += size;
    offset += size;
    bytes = bytes.subspan(size);
  }
}

void Lane::wait() {
  stream->wait();
  staged_ = 0;
  ++waits;
}

}  // namespace truenear::gpu
