// The part of GalleryFile that only the writer uses.
#include <algorithm>
#include <utility>

#include "base/log.hpp"
#include "base/os/process.hpp"
#include "storage/gallery_file.hpp"
#include "storage/replay.hpp"
#include "storage/snapshot.hpp"

namespace truenear::storage {
namespace {

using Kind = core::Gallery::Edit::Kind;

constexpr size_t kSmallestExtentValues = size_t{1} << 12;
// Less is not worth the syncs of a new file.
constexpr uint64_t kLeastWaste = uint64_t{64} << 10;
constexpr uint64_t kUsualKeyBytes = 32;

}  // namespace

// What was read may have reached the cache but not the disk: that of a killed writer, which a sync
// cures, or that of a failed sync, which must be written again. One copy stays whole throughout.
void GalleryFile::take_over(const CommitPoints& points, const core::Gallery& gallery) {
  File& file = *file_.file;
  if (points.second != point_) {
    file.sync();
    write_commit_point(file, Copy::kSecond, point_);
  }
  file.sync();
  if (points.first != points.second) {
    write_commit_point(file, Copy::kFirst, point_);
    file.sync();
  }
  name_is_unsynced_ = true;
  const core::RowStore& rows = gallery.rows();
  if (rows.segment_count() != 0) file_rows(rows.segment(rows.segment_count() - 1)).suspect_room();
  discard(gallery);
}

void GalleryFile::start_writing(const core::Gallery& gallery) {
  const CommitPoints points = read_commit_points(file_, header_);
  const CommitPoint newest = require_commit_point(file_, points);
  if (newest.end != point_.end || newest.chain != point_.chain) {
    core::fail(TN_ERROR_FILE, file_.path, " was changed by a program that does not lock it");
  }
  // Erasing alone makes a commit point with the same end.
  point_ = newest;
  wiped_end_ = std::max(wiped_end_, point_.erased_end);
  process_ = os::process_id();
  writable_ = has_written_ = true;
  if (!is_outdated()) take_over(points, gallery);
}

void GalleryFile::stop_writing() noexcept {
  // As a reader it will find out what the file holds.
  writable_ = outcome_is_unknown_ = false;
  lookout_ = tip_;
  first_to_go_.reset();
  file_->unlock();
}

void GalleryFile::require_writable(const core::Gallery& gallery) {
  if (!writable_) {
    core::fail(TN_ERROR_FILE, file_.path,
               " is open for reading only; open it with mode \"r+\" or \"a\" to change it");
  }
  if (process_ != os::process_id()) {
    core::fail(TN_ERROR_FILE, file_.path,
               " was opened for writing before a fork, and only the parent may change it");
  }
  require_known_outcome();
  if (!file_->is_at(file_.path)) {
    core::fail(TN_ERROR_FILE, file_.path, " was moved, replaced or deleted while it was open for ",
               "writing; save the gallery under another name to keep it");
  }
  require_intact(gallery);
  if (has_leftovers_) wipe_leftovers(gallery);
}

void GalleryFile::require_known_outcome() const {
  if (!outcome_is_unknown_) return;
  core::fail(TN_ERROR_FILE, "a failed write to ", file_.path, " could not be undone, so the file ",
             "holds either all of that change or none; close it and open it again");
}

uint64_t GalleryFile::end_of_writes(const core::RowStore& rows) const {
  return std::max({point_.end, end_of_extents(rows),
                   early_codes_.empty() ? 0 : early_codes_.back().record.place.end(),
                   early_documents_.empty() ? 0 : early_documents_.back().place.end()});
}

// Doubling keeps segments few, and what is not used yet is a hole in the file.
std::unique_ptr<core::RowMemory> GalleryFile::allocate(const core::RowStore& rows,
                                                       size_t rows_wanted,
                                                       core::Progress& progress) {
  // An attempt that failed on a device is made again without a call of discard().
  if (forget_codes_of_lost_segments(rows)) file_->truncate(end_of_writes(rows));
  store_codes_early(rows, rows_wanted, progress);
  const size_t capacity =
      std::min(std::max({rows_wanted, rows.slot_count(), kSmallestExtentValues / header_.dim}),
               core::largest_segment(header_.dim));
  return std::make_unique<FileRows>(
      file_, header_, Place::aligned(end_of_writes(rows), capacity * header_.row_bytes()));
}

void GalleryFile::commit(const core::Gallery& gallery, Traits traits) {
  if (!gallery.has_open_changes() && traits == traits_) return;
  require_writable(gallery);
  const core::RowStore& rows = gallery.rows();
  const core::RowStore::Size before = gallery.checkpoint().size;
  LogWriter log(*file_.file, tip_);
  // What lies in the file already gets its headers, in the order in which it lies.
  auto codes = early_codes_.begin();
  auto documents = early_documents_.begin();
  for (size_t segment = before.segments;;) {
    if (codes != early_codes_.end() && codes->record.place.header == log.tip().end) {
      log.codes(codes->segment, codes->record);
      count_codes(codes->segment, codes->record.place.length);
      ++codes;
    } else if (documents != early_documents_.end() && documents->place.header == log.tip().end) {
      log.documents(*documents++);
    } else if (segment < rows.segment_count()) {
      log.extent(segment, file_rows(rows.segment(segment)).extent());
      ++segment;
    } else {
      break;
    }
  }
  if (before.segments != 0) write_rows(log, gallery, before.segments - 1, before.last_rows);
  for (size_t index = before.segments; index < rows.segment_count(); ++index) {
    write_rows(log, gallery, index, 0);
  }
  write_edits(log, gallery);
  if (traits != traits_) log.traits(traits);
  finish_commit(log, gallery, is_large(rows.slot_count()) ? rows.segment_count() : before.segments);
  early_codes_.clear();
  early_documents_.clear();
  traits_ = std::move(traits);
  for (const core::Gallery::Edit& edit : gallery.checkpoint().edits) {
    if (edit.kind == Kind::kRemoval)
      file_rows(rows.segment(edit.slot.segment)).give_up(edit.slot.row);
  }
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
  for (size_t row = first_row; row < segment.size(); ++row) {
    run.ids.push(segment.id(row), run.id_kind);
    run.labels.push(gallery.labels().key_of(segment.label(row)), gallery.labels().kind());
  }
  log.rows(index, run);
}

// Where only documents were replaced the record is empty, and tells writers to erase.
void GalleryFile::write_edits(LogWriter& log, const core::Gallery& gallery) {
  if (gallery.checkpoint().edits.empty()) return;
  Edits edits;
  for (const core::Gallery::Edit& edit : gallery.checkpoint().edits) {
    if (edit.kind == Kind::kRemoval) edits.removed.push_back(edit.slot);
    if (edit.kind != Kind::kLabel) continue;
    edits.relabelled.push_back(edit.slot);
    edits.labels.push(gallery.labels().key_of(gallery.rows().label(edit.slot)),
                      gallery.labels().kind());
  }
  log.edits(edits);
}

void GalleryFile::finish_commit(LogWriter& log, const core::Gallery& gallery,
                                size_t first_coded_segment) {
  const core::RowStore& rows = gallery.rows();
  std::vector<std::pair<WrittenCodes, std::shared_ptr<core::SegmentCodes>>> coded;
  for (size_t index = first_coded_segment; index < rows.segment_count(); ++index) {
    if (!has_codes_to_store(rows, index)) continue;
    const WrittenCodes written = write_codes_of(rows, index, log.tip().end);
    log.codes(index, written.record);
    count_codes(index, written.record.place.length);
    coded.emplace_back(written, rows.segment(index).codes());
  }
  CommitPoint next = counters_of(gallery);
  next.end = log.tip().end;
  next.chain = log.tip().chain;
  next.erased_end = wiped_end_;
  if (next.end == point_.end && next.erased_end == point_.erased_end) return;
  publish(next);
  lookout_ = tip_ = log.tip();
  for (auto& [written, codes] : coded) {
    std::exchange(codes, nullptr)->is_stored = true;
    if (is_large(rows.slot_count())) use_stored(rows, written);
  }
}

// The records are durable before a commit point names them, so that damage to them can be told from
// an unfinished write. The second copy follows, and is synced by the next commit.
void GalleryFile::publish(const CommitPoint& next) {
  File& file = *file_.file;
  if (name_is_unsynced_) sync_name();
  // Written again, since a sync that failed in between may have dropped it for good.
  write_commit_point(file, Copy::kSecond, point_);
  second_copy_is_stale_ = true;
  sync();
  const Mark committing = file.mark(file_.path, kCommitting);
  outcome_is_unknown_ = true;
  try {
    write_commit_point(file, Copy::kFirst, next);
    sync();
  } catch (const std::exception& error) {
    try {
      write_commit_point(file, Copy::kFirst, point_);
      sync();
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

// A sync that fails may drop any write before it, so the wiping is done again.
void GalleryFile::sync() {
  try {
    file_->sync();
  } catch (...) {
    eraser_ = {};
    wiped_end_ = point_.erased_end;
    throw;
  }
}

void GalleryFile::sync_name() {
  name_is_unsynced_ = true;
  file_system().sync_folder_of(file_.path);
  name_is_unsynced_ = false;
}

void GalleryFile::wipe_leftovers(const core::Gallery& gallery) {
  const core::RowStore& rows = gallery.rows();
  const uint64_t end = end_of_writes(rows);
  if (file_->size() > end) file_->truncate(end);
  if (rows.segment_count() != 0) {
    const core::Segment& last = rows.segment(rows.segment_count() - 1);
    file_rows(last).wipe_room(last.size());
  }
  has_leftovers_ = false;
}

void GalleryFile::discard(const core::Gallery& gallery) noexcept {
  forget_codes_of_lost_segments(gallery.rows());
  if (!gallery.has_checkpoint()) early_documents_.clear();
  if (!is_ours() || is_outdated()) return;
  has_leftovers_ = true;
  try {
    if (is_intact(gallery)) wipe_leftovers(gallery);
  } catch (const std::exception& error) {
    core::log(TN_LOG_INFO,
              "an unfinished write stays in the file until the next change: ", error.what());
  }
}

void GalleryFile::erase() {
  if (!has_unerased_rows()) return;
  // Our own mark protects a forked child, and a layout that is being built.
  mark_ = file_->mark(file_.path, point_.end);
  const uint64_t end = file_->first_mark(kLogStart, point_.end);
  if (end <= wiped_end_) return;
  try {
    eraser_.advance(file_, header_, wiped_end_, end);
  } catch (...) {
    eraser_ = {};
    throw;
  }
  wiped_end_ = end;
}

void GalleryFile::flush(const core::Gallery& gallery) {
  try {
    LogWriter log(*file_.file, tip_);
    finish_commit(log, gallery, 0);
    if (second_copy_is_stale_) write_commit_point(*file_.file, Copy::kSecond, point_);
    sync();
  } catch (...) {
    discard(gallery);
    throw;
  }
}

// Until the eraser has met them, long ids, labels and documents count by their share of the file.
uint64_t GalleryFile::waste(const core::RowStore& rows) const {
  const uint64_t removed = rows.slot_count() - rows.live_count();
  const uint64_t row_bytes = std::max(header_.row_bytes() + kUsualKeyBytes,
                                      (point_.end - kLogStart) / (2 * rows.slot_count() + 1));
  return std::max(removed * row_bytes, eraser_.obsolete_bytes()) + tip_.edit_bytes +
         old_code_bytes_;
}

// Each rewrite follows changes of a size like its own, so it multiplies their cost by a constant.
bool GalleryFile::is_wasteful(const core::RowStore& rows) const {
  const uint64_t bytes = waste(rows);
  const bool is_emptied = rows.live_count() == 0 && rows.slot_count() != 0;
  return bytes > borne_waste_ && (is_emptied || bytes > std::max(kLeastWaste, point_.end / 4));
}

}  // namespace truenear::storage
