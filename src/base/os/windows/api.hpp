// Windows' own header, and what every use of it needs: handles, wide text and errors.
#pragma once

#define WIN32_LEAN_AND_MEAN
#ifndef NOMINMAX
#define NOMINMAX
#endif
#include <windows.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace truenear::os {

struct CloseWith {
  void operator()(HANDLE handle) const noexcept;
};
// Closing it leaves GetLastError() as it was.
using Handle = std::unique_ptr<void, CloseWith>;

// Null if the call that gave the handle failed.
inline Handle own(HANDLE handle) {
  return Handle(handle == INVALID_HANDLE_VALUE ? nullptr : handle);
}

// Fails with TN_ERROR_INPUT if the text is not UTF-8.
std::wstring wide(std::string_view text);
std::string narrow(std::wstring_view text);

// For a call that fills a buffer, and returns the length that it wrote, or more than the buffer's
// if that is too small. The text is empty if the call fails.
template <class Call>
std::wstring text_from(const Call& call) {
  std::wstring text(MAX_PATH, L'\0');
  for (;; text.resize(2 * text.size())) {
    const DWORD length = call(text.data(), static_cast<DWORD>(text.size()));
    if (length >= text.size()) continue;
    text.resize(length);
    return text;
  }
}

// The absolute form of a path, with the prefix that lifts the limit of 260 characters.
std::wstring long_path(std::string_view path);
std::string without_long_prefix(std::wstring_view path);

// A long path that needs no heap, for the steps that must work when memory has run out. It lies
// inside the request that renames a file to it.
class FixedPath {
 public:
  // The first is resolved already, and the second is a long path.
  explicit FixedPath(std::string_view path);
  explicit FixedPath(std::wstring_view path) { append(path); }

  [[nodiscard]] const wchar_t* c_str() const { return &units_[kStart]; }
  // Puts this in the place of what follows the last backslash.
  void set_file_name(std::wstring_view name);
  // The flags are those of FileRenameInfoEx.
  bool give_to(HANDLE file, DWORD flags);

 private:
  static constexpr size_t kStart = offsetof(FILE_RENAME_INFO, FileName) / sizeof(wchar_t);
  // The system refuses a path long before this.
  static constexpr size_t kMostUnits = 33000;

  void append(std::wstring_view text);

  alignas(FILE_RENAME_INFO) std::array<wchar_t, kStart + kMostUnits + 1> units_{};
  size_t size_ = 0;
};

// Lets every other handle do anything, as POSIX does. It is null if the call fails.
Handle open_handle(const wchar_t* path, DWORD access, DWORD disposition = OPEN_EXISTING,
                   DWORD flags = FILE_ATTRIBUTE_NORMAL, SECURITY_ATTRIBUTES* security = nullptr);

inline OVERLAPPED place_at(uint64_t offset) {
  OVERLAPPED place{};
  place.Offset = static_cast<DWORD>(offset);
  place.OffsetHigh = static_cast<DWORD>(offset >> 32U);
  return place;
}

inline bool is_missing(DWORD error) {
  return error == ERROR_FILE_NOT_FOUND || error == ERROR_PATH_NOT_FOUND;
}

// Virus scanners and indexers open new files for a moment, and may let nobody else in meanwhile.
template <class Attempt>
bool despite_scanners(const Attempt& attempt) {
  for (DWORD pause = 1; !attempt(); pause *= 2) {
    if (GetLastError() != ERROR_SHARING_VIOLATION || pause > 1000) return false;
    Sleep(pause);
  }
  return true;
}

std::string words_for(DWORD error);
// For a call that has just failed: "cannot ACTION PATH", the system's words, and the nearest errno.
[[noreturn]] void fail_for_last_error(const char* action, const std::string& path);

}  // namespace truenear::os
