#include "base/cores.hpp"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <fstream>
#include <vector>

#include "base/failure.hpp"
#include "base/os/process.hpp"
#include "base/os/system.hpp"
#include "base/sizes.hpp"

namespace truenear::core {
namespace {

// No limit reads "max" in v2 and -1 in v1.
std::optional<size_t> quota_of_group(const std::string& folder) {
  int64_t quota = 0;
  int64_t period = 0;
  if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return divide_up(static_cast<size_t>(quota), static_cast<size_t>(period));
}

// The kernel lists v1's controllers in an order of its own, whatever their folder is called.
std::vector<std::string> mount_points(const std::string& mount, const std::string& controllers) {
  if (controllers.empty()) return {mount};
  return {concat(mount, "/", controllers), mount + "/cpu,cpuacct", mount + "/cpu"};
}

size_t threads_from_environment() {
  const std::string text = os::environment_variable("TRUENEAR_THREADS");
  if (text.empty()) return 0;
  size_t threads = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), threads);
  if (error != std::errc() || end != text.data() + text.size() || threads == 0 ||
      threads > TN_MAX_THREADS) {
    fail_input("TRUENEAR_THREADS is '", text, "'; it must be a whole number from 1 to ",
               TN_MAX_THREADS);
  }
  return threads;
}

}  // namespace

std::optional<size_t> cgroup_core_quota(const std::string& membership_file,
                                        const std::string& mount) {
  std::optional<size_t> tightest;
  std::ifstream membership(membership_file);
  // Each line is "number:controllers:path"; v2 has no controllers.
  for (std::string line; std::getline(membership, line);) {
    const size_t first = line.find(':');
    const size_t second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string controllers = line.substr(first + 1, second - first - 1);
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) {
      continue;
    }
    for (const std::string& root : mount_points(mount, controllers)) {
      for (std::string path = line.substr(second + 1);; path.resize(path.rfind('/'))) {
        const std::optional<size_t> quota = quota_of_group(root + path);
        if (quota && (!tightest || *quota < *tightest)) tightest = quota;
        if (path.find('/') == std::string::npos) break;
      }
    }
  }
  return tightest;
}

size_t available_cores() {
  static const size_t quota =
      (os::kSystem == os::System::kLinux ? cgroup_core_quota("/proc/self/cgroup", "/sys/fs/cgroup")
                                         : std::nullopt)
          .value_or(TN_MAX_THREADS);
  return std::clamp<size_t>(std::min(os::allowed_cores(), quota), 1, TN_MAX_THREADS);
}

ThreadLimit::ThreadLimit(size_t requested)
    : fixed_(requested != 0 ? requested : threads_from_environment()) {
  if (fixed_ > TN_MAX_THREADS) {
    fail_input("threads is ", fixed_, "; the limit is ", TN_MAX_THREADS);
  }
  // Reads the quota now, so that no later call can be forked away in the middle of doing so.
  available_cores();
}

size_t ThreadLimit::at_most(size_t useful) const {
  if (useful <= 1) return 1;
  const size_t limit = most();
  return std::min(useful, limit - std::min<size_t>(background_->count(), limit - 1));
}

}  // namespace truenear::core
