#include "gallery/layout_builder.hpp"

#include <cmath>
#include <cstring>
#include <thread>

#include "base/last_error.hpp"
#include "base/log.hpp"
#include "base/os/process.hpp"
#include "base/thread_pool.hpp"
#include "gallery/layout_job.hpp"

namespace truenear::core {
namespace {

using Clock = std::chrono::steady_clock;

// Shares of the cost of building. A layout saves about two thirds of a scan.
constexpr double kWorkToBuildFirst = 2;
constexpr double kWorkToBuildBehind = 0.25;
// One search makes up to three scans, and must not start work that nothing will repay.
constexpr uint32_t kLeastScans = 4;

constexpr std::chrono::microseconds kTurn{1000};
constexpr std::chrono::microseconds kLongestWait{5000};
constexpr std::chrono::microseconds kNap{50};

}  // namespace

LayoutBuilder::Pause::Pause(LayoutBuilder& builder) : builder_(builder) {
  builder.pauses_.enter();
  while (builder.alive_->count() != 0) std::this_thread::sleep_for(kNap);
}

LayoutBuilder::Admission::Admission(LayoutBuilder& builder, double work, Progress& progress)
    : builder_(builder) {
  builder.weigh(work, progress);
  if (builder.threads_.background().count() == 0 || builder.threads_.most() > 1) return;
  takes_turns_ = true;
  builder.scans_.enter();
  for (const auto deadline = Clock::now() + kLongestWait;
       builder.has_turn_ && Clock::now() < deadline;) {
    std::this_thread::sleep_for(kNap);
  }
}

LayoutBuilder::Admission::~Admission() {
  if (!takes_turns_) return;
  if (builder_.wants_turn_) builder_.has_turn_ = true;
  builder_.scans_.leave();
}

void LayoutBuilder::weigh(double work, Progress& progress) {
  const size_t due = LayoutJob::rows_due(*gallery_);
  if (due == 0 || pauses_.count() != 0 || lock_.is_held_twice_by_this_thread()) return;
  const double cost = std::ldexp(gallery_->rows().session().work_shape().layout_cost,
                                 static_cast<int>(failures_.load()));
  if (cost == 0) return;
  if (work >= kWorkToBuildFirst * cost) {
    const tn_status status = to_status(set_last_error, [&] { build_here(progress, false); });
    if (status == TN_ERROR_CANCELLED) throw_if_failed(status);
    if (status == TN_OK) return;
    back_off();
    return log_failure(last_error());
  }
  const auto rows = static_cast<double>(gallery_->rows().slot_count() + 1);
  const double seen = work_seen_.fetch_add(work * rows);
  const bool has_earned = seen >= kWorkToBuildBehind * cost * static_cast<double>(due);
  if (++scans_seen_ >= kLeastScans && (has_earned || has_failed_)) start_background();
}

// The outer call may be an add, whose hidden rows are in the present codes alone.
void LayoutBuilder::build_all(Progress& progress) {
  if (lock_.is_held_twice_by_this_thread()) {
    fail_input("a gallery cannot be optimised from the progress callback of a call on it");
  }
  build_here(progress, true);
}

// Where "auto" has picked a device that fails, the warning is that it leaves it.
void LayoutBuilder::log_failure(const char* cause) const {
  log(gallery_->auto_placement().is_on_device() ? TN_LOG_INFO : TN_LOG_WARN,
      "searches are slower for now, because a layout could not be built: ", cause);
}

void LayoutBuilder::forget_failures() {
  failures_ = 0;
  has_failed_ = false;
}

// Each failure doubles the work that the next attempt waits for.
void LayoutBuilder::back_off() {
  ++failures_;
  work_seen_ = 0;
}

void LayoutBuilder::start_afresh() {
  work_seen_ = 0;
  scans_seen_ = 0;
  failures_ = 0;
}

void LayoutBuilder::build_here(Progress& progress, bool shows_share) {
  const Pause pause(*this);
  const auto total = static_cast<double>(LayoutJob::rows_due(*gallery_));
  double done = 0;
  while (std::optional<LayoutJob> job = LayoutJob::next(*gallery_)) {
    const double share = shows_share ? std::min(1.0, done / total) : 0;
    job->build(threads_, [&] { progress.report(share); });
    job->publish(*gallery_, threads_);
    done += static_cast<double>(job->row_count());
  }
  start_afresh();
}

// Whoever raises alive_ from 0 owns failure_.
void LayoutBuilder::start_background() {
  if (alive_->count() != 0) return;
  if (alive_->enter() != 0 || pauses_.count() != 0) {
    alive_->leave();
    return;
  }
  if (has_failed_.exchange(false)) {
    const auto cause = failure_;
    alive_->leave();
    return log_failure(cause.data());
  }
  threads_.background().enter();
  const auto work = [](void* self) { static_cast<LayoutBuilder*>(self)->work_in_background(); };
  if (os::start_thread(work, this)) return;
  threads_.background().leave();
  alive_->leave();
  back_off();
  log_failure("the system allows no more threads; call optimize");
}

void LayoutBuilder::work_in_background() noexcept {
  const tn_status status = to_status(set_last_error, [this] {
    const DefaultFloatEnvironment environment;
    const ThreadLimit one(1);
    // A transaction may keep the lock for hours, and gets all the threads meanwhile.
    const auto on_long_wait = [](void* context, double /*share*/) -> int32_t {
      const auto& self = *static_cast<LayoutBuilder*>(context);
      self.threads_.background().leave();
      return self.pauses_.count() != 0 ? 1 : 0;
    };
    Progress waiting({.callback = on_long_wait, .context = this});
    for (std::optional<LayoutJob> job;;) {
      has_turn_ = false;
      {
        const FairLock::Hold hold(lock_, FairLock::Access::kRead, waiting,
                                  FairLock::Patience::kEndless);
        if (threads_.background().count() == 0) threads_.background().enter();
        if (job) job->publish(*gallery_, one);
        job.reset();
        job = LayoutJob::next(*gallery_);
      }
      if (!job) break;
      job->build(one, [this] { take_turn(); });
    }
    start_afresh();
  });
  if (status != TN_OK && status != TN_ERROR_CANCELLED) {
    std::strncpy(failure_.data(), last_error(), failure_.size() - 1);
    back_off();
    has_failed_ = true;
  }
  has_turn_ = false;
  threads_.background().leave();
  // The gallery may be gone as soon as the count falls, and the counter must outlast that call.
  const std::shared_ptr<ProcessCounter> alive = alive_;
  alive->leave();
}

void LayoutBuilder::take_turn() {
  if (scans_.count() != 0 && (!has_turn_ || Clock::now() >= turn_ends_)) {
    has_turn_ = false;
    wants_turn_ = true;
    while (!has_turn_ && scans_.count() != 0 && pauses_.count() == 0)
      std::this_thread::sleep_for(kNap);
    wants_turn_ = false;
    turn_ends_ = Clock::now() + kTurn;
  }
  has_turn_ = true;
  if (pauses_.count() != 0) fail(TN_ERROR_CANCELLED, "the building of layouts was stopped");
}

}  // namespace truenear::core
