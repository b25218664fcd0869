#include "support/configurations.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "base/isa.hpp"

namespace truenear::test {

std::string Configuration::name() const {
  std::string text = isa != nullptr ? backend + "_" + isa : backend;
  std::ranges::replace(text, '-', '_');
  return text;
}

std::vector<Configuration> cpu_configurations() {
  std::vector<Configuration> all;
  all.reserve(core::kIsas.size());
  for (const auto& [isa, name] : core::kIsas) {
    all.push_back({"cpu", name, core::can_run(isa) ? "" : "this CPU or compiler lacks the set"});
  }
  return all;
}

std::vector<std::string> required_backends() {
  const char* list = std::getenv("TRUENEAR_TEST_REQUIRE");
  std::istringstream stream(list != nullptr ? list : "");
  std::vector<std::string> names;
  for (std::string name; std::getline(stream, name, ',');) {
    if (!name.empty()) names.push_back(name);
  }
  return names;
}

void check_runnable(const Configuration& configuration) {
  if (configuration.obstacle.empty()) return;
  const std::vector<std::string> required = required_backends();
  if (std::ranges::count(required, configuration.backend) != 0) {
    FAIL() << configuration << " is in TRUENEAR_TEST_REQUIRE, but " << configuration.obstacle;
  }
  // tests/CMakeLists.txt looks for these words.
  GTEST_SKIP() << configuration << " cannot run here: " << configuration.obstacle;
}

}  // namespace truenear::test
