#include "module/compile.hpp"

#include <algorithm>
#include <array>
#include <functional>

#include "base/failure.hpp"
#include "base/os/process.hpp"
#include "base/strings.hpp"
#include "module/compiler.hpp"
#include "module/toolkit.hpp"

namespace truenear::module {
namespace {

struct Choice {
  std::string_view name;
  Kind kind;
  bool takes_several_architectures;
  Compilers (*open)();
};

// Quickest first, but for hipRTC, whose LLVM may clash with another in the process.
constexpr std::array<Choice, 4> kChoices{{
    {"nvrtc", Kind::kCuda, false, open_nvrtc},
    {"nvcc", Kind::kCuda, true, open_nvcc},
    {"hipcc", Kind::kHip, true, open_hipcc},
    {"hiprtc", Kind::kHip, false, open_hiprtc},
}};

std::string_view checked_compiler(std::string_view given, Kind kind) {
  const std::string name =
      given.empty() ? os::environment_variable("TRUENEAR_COMPILER") : std::string(given);
  if (name.empty() || name == "auto") return "auto";
  if (name == "none") return "none";
  const auto choice = std::ranges::find(kChoices, name, &Choice::name);
  if (choice == kChoices.end()) {
    core::fail_input("there is no compiler '", name,
                     "'; choose from: auto, none, nvrtc, nvcc, hiprtc, hipcc");
  }
  if (choice->kind == kind) return choice->name;
  if (given.empty()) return "auto";  // the variable is about the other vendor
  core::fail_input(name, " does not compile for ", kind_name(kind));
}

Image with_code(Image image, const Compiler& compiler, Architectures architectures) {
  try {
    image.code = compiler.compile(image.code, architectures);
    if (image.code.empty()) core::fail(TN_ERROR_BACKEND, "it produced no code");
  } catch (const core::Failure& failure) {
    core::fail(TN_ERROR_BACKEND, failure.what(), " (for ", core::join(architectures, ", "), ")");
  }
  image.format = format_for(image.kind, architectures);
  if (image.kind == Kind::kCuda) {
    const uint32_t newest =
        compute_capability(std::ranges::max(architectures, {}, compute_capability));
    std::erase_if(image.functions,
                  [&](const Function& function) { return function.least_architecture > newest; });
  }
  image.targets = std::move(architectures);
  return image;
}

Architectures fitting_architecture(const Compiler& compiler, Kind kind, const std::string& device) {
  if (kind != Kind::kCuda || compiler.knows(device)) return {device};
  for (uint32_t older = compute_capability(device); older > 0; --older) {
    const std::string ptx = core::concat("compute_", older);
    if (compiler.knows(ptx)) return {ptx};
  }
  core::fail(TN_ERROR_BACKEND, "it no longer compiles for ", device);
}

// Calls attempt(name, compiler) on each compiler that is present, until one does not fail.
Compiled first_success(const Image& source, std::string_view compiler, bool several,
                       const std::function<Image(std::string_view, const Compiler&)>& attempt) {
  const std::string_view wanted = checked_compiler(compiler, source.kind);
  if (source.kind == Kind::kOpenCl) return {source, ""};
  if (wanted == "none") return {std::nullopt, "the compiler is set to 'none'"};
  std::vector<std::string> absent;
  std::vector<std::string> failed;
  for (const Choice& choice : kChoices) {
    if (choice.kind != source.kind || (wanted != "auto" && wanted != choice.name)) continue;
    if (several && !choice.takes_several_architectures) {
      absent.push_back(core::concat(choice.name, ": it takes one named architecture at a time"));
      continue;
    }
    Compilers releases;
    try {
      releases = choice.open();
    } catch (const core::Failure& failure) {
      absent.push_back(core::concat(choice.name, ": ", failure.what()));
    }
    for (const std::unique_ptr<Compiler>& release : releases) {
      try {
        return {attempt(choice.name, *release), ""};
      } catch (const core::Failure& failure) {
        if (failure.status() == TN_ERROR_MEMORY) throw;
        failed.push_back(core::concat(choice.name,
                                      releases.size() > 1 ? " " + release->version() : "", ": ",
                                      failure.what()));
      }
    }
  }
  if (!failed.empty()) core::fail(TN_ERROR_BACKEND, "compiling failed. ", core::join(failed, "; "));
  return {
      std::nullopt,
      core::concat("no compiler was found (", core::join(absent, "; "), "); to get one, install ",
                   source.kind == Kind::kCuda ? "the CUDA toolkit" : "ROCm's HIP compiler")};
}

}  // namespace

Compiled compile(const Image& source, const Architectures& architectures,
                 std::string_view compiler) {
  const auto attempt = [&](std::string_view /*name*/, const Compiler& opened) {
    if (!architectures.empty()) return with_code(source, opened, architectures);
    Architectures common = common_architectures(source.kind);
    std::erase_if(common, [&](const std::string& name) { return !opened.knows(name); });
    if (common.empty()) core::fail(TN_ERROR_BACKEND, "it compiles for no common architecture");
    return with_code(source, opened, common);
  };
  return first_success(source, compiler, architectures.size() != 1, attempt);
}

Compiled compile_for_device(const Image& source, const DeviceTarget& device,
                            const TakeOffer& take) {
  return first_success(source, "", false, [&](std::string_view name, const Compiler& opened) {
    const Architectures fitting = fitting_architecture(opened, source.kind, device.architecture);
    const std::string version = opened.version();
    const std::string need =
        driver_needed(toolkit_in(version), format_for(source.kind, fitting), device.driver_version);
    if (!need.empty()) core::fail(TN_ERROR_BACKEND, need);
    return take(core::concat(name, " ", version),
                [&] { return with_code(source, opened, fitting); });
  });
}

}  // namespace truenear::module
