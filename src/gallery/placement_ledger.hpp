// The arithmetic by which "auto" moves a gallery. It is told times, and reads no clock.
//
// On the CPU, the ledger adds up what searches cost. Once that is as much as a move would, a device
// is worth a trial, so a program never loses more by the move than it has spent searching. On the
// device, each call is set against what calls of its sort took on the CPU, and the trial ends when
// the device has used up its credit. Each trial that does not pay makes the next wait longer.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace truenear::core {

struct Timing {
  uint32_t sort;  // equal for calls whose time is about in proportion to their work
  double work;    // in any unit, above 0
  double seconds;
};

// `values` is always the gallery's rows times its dimension.
class PlacementLedger {
 public:
  void record_on_cpu(const Timing& call);
  [[nodiscard]] bool favours_device(size_t values) const;
  // Whether a call should give up its work so far, and start again on a device.
  [[nodiscard]] bool favours_restart_on_device(double seconds_spent, double seconds_left,
                                               size_t values) const;
  // Of the calls on the CPU since the last move or attempt; 0 if there were none.
  [[nodiscard]] double mean_cpu_seconds() const;

  void start_trial(size_t values);
  void record_on_device(const Timing& call, size_t values);
  [[nodiscard]] bool favours_cpu() const { return credit_ < 0; }
  [[nodiscard]] bool favours_restart_on_cpu(const Timing& whole_call, double seconds_left,
                                            size_t values) const;

  // After a return to the CPU, or an attempt to leave it that came to nothing.
  void back_off(size_t values);

 private:
  // Sums over the CPU's calls of one sort, in which the latest count most.
  struct Pace {
    uint32_t sort = 0;
    double work = 0;
    double seconds = 0;
    bool has_run_on_device = false;
  };
  static constexpr size_t kSorts = 32;

  // kSorts if there is none.
  [[nodiscard]] size_t place_of(uint32_t sort) const;

  std::array<Pace, kSorts> paces_{};
  size_t sorts_seen_ = 0;
  double patience_ = 1;  // how many moves' worth of searching the next trial waits for
  double cpu_seconds_ = 0;
  double cpu_calls_ = 0;
  double credit_ = 0;
  double seconds_saved_ = 0;  // in this trial
};

}  // namespace truenear::core
