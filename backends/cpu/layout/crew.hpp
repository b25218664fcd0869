#pragma once

#include <atomic>
#include <exception>

#include "base/failure.hpp"
#include "base/sizes.hpp"
#include "plugin/host_threads.hpp"

namespace truenear::cpu {

// The threads that build one layout, and the way to stop them.
class Crew {
 public:
  Crew(const tn_host& host, const tn_layout_request& request) : host_(host), request_(request) {}

  // Throws if the core wants the work to end.
  void poll() const {
    const tn_status status = request_.proceed(request_.context);
    if (status != TN_OK) core::fail(status, "the building of a layout was stopped");
  }

  // Runs body(i), which should take about a millisecond, for every i below count.
  template <class Body>
  void for_each(size_t count, const Body& body) const {
    std::atomic<bool> failed{false};
    std::exception_ptr failure;
    plugin::parallel_for(host_, count, request_.threads, [&](size_t index) {
      if (failed.load(std::memory_order_relaxed)) return;
      try {
        poll();
        body(index);
      } catch (...) {
        if (!failed.exchange(true)) failure = std::current_exception();
      }
    });
    if (failure) std::rethrow_exception(failure);
  }

  // Runs body(first, end) over runs of items that each take this many multiplications.
  template <class Body>
  void for_each_run(size_t count, size_t work_of_each, size_t multiple, const Body& body) const {
    constexpr size_t kWorkOfRun = size_t{1} << 24;
    const size_t run = core::round_up(1 + kWorkOfRun / work_of_each, multiple);
    for_each(core::divide_up(count, run),
             [&](size_t index) { body(index * run, std::min(count, (index + 1) * run)); });
  }

 private:
  const tn_host& host_;
  const tn_layout_request& request_;
};

}  // namespace truenear::cpu
