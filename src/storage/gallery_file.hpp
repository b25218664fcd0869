#pragma once

#include "base/os/process.hpp"
#include "base/process_mutex.hpp"
#include "gallery/gallery.hpp"
#include "storage/eraser.hpp"
#include "storage/log_writer.hpp"

namespace truenear::storage {

// The file behind a gallery. The gallery shows it at one commit point, plus, for the writer, the
// changes since Gallery::begin(), whose vectors and documents lie in the file past that point.
class GalleryFile final : public core::RowSpace {
 public:
  // Reads the header. A writable file is locked already.
  GalleryFile(NamedFile file, bool writable);

  [[nodiscard]] const NamedFile& file() const { return file_; }
  [[nodiscard]] const Header& header() const { return header_; }
  [[nodiscard]] const Traits& traits() const { return traits_; }
  [[nodiscard]] bool is_writable() const { return writable_; }
  [[nodiscard]] Mark pin() const override { return mark_; }

  // Fills an empty gallery. The writer also clears up after a crash.
  void load(core::Gallery& gallery, core::Progress& progress);
  // Takes in the commits made since, unless `check` throws for the traits that they bring. Returns
  // false, with nothing changed, if the path has come to hold another history, which needs a fresh
  // load.
  [[nodiscard]] bool catch_up(core::Gallery& gallery,
                              const std::function<void(const Traits&)>& check,
                              core::Progress& progress);
  // Whether the file still holds all that the gallery reads from it.
  [[nodiscard]] bool is_intact(const core::Gallery& gallery) const;
  void require_intact(const core::Gallery& gallery) const;
  // Whether the file at `path` is this one, with no later commit.
  [[nodiscard]] bool is_current_at(const std::string& path) const;

  // The rest is in gallery_file_writing.cpp.

  // Only the present version is written, so such a file must be replaced before any change.
  [[nodiscard]] bool is_outdated() const { return header_.version != kFormatVersion; }
  // Whether this process is the writer, and knows what the file holds.
  [[nodiscard]] bool is_ours() const {
    return writable_ && process_ == os::process_id() && !outcome_is_unknown_;
  }
  // For a reader that has just locked the file and caught up. The second also unlocks it.
  void start_writing(const core::Gallery& gallery);
  void stop_writing() noexcept;
  [[nodiscard]] bool has_written() const { return has_written_; }
  // Fails, with the reason, unless this process may change the file now.
  void require_writable(const core::Gallery& gallery);
  void require_known_outcome() const;
  // Makes the gallery's open changes durable. After a failure, roll them back and call discard().
  void commit(const core::Gallery& gallery, Traits traits);
  // Wipes what was written for rows that the gallery does not have.
  void discard(const core::Gallery& gallery) noexcept;
  // Wipes what was removed, as far as no reader still holds it. The next commit makes that durable.
  void erase();
  [[nodiscard]] bool has_unerased_rows() const { return tip_.last_edits_at >= wiped_end_; }
  // Stores new layouts, and the codes of full segments that grew in steps too small to pay for
  // that, and makes all that was wiped durable.
  void flush(const core::Gallery& gallery);
  // Whether so much of the file is obsolete that writing it anew is repaid.
  [[nodiscard]] bool is_wasteful(const core::RowStore& rows) const;
  // Codes keep means of their rows, which erasing cannot change. Whether so many of some segment's
  // are gone that these would show what they had in common, as one person's rows do.
  [[nodiscard]] bool has_codes_shaped_by_removed_rows(const core::RowStore& rows) const;
  // Until there is twice as much.
  void put_up_with_waste(const core::RowStore& rows) { borne_waste_ = 2 * waste(rows); }
  // For a file that was just renamed: commits wait until its name is durable.
  void sync_name();

  std::unique_ptr<core::RowMemory> allocate(const core::RowStore& rows, size_t rows_wanted,
                                            core::Progress& progress) override;
  // In gallery_file_documents.cpp.
  std::vector<core::Document> shelve(const core::RowStore& rows, const core::DocumentBatch& batch,
                                     std::span<const core::Slot> slots) override;

  // In gallery_file_codes.cpp. A large file lays out each segment once it is full, stores the
  // codes, and then reads them from there, so that adding takes bounded memory. This follows a
  // commit.
  void store_full_segments(const core::Gallery& gallery);
  // Whether codes that later ones have replaced are a noticeable part of the file.
  [[nodiscard]] bool has_many_old_codes() const;

 private:
  void apply(Changes& changes, const CommitPoint& newest, core::Gallery& gallery,
             core::Progress& progress);
  [[nodiscard]] bool holds_our_history(const core::RowStore& rows) const;
  [[nodiscard]] bool lacks_a_row(const core::RowStore& rows, uint64_t end) const;

  void take_over(const CommitPoints& points, const core::Gallery& gallery);
  void wipe_leftovers(const core::Gallery& gallery);
  void write_rows(LogWriter& log, const core::Gallery& gallery, size_t index,
                  size_t first_row) const;
  static void write_edits(LogWriter& log, const core::Gallery& gallery);
  [[nodiscard]] uint64_t waste(const core::RowStore& rows) const;
  // Commits the log, with the codes from this segment on that are final and not in the file yet.
  void finish_commit(LogWriter& log, const core::Gallery& gallery, size_t first_coded_segment);
  void publish(const CommitPoint& next);
  void sync();
  // Of all that has been written for the gallery's rows, committed or not.
  [[nodiscard]] uint64_t end_of_writes(const core::RowStore& rows) const;

  // In gallery_file_codes.cpp.
  struct WrittenCodes {
    size_t segment;
    Unread record;
  };
  [[nodiscard]] bool is_large(size_t row_count) const;
  [[nodiscard]] static bool has_codes_to_store(const core::RowStore& rows, size_t index);
  [[nodiscard]] WrittenCodes write_codes_of(const core::RowStore& rows, size_t index,
                                            uint64_t offset) const;
  void use_stored(const core::RowStore& rows, const WrittenCodes& codes) const noexcept;
  void store_codes_early(const core::RowStore& rows, size_t rows_wanted, core::Progress& progress);
  // Returns whether there were any.
  bool forget_codes_of_lost_segments(const core::RowStore& rows) noexcept;
  void count_codes(size_t segment, uint64_t bytes);

  NamedFile file_;
  Header header_;
  Traits traits_;
  CommitPoint point_;
  LogTip tip_;
  Mark mark_;  // on the end of the gallery's state, or of an earlier one with the same rows removed
  bool writable_;
  os::ProcessId process_ = os::process_id();

  // How far a reader has looked past its state, and the first of its rows that was removed there.
  mutable core::ProcessMutex lookout_mutex_;
  mutable LogTip lookout_;
  mutable std::optional<core::Slot> first_to_go_;

  bool second_copy_is_stale_ = false;
  bool name_is_unsynced_ = false;
  bool outcome_is_unknown_ = false;
  bool has_leftovers_ = false;
  bool has_written_ = false;
  Eraser eraser_;
  uint64_t wiped_end_ = kLogStart;  // as CommitPoint::erased_end, but perhaps not yet durable
  std::vector<WrittenCodes> early_codes_;  // of the open change, whose records have no headers yet
  std::vector<DocumentRecord> early_documents_;  // likewise
  std::map<size_t, uint64_t> code_bytes_;        // of each segment's newest record
  uint64_t old_code_bytes_ = 0;
  uint64_t borne_waste_ = 0;
};

}  // namespace truenear::storage
