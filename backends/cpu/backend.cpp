#include "cpu/backend.hpp"

#include <string>

#include "base/cores.hpp"
#include "cpu/scanner.hpp"
#include "plugin/table.hpp"

namespace truenear::cpu {

Session::Session(const tn_session_config& config)
    : coder{config.host, config.dim, config.metric, core::choose_isa(), kRowLimits},
      kernel(kernel_for(coder.isa)) {}

void Session::probe(const plugin::Probe& probe) {
  const std::string description =
      core::concat(core::available_cores(), " cores, kernel ", kernel_for(core::best_isa()).name);
  probe.add_device({.description = description.c_str()});
}

const tn_backend& backend() {
  static constexpr tn_backend kTable = plugin::Table<Session, Segment, Scanner>::make("cpu", 0);
  return kTable;
}

}  // namespace truenear::cpu
