#include "gallery/auto_placement.hpp"

#include <algorithm>
#include <bit>
#include <mutex>
#include <utility>

#include "base/last_error.hpp"
#include "base/log.hpp"
#include "base/os/process.hpp"
#include "base/scope_exit.hpp"
#include "gallery/layout_builder.hpp"

namespace truenear::core {
namespace {

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

// Counts of queries that are within a factor of 2 go together, and values of k within one of 16.
uint32_t sort_of(const ScanCall& call, size_t query_count) {
  constexpr size_t kFullBatch = 1024;
  const auto width = [](size_t number) { return static_cast<uint32_t>(std::bit_width(number)); };
  return static_cast<uint32_t>(call.kind) << 24U | width(std::min(query_count, kFullBatch)) << 16U |
         (width(call.k) + 2) / 4 << 8U | (call.is_filtered ? 1U : 0U);
}

// Tells once how long a whole call will take, from how fast its share grows. It leaves out the time
// before the first progress, in which layouts are built and buffers allocated.
class Forecast {
 public:
  std::optional<double> update(double share, double seconds) {
    constexpr double kSecondsWatched = 0.25;
    if (is_made_ || share <= first_share_) return std::nullopt;
    if (first_share_ == 0) {
      first_share_ = share;
      first_seconds_ = seconds;
    }
    if (seconds - first_seconds_ < kSecondsWatched) return std::nullopt;
    is_made_ = true;
    return (seconds - first_seconds_) / (share - first_share_);
  }

