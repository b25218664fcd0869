#include "base/os/libraries.hpp"

#include <dlfcn.h>

#if defined(__linux__)
#include <link.h>
#include <sys/auxv.h>
#endif

#include <cstring>
#include <filesystem>
#include <fstream>

#include "base/failure.hpp"
#include "base/os/posix/privilege.hpp"

namespace truenear::os {
namespace {

// The loader maps what the headers promise, and dies of SIGBUS if the file ends sooner.
bool is_cut_short([[maybe_unused]] const std::string& path) {
#if defined(__linux__)
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  const auto size = static_cast<uint64_t>(file.tellg());
  ElfW(Ehdr) header{};
  file.seekg(0).read(reinterpret_cast<char*>(&header), sizeof(header));
  if (!file || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) return false;
  if (header.e_phentsize != sizeof(ElfW(Phdr))) return false;
  file.seekg(static_cast<std::streamoff>(header.e_phoff));
  for (size_t index = 0; index < header.e_phnum; ++index) {
    ElfW(Phdr) part{};
    if (!file.read(reinterpret_cast<char*>(&part), sizeof(part))) return true;
    if (part.p_type == PT_LOAD && (part.p_filesz > size || part.p_offset > size - part.p_filesz)) {
      return true;
    }
  }
#endif
  return false;
}

}  // namespace

void* open_library(const std::string& file) {
  if (file.starts_with('/') && is_cut_short(file))
    core::fail(TN_ERROR_BACKEND, file, ": the file is cut short");
  void* handle = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle != nullptr) return handle;
  const char* words = dlerror();
  std::string reason = words != nullptr ? words : file;
  // musl and macOS put words of their own before the name.
  for (const std::string_view start : {"Error loading shared library ", "dlopen("}) {
    if (reason.starts_with(core::concat(start, file)))
      reason.replace(0, reason.find(": ", start.size() + file.size()), file);
  }
  core::fail(TN_ERROR_BACKEND, reason);
}

void* find_symbol(void* library, const char* symbol) { return dlsym(library, symbol); }

bool is_loaded(const std::string& name) {
  void* handle = dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (handle != nullptr) dlclose(handle);
  return handle != nullptr;
}

std::string file_holding(const void* address) {
  Dl_info info{};
  const bool is_known = dladdr(address, &info) != 0 && info.dli_fname != nullptr;
#if defined(__linux__)
  // For the program itself the loader gives argv[0]. Anyone can make a hard link to a set-uid
  // program in a folder of their own, so where that one lies is not to be trusted.
  Dl_info program{};
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  dladdr(reinterpret_cast<const void*>(getauxval(AT_PHDR)), &program);
  if (info.dli_fbase == program.dli_fbase) {
    std::error_code ignored;
    return is_privileged() ? "" : std::filesystem::read_symlink("/proc/self/exe", ignored).string();
  }
#endif
  return is_known && std::strchr(info.dli_fname, '/') != nullptr ? info.dli_fname : "";
}

}  // namespace truenear::os
