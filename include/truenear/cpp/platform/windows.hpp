#ifndef TRUENEAR_CPP_PLATFORM_WINDOWS_HPP
#define TRUENEAR_CPP_PLATFORM_WINDOWS_HPP

#include <cstdint>
#include <filesystem>
#include <string>
#include <system_error>
#include <vector>

#include "common.hpp"

// Declared as <windows.h> declares them, so that its macros (min, max, near) stay out of the user's
// code.
struct HINSTANCE__;
extern "C" {
__declspec(dllimport) HINSTANCE__* __stdcall LoadLibraryExW(const wchar_t*, void*, unsigned long);
__declspec(dllimport) int __stdcall FreeLibrary(HINSTANCE__*);
__declspec(dllimport) std::intptr_t(__stdcall* __stdcall GetProcAddress(HINSTANCE__*,
                                                                        const char*))();
__declspec(dllimport) int __stdcall GetModuleHandleExW(unsigned long, const wchar_t*,
                                                       HINSTANCE__**);
__declspec(dllimport) unsigned long __stdcall GetModuleFileNameW(HINSTANCE__*, wchar_t*,
                                                                 unsigned long);
__declspec(dllimport) unsigned long __stdcall GetEnvironmentVariableW(const wchar_t*, wchar_t*,
                                                                      unsigned long);
__declspec(dllimport) unsigned long __stdcall GetLastError();
}

TRUENEAR_NAMESPACE_BEGIN
namespace platform {

inline constexpr char kListSeparator = ';';
inline constexpr unsigned long kLongestText = 32768;  // of a path, and of a variable

// The loader's paths are UTF-8 with forward slashes.
inline std::filesystem::path to_native(const std::string& path) {
  return std::filesystem::path(std::u8string(path.begin(), path.end())).make_preferred();
}

inline std::string from_native(std::wstring buffer, unsigned long length) {
  buffer.resize(length < buffer.size() ? length : 0);
  const std::u8string utf8 = std::filesystem::path(buffer).u8string();
  std::string text(utf8.begin(), utf8.end());
  std::replace(text.begin(), text.end(), '\\', '/');
  return text;
}

inline std::vector<std::string> library_names() { return {"truenear.dll", "libtruenear.dll"}; }

inline std::string variable(const char* name) {
  std::wstring value(kLongestText, L'\0');
  const auto length = GetEnvironmentVariableW(to_native(name).c_str(), value.data(), kLongestText);
  return from_native(value, length);
}

inline std::string module_file() {
  constexpr unsigned long kFromAddress = 0x4;
  constexpr unsigned long kUnchangedReferenceCount = 0x2;
  static const wchar_t here = 0;
  HINSTANCE__* module = nullptr;
  if (GetModuleHandleExW(kFromAddress | kUnchangedReferenceCount, &here, &module) == 0) return {};
  std::wstring path(kLongestText, L'\0');
  const auto length = GetModuleFileNameW(module, path.data(), kLongestText);
  return from_native(path, length);
}

inline bool is_absolute(const std::string& path) {
  return path.starts_with("//") || to_native(path).is_absolute();
}

inline bool exists(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::exists(to_native(path), ignored);
}

// Windows has no set-uid programs.
inline bool is_trusted(const std::string& /*folder*/) { return true; }

// The flags in open() leave out the working directory and PATH.
inline std::vector<std::string> substitutes_for_system_loader() { return {}; }

inline Opened open(const std::string& file) {
  constexpr unsigned long kSearchDefaultFolders = 0x1000;
  constexpr unsigned long kSearchItsOwnFolder = 0x100;
  const unsigned long flags = kSearchDefaultFolders | (is_absolute(file) ? kSearchItsOwnFolder : 0);
  const std::filesystem::path path = to_native(file);
  if (void* handle = LoadLibraryExW(path.c_str(), nullptr, flags)) return {handle, file, ""};
  const auto error = static_cast<int>(GetLastError());
  return {nullptr, file, std::system_category().message(error)};
}

inline Symbol find_symbol(void* handle, const char* name) {
  return reinterpret_cast<Symbol>(GetProcAddress(static_cast<HINSTANCE__*>(handle), name));
}

inline void close(void* handle) { FreeLibrary(static_cast<HINSTANCE__*>(handle)); }

}  // namespace platform
TRUENEAR_NAMESPACE_END

#endif
