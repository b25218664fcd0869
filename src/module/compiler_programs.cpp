// nvcc and hipcc. Files have fixed, relative names, so that the same source gives the same bytes.
#include <algorithm>

#include "base/failure.hpp"
#include "base/strings.hpp"
#include "base/whole_file.hpp"
#include "module/compiler.hpp"
#include "module/workshop.hpp"

namespace truenear::module {
namespace {

std::string compile_with(std::vector<std::string> command, Kind kind, const std::string& source,
                         std::vector<std::string> variables = {}) {
  const Workshop workshop;
  const std::string input = kind == Kind::kCuda ? "kernels.cu" : "kernels.hip";
  core::write_whole_file(workshop.path_of(input), source);
  for (const std::string& option : compiler_options(kind)) command.push_back(option);
  command.insert(command.end(), {input, "-o", "kernels.out"});
  workshop.run(std::move(command), std::move(variables));
  return core::read_whole_file(workshop.path_of("kernels.out"));
}

class Nvcc : public Compiler {
 public:
  [[nodiscard]] std::string version() const override {
    return Workshop().run({program_, "--version"});
  }

  [[nodiscard]] bool knows(const std::string& architecture) const override {
    const std::string name = core::concat("sm_", compute_capability(architecture));
    return std::ranges::find(known_, name) != known_.end();
  }

  [[nodiscard]] std::string compile(const std::string& source,
                                    const Architectures& architectures) const override {
    const Format format = format_for(Kind::kCuda, architectures);
    std::vector<std::string> command{program_, core::concat("--", format_name(format))};
    for (const std::string& name : architectures) {
      command.push_back(core::concat("--generate-code=arch=compute", name.substr(name.find('_')),
                                     ",code=", name));
    }
    return compile_with(std::move(command), Kind::kCuda, source);
  }

 private:
  std::string program_ = find_program("nvcc", "CUDA_HOME", "/usr/local/cuda");
  Architectures known_ = core::split(Workshop().run({program_, "--list-gpu-code"}), '\n');
};

class Hipcc : public Compiler {
 public:
  // It also prints its complaints about the machine, which say nothing of the compiler.
  [[nodiscard]] std::string version() const override {
    std::vector<std::string> lines =
        core::split(Workshop().run({program_, "--version"}, {kPlatform}), '\n');
    std::erase_if(
        lines, [](const std::string& line) { return line.find(" version") == std::string::npos; });
    return core::join(lines);
  }

  // It has no list, and support also depends on which device libraries are installed.
  [[nodiscard]] bool knows(const std::string& architecture) const override {
    try {
      return !build("", {architecture}).empty();
    } catch (const core::Failure&) {
      return false;
    }
  }

  [[nodiscard]] std::string compile(const std::string& source,
                                    const Architectures& architectures) const override {
    return build("#include <hip/hip_runtime.h>\n" + source, architectures);
  }

 private:
  [[nodiscard]] std::string build(const std::string& source,
                                  const Architectures& architectures) const {
    std::vector<std::string> command{program_, "--genco"};
    for (const std::string& name : architectures) command.push_back("--offload-arch=" + name);
    return compile_with(std::move(command), Kind::kHip, source, {kPlatform});
  }

  // It would otherwise hand over to nvcc where it finds that.
  static constexpr const char* kPlatform = "HIP_PLATFORM=amd";

  std::string program_ = find_program("hipcc", "ROCM_PATH", "/opt/rocm");
};

}  // namespace

Compilers open_nvcc() { return only<Nvcc>(); }
Compilers open_hipcc() { return only<Hipcc>(); }

}  // namespace truenear::module
