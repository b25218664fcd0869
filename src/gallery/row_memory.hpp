#pragma once

#include <cstring>
#include <memory>
#include <span>
#include <vector>

#include "base/pages.hpp"
#include "base/progress.hpp"
#include "gallery/vectors.hpp"
#include "metadata/document.hpp"

namespace truenear::core {

class DocumentBatch;
class RowStore;
struct Slot;

// Where a segment's vectors lie: in the process's memory, or in a file.
class RowMemory {
 public:
  virtual ~RowMemory() = default;
  RowMemory(const RowMemory&) = delete;
  RowMemory& operator=(const RowMemory&) = delete;

  [[nodiscard]] const RowView& rows() const { return rows_; }
  [[nodiscard]] size_t capacity() const { return capacity_; }

  virtual void write(size_t first_row, const VectorInput& vectors, size_t first_vector,
                     size_t count, const ThreadLimit& threads) = 0;

  // A hint that the row is about to be used, so that a disk can fetch it beside others.
  virtual void ask_for(size_t /*row*/) const noexcept {}

  // Called before rows are used; fails if they are not as they were written.
  virtual void require_sound(size_t /*row*/) const {}
  virtual void require_sound(size_t /*first_row*/, size_t /*end_row*/,
                             const ThreadLimit& /*threads*/) const {}

  // A bit for each row whose removal is committed, and which may therefore hold anything; or empty.
  // It changes only under the gallery's lock for writing.
  [[nodiscard]] virtual std::span<const uint64_t> erased() const { return {}; }

 protected:
  RowMemory(const RowView& rows, size_t capacity) : rows_(rows), capacity_(capacity) {}

 private:
  RowView rows_;
  size_t capacity_;
};

class ResidentRows final : private Pages, public RowMemory {
 public:
  ResidentRows(const RowFormat& format, size_t capacity)
      : Pages(capacity * format.row_bytes()), RowMemory(format.view(as<void>()), capacity) {}

  // The source has the same format.
  void put(size_t row, const RowView& source) {
    std::memcpy(writable(row), source.stored(), source.row_bytes());
  }

  void write(size_t first_row, const VectorInput& vectors, size_t first_vector, size_t count,
             const ThreadLimit& threads) override {
    vectors.store(first_vector, count, writable(first_row), threads);
  }

 private:
  std::byte* writable(size_t row) { return as<std::byte>() + row * rows().row_bytes(); }
};

// Provides the room for new segments and documents, for a gallery that is not resident. Its slots
// never change.
class RowSpace {
 public:
  virtual ~RowSpace() = default;
  virtual std::unique_ptr<RowMemory> allocate(const RowStore& rows, size_t rows_wanted,
                                              Progress& progress) = 0;
  // As RowStore::shelve; all or nothing.
  virtual std::vector<Document> shelve(const RowStore& rows, const DocumentBatch& batch,
                                       std::span<const Slot> slots) = 0;
  // While this is held, no row that the gallery has now is erased.
  [[nodiscard]] virtual std::shared_ptr<const void> pin() const = 0;
};

}  // namespace truenear::core
