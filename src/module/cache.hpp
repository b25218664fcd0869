#pragma once

#include <optional>
#include <string>

#include "module/image.hpp"

namespace truenear::module {

// The place on disk for the machine code of one source image and architecture. Processes may share
// it: entries appear whole, and one that is damaged counts as missing.
class CacheEntry {
 public:
  CacheEntry(const Image& source, const std::string& architecture);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::optional<Image> load() const;
  // Throws a core::Failure if the cache cannot be written.
  void store(Image compiled) const;

 private:
  const Image& source_;
  Source key_;
  std::string folder_;
  std::string path_;
};

}  // namespace truenear::module
