#pragma once

#include <atomic>
#include <vector>

#include "gpu/query_coder.hpp"
#include "gpu/trip.hpp"

namespace truenear::gpu {

// Mostly makes one trip (gpu/trip.hpp) for all its queries and rows. It makes more for the queries
// whose candidates overflow, and where only the core can raise the cutoffs.
class Scanner {
 public:
  // With a kernel, only that one scans.
  Scanner(Session& session, const float* queries, size_t query_count,
          const LoadedKernel* kernel = nullptr);

  tn_status scan(const tn_scan_request& request);

 private:
  void prepare(Course& course);
  // The first trip has at most `step` tiles, and none has more than `longest_step`.
  void cover(Course& course, std::span<const uint32_t> queries, size_t first_tile, size_t end_tile,
             size_t longest_step, size_t step);
  void report(const Trip& trip, std::span<const uint32_t> queries);
  void report_slice(const Trip& trip, std::span<const uint32_t> queries, size_t first, size_t end);

  Session& session_;
  const float* queries_;
  size_t query_count_;
  const LoadedKernel* kernel_;
  LanePool::Lease lane_;
  const tn_scan_request* request_ = nullptr;
  std::atomic<tn_status> status_{TN_OK};

  std::vector<const cpu::Basis*> coded_for_;
  std::vector<double> bases_;
  std::vector<float> floors_;  // the thresholds that the device has reached on this table
  bool core_raises_cutoffs_ = false;
  size_t tiles_seen_ = 0;
};

}  // namespace truenear::gpu
