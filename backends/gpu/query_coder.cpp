// docs/exactness.md has the reasons for every allowance here.
#include "gpu/query_coder.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <numeric>

#include "base/vectorised.hpp"
#include "codes/centring.hpp"
#include "gpu/words.hpp"
#include "plugin/host_threads.hpp"

namespace truenear::gpu {
namespace {

using codes::to_normal_float;

constexpr size_t kAtOnce = 4;
constexpr size_t kValuesPerThread = size_t{1} << 14;
// The most that 2 to the power of each half lap's shift may add up to.
constexpr size_t kMultiplierSum = 8192;
static_assert(kMultiplierSum * 719 * 340 <= INT32_MAX && TN_MAX_DIM / 32 <= kMultiplierSum);

// Half of a lap, as all queries have it in one basis.
struct Half {
  size_t first_step;
  size_t steps;
  double gain;
  uint8_t shift;
};

std::vector<Half> halves_of(const cpu::Basis& basis) {
  std::vector<Half> halves;
  for (size_t index = 0; index < basis.stages.size(); ++index) {
    const cpu::Stage& stage = basis.stages[index];
    for (size_t step = 0; step < stage.steps; step += kHalfLapSteps) {
      halves.push_back({stage.first_step + step, std::min(kHalfLapSteps, stage.steps - step),
                        basis.gains[index], 0});
    }
  }
  return halves;
}

// One thread's work, on a few queries at a time. Only the constructor allocates.
class Coder {
 public:
  Coder(const cpu::Session& session, size_t half_count, size_t basis_count)
      : session_(session),
        values_(kAtOnce, session.dim),
        extents_(kAtOnce * half_count),
        needs_(half_count),
        own_bases_(kAtOnce * basis_count) {}

  void turn(const cpu::Basis& basis, std::span<const Half> halves, const float* queries,
            size_t count) {
    const codes::Centring centring{session_.dim, session_.metric, basis.frame};
    core::vectorised(session_.isa, [&] {
      for (size_t index = 0; index < count; ++index) {
        centred_[index] = centring.query(queries + index * session_.dim, values_[index]);
      }
    });
    basis.rotation.apply(values_, count, session_.isa);
    core::vectorised(session_.isa, [&] {
      for (size_t index = 0; index < count; ++index) {
        double* values = values_[index];
        for (size_t column = 0; basis.is_fitted && column < cpu::kHeadDims; ++column) {
          heads_[index][column] = static_cast<float>(centred_[index].factor * values[column]);
          values[column] /= basis.weights[column];
        }
        for (size_t half = 0; half < halves.size(); ++half) {
          codes::Extent& extent = extents_[index * halves.size() + half];
          extent = codes::measure(values + halves[half].first_step * cpu::kStepDims,
                                  halves[half].steps, codes::kNoLimits);
          extent.least_unit *= centred_[index].factor * halves[half].gain;
        }
      }
    });
  }

  // A half whose values are small gets finer codes, by a power of two. The turned queries stand
  // for all, as the tensor kernel needs the same shifts for each.
  void choose_shifts(std::span<Half> halves, size_t count) {
    double need = 0;
    for (size_t half = halves.size(); half-- > 0;) {
      double sum = 0;
      for (size_t index = 0; index < count; ++index)
        sum += extents_[index * halves.size() + half].least_unit;
      needs_[half] = need = std::max(need, sum);
    }
    const auto most = static_cast<uint8_t>(std::bit_width(kMultiplierSum / halves.size()) - 1);
    uint8_t drop = 0;
    for (size_t half = 0; half < halves.size(); ++half) {
      while (drop < most && std::ldexp(needs_[half], drop + 1) < 1.4 * need) ++drop;
      halves[half].shift = drop;
    }
    for (Half& half : halves) half.shift = static_cast<uint8_t>(drop - half.shift);
  }

