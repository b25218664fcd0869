#include "storage/snapshot.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/file_failure.hpp"
#include "base/log.hpp"
#include "registry/registry.hpp"
#include "storage/code_records.hpp"
#include "storage/file_rows.hpp"

namespace truenear::storage {
namespace {

void warn(const std::string& message) { core::log(TN_LOG_WARN, message); }

}  // namespace

CommitPoint counters_of(const core::Gallery& gallery) {
  return {.next_id = gallery.next_id(),
          .id_kind = gallery.rows().id_kind(),
          .label_kind = gallery.labels().kind()};
}

Snapshot::Snapshot(const std::string& path, const File* replaced, const Contents& contents,
                   const core::ThreadLimit& threads)
    : header_(contents.header),
      point_{.next_id = contents.counters.next_id,
             .id_kind = contents.counters.id_kind,
             .label_kind = contents.counters.label_kind},
      threads_(threads),
      row_count_(contents.row_count),
      segment_rows_(std::min(row_count_, core::largest_segment(header_.dim))),
      vectors_(segment_rows_ * header_.row_bytes()),
      partial_(path, replaced, contents.source, warn),
      file_{partial_.file(), path},
      replaces_(replaced != nullptr),
      log_(*file_.file, {}) {
  write_header(*file_.file, header_);
  log_.traits(contents.traits);
}

void Snapshot::add(const core::RowView& vector, const core::Key& id,
                   const std::optional<core::Key>& label, const core::DocumentParts& document,
                   core::Progress& progress) {
  if (!document.short_part.empty()) {
    documents_.copy(document);
    document_slots_.push_back(
        {static_cast<uint32_t>(segment_count_), static_cast<uint32_t>(run_.ids.size())});
    if (documents_.bytes() >= kDocumentRecordBytes) write_waiting_documents();
  }
  std::copy_n(vector.stored(), vector.row_bytes(),
              vectors_.as<std::byte>() + run_.ids.size() * vector.row_bytes());
  run_.ids.push(id, point_.id_kind);
  run_.labels.push(label, point_.label_kind);
  if (++rows_added_ == row_count_ || run_.ids.size() == segment_rows_) write_segment(progress);
}

void Snapshot::write_waiting_documents() {
  if (document_slots_.empty()) return;
  std::vector<size_t> all(document_slots_.size());
  std::iota(all.begin(), all.end(), size_t{0});
  log_.documents(write_documents(file_, log_.tip().end, documents_, document_slots_, all));
  documents_ = {};
  document_slots_.clear();
}

void Snapshot::add_all(const core::Gallery& gallery, core::Progress& progress) {
  const core::RowStore& rows = gallery.rows();
  core::DocumentReader reader;
  size_t done = 0;
  for (size_t index = 0; index < rows.segment_count(); ++index) {
    const core::Segment& segment = rows.segment(index);
    // Without this, damage would get a fresh checksum. That of a removed row does not matter.
    const bool has_removed = segment.live_count() != segment.size();
    if (!has_removed) segment.memory().require_sound(0, segment.size(), threads_);
    core::for_each_set_bit(segment.live_mask(), [&](size_t row) {
      if (has_removed) segment.memory().require_sound(row);
      add(segment.row(row), segment.id(row), gallery.labels().key_of(segment.label(row)),
          reader.read(segment.documents()[row]), progress);
    });
    done += segment.live_count();
    progress.report(static_cast<double>(done) / static_cast<double>(rows.live_count() + 1));
  }
}

// Codes are always those of `cpu`, whatever scans the gallery now: every machine can use them.
void Snapshot::write_segment(core::Progress& progress) {
  write_waiting_documents();
  const size_t count = run_.ids.size();
  const void* vectors = vectors_.as<void>();
  const Place extent = Place::aligned(log_.tip().end, count * header_.row_bytes());
  log_.extent(segment_count_, extent);
  file_->write(extent.payload, vectors, extent.length);
  run_.id_kind = point_.id_kind;
  run_.checksums.resize(count);
  checksum_rows(header_.view(vectors), count, run_.checksums.data(), threads_);
  log_.rows(segment_count_++, std::exchange(run_, {}));
  if (count < kLeastCachedRows) return;

  if (!session_) session_.emplace(*core::cpu_placement().table, 0, header_);
  if (!uses_cached_codes(*session_)) return;
  const size_t threads = core::encoding_threads(threads_, count, header_.dim);
  core::SegmentHandle handle{nullptr, nullptr};
  if (count >= core::kLeastLayoutRows) {
    handle = session_->new_layout({.rows = vectors,
                                   .row_count = count,
                                   .gallery_rows = row_count_,
                                   .like = last_layout_.get(),
                                   .threads = threads},
                                  [&] { progress.report(0.0); });
  }
  const bool is_layout = handle != nullptr;
  if (!is_layout) {
    handle = session_->new_segment(vectors, count);
    session_->append(handle.get(), 0, count, threads);
  }
  log_.codes(segment_count_ - 1, write_codes(*file_.file, log_.tip().end, header_.dim,
                                             session_->info_of(handle.get()), {}));
  if (is_layout) last_layout_ = std::move(handle);
}

const NamedFile& Snapshot::finish() {
  point_.end = log_.tip().end;
  point_.chain = log_.tip().chain;
  write_commit_point(*file_.file, Copy::kFirst, point_);
  write_commit_point(*file_.file, Copy::kSecond, point_);
  file_->sync();
  return file_;
}

void Snapshot::publish() {
  if (!partial_.publish(replaces_)) {
    core::fail_file(EEXIST, file_.path, " exists already; open it, or remove it first");
  }
}

void Snapshot::finish_and_publish_durably() {
  finish();
  publish();
  try {
    file_system().sync_folder_of(file_.path);
  } catch (const core::Failure& failure) {
    core::fail(TN_ERROR_FILE, failure.what(), "; after a loss of power, ", file_.path,
               " holds either the new gallery or what it held before");
  }
}

}  // namespace truenear::storage
