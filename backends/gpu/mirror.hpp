#pragma once

#include <algorithm>

#include "gpu/fork_guard.hpp"

namespace truenear::gpu {

// A device buffer and pinned host memory of the same size, to stage copies between them.
class Mirror {
 public:
  Mirror() = default;
  Mirror(Device& device, size_t bytes) { reserve(device, bytes); }

  // Growing loses the contents, and no stream may be using them.
  void reserve(Device& device, size_t bytes) {
    if (bytes <= bytes_) return;
    const size_t larger = std::max(bytes, bytes_ + bytes_ / 2);
    bytes_ = 0;
    buffer_.reset();
    pinned_.reset();
    buffer_ = device.allocate(larger);
    pinned_ = device.allocate_pinned(larger);
    bytes_ = larger;
  }

  [[nodiscard]] Buffer& buffer() const { return *buffer_; }
  template <class T>
  [[nodiscard]] T* host() const {
    return reinterpret_cast<T*>(pinned_->data());
  }

  void upload(Stream& stream, size_t bytes) const {
    stream.upload(*buffer_, 0, pinned_->data(), bytes);
  }
  void download(Stream& stream, size_t offset, size_t bytes) const {
    stream.download(pinned_->data() + offset, *buffer_, offset, bytes);
  }

 private:
  size_t bytes_ = 0;
  Owned<Buffer> buffer_;
  Owned<Pinned> pinned_;
};

}  // namespace truenear::gpu
