#ifndef TRUENEAR_CPP_PLATFORM_POSIX_HPP
#define TRUENEAR_CPP_PLATFORM_POSIX_HPP

#include <dlfcn.h>
#include <sys/stat.h>
#include <unistd.h>
#if defined(__linux__)
#include <sys/auxv.h>
#endif

#include <cinttypes>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "../../truenear.h"
#include "common.hpp"

TRUENEAR_NAMESPACE_BEGIN
namespace platform {
TRUENEAR_HIDDEN_BEGIN

inline constexpr char kListSeparator = ':';

inline std::vector<std::string> library_names() {
  char versioned[32];
#if defined(__APPLE__)
  std::snprintf(versioned, sizeof versioned, "libtruenear.%d.dylib", TN_ABI_MAJOR);
  return {versioned, "libtruenear.dylib"};
#else
  std::snprintf(versioned, sizeof versioned, "libtruenear.so.%d", TN_ABI_MAJOR);
  return {versioned, "libtruenear.so"};
#endif
}

inline bool is_privileged() {
#if defined(__linux__)
  return getauxval(AT_SECURE) != 0;
#else
  return issetugid() != 0;
#endif
}

inline std::string variable(const char* name) {
  const char* value = is_privileged() ? nullptr : std::getenv(name);
  return value != nullptr ? value : "";
}

inline bool is_absolute(const std::string& path) { return path.starts_with('/'); }

inline bool exists(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0;
}

// Anyone can make a hard link to a set-uid program in a folder of their own, so such a program
// uses a folder only if nobody but root and its owner can alter it or the way to it.
inline bool is_trusted(const std::string& folder) {
  if (!is_privileged()) return true;
  const std::vector<std::string> steps = split(folder, '/');
  std::string path;
  for (const std::string& step : steps) {
    path.append("/").append(step);
    struct stat status {};
    if (lstat(path.c_str(), &status) != 0 || !S_ISDIR(status.st_mode)) return false;
    const bool is_owners = status.st_uid == geteuid() && status.st_uid != getuid();
    if (status.st_uid != 0 && !is_owners) return false;
    const bool guards_next_step = (status.st_mode & S_ISVTX) != 0 && &step != &steps.back();
    if ((status.st_mode & (S_IWGRP | S_IWOTH)) != 0 && !guards_next_step) return false;
  }
  return true;
}

#if defined(__linux__)
// dladdr gives the name that a module was loaded by, which may be relative to an earlier working
// directory, and for a program it gives argv[0]. The kernel knows the real path.
inline std::string module_file() {
  std::FILE* maps = std::fopen("/proc/self/maps", "re");
  if (maps == nullptr) return {};
  const auto here = reinterpret_cast<std::uintptr_t>(&module_file);
  std::uintptr_t first = 0;
  std::uintptr_t last = 0;
  char rest[4352];  // PATH_MAX and the columns before the path
  bool found = false;
  while (!found &&
         std::fscanf(maps, "%" SCNxPTR "-%" SCNxPTR "%4351[^\n]", &first, &last, rest) == 3) {
    found = first <= here && here < last;
  }
  std::fclose(maps);
  const std::string line = found ? rest : "";
  const std::size_t path = line.find('/');
  return path != std::string::npos ? line.substr(path) : "";
}
#else
inline std::string module_file() {
  Dl_info info{};
  if (dladdr(reinterpret_cast<void*>(&module_file), &info) == 0) return {};
  return info.dli_fname != nullptr && is_absolute(info.dli_fname) ? info.dli_fname : "";
}
#endif

#if defined(__GLIBC__)
// Where glibc would look on behalf of this module, apart from its cache. It lists an empty entry
// of LD_LIBRARY_PATH or of a run path as ".".
inline std::vector<std::string> system_folders() {
  Dl_info info{};
  void* module = nullptr;
  Dl_serinfo size{};
  if (dladdr1(reinterpret_cast<void*>(&system_folders), &info, &module, RTLD_DL_LINKMAP) == 0 ||
      dlinfo(module, RTLD_DI_SERINFOSIZE, &size) != 0) {
    return {};
  }
  std::vector<Dl_serinfo> buffer(size.dls_size / sizeof size + 1, size);
  if (dlinfo(module, RTLD_DI_SERINFO, buffer.data()) != 0) return {};
  const Dl_serpath* paths = buffer.front().dls_serpath;
  std::vector<std::string> folders;
  for (unsigned i = 0; i < size.dls_cnt; ++i) folders.emplace_back(paths[i].dls_name);
  return folders;
}

inline std::vector<std::string> substitutes_for_system_loader() {
  std::vector<std::string> folders = system_folders();
  if (!folders.empty() && std::all_of(folders.begin(), folders.end(), is_absolute)) return {};
  // The usual places that only the cache knows.
  folders.insert(folders.end(), {"/usr/local/lib", "/usr/local/lib64"});
  return folders;
}
#else
// dyld tries the working directory for every bare name, and musl cannot be asked where it looks.
inline std::vector<std::string> substitutes_for_system_loader() {
#if defined(__APPLE__)
  const std::string list = variable("DYLD_LIBRARY_PATH") + ":/opt/homebrew/lib";
#else
  const std::string list = variable("LD_LIBRARY_PATH") + ":/lib";
#endif
  return split(list + ":/usr/local/lib:/usr/lib", kListSeparator);
}
#endif

inline Opened open(const std::string& file) {
  void* handle = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  const char* error = handle == nullptr ? dlerror() : nullptr;
  return {handle, file, error != nullptr ? error : ""};
}

inline Symbol find_symbol(void* handle, const char* name) {
  return reinterpret_cast<Symbol>(dlsym(handle, name));
}

inline void close(void* handle) { dlclose(handle); }

TRUENEAR_HIDDEN_END
}  // namespace platform
TRUENEAR_NAMESPACE_END

#endif
