#include "gpu/kernel_check.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <random>
#include <tuple>

#include "base/failure.hpp"
#include "gpu/launches.hpp"
#include "gpu/layout.hpp"
#include "gpu/mirror.hpp"

namespace truenear::gpu {
namespace {

using codes::kPanelRows;

// Each size passes the edge of the largest tile, and ends in the middle of the next.
constexpr size_t kDim = 333;
constexpr size_t kRows = 141;
constexpr size_t kQueries = 131;
constexpr size_t kMostValues = 1 << 17;  // keeps the check short for a module of many dimensions

// All inputs are small integers, so that float32 is exact in any order.
class Numbers {
 public:
  int32_t within(int32_t limit) {
    return static_cast<int32_t>(random_() % static_cast<uint32_t>(2 * limit + 1)) - limit;
  }
  float small() { return static_cast<float>(within(9)); }

  std::vector<uint32_t> codes(size_t dim) {
    std::vector<uint32_t> words(codes::step_count(dim));
    auto* bytes = reinterpret_cast<int8_t*>(words.data());
    std::generate_n(bytes, dim, [this] { return static_cast<int8_t>(within(127)); });
    return words;
  }

 private:
  std::minstd_rand random_{1};
};

int32_t product_of(const uint32_t* left, const uint32_t* right, size_t dim) {
  const auto* left_bytes = reinterpret_cast<const int8_t*>(left);
  const auto* right_bytes = reinterpret_cast<const int8_t*>(right);
  int32_t sum = 0;
  for (size_t index = 0; index < dim; ++index) sum += left_bytes[index] * right_bytes[index];
  return sum;
}

bool same_results(std::vector<Result> found, const std::vector<Result>& wanted) {
  const auto fields = [](const Result& result) {
    return std::tuple(result.row, result.query, result.margin);
  };
  std::sort(found.begin(), found.end(), [](const Result& left, const Result& right) {
    return std::tie(left.row, left.query) < std::tie(right.row, right.query);
  });
  return std::equal(
      found.begin(), found.end(), wanted.begin(), wanted.end(),
      [&](const Result& left, const Result& right) { return fields(left) == fields(right); });
}

// `run` multiplies, or returns false if it cannot.
template <class Run>
BlasState check_product(Device& device, size_t dim, const Run& run) {
  constexpr size_t kProductRows = 70;
  constexpr size_t kProductQueries = 19;
  const Mirror rows(device, (1 + kProductRows) * dim * sizeof(float));
  const Mirror queries(device, kProductQueries * dim * sizeof(float));
  const Mirror products(device, kProductQueries * kProductRows * sizeof(float));
  // The rows need 13 bits, which TF32 and float16 do not have.
  Numbers numbers;
  std::generate_n(rows.host<float>(), (1 + kProductRows) * dim,
                  [&] { return static_cast<float>(numbers.within(8191)); });
  std::generate_n(queries.host<float>(), kProductQueries * dim,
                  [&] { return static_cast<float>(numbers.within(1)); });
  const std::unique_ptr<Stream> stream = device.new_stream();
  rows.upload(*stream, (1 + kProductRows) * dim * sizeof(float));
  queries.upload(*stream, kProductQueries * dim * sizeof(float));
  if (!run(*stream, Gemm{rows.buffer(), 1, kProductRows, queries.buffer(), kProductQueries, dim,
                         products.buffer()})) {
    return BlasState::kMissing;
  }
  products.download(*stream, 0, kProductQueries * kProductRows * sizeof(float));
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

void check_scan(Device& device, const LoadedKernel& kernel, size_t module_dim) {
  constexpr size_t kRowBase = 64;
  const size_t dim = module_dim != 0 ? module_dim : kDim;
  const size_t query_count = std::clamp<size_t>(kMostValues / dim, 3, kQueries);
  const size_t panel_bytes = panel_bytes_for(kPanelRows + kRows, dim);
  const size_t query_bytes = query_count * query_words(dim) * sizeof(uint32_t);
  const size_t thresholds_at = core::divide_up(kRows, kPanelRows);
  const size_t results_at = thresholds_at + query_count;
  const size_t capacity = kRows * query_count;
  const size_t exchange_bytes = (results_at + 1) * sizeof(uint32_t) + capacity * sizeof(Result);
  const Mirror panels(device, panel_bytes);
  const Mirror queries(device, query_bytes);
  const Mirror exchange(device, exchange_bytes);
  std::memset(panels.host<void>(), 0, panel_bytes);
  std::memset(queries.host<void>(), 0, query_bytes);
  std::memset(exchange.host<void>(), 0, exchange_bytes);

  Numbers numbers;
  std::vector<codes::QueryTerms> query_terms(query_count);
  const auto codes_of = [&](size_t query) {
    return queries.host<uint32_t>() + query * query_words(dim) + kQueryHeadWords;
  };
  for (size_t query = 0; query < query_count; ++query) {
    query_terms[query] = {0.5F, numbers.small(), numbers.small(), numbers.small(), 0};
    std::ranges::copy(numbers.codes(dim), codes_of(query));
    const QueryHead head = head_of(query_terms[query], codes_of(query), dim);
    std::memcpy(codes_of(query) - kQueryHeadWords, &head, sizeof(head));
    exchange.host<float>()[thresholds_at + query] = 100 * numbers.small();
  }
  std::vector<Result> wanted;
  for (size_t row = 0; row < kRows; ++row) {
    const codes::RowTerms terms{2, numbers.small(), numbers.small(), numbers.small()};
    const std::vector<uint32_t> row_codes = numbers.codes(dim);
    codes::Panel::at(panels.host<std::byte>(), kPanelRows + row, dim)
        .store(row % kPanelRows, terms, row_codes.data(), row_codes.size());
    if (row % 7 == 3) continue;
    exchange.host<uint32_t>()[row / kPanelRows] |= 1U << row % kPanelRows;
    for (size_t query = 0; query < query_count; ++query) {
      const float margin = codes::margin(product_of(codes_of(query), row_codes.data(), dim),
                                         query_terms[query], terms);
      if (margin < exchange.host<float>()[thresholds_at + query]) continue;
      wanted.push_back({margin, word(query), word(kRowBase + row)});
    }
  }

  const std::unique_ptr<Stream> stream = device.new_stream();
  panels.upload(*stream, panel_bytes);
  queries.upload(*stream, query_bytes);
  exchange.upload(*stream, exchange_bytes);
  launch_scan(
      kernel, *stream,
      {dim, queries.buffer(), query_count, exchange.buffer(), thresholds_at, results_at, capacity},
      {panels.buffer(), 1, kRows, 0, kRowBase});
  exchange.download(*stream, 0, exchange_bytes);
  stream->wait();
  const uint32_t* counter = exchange.host<uint32_t>() + results_at;
  const auto* results = reinterpret_cast<const Result*>(counter + 1);
  if (*counter > capacity || !same_results({results, results + *counter}, wanted)) {
    core::fail(TN_ERROR_BACKEND, "it failed its self-check: its results differ from the CPU's");
  }
}

void check_multiply(Device& device, const LoadedKernel& kernel, size_t module_dim) {
  const auto run = [&](Stream& stream, const Gemm& gemm) {
    launch_multiply(kernel, stream, gemm);
    return true;
  };
  if (check_product(device, module_dim != 0 ? module_dim : kDim, run) != BlasState::kWorks) {
    core::fail(TN_ERROR_BACKEND, "it failed its self-check: its products differ from the CPU's");
  }
}

BlasState check_blas(Device& device) {
  return check_product(device, kDim,
                       [](Stream& stream, const Gemm& gemm) { return stream.multiply(gemm); });
}

}  // namespace truenear::gpu
