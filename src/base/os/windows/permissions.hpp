#pragma once

#include "base/os/windows/api.hpp"

namespace truenear::os {

struct Created {
  Handle file;  // null if it failed, and GetLastError() says why
  bool is_private = false;
};

// Makes a file with the access list that FileSystem::create promises; `replaced` and `source` may
// be null.
Created create_with_permissions(const std::string& path, HANDLE replaced, HANDLE source);

}  // namespace truenear::os
