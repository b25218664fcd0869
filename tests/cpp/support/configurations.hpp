#ifndef TRUENEAR_TESTS_SUPPORT_CONFIGURATIONS_HPP
#define TRUENEAR_TESTS_SUPPORT_CONFIGURATIONS_HPP

#include <ostream>
#include <string>
#include <vector>

namespace truenear::test {

struct Configuration {
  std::string backend;
  const char* isa = nullptr;  // the value of TRUENEAR_ISA
  std::string obstacle = {};  // why this machine cannot run it

  // As GoogleTest accepts it.
  [[nodiscard]] std::string name() const;
  friend std::ostream& operator<<(std::ostream& out, const Configuration& configuration) {
    return out << configuration.name();
  }
};

// The cpu back end with each of its kernel families.
std::vector<Configuration> cpu_configurations();
// The back ends in TRUENEAR_TEST_REQUIRE=name,name.
std::vector<std::string> required_backends();
// For SetUp: skips a configuration that has an obstacle, or fails if it is required.
void check_runnable(const Configuration& configuration);

}  // namespace truenear::test

#endif
