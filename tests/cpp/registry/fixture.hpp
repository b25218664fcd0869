#ifndef TRUENEAR_TESTS_REGISTRY_FIXTURE_HPP
#define TRUENEAR_TESTS_REGISTRY_FIXTURE_HPP

#include <dlfcn.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <string>

#include "registry/puppet.h"
#include "support/assertions.hpp"
#include "support/environment.hpp"

namespace truenear::test {

// Each test has its own folder on TRUENEAR_PLUGIN_PATH. The registry remembers by file, so tests
// share nothing though they share a process.
class Plugins : public testing::Test {
 protected:
  ~Plugins() override { std::filesystem::remove_all(folder); }

  [[nodiscard]] std::filesystem::path file(const std::string& name) const {
    return folder / ("libtruenear-" + name + ".so");
  }

  // Puts a puppet in the folder without opening it.
  void place(const std::string& name) const { std::filesystem::copy_file(PUPPET_FILE, file(name)); }

  // Puts a puppet in the folder, and opens it ahead of the registry to hand over its strings.
  [[nodiscard]] puppet& install(const std::string& name) const {
    place(name);
    void* library = dlopen(file(name).c_str(), RTLD_NOW);
    if (library == nullptr) throw std::runtime_error(dlerror());
    return *reinterpret_cast<puppet* (*)()>(dlsym(library, "puppet_state"))();
  }

  [[nodiscard]] bool is_open(const std::string& name) const {
    return dlopen(file(name).c_str(), RTLD_NOW | RTLD_NOLOAD) != nullptr;
  }

  // One without a name if it is not listed.
  static Backend listed(const std::string& name) {
    for (const Backend& backend : backends()) {
      if (backend.name == name) return backend;
    }
    return {};
  }

  static Gallery open(const std::string& backend, std::size_t threads = 0) {
    return Gallery(kDim, Metric::l2, {.backend = backend, .threads = threads});
  }

  // The gallery must hold the problem's rows and no others.
  void expect_right(const Gallery& gallery) const {
    EXPECT_TRUE(same_bits(gallery.search(problem.queries.view()), top(rank_all(problem), 10)));
    EXPECT_TRUE(accurate(gallery.scores(problem.queries.view()), problem));
  }

  void expect_works(const std::string& backend) const {
    Gallery gallery = open(backend);
    gallery.add(problem.rows.view());
    EXPECT_EQ(gallery.backend(), backend);
    expect_right(gallery);
  }

  static constexpr std::size_t kDim = 16;
  const Problem problem = make_problem("gaussian", Metric::l2, {300, 5, kDim}, 1);
  const std::filesystem::path folder = make_folder();

 private:
  static std::filesystem::path make_folder() {
    std::string pattern = std::filesystem::temp_directory_path() / "truenear-plugins-XXXXXX";
    if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make " + pattern);
    return std::filesystem::canonical(pattern);
  }

  ScopedVariable path_{"TRUENEAR_PLUGIN_PATH", folder.c_str()};
  ScopedVariable backend_{"TRUENEAR_BACKEND", nullptr};
};

}  // namespace truenear::test

#endif
