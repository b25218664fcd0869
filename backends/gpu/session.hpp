#pragma once

#include <memory>

#include "codes/row_coder.hpp"
#include "gpu/lane.hpp"
#include "gpu/residency.hpp"
#include "plugin/table.hpp"

namespace truenear::gpu {

using SharedFrame = std::shared_ptr<const codes::Frame>;

class Session {
 public:
  explicit Session(const tn_session_config& config);

  static void probe(const plugin::Probe& probe);
  [[nodiscard]] const char* kernel_name(size_t query_count) const {
    return kernels.scan(query_count).name().c_str();
  }
  void work_shape(tn_work_shape& shape) const;

  // Queries are coded and uploaded once for each frame, so segments share one while their rows keep
  // to its centre. This takes these rows into account, and returns the frame for the next segment.
  SharedFrame learn_frame(const float* rows, size_t row_count);

  OpenDevice& device;
  const KernelSet& kernels;
  codes::RowCoder coder;
  Residency residency;
  LanePool lanes;

 private:
  SharedFrame frame_;
};

}  // namespace truenear::gpu
