#include "cpu/backend.hpp"

#include <string>

#include "base/cores.hpp"
#include "cpu/layout/fit.hpp"
#include "cpu/scanner.hpp"
#include "plugin/table.hpp"

namespace truenear::cpu {

void Session::work_shape(tn_work_shape& shape) const {
  const Costs& costs = kernel.costs;
  shape.waiting_cost = costs.waiting;
  shape.rescoring_cost = costs.rescoring;
  shape.append_cost = costs.appending;
  // Ordering and coding the rows take about as long as appending them four times.
  shape.layout_cost =
      4 * costs.appending + costs.reflecting * static_cast<double>(most_reflections(dim, SIZE_MAX));
}

void Session::probe(const plugin::Probe& probe) {
  const std::string description =
      core::concat(core::available_cores(), " cores, kernel ", kernel_for(core::best_isa()).name);
  probe.add_device({.description = description.c_str()});
}

const tn_backend& backend() {
  static constexpr tn_backend kTable =
      plugin::Table<Session, Segment, Scanner>::make("cpu", 0, core::kNumericDtypes);
  return kTable;
}

}  // namespace truenear::cpu
