#include "storage/open_gallery.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/file_failure.hpp"
#include "base/log.hpp"
#include "storage/snapshot.hpp"

namespace truenear::storage {
namespace {

std::unique_ptr<GalleryFile> open_existing(const std::string& path, bool writable, bool is_shared) {
  if (!writable) return std::make_unique<GalleryFile>(open_for_reading(path), false);
  constexpr auto kWrite = FileSystem::Mode::kWrite;
  NamedFile file =
      is_shared ? NamedFile{file_system().open(path, kWrite), path} : open_locked(path, kWrite);
  if (!file.file) core::fail_file(ENOENT, "cannot open ", path, ": there is no such file");
  return std::make_unique<GalleryFile>(std::move(file), !is_shared);
}

const char* model_of(const Traits& traits) {
  return traits.model ? traits.model->c_str() : nullptr;
}

}  // namespace

OpenGallery::OpenGallery(InMemory, const core::RowFormat& format, const char* model,
                         core::Settings settings, uint64_t next_id)
    : settings_(std::move(settings)), header_{format} {
  known_.model = model_after(model);
  state_.gallery = std::make_unique<core::Gallery>(header_, settings_, nullptr, builder_);
  state_.gallery->restore_counters(next_id, TN_KEYS_NONE, TN_KEYS_NONE);
}

OpenGallery::OpenGallery(const NewFile& where, const core::RowFormat& format, const char* model,
                         core::Settings settings, uint64_t next_id)
    : settings_(std::move(settings)), header_{format}, path_(file_system().resolve(where.path)) {
  known_.model = model_after(model);
  Snapshot snapshot(path_, nullptr, {header_, traits(), {.next_id = next_id}, 0, nullptr},
                    settings_.threads);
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

OpenGallery::OpenGallery(const ExistingFile& where, const char* model, core::Settings settings,
                         core::Progress& progress)
    : settings_(std::move(settings)),
      path_(file_system().resolve(where.path)),
      patience_(where.patience) {
  auto file = open_existing(path_, where.writable, patience_.has_value());
  header_ = {file->header().format()};
  if (file->is_writable()) core::PartialFile::remove_abandoned(path_);
  State state = load(std::move(file), progress);
  known_ = {model_after(model_of(state.file->traits())), state.file->traits().threshold};
  known_.model = model_after(model);
  state_ = std::move(state);
  // The last writer may have had to leave rows to a reader.
  if (state_.file->is_writable() && state_.file->has_unerased_rows()) look_after_file();
}

OpenGallery::State OpenGallery::load(std::unique_ptr<GalleryFile> file, core::Progress& progress) {
  auto gallery = std::make_unique<core::Gallery>(header_, settings_, file.get(), builder_);
  file->load(*gallery, progress);
  if (state_.gallery) gallery->inherit_annex(*state_.gallery);
  return {std::move(file), std::move(gallery)};
}

core::Gallery& OpenGallery::gallery() const {
  if (!state_.gallery) core::fail_input("the gallery is closed");
  return *state_.gallery;
}

void OpenGallery::require_model(const char* model) const {
  if (model == nullptr || known_.model == nullptr || std::strcmp(known_.model, model) == 0) return;
  core::fail_input(path_.empty() ? "the gallery" : path_, " holds embeddings of the model '",
                   known_.model, "', not '", model,
                   "'; scores between the embeddings of two models mean nothing");
}

const char* OpenGallery::model_after(const char* model) {
  require_model(model);
  if (model == nullptr || known_.model != nullptr) return known_.model;
  if (!core::is_utf8(model)) core::fail_input("the model's name is not valid UTF-8");
  if (std::strlen(model) > TN_MAX_MODEL_BYTES) {
    core::fail_input("the model's name has ", std::strlen(model), " bytes; the limit is ",
                     TN_MAX_MODEL_BYTES);
  }
  const auto earlier = std::find(model_names_.begin(), model_names_.end(), model);
  return (earlier != model_names_.end() ? *earlier : model_names_.emplace_front(model)).c_str();
}

Traits OpenGallery::traits() const {
  return {known_.model != nullptr ? std::optional<std::string>(known_.model) : std::nullopt,
          known_.threshold};
}

void OpenGallery::require_intact() const {
  if (state_.file) state_.file->require_intact(gallery());
}

bool OpenGallery::writes_to(const std::string& path) const {
  return state_.file && is_writable() && file_system().resolve(path) == path_ &&
         state_.file->file()->is_at(path_);
}

void OpenGallery::save(const std::string& path, core::Progress& progress) const {
  const std::string destination = file_system().resolve(path);
  // A writer of the old file would go on committing to a file that has lost its name.
  const NamedFile replaced = open_locked(destination, FileSystem::Mode::kRead);
  const File* source = state_.file ? state_.file->file().file.get() : nullptr;
  if (replaced.file && source != nullptr && (destination == path_ || source->is_at(destination)) &&
      !state_.file->is_current_at(destination)) {
    core::fail(TN_ERROR_FILE, destination,
               " has changed since this gallery read it, and saving over it ",
               "would lose that; refresh first, or save under another name");
  }
  Snapshot snapshot(
      destination, replaced.file.get(),
      {header_, traits(), counters_of(gallery()), gallery().rows().live_count(), source},
      settings_.threads);
  snapshot.add_all(gallery(), progress);
  snapshot.finish_and_publish_durably();
}

void OpenGallery::compact(core::Progress& progress) {
  if (known_before_) core::fail_input("a gallery cannot be compacted inside a transaction");
  const auto held = turn(progress);
  if (state_.file) return rewrite(progress);
  const core::LayoutBuilder::Pause pause(builder_);
  gallery().auto_placement().run_or_retreat(progress, [&] { gallery().reclaim_all(); });
}

// The new file is loaded before it is published, so that nothing can fail between the two.
void OpenGallery::rewrite(core::Progress& progress) {
  state_.file->require_writable(gallery());
  const core::LayoutBuilder::Pause pause(builder_);
  Snapshot snapshot(path_, state_.file->file().file.get(),
                    {header_, state_.file->traits(), counters_of(gallery()),
                     gallery().rows().live_count(), nullptr},
                    settings_.threads);
  snapshot.add_all(gallery(), progress);
  State compacted = load(std::make_unique<GalleryFile>(snapshot.finish(), true), progress);
  snapshot.publish();
  compacted.gallery->take_revision_of(gallery());
  std::swap(state_, compacted);
  compacted.file->stop_writing();
  state_.file->sync_name();
}

void OpenGallery::store_codes(core::Progress& progress) {
  if (!state_.file || known_before_) return;
  const auto held = turn(progress);
  state_.file->require_known_outcome();
  if (!state_.file->is_ours()) return;
  if (state_.file->is_outdated()) return rewrite(progress);
  require_intact();
  state_.file->flush(*state_.gallery);
}

void OpenGallery::refresh(core::Progress& progress) {
  if (!state_.file || state_.file->is_writable()) return;
  // What provisional rows lean on cannot be read from a file that was overwritten.
  const bool is_intact = gallery().annex() == nullptr || state_.file->is_intact(gallery());
  if (is_intact) gallery().anchor_annex();
  Known known = known_;
  const auto learn = [&](const Traits& traits) {
    const char* model = model_of(traits);
    if (known_.model != nullptr && (model != nullptr ? std::strcmp(model, known_.model) != 0
                                                     : state_.file->traits().model.has_value())) {
      core::fail(TN_ERROR_FILE, path_, " now holds a gallery of another model; open it anew");
    }
    known = {model_after(model), traits.threshold};
  };
  const uint64_t edits = gallery().edit_count();
  const uint64_t revision = gallery().rows().revision();
  bool has_caught_up = false;
  gallery().auto_placement().run_or_retreat(
      progress, [&] { has_caught_up = state_.file->catch_up(gallery(), learn, progress); });
  if (!has_caught_up) {
    auto file = open_existing(path_, patience_.has_value(), true);
    if (file->header().format() != header_.format()) {
      core::fail(TN_ERROR_FILE, path_,
                 " now holds a gallery of another dimension, metric or dtype; open it anew");
    }
    const core::LayoutBuilder::Pause pause(builder_);
    State fresh = load(std::move(file), progress);
    learn(fresh.file->traits());
    std::swap(state_, fresh);
  }
  known_ = known;
  if (!is_intact) gallery().clear_annex();
  if (!has_caught_up || edits != gallery().edit_count() || revision != gallery().rows().revision())
    gallery().follow_with_annex();
}

void OpenGallery::close() noexcept {
  const core::LayoutBuilder::Pause pause(builder_);
  undo_changes();
  take_last_turn();
  try {
    if (state_.file && state_.file->is_ours() && state_.file->is_intact(*state_.gallery)) {
      const bool must_recode = state_.file->has_codes_shaped_by_removed_rows(gallery().rows());
      if (must_recode || state_.file->has_unerased_rows()) look_after_file(must_recode);
      if (!state_.file->is_outdated()) state_.file->flush(*state_.gallery);
      if (state_.file->has_many_old_codes()) look_after_file(true);
      if (state_.file->has_unerased_rows()) {
        core::log(TN_LOG_WARN, path_,
                  " still holds rows, labels or metadata that were removed, most likely as a "
                  "reader or a ",
                  "forked child has an older state open; the next writer erases them once it has "
                  "refreshed or closed");
      }
    }
  } catch (const std::exception& error) {
    core::log(TN_LOG_WARN,
              "the next writer has to finish erasing and storing codes: ", error.what());
  }
  // A result may keep the file open for its documents, but must not keep it locked.
  if (state_.file) state_.file->stop_writing();
  state_.gallery.reset();
  state_.file.reset();
}

}  // namespace truenear::storage
