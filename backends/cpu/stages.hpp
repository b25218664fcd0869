// A row's code is cut into *stages*, and each stage but the last comes with a *tail*: the length of
// the rest of the row. Rows are held in *panels* of 32, interleaved so that one vector lane follows
// one row:
//
//   step 0  row 0: d0 d1 d2 d3 | row 1: d0 d1 d2 d3 | ... | row 31    128 bytes
//   step 1  row 0: d4 d5 d6 d7 | ...
//
// A byte is its code plus 128, since x86 multiplies unsigned by signed bytes. In a *band* of 48
// panels like things lie together, so that a scan that stops early reads unbroken runs of memory:
//
//   all scales and biases | all of stage 0 | its tails | stage 1 | ... | all errors and norms
//
// Panels are always whole. Their unused rows hold anything finite.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/sizes.hpp"
#include "codes/frame.hpp"
#include "codes/terms.hpp"

namespace truenear::cpu {

using codes::kStepDims;

inline constexpr size_t kPanelRows = 32;
inline constexpr size_t kStepBytes = kPanelRows * kStepDims;
inline constexpr int32_t kCodeOffset = 128;

// With this number, one panel's stages fall into different sets of the first-level cache.
inline constexpr size_t kBandPanels = 48;
// The steps of a whole stage, which is what a 16-bit lane can add up, and of a narrow one.
inline constexpr size_t kStageSteps = 16;
inline constexpr size_t kNarrowSteps = 8;
inline constexpr size_t kMostStages = 1024;
// The first stage of a layout, in which panels have centres of their own.
inline constexpr size_t kHeadDims = kNarrowSteps * kStepDims;

// The terms that every test reads, and those that only survivors need.
struct ScalesAndBiases {
  float scale[kPanelRows];
  float bias[kPanelRows];
};
struct ErrorsAndNorms {
  float error[kPanelRows];
  float norm[kPanelRows];
};

// A query is a run of 32-bit words. These floats come first.
enum QueryWord : uint32_t { kScaleWord, kWeightWord, kThresholdWord, kQueryHeadWords };
// Then, for each stage, come these and its codes. The start cancels the rows' offset of 128, the
// multiplier is that of the stage's integer product, and the tail is a float.
enum StageWord : uint32_t { kStartWord, kMultiplierWord, kTailWord, kQueryStageWords };

struct Stage {
  uint32_t first_step;
  uint32_t steps;     // an even number
  uint32_t codes_at;  // these two in bytes for each panel of a band
  uint32_t tails_at;
  uint32_t query_at;  // in words

  [[nodiscard]] size_t first_dim() const { return first_step * kStepDims; }
  [[nodiscard]] size_t end_dim() const { return (first_step + steps) * kStepDims; }
  [[nodiscard]] size_t bytes() const { return steps * kStepBytes; }
};

class Stages {
 public:
  // Where the dimensions come by falling variance, most scans end early, and so the first stages
  // are narrow. So are all the stages of a long row: its coding errors leave many candidates, and a
  // narrow stage allows a query finer codes.
  Stages(size_t dim, bool is_sorted) {
    constexpr size_t kNarrowStages = 6;
    const bool is_long = dim >= 2048 && dim <= kMostStages * kNarrowSteps * kStepDims;
    constexpr uint32_t kTailBytes = kPanelRows * sizeof(float);
    const size_t step_total = core::round_up(codes::step_count(dim), 2);
    narrow_steps_ = is_long ? step_total : is_sorted ? kNarrowStages * kNarrowSteps : 0;
    list_.reserve(step_total / kNarrowSteps + 1);
    Stage next{.codes_at = sizeof(ScalesAndBiases), .query_at = kQueryHeadWords};
    while (next.first_step < step_total) {
      const size_t most = next.first_step < narrow_steps_ ? kNarrowSteps : kStageSteps;
      next.steps = static_cast<uint32_t>(std::min(most, step_total - next.first_step));
      next.tails_at = next.codes_at + static_cast<uint32_t>(next.bytes());
      list_.push_back(next);
      next.first_step += next.steps;
      next.codes_at = next.tails_at + kTailBytes;
      next.query_at += kQueryStageWords + next.steps;
    }
    query_words_ = next.query_at;
  }

  [[nodiscard]] size_t size() const { return list_.size(); }
  [[nodiscard]] const Stage& operator[](size_t index) const { return list_[index]; }
  [[nodiscard]] const Stage& last() const { return list_.back(); }
  [[nodiscard]] size_t panel_bytes() const { return last().tails_at + sizeof(ErrorsAndNorms); }
  // The stages that start before this step are narrow.
  [[nodiscard]] size_t narrow_steps() const { return narrow_steps_; }
  [[nodiscard]] size_t query_words() const { return query_words_; }

 private:
  std::vector<Stage> list_;
  size_t narrow_steps_;
  size_t query_words_;
};

// Where one panel lies. Only its segment writes through this.
struct Panel {
  static Panel at(std::byte* bands, const Stages& stages, size_t panel_count, size_t index) {
    const size_t first = index / kBandPanels * kBandPanels;
    return {bands + first * stages.panel_bytes(),
            static_cast<uint32_t>(std::min(kBandPanels, panel_count - first)),
            static_cast<uint32_t>(index - first)};
  }

  [[nodiscard]] ScalesAndBiases& terms() const { return *part<ScalesAndBiases>(0); }
  [[nodiscard]] uint8_t* codes(const Stage& stage) const {
    return part<uint8_t>(stage.codes_at, stage.bytes());
  }
  // The last stage has none. It gets other finite values, which meet a query's tail of 0.
  [[nodiscard]] float* tails(const Stage& stage, bool is_last) const {
    return is_last ? terms().scale : part<float>(stage.tails_at, kPanelRows * sizeof(float));
  }
  [[nodiscard]] ErrorsAndNorms& errors(const Stages& stages) const {
    return *part<ErrorsAndNorms>(stages.last().tails_at);
  }

  std::byte* band;
  uint32_t band_panels;
  uint32_t place;

 private:
  template <class Value>
  [[nodiscard]] Value* part(size_t at, size_t bytes = sizeof(Value)) const {
    return reinterpret_cast<Value*>(band + at * band_panels + place * bytes);
  }
};

}  // namespace truenear::cpu
