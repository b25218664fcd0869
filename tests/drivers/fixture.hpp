#pragma once

#include <dlfcn.h>

#include <mutex>

#include "drivers/simulator/control.hpp"
#include "support/assertions.hpp"
#include "support/child_process.hpp"
#include "support/environment.hpp"

namespace truenear::test {

// One process's use of the back end that TRUENEAR_TEST_REQUIRE names, on the simulated library that
// TRUENEAR_TEST_SIMULATOR names.
class Simulation {
 public:
  Simulation() {
    set_log_level(LogLevel::info);
    set_log_callback([this](LogLevel level, std::string_view message) {
      const std::lock_guard lock(log_mutex_);
      (level == LogLevel::info ? notes : warnings).append(message).append("\n");
    });
  }
  ~Simulation() {
    set_log_callback(nullptr);
    EXPECT_EQ(machine.violations, std::vector<std::string>());
  }

  [[nodiscard]] bool is_cuda() const { return backend == "cuda"; }

  [[nodiscard]] Gallery open(const std::string& device = ":0") const {
    return Gallery(kDim, problem.metric, {.backend = backend + device, .threads = 1});
  }

  [[nodiscard]] Gallery filled(const std::string& device = ":0") const {
    Gallery gallery = open(device);
    gallery.add(problem.rows.view());
    return gallery;
  }

  // The gallery must hold the problem's rows and no others.
  void expect_right(const Gallery& gallery) const {
    EXPECT_TRUE(same_bits(gallery.search(problem.queries.view()), best));
    EXPECT_TRUE(accurate(gallery.scores(problem.queries.view()), problem));
  }

  [[nodiscard]] std::uint64_t launches(const std::string& kernel) const {
    return machine.devices[0].launches[kernel];
  }

  // Large enough for scores() to go to the BLAS.
  static constexpr std::size_t kDim = 64;
  const Problem problem = make_problem("gaussian", Metric::dot, {720, 10, kDim}, 1);
  const Answers best = top(rank_all(problem), 10);
  const std::string backend = variable("TRUENEAR_TEST_REQUIRE");
  simulator::Control& machine = open_simulator();
  std::string notes;
  std::string warnings;

 private:
  static std::string variable(const std::string& name) {
    const char* value = std::getenv(name.c_str());
    if (value == nullptr) throw std::runtime_error(name + " is not set; run this through CTest");
    return value;
  }

  static simulator::Control& open_simulator() {
    void* library = dlopen(variable("TRUENEAR_TEST_SIMULATOR").c_str(), RTLD_NOW);
    if (library == nullptr) throw std::runtime_error(dlerror());
    return *reinterpret_cast<simulator::Control* (*)()>(
        dlsym(library, simulator::kControlSymbol))();
  }

  ScopedVariable plugins_{"TRUENEAR_PLUGIN_PATH", PLUGIN_FOLDER};
  std::mutex log_mutex_;
};

// What a process learns about a device stays with it, so each test gets a process of its own.
#define SIMULATED_TEST(name)         \
  struct name : Simulation {         \
    void run();                      \
  };                                 \
  TEST(SimulatedDriver, name) {      \
    EXPECT_TRUE(passes_in_child([] { \
      name simulation;               \
      simulation.run();              \
    }));                             \
  }                                  \
  void name::run()

}  // namespace truenear::test
