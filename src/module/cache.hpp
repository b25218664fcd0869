#pragma once

#include <optional>
#include <string>
#include <vector>

#include "module/image.hpp"

namespace truenear::module {

// The place on disk for the machine code of one source image, architecture and compiler. Processes
// may share it: entries appear whole, and one that is damaged counts as missing.
class CacheEntry {
 public:
  // `compiler` is its name and version.
  CacheEntry(const Image& source, const std::string& architecture, const std::string& compiler);
  // Those that there are, whichever compilers made them.
  static std::vector<CacheEntry> all(const Image& source, const std::string& architecture);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::optional<Image> load() const;
  // Throws a core::Failure if the cache cannot be written.
  void store(Image compiled) const;
  void remove() const;

 private:
  const Image& source_;
  std::vector<Source> key_;
  std::string folder_;
  std::string path_;
};

}  // namespace truenear::module
