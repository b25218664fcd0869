// The part of OpenGallery that makes changes and transactions.
#include <utility>

#include "base/log.hpp"
#include "storage/open_gallery.hpp"

namespace truenear::storage {

void OpenGallery::change(const char* model, core::Progress& progress, const Body& body) {
  const char* named = model_after(model);
  const bool is_own_commit = state_.file && !known_before_;
  if (is_own_commit) {
    start_changes(progress);
  } else if (state_.file) {
    state_.file->require_writable(gallery());
  }
  const uint64_t revision = gallery().rows().revision();
  try {
    body();
  } catch (...) {
    if (is_own_commit) {
      undo_changes();
    } else if (state_.file) {
      state_.file->discard(gallery());
    }
    throw;
  }
  if (gallery().rows().revision() != revision) known_.model = named;
  if (is_own_commit) keep_changes();
}

void OpenGallery::add(const char* model, core::Progress& progress, const Body& body) {
  const auto held = turn(progress);
  change(model, progress, body);
  look_after_file();
}

void OpenGallery::edit(const char* model, core::Progress& progress, const Body& body) {
  const auto held = turn(progress);
  change(model, progress, [&] {
    gallery().anchor_annex();
    body();
  });
  gallery().follow_with_annex();
  look_after_file();
}

void OpenGallery::set_threshold(std::optional<float> threshold, core::Progress& progress) {
  add(nullptr, progress, [&] { known_.threshold = threshold; });
}

void OpenGallery::promote(const char* model, const Body& body) {
  const char* named = model_after(model);
  require_intact();
  if (gallery().annex() == nullptr) annex_model_ = nullptr;
  body();
  if (gallery().annex() != nullptr) annex_model_ = known_.model = named;
}

void OpenGallery::commit_annex(const char* model, core::Progress& progress) {
  if (known_before_) {
    core::fail_input("the annex cannot be committed inside a transaction; commit it afterwards");
  }
  const auto held = turn(progress);
  change(model, progress, [&] { gallery().put_annex(progress); });
  gallery().clear_annex();
  look_after_file();
}

void OpenGallery::begin(core::Progress& progress) {
  if (known_before_) core::fail_input("a transaction is open already, and they do not nest");
  const auto held = turn(progress);
  start_changes(progress);
  try {
    gallery().remember_annex();
  } catch (...) {
    undo_changes();
    throw;
  }
}

void OpenGallery::commit() {
  const core::ScopeExit unlock([this] { end_turn(); });
  try {
    keep_changes();
  } catch (...) {
    gallery().follow_with_annex();
    throw;
  }
  gallery().forget_earlier_annex();
  look_after_file();
}

void OpenGallery::roll_back() noexcept {
  if (!known_before_) return;
  try {
    if (gallery().annex() != nullptr) require_intact();
    gallery().anchor_annex();
  } catch (const std::exception& error) {
    state_.gallery->give_up_annex(error.what());
  }
  undo_changes();
  state_.gallery->follow_with_annex();
  end_turn();
}

void OpenGallery::start_changes(core::Progress& progress) {
  if (state_.file) state_.file->require_writable(gallery());
  if (state_.file && state_.file->is_outdated()) rewrite(progress);
  gallery().begin();
  known_before_ = known_;
}

// A name that the caller gave reaches the file with the first rows that it speaks for.
void OpenGallery::keep_changes() {
  try {
    if (state_.file) {
      Traits stored = traits();
      if (gallery().rows().size() == gallery().committed_size())
        stored.model = state_.file->traits().model;
      state_.file->commit(*state_.gallery, std::move(stored));
    }
  } catch (...) {
    undo_changes();
    throw;
  }
  state_.gallery->keep();
  known_before_.reset();
}

void OpenGallery::undo_changes() noexcept {
  if (!known_before_) return;
  known_ = *std::exchange(known_before_, std::nullopt);
  if (state_.gallery->annex() != nullptr && annex_model_ != nullptr) known_.model = annex_model_;
  state_.gallery->roll_back();
  if (state_.file) state_.file->discard(*state_.gallery);
}

// The change that led here is committed, so nothing may fail it or cancel it.
void OpenGallery::look_after_file(bool must_rewrite) noexcept {
  if (!state_.file || known_before_) return;
  try {
    if (!state_.file->is_outdated()) state_.file->erase();
  } catch (const std::exception& error) {
    core::log(TN_LOG_WARN, "removed rows stay in the file for now: ", error.what());
  }
  try {
    if (!state_.file->is_outdated()) state_.file->store_full_segments(*state_.gallery);
  } catch (const std::exception& error) {
    core::log(TN_LOG_WARN, "codes are not stored in the file for now: ", error.what());
  }
  const bool must_migrate = state_.file->is_outdated() && state_.file->has_unerased_rows();
  if (!must_rewrite && !must_migrate && !state_.file->is_wasteful(state_.gallery->rows())) return;
  try {
    core::Progress silent;
    rewrite(silent);
  } catch (const std::exception& error) {
    state_.file->put_up_with_waste(state_.gallery->rows());
    core::log(TN_LOG_WARN, path_,
              " could not be compacted, and takes more room than it needs: ", error.what());
  }
}

}  // namespace truenear::storage
