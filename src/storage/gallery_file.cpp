// The part of GalleryFile that readers use too.
#include "storage/gallery_file.hpp"

#include <utility>

#include "storage/replay.hpp"

namespace truenear::storage {

GalleryFile::GalleryFile(NamedFile file, bool writable)
    : file_(std::move(file)),
      header_(read_header(file_)),
      traits_(header_.first_traits),
      writable_(writable) {}

void GalleryFile::load(core::Gallery& gallery, core::Progress& progress) {
  mark_ = file_->mark(file_.path, kLogStart);
  const CommitPoints points =
      (writable_ ? read_commit_points : read_settled_points)(file_, header_);
  const CommitPoint newest = require_commit_point(file_, points);
  Changes changes = read_log(file_, header_, tip_, newest.end, throw_damage);
  if (changes.tip.chain != newest.chain) {
    file_.fail_damaged(kLogStart, "the records from there on are not those that were committed");
  }
  apply(changes, newest, gallery, progress);
  if (writable_ && !is_outdated()) take_over(points, gallery);
}

void GalleryFile::apply(Changes& changes, const CommitPoint& newest, core::Gallery& gallery,
                        core::Progress& progress) {
  Mark mark = file_->mark(file_.path, newest.end);
  for (const auto& [index, segment] : changes.segments) {
    for (const Unread& codes : segment.codes) count_codes(index, codes.place.length);
  }
  replay(file_, header_, changes, newest, gallery, progress);
  if (changes.traits) traits_ = std::move(*changes.traits);
  point_ = newest;
  wiped_end_ = std::max(wiped_end_, point_.erased_end);
  lookout_ = tip_ = changes.tip;
  first_to_go_.reset();
  mark_ = std::move(mark);
}

bool GalleryFile::catch_up(core::Gallery& gallery, const std::function<void(const Traits&)>& check,
                           core::Progress& progress) {
  if (!file_->is_at(file_.path) || read_header(file_) != header_ ||
      !holds_our_history(gallery.rows()))
    return false;
  const CommitPoint newest = require_commit_point(file_, read_settled_points(file_, header_));
  if (newest.end <= point_.end) return newest.end == point_.end;
  Changes changes;
  try {
    changes = read_log(file_, header_, tip_, newest.end, throw_damage);
  } catch (const core::Failure&) {
    return false;  // if it is damage, a fresh load says so
  }
  if (changes.tip.chain != newest.chain) return false;
  if (changes.traits) check(*changes.traits);
  apply(changes, newest, gallery, progress);
  return true;
}

// A later state will do, unless it has been wiped of rows that ours has. No writer does that to a
// marked state, but a copy that was changed elsewhere may have been put back.
bool GalleryFile::holds_our_history(const core::RowStore& rows) const {
  if (file_->size() < point_.end) return false;
  if (read_commit_point(file_, header_, Copy::kFirst) == point_) return true;
  const std::optional<CommitPoint> newest = read_commit_points(file_, header_).newest();
  if (!newest || newest->end <= point_.end)
    return newest && newest->end == point_.end && newest->chain == point_.chain;
  RecordHeader record;
  if (tip_.last_record_at != 0) file_->read(tip_.last_record_at, &record, sizeof(record));
  return !is_ours() && newest->erased_end <= point_.end && record == tip_.last_record &&
         !lacks_a_row(rows, newest->end);
}

// A commit point tells of wiping only once that is durable, so a copy of a file whose writer is
// still open does not. Wiping follows the log, so the first rows to go show whether it has begun.
bool GalleryFile::lacks_a_row(const core::RowStore& rows, uint64_t end) const {
  const std::lock_guard guard(lookout_mutex_);
  if (!first_to_go_ && lookout_.end < end) {
    const Changes later = read_log(file_, header_, lookout_, end, [](const core::Failure&) {});
    lookout_ = later.tip;
    for (const core::Slot slot : later.edits.removed) {
      if (slot.segment < rows.segment_count() && slot.row < rows.segment(slot.segment).size())
        first_to_go_ = slot;
    }
  }
  return first_to_go_ &&
         !file_rows(rows.segment(first_to_go_->segment)).is_as_written(first_to_go_->row);
}

// A backup of the same commit lacks only the rows and documents of the open transaction.
bool GalleryFile::is_intact(const core::Gallery& gallery) const {
  if (!holds_our_history(gallery.rows())) return false;
  if (!early_documents_.empty() && !early_documents_.back().shelf->is_in_file()) return false;
  const core::RowStore& rows = gallery.rows();
  if (!writable_ || rows.size() == gallery.committed_size()) return true;
  const core::Segment& last = rows.segment(rows.segment_count() - 1);
  return file_rows(last).is_as_written(last.size() - 1);
}

void GalleryFile::require_intact(const core::Gallery& gallery) const {
  if (is_intact(gallery)) return;
  core::fail(TN_ERROR_FILE, file_.path, " was overwritten or cut short while it was open; ",
             writable_ ? "close it and open it again" : "refresh it, or open it again",
             ". To replace a file that is in use, rename the new one over it");
}

bool GalleryFile::is_current_at(const std::string& path) const {
  if (!file_->is_at(path)) return false;
  const std::optional<CommitPoint> newest = read_commit_points(file_, header_).newest();
  return newest && newest->end == point_.end;
}

}  // namespace truenear::storage
