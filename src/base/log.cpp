#include "base/log.hpp"

#include <array>
#include <atomic>
#include <cstdio>
#include <mutex>

#include "base/float_environment.hpp"
#include "base/os/process.hpp"
#include "base/process_mutex.hpp"
#include "base/strings.hpp"

namespace truenear::core {
namespace {

// In the order of tn_log_level.
constexpr std::array<const char*, 5> kLevelNames{"off", "error", "warn", "info", "debug"};
constexpr tn_log_level kUnread = -1;

struct Sink {
  tn_log_callback callback = nullptr;
  void* context = nullptr;
};

std::atomic<tn_log_level> current_level{kUnread};
ProcessMutex sink_mutex;
Sink current_sink;

void read_level_from_environment() {
  const std::string wanted = os::environment_variable("TRUENEAR_LOG");
  tn_log_level level = TN_LOG_WARN;
  bool understood = wanted.empty();
  for (size_t index = 0; index < kLevelNames.size(); ++index) {
    if (in_lower_case(wanted) != kLevelNames[index]) continue;
    level = static_cast<tn_log_level>(index);
    understood = true;
  }
  tn_log_level expected = kUnread;
  if (current_level.compare_exchange_strong(expected, level) && !understood) {
    log(TN_LOG_WARN, "TRUENEAR_LOG is '", wanted, "'; choose from: off, error, warn, info, debug");
  }
}

}  // namespace

tn_log_level log_level() noexcept {
  try {
    if (current_level == kUnread) read_level_from_environment();
  } catch (const std::exception&) {
    return TN_LOG_WARN;  // out of memory; the next call reads it again
  }
  return current_level;
}

void set_log_level(tn_log_level level) {
  if (level < TN_LOG_OFF || level > TN_LOG_DEBUG) fail_input("there is no log level ", level);
  current_level = level;
}

void set_log_callback(tn_log_callback callback, void* context) noexcept {
  const std::lock_guard guard(sink_mutex);
  current_sink = {callback, context};
}

void log_text(tn_log_level level, const char* message) noexcept {
  if (level <= TN_LOG_OFF || level > log_level() || message == nullptr) return;
  // The callback runs unlocked: it may wait for an interpreter that another logging thread holds.
  std::unique_lock lock(sink_mutex);
  const Sink sink = current_sink;
  lock.unlock();
  if (sink.callback == nullptr) {
    std::fprintf(stderr, "truenear: %s: %s\n", kLevelNames[static_cast<size_t>(level)], message);
    return;
  }
  const DefaultFloatEnvironment undoes_changes_by_callback;
  sink.callback(sink.context, level, message);
}

}  // namespace truenear::core
