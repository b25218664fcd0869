#include "bits/backend.hpp"

#include <cmath>

#include "base/bits.hpp"
#include "base/metric.hpp"
#include "base/vectorised.hpp"
#include "bits/kernel.hpp"
#include "cpu/kernel.hpp"
#include "cpu/reporter.hpp"
#include "cpu/session.hpp"
#include "plugin/table.hpp"

namespace truenear::bits {
namespace {

struct Session : cpu::Session {
  explicit Session(const tn_session_config& config)
      : cpu::Session(config), counting(kernel_for(isa)) {}

  static void probe(const plugin::Probe& /*probe*/) {}  // `cpu` has answered for both
  [[nodiscard]] const char* kernel_name(size_t /*query_count*/) const { return counting.name; }
  // To append is only to copy, while to rescore is to turn each bit into a float.
  static void work_shape(tn_work_shape& shape) {
    shape.waiting_cost = 8;
    shape.rescoring_cost = 200;
    shape.append_cost = 16;
  }

  const Kernel& counting;
};

struct Segment {
  Segment(const Session& owner, const void* bits, size_t /*capacity*/)
      : session(owner), rows(owner.view(bits)) {}

  static void append(size_t /*first_row*/, size_t /*row_count*/, size_t /*threads*/) {}
  void multiply(const tn_multiply_request& request) const {
    plugin::for_each_product(request, rows, session.kernel.multiply);
  }

  const Session& session;
  core::RowView rows;
};

class Scanner {
 public:
  Scanner(const Session& session, const float* queries, size_t query_count)
      : session_(session),
        bytes_(core::row_bytes(TN_DTYPE_BIT, session.dim)),
        words_(core::word_count(bytes_)),
        queries_(query_count * words_),
        set_bits_(query_count),
        limits_(query_count),
        passing_(query_count),
        panel_(words_ * kPanelRows) {
    for (size_t query = 0; query < query_count; ++query) {
      uint64_t* words = &queries_[query * words_];
      core::narrow(session.isa, TN_DTYPE_BIT, queries + query * session.dim, session.dim, words);
      for (size_t word = 0; word < words_; ++word) set_bits_[query] += std::popcount(words[word]);
    }
  }

  tn_status scan(const tn_scan_request& request) {
    reporter_.start(request);
    for (size_t query = 0; query < limits_.size(); ++query) take_cutoff(query);
    try {
      for (uint32_t block = 0; block < request.block_count; ++block)
        scan_block(request.blocks[block], block);
    } catch (const cpu::Reporter::Refused& refused) {
      return refused.status;
    }
    return TN_OK;
  }

 private:
  // With h differing bits and a + b set ones, a Jaccard distance of at most c means that
  // h <= (a + b) * c / (2 - c).
  void take_cutoff(size_t query) {
    const double most = -reporter_.cutoffs()[query];
    if (most < 0) {
      limits_[query] = {-1, 0};
    } else if (session_.metric == TN_METRIC_HAMMING) {
      limits_[query] = {static_cast<int64_t>(std::min<double>(most, TN_MAX_DIM)), 0};
    } else {
      const double share = std::min(most, 1.0) / (2 - std::min(most, 1.0));
      const auto slope = static_cast<int64_t>(std::ldexp(share, kFractionBits)) + 1;
      limits_[query] = {slope * set_bits_[query], slope};
    }
  }

  void scan_block(const tn_block& block, uint32_t index) {
    const core::RowView& rows = plugin::segment_of<Segment>(block.segment).rows;
    const size_t end = block.first_row + block.row_count;
    for (size_t first = block.first_row; first < end; first += kPanelRows) {
      const uint64_t eligible = block.mask[first / kPanelRows];
      if (eligible == 0) continue;
      const auto found =
          std::span(passing_).first(compare(rows.stored(first), std::min(kPanelRows, end - first)));
      for (const auto& [query, passed] : found) {
        for (uint64_t bits = passed & eligible; bits != 0; bits &= bits - 1) {
          const size_t row = first + static_cast<size_t>(std::countr_zero(bits));
          const double bound = merit(query, rows.stored(row));
          if (bound >= reporter_.cutoffs()[query])
            reporter_.add({bound, query, index, static_cast<uint32_t>(row)});
        }
      }
      reporter_.flush();
      for (const Passing& some : found) take_cutoff(some.query);
    }
  }

  // Fills `passing_` for one panel, and returns how much of it.
  size_t compare(const std::byte* rows, size_t count) {
    const bool is_jaccard = session_.metric == TN_METRIC_JACCARD;
    if (limits_.size() == 1 && !is_jaccard && words_ > 1 && bytes_ % sizeof(uint64_t) == 0) {
      // One query does not repay interleaving.
      passing_[0] = {0, session_.counting.compare_rows(
                            {rows, count, words_, queries_.data(), limits_[0].base})};
      return passing_[0].rows != 0 ? 1 : 0;
    }
    return session_.counting.compare(
        {interleave(rows, count), words_, queries_.data(), limits_, is_jaccard}, passing_.data());
  }

  // The rest of a short panel holds earlier rows, which are not eligible.
  const std::byte* interleave(const std::byte* rows, size_t count) {
    if (bytes_ == sizeof(uint64_t) && count == kPanelRows) return rows;
    uint64_t* panel = panel_.data();
    const size_t bytes = bytes_;
    const size_t whole = bytes / sizeof(uint64_t);
    // A few rows at a time give the inner loop a known length, whatever the rows' own.
    constexpr size_t kRun = 8;
    size_t row = 0;
    for (; row + kRun <= count; row += kRun) {
      const std::byte* run = rows + row * bytes;
      for (size_t word = 0; word < whole; ++word) {
        __builtin_prefetch(run + kBytesAhead + word * kLineBytes);
#pragma GCC unroll 8
        for (size_t lane = 0; lane < kRun; ++lane)
          std::memcpy(&panel[word * kPanelRows + row + lane],
                      run + lane * bytes + word * sizeof(uint64_t), sizeof(uint64_t));
      }
    }
    for (size_t word = row == count ? whole : 0; word < words_; ++word) {
      for (size_t rest = word < whole ? row : 0; rest < count; ++rest)
        panel[word * kPanelRows + rest] = core::word_of(rows + rest * bytes, bytes, word);
    }
    return reinterpret_cast<const std::byte*>(panel);
  }

  [[nodiscard]] double merit(size_t query, const std::byte* row) const {
    return core::vectorised(session_.isa, [&] {
      int shared = 0;
      int total = set_bits_[query];
      for (size_t word = 0; word < words_; ++word) {
        const uint64_t bits = core::word_of(row, bytes_, word);
        shared += std::popcount(bits & queries_[query * words_ + word]);
        total += std::popcount(bits);
      }
      return session_.metric == TN_METRIC_JACCARD ? -core::jaccard_distance(shared, total)
                                                  : 2.0 * shared - total;
    });
  }

  const Session& session_;
  size_t bytes_;  // these two of a row
  size_t words_;
  core::Scratch<uint64_t> queries_;
  core::Scratch<int> set_bits_;
  core::Scratch<Limit> limits_;
  core::Scratch<Passing> passing_;
  core::Scratch<uint64_t> panel_;
  cpu::Reporter reporter_;
};

}  // namespace

const tn_backend& backend() {
  static constexpr tn_backend kTable =
      plugin::Table<Session, Segment, Scanner>::make("cpu", 0, 1U << TN_DTYPE_BIT);
  return kTable;
}

}  // namespace truenear::bits
