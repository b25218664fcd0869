#pragma once

#include <optional>

#include "base/pages.hpp"
#include "base/whole_file.hpp"
#include "gallery/gallery.hpp"
#include "storage/log_writer.hpp"

namespace truenear::storage {

// A whole new gallery file, which takes its path only when it is finished.
class Snapshot {
 public:
  struct Contents {
    const Header& header;
    const Traits& traits;
    CommitPoint counters;  // the next id and the kinds are used
    size_t row_count;
    const File* source;  // that they come from, or null
  };

  // `replaced` is the file now at the path, locked by the caller; null to refuse to replace any.
  Snapshot(const std::string& path, const File* replaced, const Contents& contents,
           const core::ThreadLimit& threads);
  Snapshot(const Snapshot&) = delete;
  Snapshot& operator=(const Snapshot&) = delete;

  // Exactly row_count times.
  void add(const core::RowView& vector, const core::Key& id, const std::optional<core::Key>& label,
           const core::DocumentParts& document, core::Progress& progress);
  void add_all(const core::Gallery& gallery, core::Progress& progress);
  // Makes the contents durable. The file is locked, and named for the path that it will have.
  const NamedFile& finish();
  // Gives it that path. The name is durable only after FileSystem::sync_folder_of.
  void publish();
  // All three steps, for a file that is not going to be used.
  void finish_and_publish_durably();

 private:
  void write_segment(core::Progress& progress);
  void write_waiting_documents();

  const Header& header_;
  CommitPoint point_;
  const core::ThreadLimit& threads_;
  size_t row_count_;
  size_t segment_rows_;
  core::Pages vectors_;
  core::PartialFile partial_;
  NamedFile file_;
  bool replaces_;
  LogWriter log_;
  size_t segment_count_ = 0;
  size_t rows_added_ = 0;
  RowRun run_;
  core::DocumentBatch documents_;
  std::vector<core::Slot> document_slots_;
  std::optional<core::Session> session_;
  // Its rows have been overwritten, but `cpu` reads only its basis.
  core::SegmentHandle last_layout_{nullptr, nullptr};
};

CommitPoint counters_of(const core::Gallery& gallery);

}  // namespace truenear::storage
