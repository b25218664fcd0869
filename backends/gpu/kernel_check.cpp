#include "gpu/kernel_check.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "base/failure.hpp"
#include "cpu/row_coder.hpp"
#include "gpu/margin.hpp"
#include "gpu/scanner.hpp"

namespace truenear::gpu {
namespace {

constexpr size_t kDim = 333;

std::vector<float> whole_numbers(size_t count, int32_t limit) {
  std::minstd_rand random(word(count));
  std::vector<float> values(count);
  for (float& value : values)
    value =
        static_cast<float>(static_cast<int32_t>(random() % word(2 * size_t(limit) + 1)) - limit);
  return values;
}

// Of falling variance, around a common centre.
std::vector<float> tapered(size_t count, size_t dim) {
  std::vector<float> values = whole_numbers(count * dim, 1000);
  for (size_t index = 0; index < values.size(); ++index)
    values[index] = 1 + values[index] / static_cast<float>(100 + 4 * (index % dim));
  return values;
}

// Has every term of a layout's bound, without the time that fitting one takes.
std::unique_ptr<Segment> simple_layout(Session& session, const float* rows, size_t row_count) {
  const cpu::Session& coding = session.coding;
  auto basis = std::make_shared<cpu::Basis>(coding.dim, true);
  basis->frame = codes::Frame({coding.view(rows), row_count}, coding.metric);
  for (size_t stage = 0; stage < basis->gains.size(); ++stage)
    basis->gains[stage] = 1 / static_cast<double>(1 + stage);
  std::vector<uint16_t> order(row_count);
  std::iota(order.begin(), order.end(), 0);
  auto codes = std::make_unique<cpu::Segment>(coding, rows, basis, order);
  cpu::RowCoder coder(coding, *basis);
  for (size_t row = 0; row < row_count; row += cpu::kPanelRows) {
    coder.load({coding.view(rows), row_count},
               std::span(order).subspan(row, std::min(cpu::kPanelRows, row_count - row)));
    coder.store(*codes, row / cpu::kPanelRows);
  }
  return std::make_unique<Segment>(session, rows, std::move(codes), row_count);
}

// Scans the rows from `first_row` on as they are added, and then all of them as a layout.
class ScanCheck {
 public:
  ScanCheck(Session& session, const CheckShape& shape)
      : session_(session),
        shape_(shape),
        rows_(tapered(shape.rows, shape.dim)),
        queries_(tapered(shape.queries, shape.dim)),
        mask_(core::divide_up(shape.rows, 64)) {
    for (size_t row = 0; row < shape.rows; ++row)
      mask_[row / 64] |= (row % 7 != 3 ? uint64_t{1} : 0) << row % 64;
    parts_.push_back(std::make_unique<Segment>(session, rows_.data(), shape.rows));
    parts_[0]->append(0, shape.rows, 1);
    if (shape.dim <= cpu::Rotation::kLargestDim)
      parts_.push_back(simple_layout(session, rows_.data(), shape.rows));
    std::vector<const cpu::Basis*> bases;
    for (const auto& part : parts_) {
      const size_t first = blocks_.empty() ? shape.first_row : 0;
      blocks_.push_back(
          {reinterpret_cast<tn_segment*>(part.get()), mask_.data(), first, shape.rows - first});
      bases.push_back(&part->codes().basis());
    }
    words_.resize(bases.size() * shape.queries * query_words(shape.dim));
    bases_ = code_queries(session.coding, bases, queries_.data(), shape.queries, 1, words_.data());
  }

  // Every row that may be wanted must come once, with the margin that the CPU gives it.
  std::string run(const LoadedKernel& kernel, size_t depth) {
    found_.clear();
    const std::vector<double> cutoffs(shape_.queries, -HUGE_VAL);
    const auto report = [](void* context, const tn_candidate* some, size_t count) {
      auto& found = static_cast<ScanCheck*>(context)->found_;
      return core::to_status([](const char*) {},
                             [&] { found.insert(found.end(), some, some + count); });
    };
    uint64_t unused = 0;
    if (Scanner(session_, queries_.data(), shape_.queries, &kernel)
            .scan({.blocks = blocks_.data(),
                   .block_count = blocks_.size(),
                   .cutoffs = cutoffs.data(),
                   .report = report,
                   .context = this,
                   .depth = depth,
                   .values_read = &unused}) != TN_OK) {
      throw std::bad_alloc();
    }
    std::ranges::sort(found_, {}, [](const tn_candidate& one) {
      return std::tuple(one.query, one.block, one.row);
    });
    std::span<const tn_candidate> rest = found_;
    for (uint32_t query = 0; query < shape_.queries; ++query) {
      if (const char* fault = compare(query, depth, rest)) return fault;
    }
    return rest.empty() ? "" : "it reports a row twice, or one that it was not given";
  }

