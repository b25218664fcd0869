#pragma once

#include <algorithm>
#include <vector>

#include "base/sizes.hpp"
#include "gpu/fork_guard.hpp"

namespace truenear::gpu {

// Working memory that grows. Freeing waits for all of a device's streams, other libraries' too, so
// what is outgrown is kept to the end. Doubling keeps that smaller than what is in use.
template <class Memory, std::unique_ptr<Memory> (Device::*kAllocate)(size_t)>
class Room {
 public:
  // Returns whether it grew, which loses the contents.
  bool reserve(Device& device, size_t bytes) {
    if (bytes <= bytes_) return false;
    const size_t larger = std::max(bytes, 2 * bytes_);
    core::reserve_more(blocks_, 1);
    blocks_.push_back((device.*kAllocate)(larger));
    bytes_ = larger;
    return true;
  }

  [[nodiscard]] size_t bytes() const { return bytes_; }
  Memory& operator*() const { return *blocks_.back(); }
  Memory* operator->() const { return blocks_.back().get(); }

 private:
  size_t bytes_ = 0;
  std::vector<Owned<Memory>> blocks_;
};

using DeviceRoom = Room<Buffer, &Device::allocate>;
using PinnedRoom = Room<Pinned, &Device::allocate_pinned>;

// A device buffer and pinned host memory of the same size, to stage copies between them.
class Mirror {
 public:
  Mirror() = default;
  Mirror(Device& device, size_t bytes) { reserve(device, bytes); }

  bool reserve(Device& device, size_t bytes) {
    const bool has_grown = buffer_.reserve(device, bytes);
    return pinned_.reserve(device, bytes) || has_grown;
  }

  [[nodiscard]] Buffer& buffer() const { return *buffer_; }
  // Offsets and sizes count 32-bit words.
  template <class T>
  [[nodiscard]] T* host(size_t at = 0) const {
    return reinterpret_cast<T*>(pinned_->data() + 4 * at);
  }
  void upload(Stream& stream, size_t first, size_t end) const {
    stream.upload(*buffer_, 4 * first, host<void>(first), 4 * (end - first));
  }
  void download(Stream& stream, size_t first, size_t end) const {
    stream.download(host<void>(first), *buffer_, 4 * first, 4 * (end - first));
  }

 private:
  DeviceRoom buffer_;
  PinnedRoom pinned_;
};

}  // namespace truenear::gpu
