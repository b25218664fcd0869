#pragma once

#include <memory>
#include <span>

#include "base/pages.hpp"
#include "gallery/vectors.hpp"

namespace truenear::core {

class RowStore;

// Where a segment's vectors lie: in the process's memory, or in a file.
class RowMemory {
 public:
  virtual ~RowMemory() = default;
  RowMemory(const RowMemory&) = delete;
  RowMemory& operator=(const RowMemory&) = delete;

  [[nodiscard]] const float* rows() const { return rows_; }
  [[nodiscard]] size_t capacity() const { return capacity_; }

  virtual void write(size_t first_row, const VectorInput& vectors, size_t first_vector,
                     size_t count, const ThreadLimit& threads) = 0;

  // Called before rows are used; fails if they are not as they were written.
  virtual void require_sound(size_t /*row*/) const {}
  virtual void require_sound(size_t /*first_row*/, size_t /*end_row*/,
                             const ThreadLimit& /*threads*/) const {}

  // A bit for each row whose removal is committed, and which may therefore hold anything; or empty.
  // It changes only under the gallery's lock for writing.
  [[nodiscard]] virtual std::span<const uint64_t> erased() const { return {}; }

 protected:
  RowMemory(const float* rows, size_t capacity) : rows_(rows), capacity_(capacity) {}

 private:
  const float* rows_;
  size_t capacity_;
};

class ResidentRows final : private Pages, public RowMemory {
 public:
  ResidentRows(size_t dim, size_t capacity)
      : Pages(capacity * dim * sizeof(float)), RowMemory(as<float>(), capacity), dim_(dim) {}

  [[nodiscard]] float* writable_rows() { return as<float>(); }

  void write(size_t first_row, const VectorInput& vectors, size_t first_vector, size_t count,
             const ThreadLimit& threads) override {
    vectors.copy(first_vector, count, writable_rows() + first_row * dim_, threads);
  }

 private:
  size_t dim_;
};

// Provides the memory of new segments, for a gallery that is not resident. Its slots never change.
class RowSpace {
 public:
  virtual ~RowSpace() = default;
  virtual std::unique_ptr<RowMemory> allocate(const RowStore& rows, size_t rows_wanted) = 0;
  // While this is held, no row that the gallery has now is erased.
  [[nodiscard]] virtual std::shared_ptr<const void> pin() const = 0;
};

}  // namespace truenear::core
