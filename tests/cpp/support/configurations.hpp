#ifndef TRUENEAR_TESTS_SUPPORT_CONFIGURATIONS_HPP
#define TRUENEAR_TESTS_SUPPORT_CONFIGURATIONS_HPP

#include <ostream>
#include <string>
#include <vector>

namespace truenear::test {

struct Configuration {
  std::string backend;
  const char* isa = nullptr;      // the value of TRUENEAR_ISA
  const char* missing = nullptr;  // what this machine lacks to run it

  [[nodiscard]] std::string name() const { return isa != nullptr ? backend + "_" + isa : backend; }
  friend std::ostream& operator<<(std::ostream& out, const Configuration& configuration) {
    return out << configuration.name();
  }
};

// The cpu back end with each of its kernel families.
std::vector<Configuration> cpu_configurations();
// Everything that must pass the conformance suite.
std::vector<Configuration> configurations();

}  // namespace truenear::test

#endif
