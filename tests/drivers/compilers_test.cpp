// Which compiler makes a simulated device's code, what the cache keeps, and rocBLAS's kernels.
#include <filesystem>
#include <fstream>

#include "drivers/fixture.hpp"
#include "support/temporary_folder.hpp"

namespace truenear::test {
namespace {

// A machine with NVRTC 13.0 and 12.4, and an empty cache.
class TwoToolkits {
 public:
  explicit TwoToolkits(Simulation& test) : test_(test) {
    // The loader gives a library that it has already to whoever asks for that name.
    for (const char* file : {NVRTC_13_FILE, NVRTC_12_FILE})
      EXPECT_NE(dlopen(file, RTLD_NOW), nullptr);
  }

  [[nodiscard]] Gallery open(const Module& module) const {
    return Gallery(Simulation::kDim, test_.problem.metric, {.module = module});
  }

  // Runs the kernels' source in a new process, and expects it to compile so often.
  void expect_runs(std::size_t compilations) const {
    EXPECT_TRUE(passes_in_child([&] {
      Gallery gallery = open(compile("cuda", {.compiler = "none"}));
      gallery.add(test_.problem.rows.view());
      EXPECT_TRUE(same_bits(gallery.search(test_.problem.queries.view()), test_.best));
      std::size_t count = 0;
      for (std::size_t at = 0; (at = test_.notes.find("compiling the", at)) != std::string::npos;
           ++at) {
        ++count;
      }
      EXPECT_EQ(count, compilations) << test_.notes;
      EXPECT_EQ(test_.machine.violations, std::vector<std::string>());
    }));
  }

  // The releases that made the entries, in order.
  [[nodiscard]] std::string cached() const {
    std::string releases;
    for (const std::string release : {"12.4", "13.0"}) {
      for (const auto& entry : std::filesystem::directory_iterator(folder_ / "")) {
        std::ifstream file(entry.path());
        const std::string bytes(std::istreambuf_iterator<char>(file), {});
        if (bytes.find("release " + release) != std::string::npos) releases += release + " ";
      }
    }
    return releases;
  }

 private:
  Simulation& test_;
  TemporaryFolder folder_;
  ScopedVariable cache_{"TRUENEAR_CACHE_DIR", (folder_ / "").c_str()};
  ScopedVariable library_{"TRUENEAR_NVRTC_LIBRARY", nullptr};
  ScopedVariable compiler_{"TRUENEAR_COMPILER", "nvrtc"};
};

SIMULATED_TEST(CudaOnlyTakesTheNewestNvrtcThatTheDriverRunsAndCachesEachApart) {
  const TwoToolkits toolkits(*this);
  machine.driver_version = 12020;
  toolkits.expect_runs(1);
  EXPECT_EQ(toolkits.cached(), "12.4 ");
  machine.driver_version = 13000;
  toolkits.expect_runs(1);
  EXPECT_EQ(toolkits.cached(), "12.4 13.0 ");
  machine.driver_version = 12020;
  toolkits.expect_runs(0);
}

SIMULATED_TEST(CudaOnlyTakesAnOlderNvrtcForADeviceThatTheNewestDropped) {
  const TwoToolkits toolkits(*this);
  machine.devices[0].target = "sm_70";
  toolkits.expect_runs(1);
  EXPECT_EQ(toolkits.cached(), "12.4 ");
}

SIMULATED_TEST(CudaOnlyKeepsNothingInTheCacheThatTheDriverRefuses) {
  const TwoToolkits toolkits(*this);
  toolkits.expect_runs(1);
  ASSERT_EQ(toolkits.cached(), "13.0 ");
  machine.refused_toolkit = 13000;
  toolkits.expect_runs(2);
  EXPECT_EQ(toolkits.cached(), "12.4 ");
}

SIMULATED_TEST(CudaOnlySaysWhichDriverAModuleNeeds) {
  const TwoToolkits toolkits(*this);
  machine.driver_version = 12020;
  EXPECT_TRUE(refuses<BackendError>([&] { return toolkits.open(compile("cuda:sm_90")); },
                                    {"CUDA 13.0 needs NVIDIA driver 580", "is for CUDA 12.2"}));
  const ScopedVariable older("TRUENEAR_NVRTC_LIBRARY", NVRTC_12_FILE);
  EXPECT_NO_THROW(static_cast<void>(toolkits.open(compile("cuda:sm_90"))));
  EXPECT_TRUE(refuses<BackendError>([&] { return toolkits.open(compile("cuda:compute_90")); },
                                    {"PTX from CUDA 12.4 needs a driver for CUDA 12.4"}));
}

// Its own module is the build's, or else source, for which the simulated NVRTC is too new.
SIMULATED_TEST(CudaOnlySaysWhichDriverThePluginNeeds) {
  const TwoToolkits toolkits(*this);
  machine.driver_version = 10020;
  const char* file = PLUGIN_FOLDER "/libtruenear-cuda.tnm";
  const bool is_built = std::filesystem::exists(file) && Module::load(file).format() != "source";
  const ScopedVariable compiler("TRUENEAR_COMPILER", is_built ? "none" : "nvrtc");
  EXPECT_TRUE(refuses<BackendError>([&] { return open(); }, {"needs NVIDIA driver", "CUDA 10.2"}));
}

// The simulated devices run with XNACK off, and rocBLAS aborts without kernels.
SIMULATED_TEST(RocmOnlyFindsRocblasKernelsInTheFolderOfTheXnackMode) {
  for (const std::string mode : {"xnack-", "xnack+"}) {
    const TemporaryFolder kernels;
    const std::string folder = kernels / ("gfx90a-" + mode);
    std::filesystem::create_directory(folder);
    std::ofstream(folder + "/TensileLibrary_lazy_gfx90a.dat") << "";
    const ScopedVariable variable("ROCBLAS_TENSILE_LIBPATH", (kernels / "").c_str());
    EXPECT_TRUE(passes_in_child([&] {
      expect_right(filled());
      EXPECT_EQ(launches("sgemm") != 0, mode == "xnack-") << notes;
    }));
  }
}

}  // namespace
}  // namespace truenear::test
