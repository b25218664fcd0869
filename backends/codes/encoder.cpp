#include "codes/encoder.hpp"

#include "base/vectorised.hpp"
#include "codes/centring.hpp"
#include "codes/quantise.hpp"

namespace truenear::codes {
namespace {

struct Coded {
  float scale;
  double norm;
  double error;
};

TRUENEAR_INLINE Coded code_whole(const std::vector<double>& values, uint32_t* codes) {
  const size_t steps = values.size() / kStepDims;
  const Extent extent = measure(values.data(), steps, kNoLimits);
  const float scale = to_normal_float(extent.least_unit);
  Doubles lost{};
  quantise(values.data(), steps, scale, lost,
           [=](size_t step, uint32_t word) { codes[step] = word; });
  return {scale, std::sqrt(extent.square), std::sqrt(total(lost))};
}

}  // namespace

Encoder::Encoder(size_t dim, tn_metric metric, core::Isa isa)
    : dim_(dim), metric_(metric), isa_(isa), scratch_(step_count(dim) * kStepDims) {}

RowTerms Encoder::encode_row(const float* row, const Frame& frame, uint32_t* codes) {
  return core::vectorised(isa_, [&] {
    const float bias = Centring{dim_, metric_, frame}.row(row, scratch_.data());
    const Coded coded = code_whole(scratch_, codes);
    return RowTerms::of(coded.scale, coded.norm, coded.error, bias);
  });
}

QueryTerms Encoder::encode_query(const float* query, const Frame& frame, uint32_t* codes) {
  return core::vectorised(isa_, [&] {
    const CentredQuery centred = Centring{dim_, metric_, frame}.query(query, scratch_.data());
    const Coded coded = code_whole(scratch_, codes);
    return centred.terms(static_cast<float>(centred.factor) * coded.scale, coded.norm, coded.error);
  });
}

}  // namespace truenear::codes
