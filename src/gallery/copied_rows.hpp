#pragma once

#include <span>
#include <vector>

#include "gallery/gallery.hpp"
#include "metadata/values.hpp"

namespace truenear::core {

// A tn_rows together with the memory that it points to.
class CopiedRows : public tn_rows {
 public:
  // All rows, in the gallery's order.
  CopiedRows(const Gallery& gallery, uint32_t fields);
  CopiedRows(const Gallery& gallery, uint32_t fields, std::span<const Slot> slots);
  static std::unique_ptr<CopiedRows> of_annex(const Gallery& gallery, uint32_t fields);

 private:
  struct Room {
    size_t rows;
  };
  CopiedRows(Room room, const Gallery& gallery, uint32_t fields);

  [[nodiscard]] bool wants(uint32_t field) const { return (fields_ & field) != 0; }
  void copy(const Gallery& gallery, Slot slot);
  void finish();

  uint32_t fields_;
  std::vector<float> vectors_;
  std::vector<std::byte> elements_;
  std::vector<float> thresholds_;
  Scratch<float> room_;
  KeyOutput ids_;
  KeyOutput labels_;
  std::optional<ValueTree> metadata_;
  DocumentReader reader_;
  size_t copied_ = 0;
};

}  // namespace truenear::core
