#include "gpu/scanner.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <utility>

namespace truenear::gpu {
namespace {

using codes::kPanelRows;

constexpr size_t kWordRows = 64;
constexpr size_t kMostRoundRows = size_t{1} << 22;
constexpr size_t kMostRoundPairs = size_t{1} << 31;  // so that the counter cannot wrap
constexpr size_t kResultsPerQuery = 512;
constexpr size_t kLeastCapacity = 16384;
// This many results come back with the counter, which mostly saves a second trip.
constexpr size_t kEagerResults = 2048;
// With few queries a round costs its trip, so there are few rounds; with many it costs the pairs
// that pass, so the cutoffs are renewed more often.
constexpr size_t kFewQueries = 4;
struct Growth {
  size_t first_rows;
  size_t factor;
};
constexpr Growth kFewQueriesGrowth{2048, 32};
constexpr Growth kManyQueriesGrowth{256, 4};

// Devices may flush denormals to zero, which the encoder's slack does not cover; see
// docs/exactness.md.
codes::QueryTerms allow_for_flushing(codes::QueryTerms terms) {
  terms.error += 0x1p-125F;
  terms.base += 0x1p-121 + 0x1p-125 * std::abs(terms.weight);
  return terms;
}

}  // namespace

Scanner::Scanner(Session& session, const float* queries, size_t query_count)
    : session_(session),
      queries_(queries),
      kernel_(session.kernels.scan(query_count)),
      capacity_(std::max(kLeastCapacity, kResultsPerQuery * query_count)),
      lane_(session.lanes),
      terms_(query_count) {
  Device& device = session.device.device();
  lane_->queries.reserve(device, query_count * query_words(session.coder.dim) * sizeof(uint32_t));
  lane_->exchange.reserve(device,
                          (kMostRoundRows / kPanelRows + query_count + 1) * sizeof(uint32_t) +
                              capacity_ * sizeof(Result));
}

tn_status Scanner::scan(const tn_scan_request& request) {
  for (Position start; start.block < request.block_count;) {
    const Position end = plan_round(request, start, next_round_rows(request.cutoffs));
    const size_t count = run_round(request.cutoffs);
    rows_that_fit_ = round_rows_ * capacity_ / (2 * count + 1);
    if (count > capacity_) {
      if (round_rows_ * terms_.size() <= capacity_) {
        core::fail(TN_ERROR_BACKEND, "the device reported more pairs than it was given");
      }
      continue;
    }
    const tn_status status = report(request, count);
    if (status != TN_OK) return status;
    rows_seen_ += round_rows_;
    start = end;
  }
  return TN_OK;
}

size_t Scanner::next_round_rows(const double* cutoffs) {
  const size_t query_count = terms_.size();
  if (rows_seen_ == 0) {
    cutoffs_rise_ = std::any_of(cutoffs, cutoffs + query_count,
                                [](double cutoff) { return std::isinf(cutoff); });
  }
  size_t rows = std::max(rows_that_fit_, capacity_ / query_count);
  if (cutoffs_rise_) {
    const Growth growth = query_count <= kFewQueries ? kFewQueriesGrowth : kManyQueriesGrowth;
    rows = std::min(rows, std::max(growth.first_rows, rows_seen_ * (growth.factor - 1)));
  }
  return std::min({rows, kMostRoundRows, kMostRoundPairs / query_count}) / kWordRows * kWordRows;
}

Scanner::Position Scanner::plan_round(const tn_scan_request& request, Position position,
                                      size_t most_rows) {
  const size_t slab_rows = kSlabBytes / panel_bytes_for(kWordRows, session_.coder.dim) * kWordRows;
  pieces_.clear();
  round_rows_ = 0;
  mask_words_ = 0;
  while (position.block < request.block_count && round_rows_ < most_rows) {
    const tn_block& block = request.blocks[position.block];
    const auto& segment = plugin::segment_of<Segment>(block.segment);
    if (!pieces_.empty() && &segment.frame() != &pieces_.front().segment->frame()) break;
    const size_t first_row = block.first_row + position.row;
    const size_t count = std::min({block.row_count - position.row, most_rows - round_rows_,
                                   segment.device_panels() != nullptr ? SIZE_MAX : slab_rows});
    pieces_.push_back({&segment, position.block, first_row, count, round_rows_,
                       place_mask(block.mask, first_row, count)});
    round_rows_ += core::round_up(count, kWordRows);
    position.row += count;
    if (position.row == block.row_count) position = {position.block + 1, 0};
  }
  return position;
}

size_t Scanner::place_mask(const uint64_t* mask, size_t first_row, size_t row_count) {
  const uint64_t* words = mask + first_row / kWordRows;
  const size_t whole = row_count / kWordRows;
  const size_t rest = row_count % kWordRows;
  if (std::all_of(words, words + whole, [](uint64_t word) { return word == UINT64_MAX; }) &&
      (rest == 0 || words[whole] == (uint64_t{1} << rest) - 1)) {
    return kNoMask;
  }
  const size_t bytes = core::divide_up(row_count, kWordRows) * sizeof(uint64_t);
  std::memcpy(lane_->exchange.host<uint32_t>() + mask_words_, words, bytes);
  return std::exchange(mask_words_, mask_words_ + bytes / sizeof(uint32_t));
}

void Scanner::upload_queries(const codes::Frame& frame) {
  const codes::RowCoder& coder = session_.coder;
  codes::Encoder encoder(coder.dim, coder.metric, coder.isa);
  const size_t stride = query_words(coder.dim);
  uint32_t* words = lane_->queries.host<uint32_t>();
  std::fill_n(words, terms_.size() * stride, 0);
  for (size_t query = 0; query < terms_.size(); ++query, words += stride) {
    uint32_t* query_codes = words + kQueryHeadWords;
    terms_[query] =
        allow_for_flushing(encoder.encode_query(queries_ + query * coder.dim, frame, query_codes));
    const QueryHead head = head_of(terms_[query], query_codes, coder.dim);
    std::memcpy(words, &head, sizeof(head));
  }
  lane_->queries.upload(*lane_->stream, terms_.size() * stride * sizeof(uint32_t));
  encoded_for_ = &frame;
}

size_t Scanner::run_round(const double* cutoffs) {
  Stream& stream = *lane_->stream;
  const Mirror& exchange = lane_->exchange;
  lane_->busy = true;
  const codes::Frame& frame = pieces_.front().segment->frame();
  if (&frame != encoded_for_) upload_queries(frame);
  for (size_t query = 0; query < terms_.size(); ++query) {
    exchange.host<float>()[mask_words_ + query] =
        codes::least_margin(terms_[query], cutoffs[query]);
  }
  uint32_t& counter = exchange.host<uint32_t>()[results_at()];
  counter = 0;
  const size_t first_result = (results_at() + 1) * sizeof(uint32_t);
  exchange.upload(stream, first_result);
  for (const Piece& piece : pieces_) {
    launch(piece, {session_.coder.dim, lane_->queries.buffer(), terms_.size(), exchange.buffer(),
                   mask_words_, results_at(), capacity_});
  }
  exchange.download(stream, first_result - sizeof(counter),
                    sizeof(counter) + kEagerResults * sizeof(Result));
  stream.wait();
  if (counter > kEagerResults && counter <= capacity_) {
    exchange.download(stream, first_result + kEagerResults * sizeof(Result),
                      (counter - kEagerResults) * sizeof(Result));
    stream.wait();
  }
  lane_->busy = false;
  return counter;
}

void Scanner::launch(const Piece& piece, const ScanRound& round) {
  Stream& stream = *lane_->stream;
  if (const Buffer* resident = piece.segment->device_panels()) {
    launch_scan(
        kernel_, stream, round,
        {*resident, piece.first_row / kPanelRows, piece.row_count, piece.mask_at, piece.row_base});
    return;
  }
  // This piece goes up on a second stream while the kernel of the last one runs.
  Device& device = session_.device.device();
  if (!lane_->copy_stream) lane_->copy_stream = device.new_stream();
  Mirror& slab = lane_->slabs[streamed_pieces_++ % 2];
  const size_t bytes = panel_bytes_for(piece.row_count, round.dim);
  slab.reserve(device, bytes);
  std::memcpy(slab.host<void>(),
              piece.segment->host_panels() + panel_bytes_for(piece.first_row, round.dim), bytes);
  slab.upload(*lane_->copy_stream, bytes);
  lane_->copy_stream->wait();
  stream.wait();  // frees the other slab for the next piece
  launch_scan(kernel_, stream, round,
              {slab.buffer(), 0, piece.row_count, piece.mask_at, piece.row_base});
}

tn_status Scanner::report(const tn_scan_request& request, size_t count) const {
  const auto* results =
      reinterpret_cast<const Result*>(lane_->exchange.host<uint32_t>() + results_at() + 1);
  std::array<tn_candidate, 1024> candidates;
  for (size_t first = 0; first < count; first += candidates.size()) {
    const size_t held = std::min(candidates.size(), count - first);
    for (size_t index = 0; index < held; ++index) {
      const Result& result = results[first + index];
      if (result.query >= terms_.size()) {
        core::fail(TN_ERROR_BACKEND, "the device reported a query that it was not given");
      }
      const Piece& piece =
          *(std::ranges::upper_bound(pieces_, result.row, {}, &Piece::row_base) - 1);
      candidates[index] = {codes::bound(terms_[result.query], result.margin), result.query,
                           piece.block, word(piece.first_row + result.row - piece.row_base)};
    }
    const tn_status status = request.report(request.context, candidates.data(), held);
    if (status != TN_OK) return status;
  }
  return TN_OK;
}

}  // namespace truenear::gpu
