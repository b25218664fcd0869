#include "module/compile.hpp"

#include <algorithm>
#include <array>
#include <functional>

#include "base/environment.hpp"
#include "base/failure.hpp"
#include "module/compiler.hpp"

namespace truenear::module {
namespace {

struct Choice {
  std::string_view name;
  Kind kind;
  bool takes_several_architectures;
  std::unique_ptr<Compiler> (*open)();
};

// Quickest first, but for hipRTC, whose LLVM may clash with another in the process.
constexpr std::array<Choice, 4> kChoices{{
    {"nvrtc", Kind::kCuda, false, open_nvrtc},
    {"nvcc", Kind::kCuda, true, open_nvcc},
    {"hipcc", Kind::kHip, true, open_hipcc},
    {"hiprtc", Kind::kHip, false, open_hiprtc},
}};

std::string_view checked_compiler(std::string_view given, Kind kind) {
  const std::string_view name =
      given.empty() ? core::environment_variable("TRUENEAR_COMPILER") : given;
  if (name.empty() || name == "auto") return "auto";
  if (name == "none") return name;
  const auto* choice = std::ranges::find(kChoices, name, &Choice::name);
  if (choice == kChoices.end()) {
    core::fail_input("there is no compiler '", name,
                     "'; choose from: auto, none, nvrtc, nvcc, hiprtc, hipcc");
  }
  if (choice->kind == kind) return name;
  if (given.empty()) return "auto";  // the variable is about the other vendor
  core::fail_input(name, " does not compile for ", kind_name(kind));
}

Image with_code(Image image, const Compiler& compiler, Architectures architectures) {
  image.code = compiler.compile(image.code, architectures);
  if (image.code.empty()) core::fail(TN_ERROR_BACKEND, "it produced no code");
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

// Tries each compiler that is present, on the architectures that `select` picks for it.
Compiled first_success(const Image& source, std::string_view compiler, bool several,
                       const std::function<Architectures(const Compiler&)>& select) {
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
    std::unique_ptr<Compiler> opened;
    Architectures architectures;
    try {
      opened = choice.open();
      architectures = select(*opened);
      return {with_code(source, *opened, architectures), ""};
    } catch (const core::Failure& failure) {
      const std::string targets =
          architectures.empty() ? "" : " (for " + join(architectures, ", ") + ")";
      (opened ? failed : absent)
          .push_back(core::concat(choice.name, ": ", failure.what(), targets));
    }
  }
  if (!failed.empty()) core::fail(TN_ERROR_BACKEND, "compiling failed. ", join(failed, "; "));
  return {std::nullopt,
          core::concat("no compiler was found (", join(absent, "; "), "); to get one, install ",
                       source.kind == Kind::kCuda ? "the CUDA toolkit" : "ROCm's HIP compiler")};
}

}  // namespace

Compiled compile(const Image& source, const Architectures& architectures,
                 std::string_view compiler) {
  return first_success(source, compiler, architectures.size() != 1, [&](const Compiler& opened) {
    if (!architectures.empty()) return architectures;
    Architectures common = common_architectures(source.kind);
    std::erase_if(common, [&](const std::string& name) { return !opened.knows(name); });
    if (common.empty()) core::fail(TN_ERROR_BACKEND, "it compiles for no common architecture");
    return common;
  });
}

Compiled compile_for_device(const Image& source, const std::string& architecture) {
  return first_success(source, "", false, [&](const Compiler& opened) -> Architectures {
    if (source.kind != Kind::kCuda || opened.knows(architecture)) return {architecture};
    for (uint32_t older = compute_capability(architecture); older > 0; --older) {
      const std::string ptx = core::concat("compute_", older);
      if (opened.knows(ptx)) return {ptx};
    }
    core::fail(TN_ERROR_BACKEND, "it no longer compiles for ", architecture);
  });
}

}  // namespace truenear::module
