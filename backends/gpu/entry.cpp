#include "gpu/scanner.hpp"

const tn_backend* tn_plugin_entry(uint32_t /*core_abi*/) {
  using namespace truenear::gpu;
  static const tn_backend table =
      truenear::plugin::Table<Session, Segment, Scanner>::make(kVendor.name, 0);
  return &table;
}
