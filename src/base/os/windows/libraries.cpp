#include "base/os/libraries.hpp"

#include <algorithm>

#include "base/failure.hpp"
#include "base/os/paths.hpp"
#include "base/os/windows/api.hpp"

namespace truenear::os {
namespace {

// What the library needs may lie beside it. Neither is looked for in the working directory.
HMODULE load(const std::string& file) {
  std::wstring path = wide(file);
  std::ranges::replace(path, L'/', L'\\');
  // A broken file would otherwise put up a dialog, and wait for a click.
  DWORD mode = 0;
  SetThreadErrorMode(SEM_FAILCRITICALERRORS, &mode);
  HMODULE library = LoadLibraryExW(path.c_str(), nullptr,
                                   LOAD_LIBRARY_SEARCH_DEFAULT_DIRS |
                                       (is_absolute(file) ? LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR : 0));
  const DWORD error = GetLastError();
  SetThreadErrorMode(mode, nullptr);
  SetLastError(error);
  return library;
}

// Toolkits and conda put their libraries on PATH, whose relative entries are passed over.
std::string find_on_path(const std::string& name) {
  for (const std::string& folder : folders_in("PATH")) {
    std::string file = core::concat(folder, "\\", name);
    if (is_absolute(folder) && exists(file)) return file;
  }
  return "";
}

}  // namespace

void* open_library(const std::string& file) {
  if (HMODULE library = load(file)) return library;
  const DWORD error = GetLastError();
  if (const std::string found = is_absolute(file) ? "" : find_on_path(file); !found.empty())
    return open_library(found);
  const bool lacks_another = error == ERROR_MOD_NOT_FOUND && is_absolute(file) && exists(file);
  core::fail(TN_ERROR_BACKEND, file, ": ",
             lacks_another ? "a library that it needs is missing" : words_for(error));
}

void* find_symbol(void* library, const char* symbol) {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(library), symbol));
}

bool is_loaded(const std::string& name) { return GetModuleHandleW(wide(name).c_str()) != nullptr; }

std::string file_holding(const void* address) {
  HMODULE module = nullptr;
  if (GetModuleHandleExW(
          GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
          static_cast<const wchar_t*>(address), &module) == 0) {
    return "";
  }
  return without_long_prefix(text_from(
      [&](wchar_t* buffer, DWORD size) { return GetModuleFileNameW(module, buffer, size); }));
}

}  // namespace truenear::os
