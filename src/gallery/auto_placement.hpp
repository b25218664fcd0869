#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <optional>

#include "base/failure.hpp"
#include "base/os/process.hpp"
#include "base/process_mutex.hpp"
#include "gallery/placement_ledger.hpp"
#include "gallery/row_store.hpp"

namespace truenear::core {

class LayoutBuilder;

// A smaller gallery is searched before a device could answer, so its calls are not even timed.
inline constexpr size_t kLeastValuesForDevice = size_t{1} << 23;

// The seconds since `start`. Tests put their own in its place, while no call is under way.
extern double (*placement_stopwatch)(std::chrono::steady_clock::time_point start);

// What is known of a call that scans a gallery before it runs.
struct ScanCall {
  enum class Kind : uint8_t {
    kTopK,
    kRange,
    kIdentify,
    kScores,
    kCalibrate,
    kPairs,
    kNeighbors,
    kCluster,
    kLayOut
  };

  Kind kind;
  std::optional<size_t> query_count = {};  // nothing for every row; 0 leaves a call untimed
  size_t k = 0;
  bool is_filtered = false;
  const double* share_done = nullptr;  // of a job that takes many calls; the call raises it
};

// Keeps a gallery that named no back end where its searches are fastest, as PlacementLedger judges.
// Answers are the same on all, so a move that fails is logged and nothing else.
class AutoPlacement {
 public:
  AutoPlacement(RowStore& rows, LayoutBuilder& layout_builder, bool enabled)
      : rows_(rows), layout_builder_(layout_builder), enabled_(enabled) {}

  // These need the gallery's lock for reading, and may run side by side.

  // Runs `body` and records its time. Returns false if it gave up early on a long call, which is to
  // start again after a move.
  [[nodiscard]] bool run_timed(const ScanCall& call, size_t earlier_runs, Progress& progress,
                               const std::function<void()>& body);
  // If a device has become worth a trial, this starts its driver and checks it, which takes long.
  [[nodiscard]] bool is_move_due();
  // Drops the advice to move, and starts the ledger's count anew where the gallery is now.
  void start_afresh();
  // False for a gallery that named its back end.
  [[nodiscard]] bool is_on_device() const;
  [[nodiscard]] bool is_device_failure(const Failure& failure) const;
  // Whether this is a forked child whose parent had the gallery on a device, which a child cannot
  // use.
  [[nodiscard]] bool is_stranded() const;

  // These need the gallery to themselves.

  void move_if_due(Progress& progress);
  void retreat_from(const Failure& failure, Progress& progress);
  void leave_if_stranded(Progress& progress);
  // Runs `body`, which changes nothing if it fails, and runs it again on the CPU if the device did.
  template <class Body>
  void run_or_retreat(Progress& progress, const Body& body) {
    try {
      return body();
    } catch (const Failure& failure) {
      if (!is_device_failure(failure)) throw;
      progress.resume();
      retreat_from(failure, progress);
    }
    body();
  }

 private:
  enum class Advice : uint8_t { kStay, kFindDevice, kGoToDevice, kGoToCpu };

  [[nodiscard]] size_t values() const { return rows_.live_count() * rows_.dim(); }
  void record(const Timing& call);
  [[nodiscard]] bool advises_restart(const Timing& whole_call, double share_done);
  bool offer_devices(const std::function<bool(const Placement&)>& take);
  [[nodiscard]] bool try_move(const Placement& placement, Progress& progress);
  void move_to(const Placement& placement, Progress& progress);

  RowStore& rows_;
  LayoutBuilder& layout_builder_;
  bool enabled_;
  bool has_warned_ = false;
  os::ProcessId device_process_ = 0;
  std::atomic<Advice> advice_{Advice::kStay};

  ProcessMutex finding_mutex_;
  std::optional<size_t> turn_;  // among equal devices

  ProcessMutex ledger_mutex_;
  PlacementLedger ledger_;
};

}  // namespace truenear::core
