#include "reference/backend.hpp"

#include <limits>
#include <vector>

#include "base/elements.hpp"
#include "plugin/table.hpp"

namespace truenear::reference {
namespace {

struct Session {
  explicit Session(const tn_session_config& config)
      : format{config.dim, config.metric, config.dtype} {}
  static void probe(const plugin::Probe& probe) {
    probe.add_device({.description = "the plain scalar oracle"});
  }
  static const char* kernel_name(size_t /*query_count*/) { return "f64-scalar"; }

  core::RowFormat format;
};

class Segment {
 public:
  Segment(const Session& session, const void* rows, size_t /*capacity*/)
      : rows_(session.format.view(rows)) {}
  static void append(size_t /*first_row*/, size_t /*row_count*/, size_t /*threads*/) {}

  void multiply(const tn_multiply_request& request) const {
    core::Scratch<float> room;
    for (size_t row = 0; row < request.row_count; ++row) {
      const float* right = rows_.from(request.first_row + row).fetch(1, room);
      for (size_t query = 0; query < request.query_count; ++query) {
        const float* left = request.queries + query * request.query_stride;
        double sum = 0;
        for (size_t column = 0; column < rows_.dim(); ++column)
          sum += double{left[column]} * right[column];
        request.products[query * request.product_stride + row] = static_cast<float>(sum);
      }
    }
  }

 private:
  core::RowView rows_;
};

class Scanner {
 public:
  Scanner(Session& /*session*/, const float* /*queries*/, size_t query_count)
      : candidates_(query_count) {}

  tn_status scan(const tn_scan_request& request) {
    for (uint32_t index = 0; index < request.block_count; ++index) {
      const tn_block& block = request.blocks[index];
      for (size_t row = block.first_row; row < block.first_row + block.row_count; ++row) {
        if ((block.mask[row / 64] >> (row % 64) & 1U) == 0) continue;
        for (uint32_t query = 0; query < candidates_.size(); ++query) {
          candidates_[query] = {std::numeric_limits<double>::infinity(), query, index,
                                static_cast<uint32_t>(row)};
        }
        const tn_status status =
            request.report(request.context, candidates_.data(), candidates_.size());
        if (status != TN_OK) return status;
      }
    }
    return TN_OK;
  }

 private:
  std::vector<tn_candidate> candidates_;
};

}  // namespace

const tn_backend& backend() {
  static constexpr tn_backend kTable = plugin::Table<Session, Segment, Scanner>::make(
      "reference", TN_BACKEND_ONLY_WHEN_NAMED | TN_BACKEND_ORACLE, core::kEveryDtype);
  return kTable;
}

}  // namespace truenear::reference
