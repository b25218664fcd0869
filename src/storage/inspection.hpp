// Reads a whole file without trusting any of it, for verifying and salvaging.
#pragma once

#include <string>
#include <vector>

#include "base/progress.hpp"

namespace truenear::storage {

struct Findings {
  size_t rows = 0;                  // that are live and sound
  std::vector<std::string> damage;  // each says where
  std::vector<std::string> notes;   // on what is odd but loses nothing
};

// Fails if there is any damage.
Findings verify(const std::string& path, core::Progress& progress);

// Writes the rows that are sound to a new gallery file, which must not exist yet.
Findings salvage(const std::string& path, const std::string& destination, core::Progress& progress);

}  // namespace truenear::storage
