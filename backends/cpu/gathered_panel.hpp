#pragma once

#include <array>
#include <cstring>

#include "base/pages.hpp"
#include "cpu/panels.hpp"

namespace truenear::cpu {

// A panel made up of scattered rows, so that many queries need not multiply the rows between them.
class GatheredPanel {
 public:
  struct Origin {
    uint32_t block;
    uint32_t row;
  };

  explicit GatheredPanel(size_t dim) : bytes_(codes::Panel::bytes(dim)) {}

  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] const codes::Panel& panel() const { return *bytes_.as<codes::Panel>(); }
  [[nodiscard]] const Origin& origin(size_t row) const { return origins_[row]; }
  void clear() { size_ = 0; }

  void add(const Panels& source, const Origin& origin) {
    const codes::Panel& from = source.of(origin.row);
    const size_t row = origin.row % codes::kPanelRows;
    auto& to = *bytes_.as<codes::Panel>();
    to.set_terms(size_, from.terms(row));
    auto* words = reinterpret_cast<uint32_t*>(&to + 1) + size_;
    const uint8_t* bytes = from.steps() + row * codes::kStepDims;
    for (size_t step = codes::step_count(source.dim); step-- > 0;) {
      std::memcpy(words, bytes, sizeof(uint32_t));
      words += codes::kPanelRows;
      bytes += codes::kStepBytes;
    }
    origins_[size_++] = origin;
  }

 private:
  core::Pages bytes_;
  std::array<Origin, codes::kPanelRows> origins_{};
  size_t size_ = 0;
};

}  // namespace truenear::cpu
