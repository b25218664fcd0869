#include "gallery/layout_job.hpp"

#include <algorithm>

namespace truenear::core {
namespace {

constexpr size_t kValuesCheckedPerPoll = size_t{1} << 19;

// Calls visit(segment, rows) with the rows of each segment that no rollback can take away.
template <class Visit>
void for_each_committed(const Gallery& gallery, const Visit& visit) {
  for (const Gallery* part = &gallery; part != nullptr; part = part->annex()) {
    const RowStore::Size size = part->committed_size();
    for (size_t index = 0; index < size.segments; ++index) {
      const Segment& segment = part->rows().segment(index);
      visit(segment, index + 1 == size.segments ? size.last_rows : segment.size());
    }
  }
}

size_t rows_in(const Gallery& gallery) {
  return gallery.rows().slot_count() +
         (gallery.annex() != nullptr ? gallery.annex()->rows().slot_count() : 0);
}

}  // namespace

size_t LayoutJob::rows_due(const Gallery& gallery) {
  if (!gallery.rows().session().lays_out()) return 0;
  size_t due = 0;
  for_each_committed(gallery, [&, all = rows_in(gallery)](const Segment& segment, size_t rows) {
    due += segment.rows_to_lay_out(rows, all);
  });
  return due;
}

std::optional<LayoutJob> LayoutJob::next(const Gallery& gallery) {
  if (!gallery.rows().session().lays_out()) return std::nullopt;
  LayoutJob job;
  job.gallery_rows_ = rows_in(gallery);
  const Segment* chosen = nullptr;
  for_each_committed(gallery, [&](const Segment& segment, size_t rows) {
    const size_t due = segment.rows_to_lay_out(rows, job.gallery_rows_);
    if (due <= job.row_count_) return;
    job.row_count_ = due;
    chosen = &segment;
  });
  if (chosen == nullptr) return std::nullopt;

  // Rows that came at about the same time are the most alike.
  bool is_past = false;
  for_each_committed(gallery, [&](const Segment& segment, size_t /*rows*/) {
    is_past = is_past || &segment == chosen;
    if (segment.laid_out_rows() == 0 || (is_past && job.like_)) return;
    job.like_memory_ = segment.shared_memory();
    job.like_ = segment.codes()->sealed;
  });
  job.take_rows(gallery.rows(), *chosen);
  return job;
}

void LayoutJob::lay_out_now(const RowStore& rows, size_t index, size_t gallery_rows,
                            Progress& progress) {
  const Segment& segment = rows.segment(index);
  LayoutJob job;
  job.row_count_ = segment.rows_to_lay_out(segment.memory().capacity(), gallery_rows);
  if (job.row_count_ == 0 || !rows.session().lays_out()) return;
  job.gallery_rows_ = gallery_rows;
  job.like_ = rows.layout_before(index);
  job.take_rows(rows, segment);
  job.build(rows.threads(), [&] { progress.report(0.0); });
  job.publish_to(segment, rows.threads());
}

void LayoutJob::take_rows(const RowStore& rows, const Segment& segment) {
  session_ = rows.shared_session();
  memory_ = segment.shared_memory();
  pin_ = rows.pin();
  erased_.assign(memory_->erased().begin(), memory_->erased().end());
  dim_ = rows.dim();
}

void LayoutJob::publish_to(const Segment& segment, const ThreadLimit& threads) const {
  if (layout_) segment.publish(*session_, layout_, false, threads);
  segment.note_weighed(row_count_, gallery_rows_);
}

void LayoutJob::build(const ThreadLimit& threads, const std::function<void()>& poll) {
  const size_t step = std::max<size_t>(1, kValuesCheckedPerPoll / dim_);
  for (size_t first = 0; first < row_count_; first += step) {
    poll();
    memory_->require_sound(first, std::min(first + step, row_count_), threads);
  }
  SegmentHandle handle =
      session_->new_layout({.rows = memory_->rows().stored(),
                            .row_count = row_count_,
                            .gallery_rows = gallery_rows_,
                            .like = like_ ? like_->handle() : nullptr,
                            .threads = encoding_threads(threads, row_count_, dim_),
                            .erased = erased_.empty() ? nullptr : erased_.data()},
                           poll);
  if (!handle) return;
  layout_ =
      std::make_shared<SealedPart>(*session_, std::move(handle), row_count_, memory_->capacity());
}

void LayoutJob::publish(const Gallery& gallery, const ThreadLimit& threads) const {
  if (&gallery.rows().session() != session_.get()) return;
  for_each_committed(gallery, [&](const Segment& segment, size_t /*rows*/) {
    if (&segment.memory() == memory_.get()) publish_to(segment, threads);
  });
}

}  // namespace truenear::core
