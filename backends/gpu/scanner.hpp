#pragma once

#include <vector>

#include "gpu/launches.hpp"
#include "gpu/layout.hpp"
#include "gpu/segment.hpp"

namespace truenear::gpu {

// Scans in rounds: the cutoffs go up, kernels run over some rows, and the pairs that pass come
// back. Rounds start small and grow as the cutoffs tighten, so that few pairs ever cross the bus. A
// round whose pairs overflow the buffer is run again on fewer rows.
class Scanner {
 public:
  Scanner(Session& session, const float* queries, size_t query_count);

  tn_status scan(const tn_scan_request& request);

 private:
  struct Position {
    uint32_t block = 0;
    size_t row = 0;  // from the block's first
  };
  // The rows of one launch.
  struct Piece {
    const Segment* segment;
    uint32_t block;
    size_t first_row;
    size_t row_count;
    size_t row_base;  // its first row's number in the round
    size_t mask_at;
  };

  [[nodiscard]] size_t next_round_rows(const double* cutoffs);
  // Fills pieces_, the masks and round_rows_, and returns where the next round starts.
  Position plan_round(const tn_scan_request& request, Position position, size_t most_rows);
  [[nodiscard]] size_t place_mask(const uint64_t* mask, size_t first_row, size_t row_count);
  void upload_queries(const codes::Frame& frame);
  // Returns how many pairs passed; unless that is over the capacity, they are in results().
  size_t run_round(const double* cutoffs);
  void launch(const Piece& piece, const ScanRound& round);
  [[nodiscard]] size_t results_at() const { return mask_words_ + terms_.size(); }
  tn_status report(const tn_scan_request& request, size_t count) const;

  Session& session_;
  const float* queries_;
  const LoadedKernel& kernel_;
  size_t capacity_;
  LanePool::Lease lane_;
  const codes::Frame* encoded_for_ = nullptr;
  std::vector<codes::QueryTerms> terms_;

  std::vector<Piece> pieces_;
  size_t round_rows_ = 0;
  size_t mask_words_ = 0;
  size_t streamed_pieces_ = 0;

  bool cutoffs_rise_ = false;
  size_t rows_seen_ = 0;
  size_t rows_that_fit_ = SIZE_MAX;  // by the last round's rate of passing pairs
};

}  // namespace truenear::gpu
