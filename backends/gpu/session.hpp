#pragma once

#include <memory>
#include <mutex>

#include "cpu/basis.hpp"
#include "cpu/session.hpp"
#include "gpu/lane.hpp"
#include "gpu/residency.hpp"

namespace truenear::gpu {

class Session {
 public:
  explicit Session(const tn_session_config& config);
  Session(OpenDevice& opened, const KernelSet& loaded, const tn_session_config& config, bool warns);

  static void probe(const plugin::Probe& probe);
  [[nodiscard]] const char* kernel_name(size_t query_count) const {
    return kernels.scan(query_count).name().c_str();
  }
  void work_shape(tn_work_shape& shape) const;

  // For codes or rows that are about to be streamed: warns, or fails if all must fit.
  void note_no_room(const char* what);

  OpenDevice& device;
  const KernelSet& kernels;
  const cpu::Session coding;
  const bool must_fit;
  Residency residency;
  LanePool lanes;
  // Queries are coded and uploaded once for each basis, so growing parts share the latest plain one
  // while their rows keep to its centre.
  std::mutex basis_mutex;
  std::shared_ptr<const cpu::Basis> plain_basis;

 private:
  Session(OpenDevice& opened, const tn_session_config& config);

  bool warns_;
  std::atomic<const char*> warned_about_{nullptr};
};

}  // namespace truenear::gpu
