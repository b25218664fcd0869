#include "gallery/auto_placement.hpp"

#include <unistd.h>

#include "base/log.hpp"

namespace truenear::core {

void AutoPlacement::prepare_for(size_t row_count, Progress& progress) {
  const size_t values = row_count * rows_.dim();
  if (!enabled_ || values < next_choice_at_) return;
  try {
    const Placement fastest = fastest_placement(values, rows_.threads().most());
    const Placement& current = rows_.placement();
    if (fastest.table != current.table || fastest.device != current.device) {
      rows_.move_to(fastest, progress);
      device_process_ = fastest.table == cpu_placement().table ? 0 : getpid();
      log(TN_LOG_INFO, "a gallery of ", row_count, " rows moves to back end '", fastest.name, "'");
    }
  } catch (const Failure& failure) {
    if (failure.status() == TN_ERROR_CANCELLED) throw;
    log(TN_LOG_WARN, "a gallery stays on back end '", rows_.placement().name,
        "', because moving it to a faster one failed: ", failure.what());
  }
  next_choice_at_ = 2 * values;
}

bool AutoPlacement::retreat_from(const Failure& failure, Progress& progress) {
  const bool device_failed =
      failure.status() == TN_ERROR_BACKEND || failure.status() == TN_ERROR_MEMORY;
  if (device_process_ == 0 || !device_failed) return false;
  const char* device = rows_.placement().name;
  rows_.move_to(cpu_placement(), progress);
  device_process_ = 0;
  log(TN_LOG_WARN, "a gallery moves to back end 'cpu', because '", device,
      "' could not take its new rows: ", failure.what());
  return true;
}

bool AutoPlacement::is_stranded() const {
  return device_process_ != 0 && device_process_ != getpid();
}

void AutoPlacement::return_to_cpu(Progress& progress) {
  if (!is_stranded()) return;
  rows_.move_to(cpu_placement(), progress);
  device_process_ = 0;
  enabled_ = false;
  log(TN_LOG_WARN, "a gallery moves to back end 'cpu', because its device does not survive a fork");
}

}  // namespace truenear::core
