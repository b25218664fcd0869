#pragma once

#include <functional>
#include <optional>

#include "storage/open_gallery.hpp"

namespace truenear::core {

// A call's turn at a gallery that is not closed, with the caller's progress hook.
class Turn {
 public:
  // A writer's calls check the file themselves, as some must work whatever has become of it.
  enum class Check { kFile, kNothing };

  Turn(const storage::OpenGallery& open, FairLock::Access access, tn_progress hook, Check check);

  [[nodiscard]] Gallery& gallery() const { return open_.gallery(); }
  Progress& progress() { return progress_; }
  void keep_afterwards() { hold_->keep_afterwards(); }
  void let_go_afterwards() { hold_->let_go_afterwards(); }

  // For a reader's turn: runs `body`, which scans the gallery, and lets "auto" move the gallery
  // before it, or under it if the device fails or the call proves long. A move gives up the lock
  // for a while, and `body` then starts again, so it must keep nothing from an earlier run.
  template <class Body>
  void scan(const ScanCall& call, const Body& body) {
    run_scan(call, std::cref(body));
  }

 private:
  void run_scan(const ScanCall& call, const std::function<void()>& body);
  void move_if_due();
  void take(FairLock::Access access);

  const storage::OpenGallery& open_;
  Progress progress_;
  std::optional<FairLock::Hold> hold_;
};

}  // namespace truenear::core
