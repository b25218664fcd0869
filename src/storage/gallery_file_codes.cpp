// The part of GalleryFile that decides which codes the file holds, and when.
#include <algorithm>
#include <utility>

#include "base/log.hpp"
#include "gallery/layout_job.hpp"
#include "storage/gallery_file.hpp"
#include "storage/replay.hpp"

namespace truenear::storage {
namespace {

constexpr size_t kRowsThatHideOne = 32;
constexpr uint64_t kNoticeableShare = 16;

}  // namespace

bool GalleryFile::is_large(size_t row_count) const {
  return row_count * header_.dim >= least_values_of_large_file;
}

bool GalleryFile::has_codes_to_store(const core::RowStore& rows, size_t index) {
  const core::Segment& segment = rows.segment(index);
  const std::shared_ptr<const core::SegmentCodes> codes = segment.codes();
  return uses_cached_codes(rows.session()) && !codes->is_stored && segment.live_count() != 0 &&
         segment.size() >= kLeastCachedRows && (codes->sealed || segment.room() == 0);
}

GalleryFile::WrittenCodes GalleryFile::write_codes_of(const core::RowStore& rows, size_t index,
                                                      uint64_t offset) const {
  const core::Segment& segment = rows.segment(index);
  const std::shared_ptr<const core::SegmentCodes> codes = segment.codes();
  const tn_segment* part = codes->sealed ? codes->sealed->handle() : codes->growing.get();
  return {index, write_codes(*file_.file, offset, header_.dim, rows.session().info_of(part),
                             removed_rows(segment))};
}

// The codes in memory serve as well, so a failure costs only their room.
void GalleryFile::use_stored(const core::RowStore& rows, const WrittenCodes& codes) const noexcept {
  try {
    const core::Segment& segment = rows.segment(codes.segment);
    const CodeRecord record(*file_.file, header_, codes.record);
    if (!record.is_known()) return;
    segment.publish(rows.session(),
                    std::make_shared<core::SealedPart>(rows.session(), segment.memory(),
                                                       segment.memory().capacity(), record.cache(),
                                                       rows.layout_before(codes.segment).get()),
                    true, rows.threads());
  } catch (const std::exception& error) {
    core::log(TN_LOG_INFO, "stored codes stay in memory too: ", error.what());
  }
}

// For segments of the open change, which are all full when another is wanted. Their codes must
// never outlast a row, so one has to wait if the add under way could fail and leave only part of
// it. The others lie before that add's extents, or else go with them.
void GalleryFile::store_codes_early(const core::RowStore& rows, size_t rows_wanted,
                                    core::Progress& progress) {
  size_t row_count = rows_wanted;
  for (size_t index = 0; index < rows.segment_count(); ++index)
    row_count += rows.segment(index).memory().capacity();
  if (!is_large(row_count) || !uses_cached_codes(rows.session())) return;
  for (size_t index = 0; index < rows.segment_count(); ++index) {
    const core::Segment& segment = rows.segment(index);
    const bool is_written =
        std::ranges::find(early_codes_, index, &WrittenCodes::segment) != early_codes_.end();
    const bool is_whole = segment.size() == 0 || (segment.room() == 0 && segment.live_count() != 0);
    if (file_rows(segment).extent().header < point_.end || is_written || !is_whole ||
        segment.memory().capacity() < kLeastCachedRows) {
      continue;
    }
    core::LayoutJob::lay_out_now(rows, index, row_count, progress);
    core::reserve_more(early_codes_, 1);
    early_codes_.push_back(write_codes_of(rows, index, end_of_writes(rows)));
    segment.codes()->is_stored = true;
    use_stored(rows, early_codes_.back());
  }
}

bool GalleryFile::forget_codes_of_lost_segments(const core::RowStore& rows) noexcept {
  return std::erase_if(early_codes_, [&](const WrittenCodes& codes) {
           return codes.segment >= rows.segment_count();
         }) != 0;
}

void GalleryFile::store_full_segments(const core::Gallery& gallery) {
  const core::RowStore& rows = gallery.rows();
  if (!is_large(rows.slot_count())) return;
  bool is_due = false;
  core::Progress silent;
  for (size_t index = 0; index < rows.segment_count(); ++index) {
    if (rows.segment(index).room() != 0 || !has_codes_to_store(rows, index)) continue;
    core::LayoutJob::lay_out_now(rows, index, rows.slot_count(), silent);
    is_due = true;
  }
  if (is_due) flush(gallery);
}

void GalleryFile::count_codes(size_t segment, uint64_t bytes) {
  old_code_bytes_ += std::exchange(code_bytes_[segment], bytes);
}

bool GalleryFile::has_many_old_codes() const {
  return old_code_bytes_ > point_.end / kNoticeableShare;
}

bool GalleryFile::has_codes_shaped_by_removed_rows(const core::RowStore& rows) const {
  return std::ranges::any_of(code_bytes_, [&](const auto& coded) {
    if (coded.first >= rows.segment_count()) return false;
    const core::Segment& segment = rows.segment(coded.first);
    return (segment.size() - segment.live_count()) * kRowsThatHideOne >= segment.size();
  });
}

}  // namespace truenear::storage
