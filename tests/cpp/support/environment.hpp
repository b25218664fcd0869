#ifndef TRUENEAR_TESTS_SUPPORT_ENVIRONMENT_HPP
#define TRUENEAR_TESTS_SUPPORT_ENVIRONMENT_HPP

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string>

namespace truenear::test {

#ifdef TRUENEAR_SANITIZED
inline constexpr bool kSanitized = true;
#else
inline constexpr bool kSanitized = false;
#endif

// How many seeds each property test tries. The slow suite raises it with TRUENEAR_TEST_SEEDS.
inline std::uint64_t seed_count() {
  const char* text = std::getenv("TRUENEAR_TEST_SEEDS");
  return text != nullptr ? std::max<std::uint64_t>(1, std::stoull(text)) : 1;
}

// Sets an environment variable, or unsets it for a null value, until the end of the scope.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const char* value) : name_(name) {
    if (const char* before = std::getenv(name)) before_ = before;
    set(value);
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { set(before_ ? before_->c_str() : nullptr); }

 private:
  void set(const char* value) const {
#if defined(_WIN32)
    _putenv_s(name_, value != nullptr ? value : "");
#else
    if (value != nullptr) {
      setenv(name_, value, 1);
    } else {
      unsetenv(name_);
    }
#endif
  }

  const char* name_;
  std::optional<std::string> before_;
};

}  // namespace truenear::test

#endif
