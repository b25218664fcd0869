#include "base/os/paths.hpp"

#include <atomic>

#include "base/failure.hpp"
#include "base/os/process.hpp"
#include "base/os/windows/api.hpp"

namespace truenear::os {

std::filesystem::path native_path(std::string_view path) { return wide(path); }

std::string text_of(const std::filesystem::path& path) { return narrow(path.native()); }

// One that begins with a single slash, or with a drive and no slash, depends on the working
// directory.
bool is_absolute(std::string_view path) {
  const auto is_slash = [&](size_t at) {
    return at < path.size() && (path[at] == '\\' || path[at] == '/');
  };
  return (is_slash(0) && is_slash(1)) || (is_slash(2) && path[1] == ':');
}

// Both kinds of folder lie in the user's profile, and inherit its access list.
void make_private_folders(const std::string& folder) {
  std::error_code ignored;
  std::filesystem::create_directories(native_path(folder), ignored);
}

std::string make_temporary_folder() {
  static std::atomic<uint64_t> serial{0};
  const std::string parent =
      narrow(text_from([](wchar_t* buffer, DWORD size) { return GetTempPathW(size, buffer); }));
  while (true) {
    std::string folder = core::concat(parent, "truenear-", process_id(), "-", serial++);
    if (CreateDirectoryW(long_path(folder).c_str(), nullptr) != 0) return folder;
    if (GetLastError() != ERROR_ALREADY_EXISTS) fail_for_last_error("make", folder);
  }
}

}  // namespace truenear::os
