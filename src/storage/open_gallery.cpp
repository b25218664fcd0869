#include "storage/open_gallery.hpp"

#include <utility>

#include "base/log.hpp"
#include "storage/snapshot.hpp"

namespace truenear::storage {
namespace {

NamedFile open_existing(const std::string& path, bool writable) {
  if (!writable) return open_for_reading(path);
  NamedFile file = open_locked(path, FileSystem::Mode::kWrite);
  if (!file.file) core::fail(TN_ERROR_FILE, "cannot open ", path, ": there is no such file");
  return file;
}

}  // namespace

OpenGallery::OpenGallery(InMemory, Header header, core::Settings settings, uint64_t next_id)
    : settings_(std::move(settings)), header_(std::move(header)) {
  state_.gallery =
      std::make_unique<core::Gallery>(header_.dim, header_.metric, settings_, nullptr, builder_);
  state_.gallery->restore_counters(next_id, TN_KEYS_NONE, TN_KEYS_NONE);
}

OpenGallery::OpenGallery(const NewFile& where, Header header, core::Settings settings,
                         uint64_t next_id)
    : settings_(std::move(settings)),
      header_(std::move(header)),
      path_(file_system().resolve(where.path)) {
  Snapshot snapshot(path_, nullptr, header_, {.next_id = next_id}, 0, settings_.threads);
  core::Progress silent;
  State state = load(std::make_unique<GalleryFile>(snapshot.finish(), true), silent);
  snapshot.publish();
  try {
    state.file->sync_name();
  } catch (const std::exception& error) {
    try {
      file_system().remove(path_);
    } catch (const core::Failure&) {
      core::fail(TN_ERROR_FILE, error.what(), "; ", path_,
                 " holds either an empty gallery or nothing");
    }
    throw;
  }
  state_ = std::move(state);
}

OpenGallery::OpenGallery(const ExistingFile& where, core::Settings settings,
                         core::Progress& progress)
    : settings_(std::move(settings)), path_(file_system().resolve(where.path)) {
  auto file = std::make_unique<GalleryFile>(open_existing(path_, where.writable), where.writable);
  header_ = file->header();
  require_model(where.model);
  if (where.writable) remove_abandoned_snapshot(path_);
  state_ = load(std::move(file), progress);
}

OpenGallery::State OpenGallery::load(std::unique_ptr<GalleryFile> file, core::Progress& progress) {
  auto gallery =
      std::make_unique<core::Gallery>(header_.dim, header_.metric, settings_, file.get(), builder_);
  file->load(*gallery, progress);
  if (state_.gallery) gallery->inherit_annex(*state_.gallery, progress);
  return {std::move(file), std::move(gallery)};
}

core::Gallery& OpenGallery::gallery() const {
  if (!state_.gallery) core::fail_input("the gallery is closed");
  return *state_.gallery;
}

void OpenGallery::require_model(const char* model) const {
  if (model == nullptr || !header_.model || *header_.model == model) return;
  core::fail_input(path_.empty() ? "the gallery" : path_, " holds embeddings of the model '",
                   *header_.model, "', not '", model,
                   "'; scores between the embeddings of two models mean nothing");
}

void OpenGallery::require_changeable(const char* model) const {
  require_model(model);
  if (state_.file) state_.file->require_writable();
}

void OpenGallery::begin() {
  if (in_transaction_) core::fail_input("a transaction is open already, and they do not nest");
  require_changeable(nullptr);
  gallery().begin();
  in_transaction_ = true;
}

void OpenGallery::commit() {
  try {
    if (state_.file) state_.file->commit(*state_.gallery);
  } catch (...) {
    roll_back();
    throw;
  }
  state_.gallery->keep();
  in_transaction_ = false;
}

void OpenGallery::roll_back() noexcept {
  if (!std::exchange(in_transaction_, false)) return;
  state_.gallery->roll_back();
  if (state_.file) state_.file->discard();
}

bool OpenGallery::writes_to(const std::string& path) const {
  return state_.file && state_.file->is_writable() && file_system().resolve(path) == path_ &&
         state_.file->file()->is_at(path_);
}

void OpenGallery::save(const std::string& path, core::Progress& progress) const {
  const std::string destination = file_system().resolve(path);
  // A writer of the old file would go on committing to a file that has lost its name.
  const NamedFile replaced = open_locked(destination, FileSystem::Mode::kRead);
  Snapshot snapshot(destination, replaced.file.get(), header_, counters_of(gallery()),
                    gallery().rows().live_count(), settings_.threads);
  snapshot.add_all(gallery(), progress);
  snapshot.finish_and_publish_durably();
}

// The new file is loaded before it is published, so that nothing can fail between the two.
void OpenGallery::compact(core::Progress& progress) {
  if (in_transaction_) core::fail_input("a gallery cannot be compacted inside a transaction");
  const core::LayoutBuilder::Pause pause(builder_);
  if (!state_.file) {
    return gallery().auto_placement().run_or_retreat(progress, [&] { gallery().reclaim_all(); });
  }
  require_changeable(nullptr);
  Snapshot snapshot(path_, state_.file->file().file.get(), header_, counters_of(gallery()),
                    gallery().rows().live_count(), settings_.threads);
  snapshot.add_all(gallery(), progress);
  State compacted = load(std::make_unique<GalleryFile>(snapshot.finish(), true), progress);
  snapshot.publish();
  std::swap(state_, compacted);
  state_.file->sync_name();
}

void OpenGallery::store_codes() {
  if (!state_.file || in_transaction_) return;
  state_.file->require_known_outcome();
  state_.file->store_codes(*state_.gallery);
}

void OpenGallery::refresh(core::Progress& progress) {
  if (is_writable()) return;
  bool has_caught_up = false;
  gallery().auto_placement().run_or_retreat(
      progress, [&] { has_caught_up = state_.file->catch_up(gallery(), progress); });
  if (has_caught_up) return;
  auto file = std::make_unique<GalleryFile>(open_for_reading(path_), false);
  if (file->header() != header_) {
    core::fail(TN_ERROR_FILE, path_, " now holds a gallery of another dimension, metric or model; ",
               "open it anew");
  }
  const core::LayoutBuilder::Pause pause(builder_);
  State fresh = load(std::move(file), progress);
  std::swap(state_, fresh);
}

void OpenGallery::close() noexcept {
  const core::LayoutBuilder::Pause pause(builder_);
  roll_back();
  try {
    if (state_.file) state_.file->store_codes(*state_.gallery);
  } catch (const std::exception& error) {
    core::log(TN_LOG_WARN,
              "codes were not stored, and will be rebuilt at each opening: ", error.what());
  }
  state_.gallery.reset();
  state_.file.reset();
}

}  // namespace truenear::storage
