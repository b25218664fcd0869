// The vendors' compilers, opened or started at run time.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "module/target.hpp"

namespace truenear::module {

// What every compiler of a kind is given. Kernels report bounds that assume IEEE rounding and
// denormals, so the arithmetic is spelt out even where it is the default.
inline std::vector<std::string> compiler_options(Kind kind) {
  if (kind == Kind::kCuda) {
    return {"--std=c++17", "--ftz=false", "--prec-div=true", "--prec-sqrt=true"};
  }
  return {"-std=c++17", "-O3", "-fno-fast-math", "-fno-gpu-flush-denormals-to-zero"};
}

inline Format format_for(Kind kind, const Architectures& architectures) {
  if (kind == Kind::kHip) return Format::kHsaco;
  if (architectures.size() > 1) return Format::kFatbin;
  return is_ptx(architectures.front()) ? Format::kPtx : Format::kCubin;
}

class Compiler {
 public:
  Compiler() = default;
  Compiler(const Compiler&) = delete;
  Compiler& operator=(const Compiler&) = delete;
  virtual ~Compiler() = default;

  // In the compiler's own words, which tell its releases apart. For CUDA, toolkit_in reads them.
  [[nodiscard]] virtual std::string version() const = 0;
  [[nodiscard]] virtual bool knows(const std::string& architecture) const = 0;
  // Code in the format_for these architectures. A failure holds the compiler's own words.
  [[nodiscard]] virtual std::string compile(const std::string& source,
                                            const Architectures& architectures) const = 0;
};

using Compilers = std::vector<std::unique_ptr<Compiler>>;

// Each gives the installed releases, newest first, and throws a core::Failure if there is none. The
// libraries take one architecture at a time.
Compilers open_nvrtc();
Compilers open_hiprtc();
Compilers open_nvcc();
Compilers open_hipcc();

template <class Made>
Compilers only() {
  Compilers compilers;
  compilers.push_back(std::make_unique<Made>());
  return compilers;
}

}  // namespace truenear::module