 private:
  double first_share_ = 0;
  double first_seconds_ = 0;
  bool is_made_ = false;
};

}  // namespace

double (*placement_stopwatch)(Clock::time_point start) = seconds_since;

bool AutoPlacement::is_on_device() const {
  return enabled_ && rows_.placement().table != cpu_placement().table;
}

bool AutoPlacement::run_timed(const ScanCall& call, size_t earlier_runs, Progress& progress,
                              const std::function<void()>& body) {
  const size_t query_count = call.query_count.value_or(rows_.live_count());
  if (!enabled_ || query_count == 0 || (values() < kLeastValuesForDevice && !is_on_device())) {
    body();
    return true;
  }
  const uint32_t sort = sort_of(call, query_count);
  const double work = static_cast<double>(query_count) * static_cast<double>(values());
  const double share_before = call.share_done != nullptr ? *call.share_done : 0;
  const Clock::time_point start = Clock::now();

  Forecast forecast;
  bool restarts = false;
  const auto watch = [&](double share) {
    const std::optional<double> whole = forecast.update(share, placement_stopwatch(start));
    // A call leaves the CPU once at most, and may come back once, so it ends even if moves fail.
    if (!whole || earlier_runs > (is_on_device() ? 1U : 0U)) return;
    if (!advises_restart({sort, work, *whole}, share) || !is_move_due()) return;
    restarts = true;
    fail(TN_ERROR_CANCELLED, "the call starts again on another back end");
  };
  const Progress::Watcher watcher = std::cref(watch);
  progress.set_watcher(&watcher);
  const ScopeExit unwatch([&] { progress.set_watcher(nullptr); });
  try {
    body();
  } catch (const Failure&) {
    if (!restarts) throw;
    progress.resume();
    return false;
  }
  const double share = call.share_done != nullptr ? *call.share_done - share_before : 1;
  if (work * share > 0) record({sort, work * share, placement_stopwatch(start)});
  return true;
}

// A search does not wait for the ledger: one time less matters little.
void AutoPlacement::record(const Timing& call) {
  const std::unique_lock lock(ledger_mutex_, std::try_to_lock);
  if (!lock) return;
  if (is_on_device()) {
    ledger_.record_on_device(call, values());
    if (ledger_.favours_cpu()) advice_ = Advice::kGoToCpu;
  } else {
    ledger_.record_on_cpu(call);
    if (advice_ == Advice::kStay && ledger_.favours_device(values())) advice_ = Advice::kFindDevice;
  }
}

bool AutoPlacement::advises_restart(const Timing& whole_call, double share_done) {
  const double seconds_spent = whole_call.seconds * share_done;
  const double seconds_left = whole_call.seconds - seconds_spent;
  const std::lock_guard guard(ledger_mutex_);
  if (is_on_device()) {
    if (!ledger_.favours_restart_on_cpu(whole_call, seconds_left, values())) return false;
    advice_ = Advice::kGoToCpu;
  } else {
    if (!ledger_.favours_restart_on_device(seconds_spent, seconds_left, values())) return false;
    ledger_.record_on_cpu(whole_call);
    if (advice_ == Advice::kStay) advice_ = Advice::kFindDevice;
  }
  return true;
}

bool AutoPlacement::offer_devices(const std::function<bool(const Placement&)>& take) {
  const DefaultFloatEnvironment undoes_changes_by_drivers;
  if (!turn_) turn_ = next_turn();
  std::unique_lock lock(ledger_mutex_);
  const double seconds_to_beat = ledger_.mean_cpu_seconds();
  lock.unlock();
  return offer_fastest_devices(rows_.format().dtype, values(), seconds_to_beat, *turn_, take);
}

// One thread looks for a device, while the others go on searching.
bool AutoPlacement::is_move_due() {
  if (advice_ == Advice::kFindDevice) {
    const std::unique_lock lock(finding_mutex_, std::try_to_lock);
    if (!lock || advice_ != Advice::kFindDevice) return false;
    if (offer_devices([](const Placement& /*device*/) { return true; })) {
      advice_ = Advice::kGoToDevice;
    } else {
      start_afresh();
    }
  }
  const Advice advice = advice_;
  return advice == Advice::kGoToDevice || advice == Advice::kGoToCpu;
}

void AutoPlacement::start_afresh() {
  const std::lock_guard guard(ledger_mutex_);
  if (is_on_device()) {
    ledger_.start_trial(values());
  } else {
    ledger_.back_off(values());
  }
  advice_ = Advice::kStay;
}

// The builder's job would keep the old back end, and so its device's memory, until it ended.
void AutoPlacement::move_to(const Placement& placement, Progress& progress) {
  const LayoutBuilder::Pause pause(layout_builder_);
  rows_.move_to(placement, progress);
  layout_builder_.forget_failures();
}

bool AutoPlacement::try_move(const Placement& placement, Progress& progress) {
  const tn_status status = to_status(set_last_error, [&] { move_to(placement, progress); });
  if (status == TN_ERROR_CANCELLED) throw_if_failed(status);
  if (status != TN_OK) {
    log(TN_LOG_INFO, "a gallery cannot move to back end '", placement.name, "': ", last_error());
  }
  return status == TN_OK;
}

void AutoPlacement::move_if_due(Progress& progress) {
  const char* before = rows_.placement().name;
  if (advice_ == Advice::kGoToDevice) {
    device_process_ = os::process_id();
    if (offer_devices([&](const Placement& device) { return try_move(device, progress); })) {
      log(TN_LOG_INFO, "a gallery of ", rows_.live_count(), " rows moves to back end '",
          rows_.placement().name, "'");
    }
  } else if (advice_ != Advice::kGoToCpu) {
    return;
  } else if (try_move(cpu_placement(), progress)) {
    log(TN_LOG_INFO, "a gallery moves to back end 'cpu', because '", before,
        "' was not measured to be faster");
  }
  start_afresh();
}

bool AutoPlacement::is_device_failure(const Failure& failure) const {
  return is_on_device() &&
         (failure.status() == TN_ERROR_BACKEND || failure.status() == TN_ERROR_MEMORY);
}

void AutoPlacement::retreat_from(const Failure& failure, Progress& progress) {
  if (!is_on_device()) return;  // another thread met the failure too, and came first
  const char* device = rows_.placement().name;
  move_to(cpu_placement(), progress);
  start_afresh();
  log(std::exchange(has_warned_, true) ? TN_LOG_INFO : TN_LOG_WARN,
      "a gallery moves to back end 'cpu', because '", device, "' failed: ", failure.what());
}

bool AutoPlacement::is_stranded() const {
  return is_on_device() && device_process_ != os::process_id();
}

void AutoPlacement::leave_if_stranded(Progress& progress) {
  if (!is_stranded()) return;
  move_to(cpu_placement(), progress);
  enabled_ = false;
  advice_ = Advice::kStay;
  log(TN_LOG_WARN, "a gallery moves to back end 'cpu', because its device does not survive a fork");
}

}  // namespace truenear::core
