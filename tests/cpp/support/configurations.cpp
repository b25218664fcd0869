#include "support/configurations.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <sstream>

namespace truenear::test {
namespace {

bool has_avx2() {
#if defined(__x86_64__)
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#else
  return false;
#endif
}

}  // namespace

std::string Configuration::name() const {
  std::string text = isa != nullptr ? backend + "_" + isa : backend;
  std::ranges::replace(text, '-', '_');
  return text;
}

std::vector<Configuration> cpu_configurations() {
  return {
      {"cpu", "portable"},
      {"cpu", "avx2", has_avx2() ? "" : "this CPU lacks AVX2 or FMA"},
  };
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
