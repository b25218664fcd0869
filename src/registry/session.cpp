#include "registry/session.hpp"

#include "base/last_error.hpp"
#include "base/log.hpp"
#include "registry/host.hpp"

namespace truenear::core {

Session::Session(const tn_backend& backend, size_t device, size_t dim, tn_metric metric,
                 std::string_view module)
    : backend_(&backend), session_(nullptr, backend.session_free) {
  const tn_session_config config{.struct_size = sizeof(tn_session_config),
                                 .host = &host(),
                                 .dim = dim,
                                 .metric = metric,
                                 .device = device,
                                 .module = module.empty() ? nullptr : module.data(),
                                 .module_size = module.size()};
  tn_session* session = nullptr;
  throw_if_failed(backend.session_new(&config, &session));
  session_.reset(session);
  if (backend.work_shape != nullptr) backend.work_shape(session, &shape_);
  if (shape_.queries == 0) shape_.queries = 256;
  if (shape_.multiplications == 0) shape_.multiplications = uint64_t{1} << 28;
}

SegmentHandle Session::new_segment(const float* rows, size_t capacity) const {
  tn_segment* segment = nullptr;
  throw_if_failed(backend_->segment_new(session_.get(), rows, capacity, &segment));
  return {segment, backend_->segment_free};
}

void Session::append(tn_segment* segment, size_t first_row, size_t row_count,
                     size_t threads) const {
  throw_if_failed(backend_->segment_append(segment, first_row, row_count, threads));
}

std::string_view Session::cache_format() const {
  const bool caches = backend_->cache_format != nullptr && backend_->segment_cache != nullptr &&
                      backend_->segment_from_cache != nullptr;
  return caches ? backend_->cache_format : "";
}

std::span<const std::byte> Session::cache_of(const tn_segment* segment) const {
  const void* bytes = nullptr;
  size_t size = 0;
  backend_->segment_cache(segment, &bytes, &size);
  return {static_cast<const std::byte*>(bytes), size};
}

SegmentHandle Session::segment_from_cache(const float* rows, size_t row_count,
                                          std::span<const std::byte> cache) const {
  tn_segment* segment = nullptr;
  if (!cache.empty() && backend_->segment_from_cache(session_.get(), rows, row_count, cache.data(),
                                                     cache.size(), &segment) != TN_OK) {
    log(TN_LOG_WARN, "cached codes are rebuilt from the rows: ", last_error());
    segment = nullptr;
  }
  return {segment, backend_->segment_free};
}

ScannerHandle Session::new_scanner(const float* queries, size_t query_count) const {
  tn_scanner* scanner = nullptr;
  throw_if_failed(backend_->scanner_new(session_.get(), queries, query_count, &scanner));
  return {scanner, backend_->scanner_free};
}

void Session::scan(tn_scanner* scanner, const tn_scan_request& request) const {
  throw_if_failed(backend_->scan(scanner, &request));
}

void Session::multiply(const tn_multiply_request& request) const {
  throw_if_failed(backend_->multiply(session_.get(), &request));
}

}  // namespace truenear::core
