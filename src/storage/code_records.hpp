// The records that cache a segment's codes. The payload is its frame's size, the format's name, and
// the codes as cpu/stored_form.hpp describes them. The frame ends where their fixed bytes do.
#pragma once

#include <array>

#include "cpu/stored_form.hpp"
#include "storage/log_reader.hpp"

namespace truenear::storage {

// Fewer rows are coded in no time, and their centre would tell too much of each.
inline constexpr size_t kLeastCachedRows = 256;
inline constexpr size_t kCodesAt = 64;  // in the payload

// From so many values on, a file's codes are not all kept in memory. Only tests change it.
inline size_t least_values_of_large_file = size_t{1} << 28;

[[nodiscard]] bool uses_cached_codes(const core::Session& session);

// Writes the payload of a record that is to start at `offset`. It leaves out the rows that have a
// bit in `removed`.
Unread write_codes(File& file, uint64_t offset, size_t dim, const tn_segment_info& codes,
                   const RowBits& removed);

// Such a record, mapped.
class CodeRecord {
 public:
  CodeRecord(const File& file, const Header& header, const Unread& record);

  [[nodiscard]] bool has_sound_frame() const { return frame_bytes_.has_value(); }
  // Whether it has a sound frame, and codes of a format that this version reads.
  [[nodiscard]] bool is_known() const { return form_.has_value(); }
  // For a known one.
  [[nodiscard]] bool has_sound_rows(const RowBits& removed) const;
  [[nodiscard]] core::SealedPart::Cache cache() const;
  void let_cool() const { payload_->let_cool(); }

  // Wipes what it holds of the `fresh` rows, which are among the `removed`.
  void erase(File& file, const RowBits& fresh, const RowBits& removed);

 private:
  [[nodiscard]] const std::byte* codes() const { return payload_->data() + kCodesAt; }

  Place place_;
  std::shared_ptr<const Mapping> payload_;
  std::optional<size_t> frame_bytes_;
  std::optional<cpu::StoredForm> form_;
  bool is_wiped_ = false;
};

}  // namespace truenear::storage
