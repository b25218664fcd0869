#ifndef TRUENEAR_TESTS_STORAGE_HISTORY_HPP
#define TRUENEAR_TESTS_STORAGE_HISTORY_HPP

#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <truenear/truenear.hpp>
#include <vector>

#include "simulated_disk.hpp"

namespace truenear::test {

// Wide enough that a few rows fill a file's smallest segment.
inline constexpr std::size_t kDim = 256;
inline constexpr const char* kPath = "/gallery.tn";
inline constexpr const char* kCopyPath = "/copy.tn";
inline const GalleryOptions kOnCpu{.backend = "cpu", .threads = 1};

// All that a caller can see of a gallery. It includes a search, which alone reads the codes.
class State {
 public:
  explicit State(const Gallery& gallery);
  bool operator==(const State&) const = default;

 private:
  void append(const void* data, std::size_t size);
  void append(const Keys& keys);

  std::string bytes_;
};

// The files at kPath and kCopyPath; nothing for one that does not exist.
struct Files {
  std::optional<State> gallery;
  std::optional<State> copy;

  bool operator==(const Files&) const = default;
};

// Throws unless each file that exists passes verify and opens.
Files files_in(const Image& image);
testing::AssertionResult holds_either(const Image& image, const Files& one, const Files& other);

struct Step {
  enum class Kind { kCreate, kChange, kCompact, kOptimize, kSave, kReopen };

  std::string name;
  Kind kind;
  std::function<void(Gallery&)> change;  // for kChange
  Files before;
  Files after;
  bool shares;  // whether the file is opened again as one of several writers

  void perform(std::optional<Gallery>& gallery) const;
};

// Creating a file, and then every kind of step `rounds` times in a random order. What the files
// must hold comes from a gallery in memory. Odd seeds have string ids and labels, and every third
// shares.
std::vector<Step> make_history(std::uint64_t seed, std::size_t rounds);

}  // namespace truenear::test

#endif
