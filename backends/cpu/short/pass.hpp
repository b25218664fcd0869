#pragma once

#include <vector>

#include "cpu/piece.hpp"
#include "cpu/query_group.hpp"
#include "cpu/reporter.hpp"
#include "cpu/short/refiner.hpp"

namespace truenear::cpu {

// Scans a piece's short codes for the queries that are not resting from them. Nothing is reported
// until the piece is through: a query with too many survivors forgets them and is put to rest, for
// the caller to scan the full codes instead. So one that short codes do not suit loses little.
class ShortPass {
 public:
  ShortPass(const Session& session, QueryGroup& group, Reporter& reporter)
      : session_(session),
        group_(group),
        reporter_(reporter),
        refiner_(session.coder.dim, session.coder.isa) {}

  // `rows_seen` counts the piece's own.
  void run(const Panels& shortened, const Panels& full, Piece piece, size_t rows_seen);

 private:
  struct Survivor {
    uint32_t place;  // of its query
    uint32_t row;    // in its panel
  };

  void scan(const Panels& shortened, Piece piece);
  void list_survivors(Piece piece, uint32_t most_per_query);
  void pass_on(const Panels& full, Piece piece);

  const Session& session_;
  QueryGroup& group_;
  Reporter& reporter_;
  Refiner refiner_;
  std::vector<float> margins_;
  size_t margin_stride_ = 0;  // 0 where there would be too many to keep
  std::vector<uint32_t> passing_;
  std::vector<uint32_t> counts_;  // of each query's survivors
  std::vector<uint32_t> places_;
  std::vector<Survivor> survivors_;
  std::vector<size_t> panel_starts_;  // in survivors_, and its end
};

}  // namespace truenear::cpu
