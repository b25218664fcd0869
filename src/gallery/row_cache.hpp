#pragma once

#include <algorithm>
#include <atomic>
#include <memory>
#include <mutex>

#include "base/process_mutex.hpp"

namespace truenear::core {

// A float for each row of a segment, worked out by the first reader that needs it. Its memory is
// set aside at the start, untouched, so that filling it allocates nothing.
class RowCache {
 public:
  explicit RowCache(size_t capacity) : values_(new float[capacity]) {}

  // Calls fill(values, first, end) for those of the first `count` rows that have no value yet.
  template <class Fill>
  const float* ensure(size_t count, const Fill& fill) const {
    if (filled_ < count) {
      const std::lock_guard guard(mutex_);
      if (filled_ < count) fill(values_.get(), filled_.load(), count);
      filled_ = count;
    }
    return values_.get();
  }

  void forget_from(size_t row) noexcept { filled_ = std::min(filled_.load(), row); }

 private:
  std::unique_ptr<float[]> values_;
  mutable std::atomic<size_t> filled_{0};
  mutable ProcessMutex mutex_;
};

}  // namespace truenear::core
