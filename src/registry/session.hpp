#pragma once

#include <truenear/plugin.h>

#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "base/elements.hpp"

namespace truenear::core {

using SegmentHandle = std::unique_ptr<tn_segment, void (*)(tn_segment*)>;
using ScannerHandle = std::unique_ptr<tn_scanner, void (*)(tn_scanner*)>;

// What a back end does with rows that its device has no room for.
enum class WithoutRoom : uint8_t { kSlowDown, kFail };

constexpr bool takes(const tn_backend& backend, tn_dtype dtype) {
  return dtype == TN_DTYPE_FLOAT32 || (backend.dtypes >> dtype & 1U) != 0;
}

// A back end opened for one gallery: its table of C functions, with ownership and exceptions.
class Session {
 public:
  // `module` is the bytes of a module file, or empty for the back end's own kernels.
  Session(const tn_backend& backend, size_t device, const RowFormat& format,
          std::string_view module = {}, WithoutRoom without_room = WithoutRoom::kSlowDown);

  // With defaults filled in: only `callers` may be 0. A default call is short enough to cancel
  // promptly, and the codes of a default group of queries stay in the cache.
  [[nodiscard]] const tn_work_shape& work_shape() const { return shape_; }
  [[nodiscard]] bool is_oracle() const { return (backend_->flags & TN_BACKEND_ORACLE) != 0; }
  [[nodiscard]] const char* kernel_name(size_t query_count) const {
    return backend_->kernel_name(session_.get(), query_count);
  }

  [[nodiscard]] SegmentHandle new_segment(const void* rows, size_t capacity,
                                          const uint64_t* erased = nullptr) const;
  void append(tn_segment* segment, size_t first_row, size_t row_count, size_t threads) const;
  // Empty if the back end cannot hand its segments over.
  [[nodiscard]] std::string_view cache_format() const;
  [[nodiscard]] tn_segment_info info_of(const tn_segment* segment) const;
  [[nodiscard]] SegmentHandle segment_from_cache(const void* rows, size_t row_count,
                                                 std::span<const std::byte> cache,
                                                 const tn_segment* like) const;
  [[nodiscard]] bool lays_out() const {
    return backend_->layout_new != nullptr && backend_->segment_info != nullptr;
  }
  // Null if the back end has nothing better than appended rows. What `poll` throws comes through.
  [[nodiscard]] SegmentHandle new_layout(tn_layout_request request,
                                         const std::function<void()>& poll) const;
  [[nodiscard]] ScannerHandle new_scanner(const float* queries, size_t query_count) const;
  void scan(tn_scanner* scanner, const tn_scan_request& request) const;
  [[nodiscard]] bool suggests() const { return backend_->suggest != nullptr; }
  void suggest(tn_scanner* scanner, const tn_scan_request& request, size_t count) const;
  void multiply(const tn_multiply_request& request) const;

 private:
  const tn_backend* backend_;
  std::unique_ptr<tn_session, void (*)(tn_session*)> session_;
  tn_work_shape shape_{.struct_size = sizeof(tn_work_shape)};
};

}  // namespace truenear::core
