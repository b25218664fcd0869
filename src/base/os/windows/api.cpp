#include "base/os/windows/api.hpp"

#include <array>
#include <cstring>

#include "base/file_failure.hpp"

namespace truenear::os {
namespace {

constexpr std::wstring_view kLongPrefix = LR"(\\?\)";
constexpr std::wstring_view kLongSharePrefix = LR"(\\?\UNC\)";

int errno_for(DWORD error) {
  if (is_missing(error)) return ENOENT;
  switch (error) {
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS:
      return EEXIST;
    case ERROR_ACCESS_DENIED:
    case ERROR_SHARING_VIOLATION:
      return EACCES;
    case ERROR_WRITE_PROTECT:
      return EROFS;
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL:
      return ENOSPC;
    case ERROR_INVALID_NAME:
      return EINVAL;
    default:
      return EIO;
  }
}

}  // namespace

void CloseWith::operator()(HANDLE handle) const noexcept {
  const DWORD error = GetLastError();
  CloseHandle(handle);
  SetLastError(error);
}

// No character takes more UTF-16 units than bytes, or more than three bytes for each unit.
std::wstring wide(std::string_view text) {
  std::wstring units(text.size(), L'\0');
  const auto size = static_cast<int>(text.size());
  units.resize(static_cast<size_t>(
      MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text.data(), size, units.data(), size)));
  if (units.empty() && !text.empty()) core::fail_input("'", text, "' is not UTF-8");
  return units;
}

std::string narrow(std::wstring_view text) {
  std::string bytes(3 * text.size(), '\0');
  const auto size = static_cast<int>(text.size());
  bytes.resize(static_cast<size_t>(WideCharToMultiByte(CP_UTF8, 0, text.data(), size, bytes.data(),
                                                       3 * size, nullptr, nullptr)));
  return bytes;
}

std::wstring long_path(std::string_view path) {
  const std::wstring given = wide(path);
  std::wstring full = text_from([&](wchar_t* buffer, DWORD size) {
    return GetFullPathNameW(given.c_str(), size, buffer, nullptr);
  });
  if (full.empty() || full.starts_with(kLongPrefix) || full.starts_with(LR"(\\.\)")) return full;
  return full.starts_with(LR"(\\)") ? full.replace(0, 2, kLongSharePrefix)
                                    : full.insert(0, kLongPrefix);
}

std::string without_long_prefix(std::wstring_view path) {
  if (path.starts_with(kLongSharePrefix))
    return R"(\\)" + narrow(path.substr(kLongSharePrefix.size()));
  const bool has_drive = path.starts_with(kLongPrefix) && path.find(L':') == kLongPrefix.size() + 1;
  return narrow(has_drive ? path.substr(kLongPrefix.size()) : path);
}

FixedPath::FixedPath(std::string_view path) {
  if (!path.starts_with(R"(\\)")) {
    append(kLongPrefix);
  } else if (!path.starts_with(R"(\\?\)")) {
    append(kLongSharePrefix);
    path.remove_prefix(2);
  }
  size_ += static_cast<size_t>(
      MultiByteToWideChar(CP_UTF8, 0, path.data(), static_cast<int>(path.size()),
                          &units_[kStart + size_], static_cast<int>(kMostUnits - size_)));
}

void FixedPath::append(std::wstring_view text) {
  size_ += text.copy(&units_[kStart + size_], kMostUnits - size_);
  units_[kStart + size_] = 0;
}

void FixedPath::set_file_name(std::wstring_view name) {
  size_ = std::wstring_view(c_str(), size_).rfind(L'\\') + 1;
  append(name);
}

bool FixedPath::give_to(HANDLE file, DWORD flags) {
  constexpr auto kRenameWithFlags = static_cast<FILE_INFO_BY_HANDLE_CLASS>(22);
  FILE_RENAME_INFO request{};
  request.FileNameLength = static_cast<DWORD>(size_ * sizeof(wchar_t));
  // The flags share their place with the first field, and older headers have no name for them.
  std::memcpy(&request, &flags, sizeof(flags));
  std::memcpy(units_.data(), &request, kStart * sizeof(wchar_t));
  return SetFileInformationByHandle(
             file, flags != 0 ? kRenameWithFlags : FileRenameInfo, units_.data(),
             static_cast<DWORD>(sizeof(request)) + request.FileNameLength) != 0;
}

Handle open_handle(const wchar_t* path, DWORD access, DWORD disposition, DWORD flags,
                   SECURITY_ATTRIBUTES* security) {
  constexpr DWORD kShareAll = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
  Handle handle;
  despite_scanners([&] {
    handle = own(CreateFileW(path, access, kShareAll, security, disposition, flags, nullptr));
    return handle != nullptr;
  });
  return handle;
}

std::string words_for(DWORD error) {
  std::array<wchar_t, 512> buffer{};
  const DWORD length = FormatMessageW(
      FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK,
      nullptr, error, 0, buffer.data(), static_cast<DWORD>(buffer.size()), nullptr);
  std::string words = narrow({buffer.data(), length});
  words.resize(words.find_last_not_of(". \r\n") + 1);
  return core::concat(words, words.empty() ? "" : " ", "(error ", error, ")");
}

void fail_for_last_error(const char* action, const std::string& path) {
  const DWORD error = GetLastError();
  core::fail_file(errno_for(error), "cannot ", action, " ", path, ": ", words_for(error));
}

}  // namespace truenear::os
