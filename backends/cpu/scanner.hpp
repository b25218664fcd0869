#pragma once

#include <memory>
#include <vector>

#include "cpu/segment.hpp"

namespace truenear::cpu {

// Walks a group of queries over blocks of rows, a strip of panels at a time.
class Scanner {
 public:
  Scanner(const Session& session, const float* queries, size_t query_count);

  tn_status scan(const tn_scan_request& request);

 private:
  void encode_queries(const Segment& segment);
  void set_thresholds(const double* cutoffs);

  tn_status scan_block(const tn_scan_request& request, uint32_t index);

  const Session& session_;
  const float* queries_;
  codes::Encoder encoder_;
  const Segment* encoded_for_ = nullptr;  // codes depend on the segment's frame
  std::vector<uint32_t> codes_;
  std::vector<uint32_t> chunk_starts_;
  std::vector<int32_t> starts_;
  std::vector<codes::QueryTerms> terms_;
  std::vector<float> thresholds_;
  CodedQueries coded_;
  size_t strip_panels_;
  // Room for a whole strip's pairs, left uninitialised since little of it is ever used.
  std::unique_ptr<Survivor[]> survivors_;
  std::unique_ptr<tn_candidate[]> candidates_;
};

}  // namespace truenear::cpu
