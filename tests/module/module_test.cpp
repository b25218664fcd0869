// What the Python tests cannot reach: the checksum, the cache, and the C and C++ front ends.
#include <gtest/gtest.h>
#include <sys/stat.h>

#include <filesystem>
#include <random>
#include <truenear/truenear.hpp>

#include "base/crc32c.hpp"
#include "base/failure.hpp"
#include "base/whole_file.hpp"
#include "module/generate.hpp"
#include "module/workshop.hpp"
#include "support/environment.hpp"

namespace truenear::test {
namespace {

using module::Image;

TEST(Checksum, HasTheStandardCheckValue) {
  EXPECT_EQ(core::crc32c(0, "123456789", 9), 0xE3069283);
  EXPECT_EQ(core::crc32c_portable(0, "123456789", 9), 0xE3069283);
}

TEST(Checksum, IsTheSameForAnyLengthAlignmentAndSplit) {
  std::minstd_rand random(1);
  std::vector<uint8_t> bytes(10'000);
  for (uint8_t& byte : bytes) byte = static_cast<uint8_t>(random());
  for (size_t size = 0; size + 8 < bytes.size(); ++size) {
    const uint8_t* first = &bytes[size % 7];
    const uint32_t expected = core::crc32c_portable(0, first, size);
    ASSERT_EQ(core::crc32c(0, first, size), expected) << size;
    const size_t head = size / 3;
    ASSERT_EQ(core::crc32c(core::crc32c(0, first, head), first + head, size - head), expected);
  }
}

// Its nvcc counts its runs, and gives its arguments and the source as the code.
class Cache : public testing::Test {
 protected:
  void SetUp() override {
    std::filesystem::create_directory(folder_.path_of("bin"));
    core::write_whole_file(folder_.path_of("runs"), "");
    const std::string nvcc = folder_.path_of("bin/nvcc");
    core::write_whole_file(nvcc, R"(#!/bin/sh
if [ "$1" = --list-gpu-code ]; then printf 'sm_80\nsm_90\n'; exit; fi
if [ "$1" = --version ]; then echo "release 12.4, V12.4.$PATCH"; exit; fi
printf . >> "$CUDA_HOME/runs"
{ echo "$@"; cat kernels.cu; } > kernels.out
)");
    ASSERT_EQ(chmod(nvcc.c_str(), 0700), 0);
  }

  static Image compiled(const std::string& target, uint32_t dim = 0) {
    const tn_host host{.log = [](tn_log_level, const char*) {}};
    return module::compile_cached(module::source_image(module::Kind::kCuda, dim), {target}, host,
                                  [](const Image&) {});
  }

  [[nodiscard]] size_t runs() const {
    return core::read_whole_file(folder_.path_of("runs")).size();
  }
  [[nodiscard]] std::string only_entry() const {
    return std::filesystem::directory_iterator(cache_)->path();
  }

  module::Workshop folder_;
  std::string cache_ = folder_.path_of("nested/cache");
  ScopedVariable home_{"CUDA_HOME", folder_.path_of("").c_str()};
  ScopedVariable compiler_{"TRUENEAR_COMPILER", "nvcc"};
  ScopedVariable cache_variable_{"TRUENEAR_CACHE_DIR", cache_.c_str()};
};

TEST_F(Cache, CompilesEachSourceAndTargetOnce) {
  const Image first = compiled("sm_90");
  EXPECT_EQ(first.format, module::Format::kCubin);
  EXPECT_TRUE(compiled("sm_90") == first);
  EXPECT_EQ(runs(), 1);
  EXPECT_TRUE(compiled("sm_80").code != first.code);
  EXPECT_TRUE(compiled("sm_90", 512).code != first.code);
  EXPECT_EQ(runs(), 3);
}

TEST_F(Cache, TellsTheVersionsOfACompilerApart) {
  for (const char* patch : {"1", "2", "1"}) {
    const ScopedVariable version("PATCH", patch);
    compiled("sm_90");
  }
  EXPECT_EQ(runs(), 2);
}

TEST_F(Cache, RebuildsAnEntryThatIsDamagedOrForAnotherKey) {
  const Image first = compiled("sm_90");
  const std::string entry = only_entry();
  Image foreign = module::parse(core::read_whole_file(entry));
  foreign.sources.front().text += " ";
  for (const std::string& bad : {core::read_whole_file(entry).substr(0, 99), serialise(foreign)}) {
    core::write_whole_file(entry, bad);
    EXPECT_TRUE(compiled("sm_90") == first);
    EXPECT_TRUE(compiled("sm_90") == first);
  }
  EXPECT_EQ(runs(), 3);
}

TEST_F(Cache, MayBeUnwritable) {
  core::write_whole_file(folder_.path_of("nested"), "a file in the folder's way");
  EXPECT_TRUE(compiled("sm_90") == compiled("sm_90"));
  EXPECT_EQ(runs(), 2);
}

TEST_F(Cache, FollowsXdg) {
  const ScopedVariable relative("TRUENEAR_CACHE_DIR", "relative");
  const ScopedVariable xdg("XDG_CACHE_HOME", cache_.c_str());
  compiled("sm_90");
  EXPECT_FALSE(std::filesystem::is_empty(cache_ + "/truenear"));
}

TEST_F(Cache, ServesWithoutACompilerAndOtherwiseSaysWhatToDo) {
  const Image first = compiled("sm_90");
  const ScopedVariable none("TRUENEAR_COMPILER", "none");
  EXPECT_TRUE(compiled("sm_90") == first);
  try {
    compiled("sm_80");
    FAIL() << "compiled with no compiler";
  } catch (const core::Failure& failure) {
    EXPECT_NE(std::string(failure.what()).find("compile --target cuda:sm_80"), std::string::npos);
  }
}

TEST_F(Cache, GivesPtxToADeviceNewerThanTheCompiler) {
  const Image image = compiled("sm_130");
  EXPECT_EQ(image.format, module::Format::kPtx);
  EXPECT_EQ(image.targets, std::vector<std::string>{"compute_90"});
}

TEST(FrontEnd, SavesLoadsAndInspectsAFallback) {
  const ScopedVariable forced("TRUENEAR_FORCE_FALLBACK", "1");
  const module::Workshop folder;
  const Module made = compile("opencl", {.dim = 24});
  made.save(folder.path_of("kernels.tnm"));
  const Module loaded = Module::load(folder.path_of("kernels.tnm"));
  EXPECT_TRUE(std::ranges::equal(Module::from_bytes(loaded.bytes()).bytes(), made.bytes()));
  EXPECT_EQ(loaded.kind() + " " + loaded.format(), "opencl source");
  EXPECT_EQ(loaded.dim(), 24);
  const Image expected = module::source_image(module::Kind::kOpenCl, 24);
  EXPECT_EQ(loaded.code().size(), expected.code.size());
  EXPECT_EQ(loaded.sources().back().text, expected.sources.back().text);
  EXPECT_EQ(loaded.functions().back().name, expected.functions.back().name);
  EXPECT_FALSE(loaded.runnable());
  EXPECT_THROW(std::ignore = loaded.function("tn_scan_one"), BackendError);
  EXPECT_THROW(Gallery(24, Metric::dot, {.module = loaded}), BackendError);
  EXPECT_THROW(Gallery(25, Metric::dot, {.module = loaded}), InputError);
  EXPECT_THROW(std::ignore = Module::from_bytes(made.bytes().first(40)), FileError);
}

TEST(FrontEnd, RefusesNullPointers) {
  tn_module* made = nullptr;
  EXPECT_EQ(tn_module_compile(nullptr, nullptr, &made), TN_ERROR_INPUT);
  EXPECT_EQ(tn_module_compile("opencl", nullptr, nullptr), TN_ERROR_INPUT);
  EXPECT_EQ(tn_module_load(nullptr, &made), TN_ERROR_INPUT);
  EXPECT_EQ(tn_module_from_bytes(nullptr, 1, &made), TN_ERROR_INPUT);
  EXPECT_EQ(tn_module_save(nullptr, "unwritten.tnm"), TN_ERROR_INPUT);
  EXPECT_EQ(tn_module_describe(nullptr, nullptr), TN_ERROR_INPUT);
  EXPECT_EQ(tn_module_function(nullptr, "tn_scan_one", nullptr), TN_ERROR_INPUT);
  EXPECT_EQ(made, nullptr);
  tn_module_free(nullptr);
}

}  // namespace
}  // namespace truenear::test
