#pragma once

#include <sys/types.h>

#include "base/failure.hpp"
#include "gallery/row_store.hpp"

namespace truenear::core {

// Keeps a gallery that named no back end on the fastest one for its size. Answers are the same on
// all, so a move that fails is logged and nothing else.
class AutoPlacement {
 public:
  AutoPlacement(RowStore& rows, bool enabled) : rows_(rows), enabled_(enabled) {}

  // Before the gallery grows to this many rows. The choice is made again at each doubling.
  void prepare_for(size_t row_count, Progress& progress);
  // After the device failed to take new rows: moves to the CPU, and tells whether to try again.
  [[nodiscard]] bool retreat_from(const Failure& failure, Progress& progress);

  // Whether this is a forked child whose parent had the gallery on a device, which a child cannot
  // use.
  [[nodiscard]] bool is_stranded() const;
  void return_to_cpu(Progress& progress);

 private:
  RowStore& rows_;
  bool enabled_;
  size_t next_choice_at_ = kLeastValuesForDevice;
  pid_t device_process_ = 0;  // 0 while on the CPU
};

}  // namespace truenear::core
