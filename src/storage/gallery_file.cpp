#include "storage/gallery_file.hpp"

#include <algorithm>
#include <utility>

#include "base/log.hpp"
#include "base/sizes.hpp"
#include "storage/replay.hpp"
#include "storage/snapshot.hpp"

namespace truenear::storage {
namespace {

constexpr size_t kSmallestExtentValues = size_t{1} << 12;

[[noreturn]] void rethrow(const core::Failure& damage) { throw damage; }

}  // namespace

GalleryFile::GalleryFile(NamedFile file, bool writable)
    : file_(std::move(file)), header_(read_header(file_)), writable_(writable) {}

void GalleryFile::load(core::Gallery& gallery, core::Progress& progress) {
  const CommitPoints points = read_commit_points(file_);
  const CommitPoint newest = require_commit_point(file_, points);
  const Changes changes = read_log(file_, header_, point_, newest.end, rethrow);
  if (changes.chain != newest.chain) {
    file_.fail_damaged(kLogStart, "the records from there on are not those that were committed");
  }
  replay(file_, header_, changes, newest, gallery, progress);
  point_ = newest;
  if (!writable_) return;
  settle(points);
  name_is_unsynced_ = true;
  discard();
}

// What was read may have reached the cache but not the disk: that of a killed writer, which a sync
// cures, or that of a failed sync, which must be written again. One copy stays whole throughout.
void GalleryFile::settle(const CommitPoints& points) {
  File& file = *file_.file;
  if (points.second != point_) {
    file.sync();
    write_commit_point(file, Copy::kSecond, point_);
  }
  file.sync();
  if (points.first == points.second) return;
  write_commit_point(file, Copy::kFirst, point_);
  file.sync();
}

bool GalleryFile::catch_up(core::Gallery& gallery, core::Progress& progress) {
  if (!file_->is_at(file_.path) || read_header(file_) != header_) return false;
  const CommitPoint newest = require_commit_point(file_, read_commit_points(file_));
  if (newest == point_) return true;
  if (newest.end <= point_.end) return false;
  Changes changes;
  try {
    changes = read_log(file_, header_, point_, newest.end, rethrow);
  } catch (const core::Failure&) {
    return false;  // if it is damage, a fresh load says so
  }
  if (changes.chain != newest.chain) return false;
  replay(file_, header_, changes, newest, gallery, progress);
  point_ = newest;
  return true;
}

void GalleryFile::require_writable() const {
  if (!writable_) {
    core::fail(TN_ERROR_FILE, file_.path,
               " is open for reading only; open it with mode \"r+\" to change it");
  }
  if (process_ != getpid()) {
    core::fail(TN_ERROR_FILE, file_.path,
               " was opened for writing before a fork, and only the parent may change it");
  }
  require_known_outcome();
  if (!file_->is_at(file_.path)) {
    core::fail(TN_ERROR_FILE, file_.path, " was moved, replaced or deleted while it was open for ",
               "writing; save the gallery under another name to keep it");
  }
}

void GalleryFile::require_known_outcome() const {
  if (!outcome_is_unknown_) return;
  core::fail(TN_ERROR_FILE, "a failed write to ", file_.path, " could not be undone, so the file ",
             "holds either all of that change or none; close it and open it again");
}

// Doubling keeps segments few, and what is not used yet is a hole in the file.
std::unique_ptr<core::RowMemory> GalleryFile::allocate(const core::RowStore& rows,
                                                       size_t rows_wanted) {
  uint64_t start = point_.end;
  if (rows.segment_count() != 0) {
    start = std::max(start, file_rows(rows.segment(rows.segment_count() - 1)).extent().end());
  }
  const size_t capacity =
      std::min(std::max({rows_wanted, rows.slot_count(), kSmallestExtentValues / header_.dim}),
               core::largest_segment(header_.dim));
  return std::make_unique<FileRows>(file_, header_,
                                    Place::aligned(start, capacity * header_.row_bytes()));
}

void GalleryFile::commit(const core::Gallery& gallery) {
  if (!gallery.has_open_changes()) return;
  require_writable();
  const core::RowStore& rows = gallery.rows();
  const core::RowStore::Size before = gallery.checkpoint().size;
  LogWriter log(*file_.file, point_);
  for (size_t index = before.segments; index < rows.segment_count(); ++index) {
    log.extent(index, file_rows(rows.segment(index)).extent());
  }
  if (before.segments != 0) write_rows(log, gallery, before.segments - 1, before.last_rows);
  for (size_t index = before.segments; index < rows.segment_count(); ++index) {
    write_rows(log, gallery, index, 0);
  }
  write_edits(log, gallery);
  finish_commit(log, gallery, before.segments);
}

void GalleryFile::write_rows(LogWriter& log, const core::Gallery& gallery, size_t index,
                             size_t first_row) const {
  const core::Segment& segment = gallery.rows().segment(index);
  if (first_row == segment.size()) return;
  const auto checksums =
      file_rows(segment).checksums().subspan(first_row, segment.size() - first_row);
  RowRun run{.first_row = static_cast<uint32_t>(first_row),
             .id_kind = gallery.rows().id_kind(),
             .checksums = {checksums.begin(), checksums.end()}};
  LabelListBuilder labels(run.labels);
  for (size_t row = first_row; row < segment.size(); ++row) {
    run.ids.push(segment.id(row), run.id_kind);
    labels.push(gallery.labels().key_of(segment.label(row)), gallery.labels().kind());
  }
  log.record(RecordType::kRows, index, encode(run));
}

void GalleryFile::write_edits(LogWriter& log, const core::Gallery& gallery) const {
  if (gallery.checkpoint().edits.empty()) return;
  Edits edits;
  LabelListBuilder labels(edits.labels);
  for (const core::Gallery::Edit& edit : gallery.checkpoint().edits) {
    (edit.removed ? edits.removed : edits.relabelled).push_back(edit.slot);
    if (edit.removed) continue;
    labels.push(gallery.labels().key_of(gallery.rows().label(edit.slot)), gallery.labels().kind());
  }
  log.record(RecordType::kEdits, 0, encode(edits));
}

void GalleryFile::finish_commit(LogWriter& log, const core::Gallery& gallery,
                                size_t first_coded_segment) {
  const core::RowStore& rows = gallery.rows();
  std::vector<std::shared_ptr<core::SegmentCodes>> coded;
  for (size_t index = first_coded_segment; index < rows.segment_count(); ++index) {
    const core::Segment& segment = rows.segment(index);
    std::shared_ptr<core::SegmentCodes> codes = segment.codes();
    if (rows.session().cache_format().empty() || codes->is_stored ||
        (!codes->sealed && segment.room() != 0)) {
      continue;
    }
    log.codes(index, rows.session(),
              codes->sealed ? codes->sealed->handle() : codes->growing.get());
    coded.push_back(std::move(codes));
  }
  if (log.point().end == point_.end) return;
  CommitPoint next = counters_of(gallery);
  next.end = log.point().end;
  next.chain = log.point().chain;
  publish(next);
  for (const auto& codes : coded) codes->is_stored = true;
}

// The records are durable before a commit point names them, so that damage to them can be told from
// an unfinished write. The second copy follows, and is synced by the next commit.
void GalleryFile::publish(const CommitPoint& next) {
  File& file = *file_.file;
  if (name_is_unsynced_) sync_name();
  // Written again, since a sync that failed in between may have dropped it for good.
  write_commit_point(file, Copy::kSecond, point_);
  second_copy_is_stale_ = true;
  file.sync();
  outcome_is_unknown_ = true;
  try {
    write_commit_point(file, Copy::kFirst, next);
    file.sync();
  } catch (const std::exception& error) {
    try {
      write_commit_point(file, Copy::kFirst, point_);
      file.sync();
    } catch (const std::exception&) {
      core::fail(TN_ERROR_FILE, error.what(),
                 "; the file holds either all of this change or none, ",
                 "so close it and open it again");
    }
    outcome_is_unknown_ = false;
    throw;
  }
  outcome_is_unknown_ = false;
  point_ = next;
  try {
    write_commit_point(file, Copy::kSecond, next);
    second_copy_is_stale_ = false;
  } catch (const std::exception&) {
    // The commit stands, and the copy is still marked as stale.
  }
}

void GalleryFile::sync_name() {
  name_is_unsynced_ = true;
  file_system().sync_folder_of(file_.path);
  name_is_unsynced_ = false;
}

void GalleryFile::discard() noexcept {
  try {
    if (writable_ && process_ == getpid() && !outcome_is_unknown_ && file_->size() > point_.end) {
      file_->truncate(point_.end);
    }
  } catch (const std::exception& error) {
    core::log(TN_LOG_INFO,
              "an unfinished write stays in the file, where it is ignored: ", error.what());
  }
}

void GalleryFile::store_codes(const core::Gallery& gallery) {
  if (!writable_ || process_ != getpid() || outcome_is_unknown_) return;
  try {
    LogWriter log(*file_.file, point_);
    finish_commit(log, gallery, 0);
    if (second_copy_is_stale_) write_commit_point(*file_.file, Copy::kSecond, point_);
    file_->sync();
  } catch (...) {
    discard();
    throw;
  }
}

}  // namespace truenear::storage
