#pragma once

#include <forward_list>
#include <memory>
#include <optional>
#include <string>

#include "base/fair_lock.hpp"
#include "gallery/layout_builder.hpp"
#include "storage/gallery_file.hpp"
#include "storage/writer_queue.hpp"

namespace truenear::storage {

// What a tn_gallery is: a gallery, its lock and, unless it lives in memory alone, its file. The
// caller holds lock() for writing around everything that is not const. Any call that writes to the
// file may replace it, and gallery() with it.
class OpenGallery {
 public:
  struct InMemory {};
  struct NewFile {
    std::string path;
  };
  struct ExistingFile {
    std::string path;
    bool writable;
    // If given, the file is locked only for each change, which waits so long for its turn.
    std::optional<WriterQueue::Seconds> patience = std::nullopt;
  };
  struct SharedFile {
    std::string path;
    const core::RowFormat* format;
    uint64_t next_id;
    WriterQueue::Seconds patience;
  };
  static void create_if_missing(const SharedFile& where, const char* model,
                                core::Progress& progress);

  // `model` is that of the caller's vectors, here and below, or null.
  OpenGallery(InMemory, const core::RowFormat& format, const char* model, core::Settings settings,
              uint64_t next_id);
  OpenGallery(const NewFile& where, const core::RowFormat& format, const char* model,
              core::Settings settings, uint64_t next_id);
  OpenGallery(const ExistingFile& where, const char* model, core::Settings settings,
              core::Progress& progress);
  ~OpenGallery() { close(); }
  OpenGallery(const OpenGallery&) = delete;
  OpenGallery& operator=(const OpenGallery&) = delete;

  [[nodiscard]] core::FairLock& lock() const { return lock_; }
  // Fails once it is closed.
  [[nodiscard]] core::Gallery& gallery() const;
  // The first that was named, or null. The text lasts as long as this object.
  [[nodiscard]] const char* model() const { return known_.model; }
  [[nodiscard]] std::optional<float> threshold() const { return known_.threshold; }
  // Empty in memory.
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] bool is_writable() const {
    return !state_.file || patience_ || state_.file->is_writable();
  }
  // Whether it shares a file, and must refresh to see the others' commits.
  [[nodiscard]] bool is_behind() const;

  void require_model(const char* model) const;
  // Before rows are read: fails if the file was changed behind the gallery's back.
  void require_intact() const;

  // Each runs `body`, which changes gallery() wholly or not at all, as one commit or as part of the
  // open transaction. Only an edit may remove, replace or relabel rows.
  using Body = std::function<void()>;
  void add(const char* model, core::Progress& progress, const Body& body);
  void edit(const char* model, core::Progress& progress, const Body& body);
  void set_threshold(std::optional<float> threshold, core::Progress& progress);
  // `body` adds to the annex.
  void promote(const char* model, const Body& body);
  void commit_annex(const char* model, core::Progress& progress);

  void begin(core::Progress& progress);
  // Ends the transaction, also if it fails: then nothing of it is kept.
  void commit();
  void roll_back() noexcept;

  // Whether saving to this path would replace the file that this gallery is the writer of.
  [[nodiscard]] bool writes_to(const std::string& path) const;
  void save(const std::string& path, core::Progress& progress) const;
  void compact(core::Progress& progress);
  // Outside a transaction, puts the layouts that were built since into the file, if it may.
  void store_codes(core::Progress& progress);
  void refresh(core::Progress& progress);
  void close() noexcept;

 private:
  struct State {
    std::unique_ptr<GalleryFile> file;
    std::unique_ptr<core::Gallery> gallery;
  };
  struct Known {
    const char* model = nullptr;
    std::optional<float> threshold = std::nullopt;
  };

  // In open_gallery_changes.cpp.
  void change(const char* model, core::Progress& progress, const Body& body);
  void start_changes(core::Progress& progress);
  void keep_changes();
  void undo_changes() noexcept;
  void look_after_file(bool must_rewrite = false) noexcept;

  // In open_gallery_sharing.cpp. They do nothing unless the file is shared, and a transaction keeps
  // its turn until it ends.
  void take_turn(core::Progress& progress, WriterQueue::Seconds patience);
  void end_turn() noexcept;
  void take_last_turn() noexcept;
  [[nodiscard]] auto turn(core::Progress& progress) {
    if (patience_) take_turn(progress, *patience_);
    return core::ScopeExit([this] { end_turn(); });
  }

  // The gallery's model once it has met vectors of this one.
  [[nodiscard]] const char* model_after(const char* model);
  [[nodiscard]] Traits traits() const;
  [[nodiscard]] State load(std::unique_ptr<GalleryFile> file, core::Progress& progress);
  void rewrite(core::Progress& progress);

  mutable core::FairLock lock_;
  core::Settings settings_;
  Header header_;
  std::string path_;
  std::optional<WriterQueue::Seconds> patience_;
  std::forward_list<std::string> model_names_;
  Known known_;
  std::optional<Known> known_before_;  // while changes are open
  const char* annex_model_ = nullptr;  // as named for its rows, which outlast a rollback
  State state_;
  core::LayoutBuilder builder_{lock_, state_.gallery, settings_.threads};
};

}  // namespace truenear::storage
