#include "drivers/simulator/code_formats.hpp"

#include <elf.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <string_view>

namespace truenear::simulator {
namespace {

constexpr std::string_view kFatbinMagic = "\x50\xED\x55\xBA";

template <class Value>
Value read(const char* place) {
  Value value{};
  std::memcpy(&value, place, sizeof(value));
  return value;
}

bool starts_with(const char* code, std::string_view magic) {
  return std::strncmp(code, magic.data(), magic.size()) == 0;
}

// PTX is compiled for any later device; machine code runs only within its major version.
bool runs_on(unsigned long device, unsigned long made_for, bool is_ptx) {
  return made_for <= device && (is_ptx || made_for / 10 == device / 10);
}

bool fatbin_fits(const char* code, unsigned long device) {
  const char* entry = code + read<uint16_t>(code + 6);
  const char* end = entry + read<uint64_t>(code + 8);
  for (; entry < end; entry += read<uint32_t>(entry + 4) + read<uint64_t>(entry + 8)) {
    if (runs_on(device, read<uint32_t>(entry + 28), read<uint16_t>(entry) == 1)) return true;
  }
  return false;
}

// A bundle is a count, then for each entry its offset, its size and a name that ends in its target.
bool bundle_fits(const char* table, const std::string& target) {
  const char* entry = table + sizeof(uint64_t);
  for (auto count = read<uint64_t>(table); count != 0; --count) {
    const std::string_view name(entry + 24, read<uint64_t>(entry + 16));
    if (name.substr(0, name.find(':')).ends_with("-" + target)) return true;
    entry += 24 + name.size();
  }
  return false;
}

}  // namespace

bool cuda_code_fits(const char* code, const std::string& target) {
  const unsigned long device = std::stoul(target.substr(3));
  if (starts_with(code, kFatbinMagic)) return fatbin_fits(code, device);
  if (starts_with(code, ELFMAG)) {
    const auto header = read<Elf64_Ehdr>(code);
    const unsigned shift = header.e_ident[EI_ABIVERSION] >= 8 ? 8 : 0;
    return runs_on(device, header.e_flags >> shift & 0xFFU, false);
  }
  constexpr std::string_view kDirective = ".target sm_";
  const size_t place = std::string_view(code).find(kDirective);
  return place != std::string_view::npos &&
         runs_on(device, std::stoul(code + place + kDirective.size()), true);
}

int cuda_toolkit_of(const char* code) {
  const size_t size = starts_with(code, kFatbinMagic) ? read<uint64_t>(code + 8)
                      : starts_with(code, ELFMAG)     ? read<Elf64_Ehdr>(code).e_shoff
                                                      : std::strlen(code);
  constexpr std::string_view kNote = "Cuda compilation tools, release ";
  const size_t place = std::string_view(code, size).find(kNote);
  if (place == std::string_view::npos) return 0;
  char* dot = nullptr;
  const long major = std::strtol(code + place + kNote.size(), &dot, 10);
  return static_cast<int>(1000 * major + 10 * std::strtol(dot + 1, nullptr, 10));
}

int least_cuda_driver(const char* code) {
  const bool is_ptx = !starts_with(code, kFatbinMagic) && !starts_with(code, ELFMAG);
  return is_ptx ? cuda_toolkit_of(code) : cuda_toolkit_of(code) / 1000 * 1000;
}

bool hip_code_fits(const char* code, const std::string& target) {
  constexpr std::string_view kBundleMagic = "__CLANG_OFFLOAD_BUNDLE__";
  if (starts_with(code, kBundleMagic)) return bundle_fits(code + kBundleMagic.size(), target);
  // A code object names its target in a note, which comes before the section table.
  return starts_with(code, ELFMAG) &&
         std::string_view(code, read<Elf64_Ehdr>(code).e_shoff).find("amdhsa--" + target) !=
             std::string_view::npos;
}

}  // namespace truenear::simulator