 private:
  const char* compare(uint32_t query, size_t depth, std::span<const tn_candidate>& rest) const {
    std::vector<double> lowers;
    double best_left_out = -HUGE_VAL;
    for (uint32_t block = 0; block < blocks_.size(); ++block) {
      const uint32_t* words = &words_[(block * shape_.queries + query) * query_words(shape_.dim)];
      for (size_t row = blocks_[block].first_row; row < shape_.rows; ++row) {
        if ((mask_[row / 64] >> row % 64 & 1) == 0) continue;
        const Candidate wanted = candidate_of(parts_[block]->codes(), row, words, shape_.dim);
        if (rest.empty() || rest[0].query != query || rest[0].block != block ||
            rest[0].row != row) {
          // A kernel may also drop it by an earlier lap's bound, which is at least its merit.
          best_left_out = std::max<double>(best_left_out, wanted.margin - wanted.width);
          continue;
        }
        const double tolerance = wanted.width / 256;
        if (!(std::abs(rest[0].bound - bases_[query] - wanted.margin) <= tolerance) ||
            !(std::abs(2 * rest[0].excess - wanted.width) <= tolerance)) {
          return "its bounds differ from the CPU's";
        }
        lowers.push_back(wanted.margin - wanted.width + tolerance);
        rest = rest.subspan(1);
      }
    }
    const auto better =
        std::ranges::count_if(lowers, [&](double one) { return one > best_left_out; });
    const bool is_whole = best_left_out == -HUGE_VAL || (depth != 0 && size_t(better) >= depth);
    return is_whole ? nullptr : "it loses rows";
  }

  Session& session_;
  CheckShape shape_;
  std::vector<float> rows_;
  std::vector<float> queries_;
  std::vector<uint64_t> mask_;
  std::vector<std::unique_ptr<Segment>> parts_;
  std::vector<tn_block> blocks_;
  std::vector<uint32_t> words_;
  std::vector<double> bases_;
  std::vector<tn_candidate> found_;
};

// `run` multiplies, or returns false if it cannot.
template <class Run>
BlasState check_product(Device& device, size_t dim, const Run& run) {
  constexpr size_t kProductRows = 70;
  constexpr size_t kProductQueries = 19;
  const Mirror rows(device, (1 + kProductRows) * dim * sizeof(float));
  const Mirror queries(device, kProductQueries * dim * sizeof(float));
  const Mirror products(device, kProductQueries * kProductRows * sizeof(float));
  // The rows need 13 bits, which TF32 and float16 do not have.
  std::ranges::copy(whole_numbers((1 + kProductRows) * dim, 8191), rows.host<float>());
  std::ranges::copy(whole_numbers(kProductQueries * dim, 1), queries.host<float>());
  const std::unique_ptr<Stream> stream = device.new_stream();
  rows.upload(*stream, 0, (1 + kProductRows) * dim);
  queries.upload(*stream, 0, kProductQueries * dim);
  if (!run(*stream, Gemm{rows.buffer(), 1, kProductRows, queries.buffer(), kProductQueries, dim,
                         products.buffer()})) {
    return BlasState::kMissing;
  }
  products.download(*stream, 0, kProductQueries * kProductRows);
  stream->wait();
  for (size_t pair = 0; pair < kProductQueries * kProductRows; ++pair) {
    const float* query = queries.host<float>() + pair / kProductRows * dim;
    const float* row = rows.host<float>() + (1 + pair % kProductRows) * dim;
    if (products.host<float>()[pair] != std::inner_product(query, query + dim, row, 0.0)) {
      return BlasState::kWrong;
    }
  }
  return BlasState::kWorks;
}

}  // namespace

std::string check_scan(OpenDevice& device, const KernelSet& kernels, const LoadedKernel& kernel,
                       const CheckShape& shape) {
  Session session(device, kernels,
                  {.host = &device.host(), .dim = shape.dim, .metric = TN_METRIC_DOT}, false);
  ScanCheck check(session, shape);
  const std::string fault = check.run(kernel, 0);
  return fault.empty() ? check.run(kernel, 5) : fault;
}

// The first shape passes the edges of the largest tile. The second has two rounds, and a list that
// is longer than the selecting group. With many dimensions, fewer queries and rows keep them short.
std::string check_scan(OpenDevice& device, const KernelSet& kernels, const LoadedKernel& kernel) {
  const size_t dim = kernels.dim() != 0 ? kernels.dim() : kDim;
  const size_t long_dim = kernels.dim() != 0 ? dim : 8;
  std::string fault = check_scan(device, kernels, kernel,
                                 {dim, 141, 64, std::clamp<size_t>((1 << 17) / dim, 3, 131)});
  if (!fault.empty() || kernel.name() != "tn_scan_one") return fault;
  return check_scan(device, kernels, kernel,
                    {long_dim, std::min<size_t>(2100, (1 << 23) / long_dim), 0, 2});
}

std::string check_multiply(Device& device, const LoadedKernel& kernel, size_t module_dim) {
  const auto run = [&](Stream& stream, const Gemm& gemm) {
    kernel.multiply(stream, gemm);
    return true;
  };
  const bool works =
      check_product(device, module_dim != 0 ? module_dim : kDim, run) == BlasState::kWorks;
  return works ? "" : "its products differ from the CPU's";
}

BlasState check_blas(Device& device) {
  return check_product(device, kDim,
                       [](Stream& stream, const Gemm& gemm) { return stream.multiply(gemm); });
}

}  // namespace truenear::gpu
