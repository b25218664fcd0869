#pragma once

#include <array>
#include <mutex>
#include <vector>

#include "gpu/room.hpp"

namespace truenear::gpu {

// The most that one piece of queries, float32 rows or products holds.
inline constexpr size_t kSlabBytes = size_t{16} << 20;

// A stream and its working memory, for one thread at a time.
class Lane {
  PinnedRoom staging_;
  size_t staged_ = 0;

 public:
  explicit Lane(Device& owner) : device(owner), stream(owner.new_stream()) {}

  // From any host memory, which is free again when this returns.
  void upload(Buffer& destination, size_t offset, std::span<const std::byte> bytes);
  void wait();

  Device& device;
  Mirror exchange;
  DeviceRoom lists;
  DeviceRoom slab;                 // for rows that are streamed
  std::array<Mirror, 2> products;  // one is emptied while the device fills the other
  uint64_t waits = 0;
  // Set while work may be under way. A lane that a failure leaves like that is not used again.
  bool busy = false;
  // Last, so that it is drained before the memory that it uses is freed.
  Owned<Stream> stream;
};

// A gallery's lanes: one, and one more for each thread that has worked on it at the same time.
class LanePool {
 public:
  class Lease {
   public:
    explicit Lease(LanePool& pool) : pool_(pool), lane_(pool.take()) {}
    ~Lease() { pool_.give_back(std::move(lane_)); }
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;

    Lane& operator*() const { return *lane_; }
    Lane* operator->() const { return lane_.get(); }

   private:
    LanePool& pool_;
    std::unique_ptr<Lane> lane_;
  };

  explicit LanePool(Device& device) : device_(device) { idle_.reserve(kMostIdle); }

 private:
  static constexpr size_t kMostIdle = 16;

  std::unique_ptr<Lane> take() {
    require_same_process();
    std::unique_lock lock(mutex_);
    if (idle_.empty()) {
      lock.unlock();
      return std::make_unique<Lane>(device_);
    }
    std::unique_ptr<Lane> lane = std::move(idle_.back());
    idle_.pop_back();
    return lane;
  }

  void give_back(std::unique_ptr<Lane> lane) noexcept {
    const std::lock_guard guard(mutex_);
    if (!lane->busy && idle_.size() < kMostIdle) idle_.push_back(std::move(lane));
  }

  Device& device_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Lane>> idle_;
};

}  // namespace truenear::gpu
