#pragma once

#include <optional>

#include "base/scratch.hpp"
#include "cpu/pacer.hpp"
#include "cpu/pair_buffer.hpp"
#include "cpu/reporter.hpp"
#include "cpu/screen.hpp"
#include "cpu/selection.hpp"

namespace truenear::cpu {

// Walks a group of queries over blocks of rows. It lists the pairs of a panel and a query that the
// summaries cannot rule out, some hundreds at a time, takes the list through the stages, and
// reports the rows that are left.
class Scanner : public core::InScratch {
 public:
  Scanner(const Session& session, const float* queries, size_t query_count);

  tn_status scan(const tn_scan_request& request);
  tn_status suggest(const tn_scan_request& request, size_t count);

 private:
  template <class Body>
  tn_status serve(const tn_scan_request& request, const Body& body);
  void use_basis(const Basis& basis);
  [[nodiscard]] const Segment& segment_of(size_t block) const {
    return plugin::segment_of<Segment>(request_->blocks[block].segment);
  }
  static uint32_t eligible_rows(const tn_block& block, size_t panel) {
    return static_cast<uint32_t>(block.mask[panel / 2] >> (panel % 2 * kPanelRows));
  }
  [[nodiscard]] Visit visit_to(size_t block, size_t panel) const {
    return {.panel = segment_of(block).panel(panel),
            .eligible = eligible_rows(request_->blocks[block], panel),
            .block = static_cast<uint32_t>(block),
            .first_row = static_cast<uint32_t>(panel * kPanelRows),
            .around = segment_of(block).neighbourhoods(panel)};
  }
  void advance(size_t first_stage, size_t end_stage);
  // Returns the number of the rows.
  size_t report(const Visit& visit, uint32_t query, uint32_t rows, const float* margins);

  void scan_block(size_t block);
  void start_list();
  void finish_list();
  // Both take the pairs of one visit. The second returns about how much work it leaves to the core,
  // in tiles for one query.
  void hand_over_unread(std::span<const Pair> pairs);
  double report_visit(std::span<const Pair> pairs);
  [[nodiscard]] StricterRows outdone_rows(const Visit& visit, uint32_t query) const;
  bool is_undecided(const Visit& visit, const tn_undecided& left, std::span<const float> margins);
  void report_best_first(size_t query);

  // In suggest.cpp.
  struct Survey;
  void suggest_from(const Survey& survey, size_t count);
  void scout(size_t query, size_t count);

  const Session& session_;
  const float* queries_;
  size_t query_count_;
  const tn_scan_request* request_ = nullptr;
  Reporter reporter_;
  uint64_t values_read_ = 0;

  std::optional<CodedQueries> plain_;
  core::Scratch<CodedQueries> fitted_;  // the last few, since turning queries costs more
  CodedQueries* coded_ = nullptr;
  std::optional<Pacer> pacers_[2];  // for plain bases, and for fitted ones
  Pacer* pacer_ = nullptr;

  PairBuffer buffer_;
  size_t most_pairs_ = 0;
  size_t rows_passed_ = 0;
  bool is_opening_ = false;  // the list is the first, and a query has no cutoff
  Screening screening_;
  core::Scratch<float> margins_;
  Selection selection_;

  core::Scratch<tn_undecided> undecided_;
  size_t flooded_lists_ = 0;  // one after another
  size_t lists_to_hand_over_ = 0;
};

template <class Body>
tn_status Scanner::serve(const tn_scan_request& request, const Body& body) {
  request_ = &request;
  reporter_.start(request);
  buffer_.clear();
  values_read_ = 0;
  try {
    if (query_count_ != 0) body();
    reporter_.flush();
  } catch (const Reporter::Refused& refused) {
    return refused.status;
  }
  *request.values_read = values_read_;
  return TN_OK;
}

}  // namespace truenear::cpu
