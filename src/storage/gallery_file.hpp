#pragma once

#include <sys/types.h>
#include <unistd.h>

#include "gallery/gallery.hpp"
#include "storage/log_writer.hpp"

namespace truenear::storage {

// The file behind a gallery. The gallery shows it at one commit point, plus, for the writer, the
// changes since Gallery::begin(), whose vectors lie in the file past that point.
class GalleryFile final : public core::RowSpace {
 public:
  // Reads the header. A writable file is locked already.
  GalleryFile(NamedFile file, bool writable);

  [[nodiscard]] const NamedFile& file() const { return file_; }
  [[nodiscard]] const Header& header() const { return header_; }
  [[nodiscard]] const CommitPoint& point() const { return point_; }
  [[nodiscard]] bool is_writable() const { return writable_; }

  // Fills an empty gallery. The writer also clears up after a crash.
  void load(core::Gallery& gallery, core::Progress& progress);
  // Takes in the commits made since. Returns false, with nothing changed, if the path has come to
  // hold another history, which needs a fresh load.
  [[nodiscard]] bool catch_up(core::Gallery& gallery, core::Progress& progress);

  // Fails, with the reason, unless this process may change the file now.
  void require_writable() const;
  void require_known_outcome() const;
  // Makes the gallery's open changes durable. After a failure, roll them back and call discard().
  void commit(const core::Gallery& gallery);
  void discard() noexcept;
  // Stores new layouts, and the codes of full segments that grew in steps too small to pay for
  // that. It does nothing where this process may not write.
  void store_codes(const core::Gallery& gallery);
  // For a file that was just renamed: commits wait until its name is durable.
  void sync_name();

  std::unique_ptr<core::RowMemory> allocate(const core::RowStore& rows,
                                            size_t rows_wanted) override;

 private:
  void settle(const CommitPoints& points);
  void write_rows(LogWriter& log, const core::Gallery& gallery, size_t index,
                  size_t first_row) const;
  void write_edits(LogWriter& log, const core::Gallery& gallery) const;
  // Commits the log, with the codes from this segment on that are final and not in the file yet.
  void finish_commit(LogWriter& log, const core::Gallery& gallery, size_t first_coded_segment);
  void publish(const CommitPoint& next);

  NamedFile file_;
  Header header_;
  CommitPoint point_;
  bool writable_;
  pid_t process_ = getpid();
  bool second_copy_is_stale_ = false;
  bool name_is_unsynced_ = false;
  bool outcome_is_unknown_ = false;
};

}  // namespace truenear::storage
