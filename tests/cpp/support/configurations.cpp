#include "support/configurations.hpp"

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

std::vector<Configuration> cpu_configurations() {
  return {
      {"cpu", "portable"},
      {"cpu", "avx2", has_avx2() ? nullptr : "a CPU with AVX2 and FMA"},
  };
}

std::vector<Configuration> configurations() {
  std::vector<Configuration> all = cpu_configurations();
  all.push_back({"reference"});
  return all;
}

}  // namespace truenear::test
