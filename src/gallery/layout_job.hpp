#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "gallery/gallery.hpp"

namespace truenear::core {

// The building of one segment's layout. It is found and published under the gallery's lock, for
// reading at least, and built under none: it covers only committed rows, which never change, and
// it keeps alive all that it reads.
class LayoutJob {
 public:
  // How many rows of the gallery and its annex are waiting for a layout.
  static size_t rows_due(const Gallery& gallery);
  // The largest segment goes first, since the others may share its basis.
  static std::optional<LayoutJob> next(const Gallery& gallery);
  // Builds and publishes at once the layout of a segment whose room is all filled. Its rows need
  // not be committed, if they can only be taken away together. The caller holds the lock for
  // writing.
  static void lay_out_now(const RowStore& rows, size_t index, size_t gallery_rows,
                          Progress& progress);

  [[nodiscard]] size_t row_count() const { return row_count_; }
  // Calls `poll` about every millisecond, from any of its threads, and stops if that throws.
  void build(const ThreadLimit& threads, const std::function<void()>& poll);
  // Does nothing if the segment has gone, or moved to another back end.
  void publish(const Gallery& gallery, const ThreadLimit& threads) const;

 private:
  void take_rows(const RowStore& rows, const Segment& segment);
  void publish_to(const Segment& segment, const ThreadLimit& threads) const;

  // In the order in which they must outlast one another.
  std::shared_ptr<const Session> session_;
  std::shared_ptr<const RowMemory> memory_;
  std::shared_ptr<const RowMemory> like_memory_;
  std::shared_ptr<const SealedPart> like_;
  std::shared_ptr<const SealedPart> layout_;
  std::shared_ptr<const void> pin_;
  std::vector<uint64_t> erased_;
  size_t dim_ = 0;
  size_t row_count_ = 0;
  size_t gallery_rows_ = 0;
};

}  // namespace truenear::core
