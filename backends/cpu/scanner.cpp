#include "cpu/scanner.hpp"

#include <algorithm>
#include <span>

#include "plugin/table.hpp"

namespace truenear::cpu {

using codes::kPanelRows;

Scanner::Scanner(const Session& session, const float* queries, size_t query_count)
    : session_(session),
      queries_(queries),
      encoder_(session.coder.dim, session.coder.metric, session.coder.isa),
      codes_(query_count * codes::step_count(session.coder.dim)),
      chunk_starts_(query_count * codes::chunk_count(session.coder.dim)),
      starts_(query_count),
      terms_(query_count),
      thresholds_(query_count),
      coded_{.count = query_count,
             .steps = codes::step_count(session.coder.dim),
             .chunks = codes::chunk_count(session.coder.dim),
             .codes = codes_.data(),
             .chunk_starts = chunk_starts_.data(),
             .starts = starts_.data(),
             .terms = terms_.data(),
             .thresholds = thresholds_.data()},
      strip_panels_(query_count <= kMostStreamingQueries ? kStripPanels : 1),
      survivors_(new Survivor[query_count * strip_panels_ * kPanelRows]),
      candidates_(new tn_candidate[query_count * strip_panels_ * kPanelRows]) {}

void Scanner::encode_queries(const Segment& segment) {
  for (size_t query = 0; query < coded_.count; ++query) {
    uint32_t* query_codes = &codes_[query * coded_.steps];
    terms_[query] = encoder_.encode_query(queries_ + query * session_.coder.dim, segment.frame(),
                                          session_.kernel.query_limits, query_codes);
    starts_[query] = sum_start(query_codes, coded_.steps);
    for (size_t chunk = 0; chunk < coded_.chunks; ++chunk) {
      const size_t step = chunk * codes::kChunkSteps;
      chunk_starts_[query * coded_.chunks + chunk] =
          chunk_start(query_codes + step, std::min(codes::kChunkSteps, coded_.steps - step));
    }
  }
  encoded_for_ = &segment;
}

void Scanner::set_thresholds(const double* cutoffs) {
  for (size_t query = 0; query < coded_.count; ++query) {
    thresholds_[query] = codes::least_margin(terms_[query], cutoffs[query]);
  }
}

tn_status Scanner::scan(const tn_scan_request& request) {
  tn_status status = TN_OK;
  for (uint32_t index = 0; status == TN_OK && index < request.block_count; ++index) {
    status = scan_block(request, index);
  }
  return status;
}

tn_status Scanner::scan_block(const tn_scan_request& request, uint32_t index) {
  const tn_block& block = request.blocks[index];
  const auto& segment = plugin::segment_of<Segment>(block.segment);
  if (&segment != encoded_for_) encode_queries(segment);
  set_thresholds(request.cutoffs);
  const size_t end = block.first_row + block.row_count;
  for (size_t row = block.first_row; row < end;) {
    Strip strip{};
    uint32_t first_rows[kStripPanels];
    for (; row < end && strip.count < strip_panels_; row += kPanelRows) {
      strip.panels[strip.count] = &segment.panel_of(row);
      strip.eligible[strip.count] = static_cast<uint32_t>(block.mask[row / 64] >> (row % 64));
      first_rows[strip.count] = static_cast<uint32_t>(row);
      if (strip.eligible[strip.count] != 0) ++strip.count;
    }
    const size_t count =
        strip.count == 0 ? 0 : session_.kernel.scan(strip, coded_, survivors_.get());
    if (count == 0) continue;
    for (size_t position = 0; position < count; ++position) {
      const Survivor& survivor = survivors_[position];
      candidates_[position] = {
          codes::bound(terms_[survivor.query], survivor.margin), survivor.query, index,
          first_rows[survivor.row / kPanelRows] + survivor.row % uint32_t{kPanelRows}};
    }
    const tn_status status = request.report(request.context, candidates_.get(), count);
    if (status != TN_OK) return status;
    // Only these queries can have moved by this scan's doing.
    for (const Survivor& survivor : std::span(survivors_.get(), count)) {
      thresholds_[survivor.query] =
          codes::least_margin(terms_[survivor.query], request.cutoffs[survivor.query]);
    }
  }
  return TN_OK;
}

}  // namespace truenear::cpu
