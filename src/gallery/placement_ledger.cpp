#include "gallery/placement_ledger.hpp"

#include <algorithm>
#include <utility>

namespace truenear::core {
namespace {

// Rough figures: starting a driver and checking a device, and coding and uploading the rows.
constexpr double kStartSeconds = 1;
constexpr double kValuesMovedPerSecond = 1e9;
// No device answers sooner, so this much of each call cannot be saved.
constexpr double kLeastDeviceSeconds = 100e-6;

// The CPU gets faster as layouts are built, so old calls must fade.
constexpr double kWeightOfPast = 0.9;
// A device that only draws level is not worth its memory.
constexpr double kRequiredShareOfCpuTime = 0.9;
// Calls that the CPU has never run use up credit slowly, so that they are compared in the end.
constexpr double kChargeForUnknownCalls = 1.0 / 32;
constexpr double kBackOff = 4;
// In moves' worth of time.
constexpr double kFirstCredit = 0.25;
constexpr double kSavingThatRestoresPatience = 8;

double move_seconds(size_t values) {
  return kStartSeconds + static_cast<double>(values) / kValuesMovedPerSecond;
}

}  // namespace

size_t PlacementLedger::place_of(uint32_t sort) const {
  size_t place = 0;
  while (place < kSorts && (paces_[place].work == 0 || paces_[place].sort != sort)) ++place;
  return place;
}

void PlacementLedger::record_on_cpu(const Timing& call) {
  cpu_seconds_ += call.seconds;
  ++cpu_calls_;
  size_t place = place_of(call.sort);
  if (place == kSorts) {
    place = sorts_seen_++ % kSorts;
    paces_[place] = {.sort = call.sort};
  }
  Pace& pace = paces_[place];
  pace.work = kWeightOfPast * pace.work + call.work;
  pace.seconds = kWeightOfPast * pace.seconds + call.seconds;
}

bool PlacementLedger::favours_device(size_t values) const {
  return cpu_seconds_ - cpu_calls_ * kLeastDeviceSeconds >= patience_ * move_seconds(values);
}

bool PlacementLedger::favours_restart_on_device(double seconds_spent, double seconds_left,
                                                size_t values) const {
  return seconds_left >= seconds_spent + 2 * patience_ * move_seconds(values);
}

double PlacementLedger::mean_cpu_seconds() const {
  return cpu_seconds_ / std::max(cpu_calls_, 1.0);
}

void PlacementLedger::start_trial(size_t values) {
  credit_ = kFirstCredit * move_seconds(values);
  for (Pace& pace : paces_) pace.has_run_on_device = false;
}

void PlacementLedger::record_on_device(const Timing& call, size_t values) {
  double saved = -kChargeForUnknownCalls * call.seconds;
  if (const size_t place = place_of(call.sort); place != kSorts) {
    Pace& pace = paces_[place];
    // The first call of a sort allocates buffers, and may load a library.
    if (!std::exchange(pace.has_run_on_device, true)) return;
    saved = kRequiredShareOfCpuTime * call.work * pace.seconds / pace.work - call.seconds;
  }
  seconds_saved_ += saved;
  // The cap lets a device outlast a hiccup, but not live on its past once it has become slow.
  credit_ = std::min(credit_ + saved, move_seconds(values));
}

bool PlacementLedger::favours_restart_on_cpu(const Timing& whole_call, double seconds_left,
                                             size_t values) const {
  const size_t place = place_of(whole_call.sort);
  if (place == kSorts) return false;
  const Pace& pace = paces_[place];
  return seconds_left >= whole_call.work * pace.seconds / pace.work + move_seconds(values);
}

void PlacementLedger::back_off(size_t values) {
  const bool has_paid = seconds_saved_ >= kSavingThatRestoresPatience * move_seconds(values);
  patience_ = has_paid ? 1 : kBackOff * patience_;
  cpu_seconds_ = cpu_calls_ = seconds_saved_ = 0;
}

}  // namespace truenear::core
