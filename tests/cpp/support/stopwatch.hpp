#ifndef TRUENEAR_TESTS_SUPPORT_STOPWATCH_HPP
#define TRUENEAR_TESTS_SUPPORT_STOPWATCH_HPP

#include <functional>
#include <utility>

#include "gallery/auto_placement.hpp"

namespace truenear::test {

// While it lives, the test says how long the calls that "auto" times have taken.
class FakeStopwatch {
 public:
  FakeStopwatch() { calls_take(0); }
  ~FakeStopwatch() { core::placement_stopwatch = real_; }
  FakeStopwatch(const FakeStopwatch&) = delete;
  FakeStopwatch& operator=(const FakeStopwatch&) = delete;

  // `read` is asked at each report of a call's progress, and at its end.
  static void reads(std::function<double()> read) { reading = std::move(read); }
  static void calls_take(double seconds) {
    reads([seconds] { return seconds; });
  }

  // Runs a call that repays any move, so that the next one makes it, and takes no time.
  template <class Call>
  static void earn_a_move(const Call& call) {
    calls_take(1e6);
    static_cast<void>(call());
    calls_take(0);
  }

 private:
  static inline std::function<double()> reading;
  decltype(core::placement_stopwatch) real_ =
      std::exchange(core::placement_stopwatch, [](auto /*start*/) { return reading(); });
};

}  // namespace truenear::test

#endif
