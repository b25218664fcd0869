#pragma once

#include <atomic>
#include <span>
#include <vector>

#include "gallery/row_memory.hpp"
#include "storage/format.hpp"

namespace truenear::storage {

// A segment's vectors in its extent of the file. They are read through a mapping, and written with
// plain writes, which report a full disk where a mapping would raise a signal. Each row is checked
// against its checksum the first time that it is used.
class FileRows final : public core::RowMemory {
 public:
  FileRows(const NamedFile& file, const Header& header, const Place& extent);

  [[nodiscard]] const Place& extent() const { return extent_; }
  [[nodiscard]] std::span<const uint32_t> checksums() const { return checksums_; }
  // For rows that another process wrote.
  void expect(size_t first_row, std::span<const uint32_t> checksums);
  // For a row whose removal is committed. It counts as sound, whatever it comes to hold.
  void give_up(size_t row) noexcept;
  [[nodiscard]] std::span<const uint64_t> erased() const override { return erased_; }
  // Reads the row from the file, and not through the mapping.
  [[nodiscard]] bool is_as_written(size_t row) const;
  // Wipes what this object wrote from that row on; or, after suspect_room(), what anybody did.
  void wipe_room(size_t first_row);
  void suspect_room() { written_rows_ = capacity(); }
  [[nodiscard]] bool is_sound(size_t row) const;
  // Does the work of is_sound() for many rows at once, and tells whether all are.
  bool check(size_t first_row, size_t end_row, const core::ThreadLimit& threads) const;

  void write(size_t first_row, const core::VectorInput& vectors, size_t first_vector, size_t count,
             const core::ThreadLimit& threads) override;
  void ask_for(size_t row) const noexcept override;
  void require_sound(size_t row) const override;
  void require_sound(size_t first_row, size_t end_row,
                     const core::ThreadLimit& threads) const override;

 private:
  // What is known of each row. One that is only written or checked may well have left the cache.
  enum Known : uint8_t { kSound = 1, kAskedFor = 2 };

  FileRows(std::unique_ptr<Mapping> mapping, NamedFile file, const Header& header,
           const Place& extent);

  [[nodiscard]] bool is(Known known, size_t row) const {
    return (known_[row].load(std::memory_order_relaxed) & known) != 0;
  }
  void note(Known known, size_t row) const {
    known_[row].fetch_or(known, std::memory_order_relaxed);
  }

  NamedFile file_;
  tn_metric metric_;
  Place extent_;
  std::unique_ptr<Mapping> mapping_;
  std::vector<uint32_t> checksums_;
  mutable std::vector<std::atomic<uint8_t>> known_;
  std::vector<uint64_t> erased_;
  size_t written_rows_ = 0;
};

// The checksum of each of the first `count` rows.
void checksum_rows(const core::RowView& rows, size_t count, uint32_t* checksums,
                   const core::ThreadLimit& threads);

}  // namespace truenear::storage
