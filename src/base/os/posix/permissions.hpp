#pragma once

#include <sys/stat.h>

#include <string>

namespace truenear::os {

// An open file and the name by which messages call it.
struct Descriptor {
  int number = -1;
  std::string path;

  [[nodiscard]] struct stat status() const;
};

// Gives a new file the owner, group and permissions that FileSystem::create promises. One of the
// two others may be null. Returns false if the group of `replaced` has lost its access.
bool take_permissions(const Descriptor& file, const Descriptor* replaced, const Descriptor* source);

}  // namespace truenear::os
