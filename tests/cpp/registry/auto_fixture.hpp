#ifndef TRUENEAR_TESTS_REGISTRY_AUTO_FIXTURE_HPP
#define TRUENEAR_TESTS_REGISTRY_AUTO_FIXTURE_HPP

#include <mutex>

#include "cpu/backend.hpp"
#include "registry/fixture.hpp"
#include "support/stopwatch.hpp"

namespace truenear::test {

// What the core has asked of the twin, a device that is `cpu` under another name.
struct TwinUse {
  std::atomic<int> sessions{0};
  std::atomic<std::size_t> rows_appended{0};
  std::atomic<std::size_t> layouts_built{0};
  std::atomic<std::size_t> scans{0};
  std::vector<const void*> caches;
  std::size_t caches_with_like = 0;
  std::atomic<bool> is_lost{false};
  bool refuses_caches = false;
};

class AutoFixture : public Plugins {
 protected:
  AutoFixture() {
    set_log_callback([this](LogLevel level, std::string_view text) {
      const std::lock_guard guard(log_mutex_);
      if (level == LogLevel::warn) warnings.emplace_back(text);
    });
  }
  ~AutoFixture() override { set_log_callback(nullptr); }

  puppet& install_fast(const std::string& name, double rate = 1e12) const {
    puppet& strings = install(name);
    for (tn_device& device : strings.devices) device.values_per_second = rate;
    return strings;
  }

  // Its self-check is over and forgotten on return.
  TwinUse& install_twin() const {
    static const tn_backend& cpu = cpu::backend();
    static std::optional<TwinUse> use;
    static const puppet* strings = nullptr;
    static const auto fail = [] {
      strings->host->set_error("the device was lost");
      return tn_status{TN_ERROR_BACKEND};
    };
    puppet& installed = install_fast("twin");
    strings = &installed;
    tn_backend table = cpu;
    table.name = installed.table.name;
    table.probe = installed.table.probe;
    table.session_new = [](const tn_session_config* config, tn_session** session) {
      ++use->sessions;
      return cpu.session_new(config, session);
    };
    table.session_free = [](tn_session* session) {
      --use->sessions;
      cpu.session_free(session);
    };
    table.segment_append = [](tn_segment* segment, size_t first, size_t count, size_t threads) {
      use->rows_appended += count;
      return use->is_lost ? fail() : cpu.segment_append(segment, first, count, threads);
    };
    table.segment_from_cache = [](tn_session* session, const void* rows, size_t count,
                                  const void* bytes, size_t size, const tn_segment* like,
                                  tn_segment** segment) {
      use->caches.push_back(bytes);
      use->caches_with_like += like != nullptr ? 1 : 0;
      if (use->refuses_caches) return fail();
      return cpu.segment_from_cache(session, rows, count, bytes, size, like, segment);
    };
    table.layout_new = [](tn_session* session, const tn_layout_request* request, tn_segment** out) {
      ++use->layouts_built;
      return use->is_lost ? fail() : cpu.layout_new(session, request, out);
    };
    table.scan = [](tn_scanner* scanner, const tn_scan_request* request) {
      ++use->scans;
      return use->is_lost ? fail() : cpu.scan(scanner, request);
    };
    table.multiply = [](tn_session* session, const tn_multiply_request* request) {
      return use->is_lost ? fail() : cpu.multiply(session, request);
    };
    installed.table = table;
    use.emplace();
    EXPECT_TRUE(listed("twin").available);
    return use.emplace();
  }

  // Has the gallery earn a move and make it, and returns where it is then.
  std::string move(const Gallery& gallery, const MatrixView& query) const {
    FakeStopwatch::earn_a_move([&] { return gallery.search(query); });
    static_cast<void>(gallery.search(query));
    return gallery.backend();
  }

  FakeStopwatch stopwatch;
  std::vector<std::string> warnings;

 private:
  std::mutex log_mutex_;
};

}  // namespace truenear::test

#endif
