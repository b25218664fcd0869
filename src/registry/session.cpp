#include "registry/session.hpp"

#include <atomic>
#include <exception>

#include "base/failure.hpp"
#include "base/last_error.hpp"
#include "bits/backend.hpp"
#include "cpu/backend.hpp"
#include "registry/host.hpp"

namespace truenear::core {

namespace {

// Bits need no codes, so `cpu` scans them in quite another way.
const tn_backend& table_for(const tn_backend& backend, tn_dtype dtype) {
  if (&backend == &cpu::backend() && dtype == TN_DTYPE_BIT) return bits::backend();
  if (takes(backend, dtype)) return backend;
  fail(TN_ERROR_BACKEND, "back end '", backend.name, "' has no kernel for the dtype ",
       element_type(dtype).name, "; use 'cpu' or 'auto'");
}

}  // namespace

Session::Session(const tn_backend& backend, size_t device, const RowFormat& format,
                 std::string_view module, WithoutRoom without_room)
    : backend_(&table_for(backend, format.dtype)), session_(nullptr, backend_->session_free) {
  const tn_session_config config{.struct_size = sizeof(tn_session_config),
                                 .host = &host(),
                                 .dim = format.dim,
                                 .metric = format.metric,
                                 .device = device,
                                 .module = module.empty() ? nullptr : module.data(),
                                 .module_size = module.size(),
                                 .dtype = format.dtype,
                                 .must_fit = without_room == WithoutRoom::kFail ? 1 : 0};
  tn_session* session = nullptr;
  throw_if_failed(backend_->session_new(&config, &session));
  session_.reset(session);
  if (backend_->work_shape != nullptr) backend_->work_shape(session, &shape_);
  if (shape_.queries == 0) shape_.queries = 256;
  if (shape_.multiplications == 0) shape_.multiplications = uint64_t{1} << 28;
}

SegmentHandle Session::new_segment(const void* rows, size_t capacity,
                                   const uint64_t* erased) const {
  tn_segment* segment = nullptr;
  throw_if_failed(backend_->segment_new(session_.get(), rows, capacity, &segment));
  if (erased != nullptr && backend_->segment_watch_erased != nullptr)
    backend_->segment_watch_erased(segment, erased);
  return {segment, backend_->segment_free};
}

void Session::append(tn_segment* segment, size_t first_row, size_t row_count,
                     size_t threads) const {
  throw_if_failed(backend_->segment_append(segment, first_row, row_count, threads));
}

std::string_view Session::cache_format() const {
  const bool caches = backend_->cache_format != nullptr && backend_->segment_info != nullptr &&
                      backend_->segment_from_cache != nullptr;
  return caches ? backend_->cache_format : "";
}

tn_segment_info Session::info_of(const tn_segment* segment) const {
  tn_segment_info info{.struct_size = sizeof(tn_segment_info)};
  backend_->segment_info(segment, &info);
  return info;
}

SegmentHandle Session::segment_from_cache(const void* rows, size_t row_count,
                                          std::span<const std::byte> cache,
                                          const tn_segment* like) const {
  tn_segment* segment = nullptr;
  throw_if_failed(backend_->segment_from_cache(session_.get(), rows, row_count, cache.data(),
                                               cache.size(), like, &segment));
  return {segment, backend_->segment_free};
}

SegmentHandle Session::new_layout(tn_layout_request request,
                                  const std::function<void()>& poll) const {
  struct Polling {
    const std::function<void()>& poll;
    std::atomic<bool> has_thrown{false};
    std::exception_ptr thrown = nullptr;
  } polling{poll};
  request.struct_size = sizeof(request);
  request.context = &polling;
  request.proceed = [](void* context) noexcept -> tn_status {
    auto& state = *static_cast<Polling*>(context);
    try {
      if (!state.has_thrown) state.poll();
    } catch (...) {
      if (!state.has_thrown.exchange(true)) state.thrown = std::current_exception();
    }
    return state.has_thrown ? TN_ERROR_CANCELLED : TN_OK;
  };
  tn_segment* segment = nullptr;
  const tn_status status = backend_->layout_new(session_.get(), &request, &segment);
  SegmentHandle handle(status == TN_OK ? segment : nullptr, backend_->segment_free);
  if (polling.thrown) std::rethrow_exception(polling.thrown);
  throw_if_failed(status);
  return handle;
}

ScannerHandle Session::new_scanner(const float* queries, size_t query_count) const {
  tn_scanner* scanner = nullptr;
  throw_if_failed(backend_->scanner_new(session_.get(), queries, query_count, &scanner));
  return {scanner, backend_->scanner_free};
}

void Session::scan(tn_scanner* scanner, const tn_scan_request& request) const {
  throw_if_failed(backend_->scan(scanner, &request));
}

void Session::suggest(tn_scanner* scanner, const tn_scan_request& request, size_t count) const {
  throw_if_failed(backend_->suggest(scanner, &request, count));
}

void Session::multiply(const tn_multiply_request& request) const {
  throw_if_failed(backend_->multiply(session_.get(), &request));
}

}  // namespace truenear::core
