#include "base/isa.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "base/environment.hpp"
#include "base/failure.hpp"

namespace truenear::core {
namespace {

bool has_avx2() {
#if defined(__x86_64__)
  // The builtin checks XCR0 too, so it is false where the system does not save the registers.
  __builtin_cpu_init();
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#else
  return false;
#endif
}

struct IsaEntry {
  Isa isa;
  std::string_view name;
  bool (*supported)();
};

// Best first.
constexpr std::array<IsaEntry, 2> kIsas{{
    {Isa::kAvx2, "avx2", has_avx2},
    {Isa::kPortable, "portable", [] { return true; }},
}};

}  // namespace

Isa best_isa() {
  return std::find_if(kIsas.begin(), kIsas.end(),
                      [](const IsaEntry& entry) { return entry.supported(); })
      ->isa;
}

Isa choose_isa() {
  const std::string_view wanted = environment_variable("TRUENEAR_ISA");
  std::string choices;
  for (const IsaEntry& entry : kIsas) {
    if (!entry.supported()) continue;
    if (wanted.empty() || wanted == entry.name) return entry.isa;
    choices.append(choices.empty() ? "" : ", ").append(entry.name);
  }
  fail(TN_ERROR_BACKEND, "TRUENEAR_ISA is '", wanted,
       "', which this CPU has no kernel for; unset it or choose from: ", choices);
}

}  // namespace truenear::core
