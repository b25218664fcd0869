// NVRTC and hipRTC, so that the tests also run where the build could only ship source. Their output
// holds no more than the simulated loaders read: its target and its toolkit.
#include <elf.h>

#include <algorithm>
#include <cstring>
#include <span>
#include <string_view>

#include "drivers/simulator/machine.hpp"

namespace truenear::simulator {
namespace {

#ifdef SIMULATE_NVRTC13
constexpr int kMajor = 13;
constexpr int kMinor = 0;
constexpr std::array kCapabilities{75, 90};
#else
constexpr int kMajor = 12;
constexpr int kMinor = 4;
constexpr std::array kCapabilities{61, 70, 75, 90};
#endif
constexpr std::array<std::string_view, 3> kProcessors{"gfx803", "gfx90a", "gfx1030"};
constexpr int kInvalidOption = 5;

std::string elf_file(uint32_t flags, const std::string& note) {
  Elf64_Ehdr header{};
  std::memcpy(header.e_ident, ELFMAG, SELFMAG);
  header.e_flags = flags;
  header.e_shoff = sizeof(header) + note.size();
  return std::string(reinterpret_cast<const char*>(&header), sizeof(header)) + note;
}

// Empty for a target that is not known.
std::string code_for(const std::string& target) {
  const std::string note = "// Cuda compilation tools, release " + std::to_string(kMajor) + "." +
                           std::to_string(kMinor) + "\n";
  for (const int capability : kCapabilities) {
    const std::string number = std::to_string(capability);
    if (target == "sm_" + number) return elf_file(static_cast<uint32_t>(capability), note);
    if (target == "compute_" + number) return (".target sm_" + number + "\n").append(note);
  }
  return std::ranges::count(kProcessors, target) != 0 ? elf_file(0, "amdhsa--" + target) : "";
}

int compile(std::string& code, std::span<const char* const> options) {
  constexpr std::string_view kOption = "--gpu-architecture=";
  for (const std::string_view option : options) {
    if (option.starts_with(kOption)) code = code_for(std::string(option.substr(kOption.size())));
  }
  return code.empty() ? kInvalidOption : 0;
}

}  // namespace

#define SIMULATED_GETTER(name, text)                                       \
  SIMULATED int name##Size(const std::string* code, size_t* size) {        \
    *size = code != nullptr ? std::string_view(text).size() : 0;           \
    return 0;                                                              \
  }                                                                        \
  SIMULATED int name(const std::string* code, char* bytes) {               \
    if (code != nullptr) std::ranges::copy(std::string_view(text), bytes); \
    return 0;                                                              \
  }

#define SIMULATED_COMPILER(prefix)                                                           \
  SIMULATED const char* prefix##GetErrorString(int) { return "an invalid option"; }          \
  SIMULATED int prefix##Version(int* major, int* minor) {                                    \
    *major = kMajor;                                                                         \
    *minor = kMinor;                                                                         \
    return 0;                                                                                \
  }                                                                                          \
  SIMULATED int prefix##CreateProgram(std::string** code, const char*, const char*, int,     \
                                      const char**, const char**) {                          \
    *code = new std::string;                                                                 \
    return 0;                                                                                \
  }                                                                                          \
  SIMULATED int prefix##DestroyProgram(std::string** code) {                                 \
    delete *code;                                                                            \
    return 0;                                                                                \
  }                                                                                          \
  SIMULATED int prefix##CompileProgram(std::string* code, int count, const char** options) { \
    return compile(*code, {options, static_cast<size_t>(count)});                            \
  }                                                                                          \
  SIMULATED_GETTER(prefix##GetProgramLog, "the target is unknown")

SIMULATED_COMPILER(nvrtc)
SIMULATED_GETTER(nvrtcGetCUBIN, *code)
SIMULATED_GETTER(nvrtcGetPTX, *code)
SIMULATED int nvrtcGetNumSupportedArchs(int* count) {
  *count = kCapabilities.size();
  return 0;
}
SIMULATED int nvrtcGetSupportedArchs(int* capabilities) {
  std::ranges::copy(kCapabilities, capabilities);
  return 0;
}

SIMULATED_COMPILER(hiprtc)
SIMULATED_GETTER(hiprtcGetCode, *code)

}  // namespace truenear::simulator
