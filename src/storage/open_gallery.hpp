#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/fair_lock.hpp"
#include "gallery/layout_builder.hpp"
#include "storage/gallery_file.hpp"

namespace truenear::storage {

// What a tn_gallery is: a gallery, its lock and, unless it lives in memory alone, its file. The
// caller holds lock() for writing around everything that is not const.
class OpenGallery {
 public:
  struct InMemory {};
  struct NewFile {
    std::string path;
  };
  struct ExistingFile {
    std::string path;
    bool writable;
    const char* model;  // that the file must have been made for; null for any
  };

  OpenGallery(InMemory, Header header, core::Settings settings, uint64_t next_id);
  OpenGallery(const NewFile& where, Header header, core::Settings settings, uint64_t next_id);
  OpenGallery(const ExistingFile& where, core::Settings settings, core::Progress& progress);
  ~OpenGallery() { close(); }
  OpenGallery(const OpenGallery&) = delete;
  OpenGallery& operator=(const OpenGallery&) = delete;

  [[nodiscard]] core::FairLock& lock() const { return lock_; }
  // Fails once it is closed.
  [[nodiscard]] core::Gallery& gallery() const;
  [[nodiscard]] const std::optional<std::string>& model() const { return header_.model; }
  // Empty in memory.
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] bool is_writable() const { return !state_.file || state_.file->is_writable(); }

  // Runs `body`, which changes gallery() wholly or not at all, as one commit or as part of the open
  // transaction. `model` is that of the caller's vectors, or null.
  template <class Body>
  void change(const char* model, const Body& body) {
    require_changeable(model);
    if (in_transaction_ || !state_.file) return body();
    begin();
    try {
      body();
    } catch (...) {
      roll_back();
      throw;
    }
    commit();
  }

  void require_model(const char* model) const;

  [[nodiscard]] bool in_transaction() const { return in_transaction_; }
  void begin();
  // Ends the transaction, also if it fails: then nothing of it is kept.
  void commit();
  void roll_back() noexcept;

  // Whether saving to this path would replace the file that this gallery is the writer of.
  [[nodiscard]] bool writes_to(const std::string& path) const;
  void save(const std::string& path, core::Progress& progress) const;
  void compact(core::Progress& progress);
  // Outside a transaction, puts the layouts that were built since into the file, if it may.
  void store_codes();
  void refresh(core::Progress& progress);
  void close() noexcept;

 private:
  struct State {
    std::unique_ptr<GalleryFile> file;
    std::unique_ptr<core::Gallery> gallery;
  };

  [[nodiscard]] State load(std::unique_ptr<GalleryFile> file, core::Progress& progress);
  void require_changeable(const char* model) const;

  mutable core::FairLock lock_;
  core::Settings settings_;
  Header header_;
  std::string path_;
  State state_;
  core::LayoutBuilder builder_{lock_, state_.gallery, settings_.threads};
  bool in_transaction_ = false;
};

}  // namespace truenear::storage
