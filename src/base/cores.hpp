// How many threads this process should run.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include "base/process_counter.hpp"

namespace truenear::core {

// The cores in this thread's affinity mask, capped by the container's CPU quota.
size_t available_cores();

// The tightest CPU quota, rounded up to whole cores, of the control groups (v1 or v2) listed in
// `membership_file` and of their ancestors under `mount`.
std::optional<size_t> cgroup_core_quota(const std::string& membership_file,
                                        const std::string& mount);

// A gallery's thread setting. The default follows the affinity mask from call to call, since a
// forked worker is often pinned after it has inherited its gallery.
class ThreadLimit {
 public:
  // 0 means TRUENEAR_THREADS, or else the available cores.
  explicit ThreadLimit(size_t requested);

  [[nodiscard]] size_t most() const { return fixed_ != 0 ? fixed_ : available_cores(); }
  // For work that is worth at most `useful` threads. It leaves room for those in the background.
  [[nodiscard]] size_t at_most(size_t useful) const;
  // The gallery's threads that work between calls. Copies of a limit share the count.
  [[nodiscard]] ProcessCounter& background() const { return *background_; }

 private:
  size_t fixed_;
  std::shared_ptr<ProcessCounter> background_ = std::make_shared<ProcessCounter>();
};

}  // namespace truenear::core
