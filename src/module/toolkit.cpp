#include "module/toolkit.hpp"

#include <charconv>

#include "base/failure.hpp"

namespace truenear::module {
namespace {

std::string dotted(int version) { return core::concat(version / 1000, ".", version % 1000 / 10); }

// From NVIDIA's table of minor version compatibility; null for a toolkit that is not in it.
const char* first_driver_of(int major) {
  return major == 11 ? "450" : major == 12 ? "525" : major == 13 ? "580" : nullptr;
}

}  // namespace

int toolkit_in(std::string_view text) {
  constexpr std::string_view kWord = "release ";
  const char* const end = text.data() + text.size();
  for (size_t place = 0; (place = text.find(kWord, place)) != std::string_view::npos;) {
    place += kWord.size();
    uint8_t major = 0;
    uint8_t minor = 0;
    const auto [dot, error] = std::from_chars(text.data() + place, end, major);
    if (error != std::errc() || dot == end || *dot != '.') continue;
    if (std::from_chars(dot + 1, end, minor).ec == std::errc()) return 1000 * major + 10 * minor;
  }
  return 0;
}

// Machine code runs on every driver of its major version, but a driver compiles no PTX that is
// newer than itself.
std::string driver_needed(int toolkit, Format format, int driver) {
  const bool is_ptx = format == Format::kPtx;
  const int least = is_ptx ? toolkit : toolkit / 1000 * 1000;
  if (driver == 0 || driver >= least) return "";
  const char* number = is_ptx ? nullptr : first_driver_of(toolkit / 1000);
  return core::concat(is_ptx ? "PTX" : "code", " from CUDA ", dotted(toolkit), " needs ",
                      number != nullptr ? core::concat("NVIDIA driver ", number)
                                        : "a driver for CUDA " + dotted(least),
                      " or later, and this driver is for CUDA ", dotted(driver));
}

}  // namespace truenear::module
