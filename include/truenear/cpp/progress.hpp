#ifndef TRUENEAR_CPP_PROGRESS_HPP
#define TRUENEAR_CPP_PROGRESS_HPP

#include <exception>
#include <functional>

#include "call.hpp"
#include "error.hpp"

TRUENEAR_NAMESPACE_BEGIN

// Called on the calling thread about every 50 ms of a long call, with the share done from 0 to 1.
// Return true to go on, or false to end the call with Cancelled. An exception ends the call too,
// and comes out of it. The callback must not change the gallery.
using Progress = std::function<bool(double share_done)>;

namespace detail {

// Carries a callback into the C ABI for one call, and its exception back out.
class ProgressBridge {
 public:
  explicit ProgressBridge(const Progress& progress) : progress_(&progress) {}

  tn_progress native() { return {*progress_ ? &relay : nullptr, this}; }

  void finish(tn_status status) const {
    if (thrown_) std::rethrow_exception(thrown_);
    check(status);
  }

 private:
  static int relay(void* context, double share_done) noexcept {
    auto* self = static_cast<ProgressBridge*>(context);
    try {
      return (*self->progress_)(share_done) ? 0 : 1;
    } catch (...) {
      self->thrown_ = std::current_exception();
      return 1;
    }
  }

  const Progress* progress_;
  std::exception_ptr thrown_;
};

}  // namespace detail
TRUENEAR_NAMESPACE_END

#endif
