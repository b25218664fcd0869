#include "blas/backend.hpp"

#include <algorithm>
#include <vector>

#include "blas/bound.hpp"
#include "blas/cblas.hpp"
#include "plugin/table.hpp"

namespace truenear::blas {
namespace {

// The products of one step of a scan stay in the cache.
constexpr size_t kMostQueries = 512;
constexpr size_t kProductsPerStep = size_t{1} << 19;
constexpr size_t kLeastStepRows = 1024;

struct Session {
  explicit Session(const tn_session_config& config)
      : cblas(Cblas::instance()),
        dim(config.dim),
        dtype(config.dtype),
        bound(config.dim, config.metric) {}

  static void probe(const plugin::Probe& probe) {
    probe.set_remedy(
        "install OpenBLAS (libopenblas0 on Debian), MKL or BLIS, or set TRUENEAR_BLAS_LIBRARY to "
        "the absolute path of a CBLAS with 32-bit integers");
    probe.add_device({.description = Cblas::instance().description().c_str()});
  }

  static const char* kernel_name(size_t query_count) {
    return query_count == 1 ? "f32-blas-sgemv" : "f32-blas-sgemm";
  }

  // A BLAS has its own threads, which callers in parallel would only crowd.
  static void work_shape(tn_work_shape& shape) {
    shape.callers = 1;
    shape.queries = kMostQueries;
    shape.multiplications = uint64_t{1} << 32;
  }

  const Cblas& cblas;
  size_t dim;
  tn_dtype dtype;
  Bound bound;
};

struct Segment {
  Segment(const Session& owner, const void* values, size_t /*capacity*/)
      : session(owner), rows(values, owner.dim, owner.dtype) {}

  void append(size_t first_row, size_t row_count, size_t /*threads*/) {
    terms.resize(first_row + row_count);
    core::Scratch<float> room;
    for (size_t row = first_row; row < terms.size(); ++row) {
      terms[row] = session.bound.row_terms(rows.from(row).fetch(1, room));
    }
  }

  void multiply(const tn_multiply_request& request) const {
    plugin::for_each_product(
        request, rows, [&](const plugin::Product& product) { session.cblas.multiply(product); });
  }

  const Session& session;
  core::RowView rows;
  std::vector<Terms> terms;
};

class Scanner {
 public:
  Scanner(const Session& session, const float* queries, size_t query_count)
      : session_(session), queries_(queries), terms_(query_count) {
    for (size_t query = 0; query < query_count; ++query) {
      terms_[query] = session.bound.query_terms(queries + query * session.dim);
    }
  }

  tn_status scan(const tn_scan_request& request) {
    const size_t step_rows = std::max(kLeastStepRows, kProductsPerStep / terms_.size());
    for (uint32_t index = 0; index < request.block_count; ++index) {
      const tn_block& block = request.blocks[index];
      const size_t end = block.first_row + block.row_count;
      for (size_t first = block.first_row; first < end; first += step_rows) {
        const tn_status status = scan_rows(request, index, first, std::min(step_rows, end - first));
        if (status != TN_OK) return status;
      }
    }
    return TN_OK;
  }

 private:
  static constexpr size_t kCandidatesPerReport = 256;

  tn_status scan_rows(const tn_scan_request& request, uint32_t block, size_t first, size_t count) {
    const auto& segment = plugin::segment_of<Segment>(request.blocks[block].segment);
    const uint64_t* mask = request.blocks[block].mask;
    products_.resize(std::max(products_.size(), terms_.size() * count));
    segment.multiply({.first_row = first,
                      .row_count = count,
                      .queries = queries_,
                      .query_count = terms_.size(),
                      .query_stride = session_.dim,
                      .products = products_.data(),
                      .product_stride = count});
    tn_candidate candidates[kCandidatesPerReport];
    size_t held = 0;
    for (uint32_t query = 0; query < terms_.size(); ++query) {
      const Terms query_terms = terms_[query];
      const float* products = &products_[query * count];
      for (size_t row = first; row < first + count; ++row) {
        const double bound = Bound::of(products[row - first], query_terms, segment.terms[row]);
        if (bound < request.cutoffs[query] || (mask[row / 64] >> (row % 64) & 1U) == 0) continue;
        candidates[held++] = {bound, query, block, static_cast<uint32_t>(row)};
        if (held < kCandidatesPerReport) continue;
        const tn_status status = request.report(request.context, candidates, held);
        if (status != TN_OK) return status;
        held = 0;
      }
    }
    return held != 0 ? request.report(request.context, candidates, held) : TN_OK;
  }

  const Session& session_;
  const float* queries_;
  std::vector<Terms> terms_;
  std::vector<float> products_;
};

}  // namespace

// It reads four times the bytes that `cpu` does, so "auto" has no use for it.
const tn_backend& backend() {
  static constexpr tn_backend kTable = plugin::Table<Session, Segment, Scanner>::make(
      "blas", TN_BACKEND_ONLY_WHEN_NAMED, core::kNumericDtypes);
  return kTable;
}

}  // namespace truenear::blas