  void write(const cpu::Basis& basis, size_t basis_index, std::span<const Half> halves,
             size_t index, uint32_t* words) {
    std::fill_n(words, query_words(session_.dim), 0);
    auto& head = *reinterpret_cast<QueryHead*>(words);
    auto* laps = reinterpret_cast<QueryLap*>(words + laps_at(session_.dim));
    const codes::CentredQuery& centred = centred_[index];
    const codes::Extent* extents = &extents_[index * halves.size()];
    const auto multiplier = [&](size_t half) { return 1U << halves[half].shift; };
    double least_scale = 0;
    for (size_t half = 0; half < halves.size(); ++half)
      least_scale = std::max(least_scale, extents[half].least_unit / multiplier(half));
    const float scale = to_normal_float(least_scale);
    codes::Doubles lost{};
    double square = 0;
    for (size_t half = halves.size(); half-- > 0;) {
      const auto [first_step, steps, gain, shift] = halves[half];
      uint32_t* codes = words + kWords<QueryHead> + first_step;
      codes::quantise(values_[index] + first_step * cpu::kStepDims, steps,
                      double{scale} * multiplier(half) / (centred.factor * gain), lost,
                      [=](size_t step, uint32_t four) { codes[step] = four; });
      const auto* bytes = reinterpret_cast<const int8_t*>(codes);
      const int32_t sum = std::accumulate(bytes, bytes + kHalfLapSteps * cpu::kStepDims, 0);
      head.start -= static_cast<uint32_t>(cpu::kCodeOffset * sum) << shift;
      laps[half / 2].shifts[half % 2] = shift;
      if (half % 2 == 1 && half + 1 < halves.size())
        laps[half / 2].tail = to_normal_float(centred.factor * std::sqrt(square));
      square += extents[half].square;
    }
    const codes::QueryTerms terms =
        centred.terms(scale, std::sqrt(square), std::sqrt(codes::total(lost)));
    const double size = centred.factor * centred.norm + std::abs(centred.weight);
    const double flushing = 0x1p-119 * (1 + size);
    head.scale = scale;
    head.norm = terms.norm;
    head.error = terms.error + 0x1p-125F;
    head.weight = terms.weight;
    head.slack = static_cast<float>(centred.slack + 0x1p-120);
    const double centre = core::is_distance(session_.metric) ? 0 : basis.frame.centre_norm;
    head.widening = static_cast<float>(4 * (flushing + codes::kDoubleSlack * size * centre));
    if (basis.is_fitted) std::ranges::copy(heads_[index], head.head);
    own_bases_[basis_index * kAtOnce + index] = terms.base + flushing;
  }

  // Puts a query's margins in all the bases on one scale, and returns its base.
  double join(size_t index, uint32_t* words, size_t basis_words) const {
    double base = -HUGE_VAL;
    for (size_t at = index; at < own_bases_.size(); at += kAtOnce)
      base = std::max(base, own_bases_[at]);
    for (size_t at = index; at < own_bases_.size(); at += kAtOnce, words += basis_words) {
      auto& head = *reinterpret_cast<QueryHead*>(words);
      const double gap = base - own_bases_[at];
      head.offset = static_cast<float>((codes::kFloatSlack - 1) * gap);
      head.widening += static_cast<float>(4 * codes::kFloatSlack * gap + 0x1p-20 * std::abs(base));
    }
    return base;
  }

 private:
  const cpu::Session& session_;
  cpu::Vectors values_;
  std::array<codes::CentredQuery, kAtOnce> centred_{};
  std::array<std::array<float, cpu::kHeadDims>, kAtOnce> heads_{};
  std::vector<codes::Extent> extents_;
  std::vector<double> needs_;
  std::vector<double> own_bases_;
};

}  // namespace

std::vector<double> code_queries(const cpu::Session& session,
                                 std::span<const cpu::Basis* const> bases, const float* queries,
                                 size_t count, size_t threads, uint32_t* words) {
  std::vector<std::vector<Half>> halves;
  size_t work = 0;
  for (const cpu::Basis* basis : bases) {
    halves.push_back(halves_of(*basis));
    work += count * session.dim * (1 + basis->rotation.size() / 16);
  }
  threads = std::clamp<size_t>(std::min(work / kValuesPerThread, count / kAtOnce), 1, threads);
  std::vector<Coder> coders(threads, Coder(session, halves[0].size(), bases.size()));
  std::vector<double> query_bases(count);
  const size_t stride = query_words(session.dim);
  const auto code_some = [&](Coder& coder, size_t first) {
    const size_t some = std::min(kAtOnce, count - first);
    for (size_t basis = 0; basis < bases.size(); ++basis) {
      coder.turn(*bases[basis], halves[basis], queries + first * session.dim, some);
      if (first == 0 && bases[basis]->is_fitted) coder.choose_shifts(halves[basis], some);
      core::vectorised(session.isa, [&] {
        for (size_t index = 0; index < some; ++index) {
          coder.write(*bases[basis], basis, halves[basis], index,
                      words + (basis * count + first + index) * stride);
        }
      });
    }
    for (size_t query = first; query < first + some; ++query)
      query_bases[query] = coder.join(query - first, words + query * stride, count * stride);
  };
  code_some(coders[0], 0);
  std::atomic<size_t> next{kAtOnce};
  plugin::parallel_for(session.host, threads, threads, [&](size_t worker) {
    for (size_t first = 0; (first = next.fetch_add(kAtOnce)) < count;)
      code_some(coders[worker], first);
  });
  return query_bases;
}

}  // namespace truenear::gpu
