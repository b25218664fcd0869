// Builds a back end's table of C functions from three classes, which report failure by throwing:
//
//   Session(const tn_session_config&)        static void probe(const Probe&)
//                                            const char* kernel_name(query_count) const
//                                            void work_shape(tn_work_shape&) const    (optional)
//   Segment(Session&, rows, capacity)        void append(first_row, row_count, threads)
//                                            void multiply(const tn_multiply_request&) const
//   Scanner(Session&, queries, query_count)  tn_status scan(const tn_scan_request&)
//
// A Segment with a kCacheFormat also has describe(), from_cache(), lay_out() and watch_erased(). A
// Scanner may have suggest().
#pragma once

#include <truenear/plugin.h>

#include <atomic>
#include <memory>
#include <span>

#include "base/failure.hpp"

namespace truenear::plugin {

template <class Segment>
const Segment& segment_of(const tn_segment* segment) {
  return *reinterpret_cast<const Segment*>(segment);
}

class Probe {
 public:
  explicit Probe(const tn_probe& probe) : probe_(probe) {}

  [[nodiscard]] const tn_host& host() const { return *probe_.host; }
  void set_remedy(const char* remedy) const { probe_.set_remedy(probe_.context, remedy); }
  void add_device(tn_device device) const {
    device.struct_size = sizeof(device);
    probe_.add_device(probe_.context, &device);
  }

 private:
  const tn_probe& probe_;
};

template <class Session, class Segment, class Scanner>
class Table {
 public:
  static constexpr tn_backend make(const char* name, uint32_t flags, uint32_t dtypes) {
    tn_backend table{.struct_size = sizeof(tn_backend),
                     .abi = TN_PLUGIN_ABI,
                     .flags = flags,
                     .name = name,
                     .probe = probe,
                     .session_new = session_new,
                     .session_free = destroy<Session>,
                     .segment_new = create<Segment>,
                     .segment_append = segment_append,
                     .segment_free = destroy<Segment>,
                     .scanner_new = create<Scanner>,
                     .scan = scan,
                     .scanner_free = destroy<Scanner>,
                     .kernel_name = kernel_name,
                     .multiply = multiply,
                     .work_shape = work_shape,
                     .dtypes = dtypes};
    if constexpr (requires { Segment::kCacheFormat; }) {
      table.segment_info = segment_info;
      table.cache_format = Segment::kCacheFormat;
      table.segment_from_cache = segment_from_cache;
      table.layout_new = layout_new;
      table.segment_watch_erased = segment_watch_erased;
    }
    if constexpr (requires { &Scanner::suggest; }) table.suggest = suggest;
    return table;
  }

 private:
  template <class Body>
  static tn_status guarded(const Body& body) noexcept {
    return core::to_status(host.load(std::memory_order_relaxed)->set_error, body);
  }

  static tn_status probe(const tn_probe* request) {
    host.store(request->host, std::memory_order_relaxed);
    return guarded([&] { Session::probe(Probe(*request)); });
  }

  static tn_status session_new(const tn_session_config* config, tn_session** session) {
    host.store(config->host, std::memory_order_relaxed);
    return guarded([&] { *session = reinterpret_cast<tn_session*>(new Session(*config)); });
  }

  template <class Object, class Value, class Handle>
  static tn_status create(tn_session* session, const Value* vectors, size_t count,
                          Handle** handle) {
    return guarded([&] {
      *handle = reinterpret_cast<Handle*>(
          new Object(*reinterpret_cast<Session*>(session), vectors, count));
    });
  }

  template <class Object, class Handle>
  static void destroy(Handle* handle) {
    delete reinterpret_cast<Object*>(handle);
  }

  static tn_status segment_append(tn_segment* segment, size_t first_row, size_t row_count,
                                  size_t threads) {
    return guarded(
        [&] { reinterpret_cast<Segment*>(segment)->append(first_row, row_count, threads); });
  }

  static void segment_watch_erased(tn_segment* segment, const uint64_t* erased) {
    reinterpret_cast<Segment*>(segment)->watch_erased(erased);
  }

  static tn_status scan(tn_scanner* scanner, const tn_scan_request* request) {
    tn_status reported = TN_OK;
    const tn_status status =
        guarded([&] { reported = reinterpret_cast<Scanner*>(scanner)->scan(*request); });
    return status != TN_OK ? status : reported;
  }

  static const char* kernel_name(const tn_session* session, size_t query_count) {
    return reinterpret_cast<const Session*>(session)->kernel_name(query_count);
  }

  static tn_status multiply(tn_session* /*session*/, const tn_multiply_request* request) {
    return guarded([&] { segment_of<Segment>(request->segment).multiply(*request); });
  }

  static void work_shape(const tn_session* session, tn_work_shape* shape) {
    if constexpr (requires { &Session::work_shape; }) {
      reinterpret_cast<const Session*>(session)->work_shape(*shape);
    }
  }

  static void segment_info(const tn_segment* segment, tn_segment_info* info) {
    segment_of<Segment>(segment).describe(*info);
  }

  static tn_status segment_from_cache(tn_session* session, const void* rows, size_t row_count,
                                      const void* bytes, size_t size, const tn_segment* like,
                                      tn_segment** segment) {
    return guarded([&] {
      std::unique_ptr<Segment> made =
          Segment::from_cache(*reinterpret_cast<Session*>(session), rows, row_count,
                              std::span(static_cast<const std::byte*>(bytes), size),
                              reinterpret_cast<const Segment*>(like));
      *segment = reinterpret_cast<tn_segment*>(made.release());
    });
  }

  static tn_status layout_new(tn_session* session, const tn_layout_request* request,
                              tn_segment** segment) {
    return guarded([&] {
      *segment = reinterpret_cast<tn_segment*>(
          Segment::lay_out(*reinterpret_cast<Session*>(session), *request).release());
    });
  }

  static tn_status suggest(tn_scanner* scanner, const tn_scan_request* request, size_t count) {
    tn_status reported = TN_OK;
    const tn_status status =
        guarded([&] { reported = reinterpret_cast<Scanner*>(scanner)->suggest(*request, count); });
    return status != TN_OK ? status : reported;
  }

  static inline std::atomic<const tn_host*> host{nullptr};
};

}  // namespace truenear::plugin
