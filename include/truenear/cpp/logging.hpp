#ifndef TRUENEAR_CPP_LOGGING_HPP
#define TRUENEAR_CPP_LOGGING_HPP

#include <functional>
#include <memory>
#include <mutex>
#include <string_view>
#include <utility>

#include "call.hpp"
#include "error.hpp"

TRUENEAR_NAMESPACE_BEGIN

enum class LogLevel : tn_log_level {
  off = TN_LOG_OFF,
  error = TN_LOG_ERROR,
  warn = TN_LOG_WARN,
  info = TN_LOG_INFO,
  debug = TN_LOG_DEBUG,
};

// May be called from any thread, by several at once. It must not use a gallery. What it throws is
// dropped, so that logging never decides the outcome of a call.
using LogCallback = std::function<void(LogLevel level, std::string_view message)>;

namespace detail {

// Owns the callback for the C ABI. One that is replaced while it runs lives until it returns.
class LogRelay {
 public:
  // Never destroyed, since the library may log while the process exits.
  static LogRelay& instance() {
    static auto* const relay = new LogRelay;
    return *relay;
  }

  void set(LogCallback callback) {
    const auto install = TRUENEAR_CALL(tn_set_log_callback);
    // After the swap this is the old callback, and is destroyed outside the lock.
    std::shared_ptr<const LogCallback> other;
    if (callback) other = std::make_shared<const LogCallback>(std::move(callback));
    const std::lock_guard lock(mutex_);
    callback_.swap(other);
    install(callback_ ? &relay : nullptr, this);
  }

 private:
  std::shared_ptr<const LogCallback> current() {
    const std::lock_guard lock(mutex_);
    return callback_;
  }

  static void relay(void* context, tn_log_level level, const char* message) noexcept {
    try {
      if (const auto callback = static_cast<LogRelay*>(context)->current()) {
        (*callback)(static_cast<LogLevel>(level), message);
      }
    } catch (...) {
      return;
    }
  }

  std::mutex mutex_;
  std::shared_ptr<const LogCallback> callback_;
};

}  // namespace detail

// The most detailed level that is logged. It starts at TRUENEAR_LOG, or else warn.
[[nodiscard]] inline LogLevel log_level() {
  return static_cast<LogLevel>(TRUENEAR_CALL(tn_get_log_level)());
}

inline void set_log_level(LogLevel level) {
  detail::check(TRUENEAR_CALL(tn_set_log_level)(static_cast<tn_log_level>(level)));
}

// There is one callback for the process. nullptr restores the default, which writes to standard
// error; a shared object that set a callback must do that before it is unloaded.
inline void set_log_callback(LogCallback callback) {
  detail::LogRelay::instance().set(std::move(callback));
}

TRUENEAR_NAMESPACE_END

#endif
