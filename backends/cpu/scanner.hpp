#pragma once

#include <optional>
#include <vector>

#include "cpu/gathered_panel.hpp"
#include "cpu/short/pass.hpp"

namespace truenear::cpu {

// Walks a group of queries over blocks of rows, a *piece* of some dozens of panels at a time, and
// picks the cheapest way through each.
class Scanner {
 public:
  Scanner(const Session& session, const float* queries, size_t query_count);

  tn_status scan(const tn_scan_request& request);

 private:
  void enter(const Segment& segment);
  void take(const PanelRef& panel);
  void take_sparse(const PanelRef& panel);
  void flush();

  [[nodiscard]] size_t piece_panels() const;
  void deal_into_streams();
  void scan_piece();
  void scan_full(size_t first_place);
  void scan_gathered(GatheredPanel& gathered);
  // Calls report(bound, query, panel, row) for each survivor. `piece` describes the strip's panels.
  template <class Report>
  void scan_strip(const Strip& strip, Piece piece, size_t first_place, const Report& report);

  const Session& session_;
  QueryGroup group_;
  Reporter reporter_;
  size_t strip_panels_;
  std::vector<float> margins_;
  std::vector<uint32_t> passing_;

  const Segment* segment_ = nullptr;
  const ShortStore::Codes* short_codes_ = nullptr;
  size_t short_rows_ = 0;
  uint32_t most_sparse_rows_ = 0;  // a panel with no more eligible ones is not scanned whole
  bool gathers_ = false;           // those rows, or else has them rescored unseen

  std::vector<PanelRef> piece_;
  std::vector<PanelRef> dealt_;
  bool wants_opening_ = false;
  size_t rows_seen_ = 0;
  uint64_t work_since_fit_ = UINT64_MAX / 2;
  std::optional<ShortPass> short_pass_;
  std::optional<GatheredPanel> gathered_;
};

}  // namespace truenear::cpu
