#include "cpu/session.hpp"

namespace truenear::cpu {

Session::Session(const tn_session_config& config)
    : host(*config.host),
      dim(config.dim),
      metric(config.metric),
      dtype(config.dtype),
      isa(core::choose_isa()),
      kernel(kernel_for(isa)) {}

}  // namespace truenear::cpu
