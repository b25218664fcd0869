// The system's loader. base/shared_library.hpp is the way to use it.
#pragma once

#include <string>

#include "base/os/system.hpp"

namespace truenear::os {

// CMake gives a plug-in this ending on macOS too.
inline constexpr const char* kPluginSuffix = kIsWindows ? ".dll" : ".so";

// An absolute path, or a bare name, which is never looked for in the working directory. A failure
// is TN_ERROR_BACKEND, and its message begins with `file` unless another library is the cause.
void* open_library(const std::string& file);
// Null if the symbol is missing.
void* find_symbol(void* library, const char* symbol);
bool is_loaded(const std::string& name);

// The path by which the library that holds this address was loaded, or that of the program if that
// holds it. It is empty if that is unknown.
std::string file_holding(const void* address);

}  // namespace truenear::os
