#include "registry/registry.hpp"

#include "base/environment.hpp"
#include "base/failure.hpp"
#include "cpu/backend.hpp"
#include "reference/backend.hpp"

namespace truenear::core {

const tn_backend& find_backend(std::string_view name) {
  if (name.empty() || name == "auto") name = environment_variable("TRUENEAR_BACKEND");
  if (name.empty() || name == "auto") return cpu::backend();
  for (const tn_backend* backend : {&cpu::backend(), &reference::backend()}) {
    if (name == backend->name) return *backend;
  }
  fail(TN_ERROR_BACKEND, "there is no back end '", name, "'; choose from: auto, cpu, reference");
}

}  // namespace truenear::core
