// The platform layer. The headers in this folder are the same on every system, and the folders
// posix and windows implement them. No other source of the library includes a system's headers.
//
// Paths and variables are the system's bytes on POSIX, and UTF-8 on Windows.
#pragma once

#include <utility>

namespace truenear::os {

enum class System { kLinux, kMacOs, kWindows };

#if defined(_WIN32)
inline constexpr System kSystem = System::kWindows;
#elif defined(__APPLE__)
inline constexpr System kSystem = System::kMacOs;
#else
inline constexpr System kSystem = System::kLinux;
#endif

inline constexpr bool kIsWindows = kSystem == System::kWindows;

// For what differs between systems only as data, such as the names of a vendor's library.
template <class T>
constexpr T by_system(T on_linux, T on_macos, T on_windows) {
  return std::move(kIsWindows ? on_windows : kSystem == System::kMacOs ? on_macos : on_linux);
}

}  // namespace truenear::os
