#include "api/turn.hpp"

namespace truenear::core {
namespace {

using Access = FairLock::Access;

// All later calls queue behind a move, which must not hold them up for the length of a long one.
constexpr auto kLongestWaitToMove = std::chrono::seconds(1);

}  // namespace

Turn::Turn(const storage::OpenGallery& open, Access access, tn_progress hook, Check check)
    : open_(open), progress_(hook) {
  take(access);
  // A call from another's callback sees what that one does.
  if (open.is_behind() && !open.lock().is_held_twice_by_this_thread()) {
    take(Access::kWrite);
    // A shared gallery promises its newest state, const or not.
    const_cast<storage::OpenGallery&>(open).refresh(progress_);
    take(access);
  }
  if (check == Check::kFile) open.require_intact();
  // In a forked child, even a search may first have to take the gallery off its device.
  if (!gallery().auto_placement().is_stranded()) return;
  take(Access::kAlone);
  gallery().auto_placement().leave_if_stranded(progress_);
  take(access);
}

void Turn::take(Access access) {
  progress_.set_absence(nullptr);
  hold_.emplace(open_.lock(), access, progress_);
  progress_.set_absence(&open_.lock().absence());
  static_cast<void>(gallery());  // fails if it was closed meanwhile
}

void Turn::move_if_due() {
  if (!gallery().auto_placement().is_move_due()) return;
  auto deadline = std::chrono::steady_clock::now() + kLongestWaitToMove;
  const auto is_past = [](void* context, double /*share*/) -> int32_t {
    return std::chrono::steady_clock::now() > *static_cast<decltype(deadline)*>(context) ? 1 : 0;
  };
  Progress waiting({.callback = is_past, .context = &deadline});
  try {
    hold_.emplace(open_.lock(), Access::kAlone, waiting);
  } catch (const Failure&) {
    take(Access::kRead);
    return gallery().auto_placement().start_afresh();
  }
  gallery().auto_placement().move_if_due(progress_);
  take(Access::kRead);
}

void Turn::run_scan(const ScanCall& call, const std::function<void()>& body) {
  // A call from another's callback cannot move the gallery, whose codes the outer call is using.
  if (open_.lock().is_held_twice_by_this_thread()) return body();
  for (size_t runs = 0;; ++runs) {
    if (call.query_count != 0) move_if_due();
    try {
      if (gallery().auto_placement().run_timed(call, runs, progress_, body)) return;
    } catch (const Failure& failure) {
      if (!gallery().auto_placement().is_device_failure(failure)) throw;
      progress_.resume();
      take(Access::kAlone);
      gallery().auto_placement().retreat_from(failure, progress_);
      take(Access::kRead);
    }
  }
}

}  // namespace truenear::core
