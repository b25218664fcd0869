#include "cpu/opening.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <memory>

namespace truenear::cpu {
namespace {

using codes::kPanelRows;

constexpr float kInfinity = std::numeric_limits<float>::infinity();
// Row r is in column r % kColumns. A column's peak spares a look at most of its rows.
constexpr size_t kColumns = 8 * kPanelRows;
// At least this many rows go first, which settles the cutoff for the usual k.
constexpr int kLeaders = 12;

using Floats = float __attribute__((vector_size(16)));

void raise_peaks(float* peaks, const float* values, size_t count) {
  for (size_t start = 0; start < count; start += 4) {
    Floats peak;
    Floats value;
    std::memcpy(&peak, peaks + start, sizeof(peak));
    std::memcpy(&value, values + start, sizeof(value));
    peak = peak > value ? peak : value;
    std::memcpy(peaks + start, &peak, sizeof(peak));
  }
}

// One query's margins.
class Margins {
 public:
  Margins(float* values, Piece piece) : values_(values), piece_(piece) {
    const size_t count = piece.size() * kPanelRows;
    for (size_t place = 0; place < piece.size(); ++place) {
      for_each_row(~piece[place].eligible,
                   [&](uint32_t row) { values[place * kPanelRows + row] = -kInfinity; });
    }
    peaks_.fill(-kInfinity);
    for (size_t start = 0; start < count; start += kColumns) {
      raise_peaks(peaks_.data(), values + start, std::min(kColumns, count - start));
    }
  }

  // Two levels that at least kLeaders and at least 32 rows reach, and seldom five times as many.
  [[nodiscard]] std::array<float, 2> levels() const {
    std::array<float, kPanelRows> tops{};
    tops.fill(-kInfinity);
    for (size_t start = 0; start < kColumns; start += kPanelRows) {
      raise_peaks(tops.data(), &peaks_[start], kPanelRows);
    }
    std::array<int32_t, kPanelRows> reaching{};
    for (const float other : tops) {
      for (size_t top = 0; top < kPanelRows; ++top) reaching[top] += other >= tops[top] ? 1 : 0;
    }
    std::array<float, 2> levels{-kInfinity, kInfinity};
    for (size_t top = 0; top < kPanelRows; ++top) {
      if (reaching[top] >= kLeaders) levels[0] = std::max(levels[0], tops[top]);
      levels[1] = std::min(levels[1], tops[top]);
    }
    return levels;
  }

  // Those from `low` up that have not been reported yet.
  void report_from(float low, uint32_t query, const codes::QueryTerms& terms, Reporter& reporter) {
    low = std::max(low, std::numeric_limits<float>::lowest());  // above the hidden rows
    if (low >= reported_from_) return;
    std::array<uint16_t, kColumns> columns;
    size_t column_count = 0;
    for (size_t column = 0; column < kColumns; ++column) {
      columns[column_count] = static_cast<uint16_t>(column);
      column_count += peaks_[column] >= low ? 1 : 0;
    }
    for (const size_t column : std::span(columns).first(column_count)) {
      for (size_t row = column; row < piece_.size() * kPanelRows; row += kColumns) {
        if (values_[row] < low) continue;
        const PanelRef& panel = piece_[row / kPanelRows];
        reporter.add({codes::bound(terms, values_[row]), query, panel.block,
                      panel.first_row + static_cast<uint32_t>(row % kPanelRows)});
        values_[row] = -kInfinity;
      }
    }
    reported_from_ = low;
  }

 private:
  float* values_;
  Piece piece_;
  std::array<float, kColumns> peaks_;
  float reported_from_ = kInfinity;
};

}  // namespace

size_t opening_panels(size_t query_count) {
  constexpr size_t kMostMargins = size_t{1} << 16;
  return std::clamp<size_t>(kMostMargins / kPanelRows / query_count, 8, 64);
}

void scan_opening(const Kernel& kernel, const Panels& panels, Piece piece, QueryGroup& group,
                  Reporter& reporter) {
  // The padding keeps the queries' margins out of each other's cache sets.
  const size_t stride = piece.size() * kPanelRows + 16;
  const std::unique_ptr<float[]> margins(new float[group.size() * stride]);
  std::vector<uint32_t> unused(kStripPanels * group.size());
  for (size_t first = 0; first < piece.size(); first += kStripPanels) {
    kernel.scan(strip_of(panels, piece.subspan(first)), group.full().view(0, group.size()),
                {&margins[first * kPanelRows], stride, unused.data()});
  }

  for (size_t place = 0; place < group.size(); ++place) {
    const uint32_t query = group.query_at(place);
    const codes::QueryTerms& terms = group.full().terms(place);
    Margins own(&margins[place * stride], piece);
    for (const float level : own.levels()) {
      if (reporter.cutoffs()[query] != -std::numeric_limits<double>::infinity()) break;
      own.report_from(level, query, terms, reporter);
      reporter.flush();
    }
    own.report_from(codes::least_margin(terms, reporter.cutoffs()[query]), query, terms, reporter);
  }
  reporter.flush();
}

}  // namespace truenear::cpu
