// What a back end keeps for one segment of a gallery. That is at most two *parts*, each of which is
// a segment to the back end: a sealed one for the first rows, and a growing one for the rest.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "gallery/row_memory.hpp"
#include "registry/session.hpp"

namespace truenear::core {

// A layout, or codes from a file. It never changes, and has whole words of 64 rows unless it covers
// the segment's capacity.
class SealedPart {
 public:
  // Bytes for segment_from_cache, and whatever they lie in.
  struct Cache {
    std::shared_ptr<const void> backing;
    std::span<const std::byte> bytes;
  };

  // Both fail unless the back end's segment is such a part of the `row_count` rows that there are.
  SealedPart(const Session& session, SegmentHandle layout, size_t row_count, size_t capacity);
  // `like` is null, or a layout of the same session to share a basis with.
  SealedPart(const Session& session, const RowMemory& memory, size_t row_count, Cache cache,
             const SealedPart* like);

  // The same part for a session with the same cache format. It does not need this one to live on.
  // Null if that session refuses the bytes.
  [[nodiscard]] std::shared_ptr<const SealedPart> copy_for(const Session& session,
                                                           const RowMemory& memory,
                                                           const SealedPart* like) const;

  [[nodiscard]] const tn_segment* handle() const { return handle_.get(); }
  [[nodiscard]] size_t size() const { return info_.row_count; }
  [[nodiscard]] bool is_layout() const { return is_layout_; }
  // The rows as the back end has ordered them, and each row's place there; or null and empty.
  [[nodiscard]] const uint16_t* order() const { return info_.order; }
  [[nodiscard]] std::span<const uint16_t> places() const { return places_; }

 private:
  void check_and_index(size_t row_count, size_t capacity);

  Cache cache_;  // empty if the back end made the part itself
  SegmentHandle handle_;
  tn_segment_info info_;
  bool is_layout_;
  std::vector<uint16_t> places_;
};

struct SegmentCodes {
  // The growing part starts empty.
  SegmentCodes(const Session& session, const RowMemory& memory,
               std::shared_ptr<const SealedPart> first);

  [[nodiscard]] size_t sealed_rows() const { return sealed ? sealed->size() : 0; }
  [[nodiscard]] size_t laid_out_rows() const {
    return sealed && sealed->is_layout() ? sealed->size() : 0;
  }
  // For rows of the segment, wherever they are; the request's `segment` is ignored.
  void multiply(const Session& session, tn_multiply_request request) const;

  std::shared_ptr<const SealedPart> sealed;  // may be null
  SegmentHandle growing{nullptr, nullptr};   // null if the sealed part leaves no room
  bool is_stored = false;                    // in the gallery's file
};

}  // namespace truenear::core
