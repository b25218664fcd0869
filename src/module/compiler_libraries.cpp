// NVRTC and hipRTC, whose functions differ in little but their prefix.
#include <algorithm>

#include "base/failure.hpp"
#include "base/os/system.hpp"
#include "base/scope_exit.hpp"
#include "base/shared_library.hpp"
#include "module/compiler.hpp"

namespace truenear::module {
namespace {

using core::SharedLibrary;
using Program = struct OpaqueProgram*;

class LibraryCompiler : public Compiler {
 public:
  LibraryCompiler(Kind kind, const char* prefix, SharedLibrary library)
      : kind_(kind), prefix_(prefix), library_(std::move(library)) {
    library_.require((prefix_ + "GetErrorString").c_str(), error_string_);
    library_.require((prefix_ + "DestroyProgram").c_str(), destroy_);
  }

  [[nodiscard]] std::string version() const override {
    int major = 0;
    int minor = 0;
    call("Version", &major, &minor);
    return core::concat("release ", major, ".", minor);
  }

  [[nodiscard]] std::string compile(const std::string& source,
                                    const Architectures& architectures) const override {
    std::vector<std::string> options = compiler_options(kind_);
    options.push_back("--gpu-architecture=" + architectures.front());
    std::vector<const char*> pointers(options.size());
    std::ranges::transform(options, pointers.begin(), &std::string::c_str);

    Program program = nullptr;
    const char** no_headers = nullptr;
    call("CreateProgram", &program, source.c_str(), "kernels.cu", 0, no_headers, no_headers);
    const core::ScopeExit destroy([&] { destroy_(&program); });
    try {
      call("CompileProgram", program, static_cast<int>(pointers.size()), pointers.data());
    } catch (const core::Failure& failure) {
      core::fail(TN_ERROR_BACKEND, failure.what(), ": ", fetch_text(program, "GetProgramLog"));
    }
    const Format format = format_for(kind_, architectures);
    if (format == Format::kPtx) return fetch_text(program, "GetPTX");
    return fetch(program, format == Format::kCubin ? "GetCUBIN" : "GetCode");
  }

 protected:
  // The arguments must have exactly the types of the function's parameters.
  template <class... Arguments>
  void call(const std::string& name, Arguments... arguments) const {
    int (*function)(Arguments...) = nullptr;
    library_.require((prefix_ + name).c_str(), function);
    const int result = function(arguments...);
    if (result == 0) return;
    const char* words = error_string_(result);
    core::fail(TN_ERROR_BACKEND, prefix_, name, " gave ", words != nullptr ? words : "an error");
  }

 private:
  [[nodiscard]] std::string fetch(Program program, const std::string& getter) const {
    size_t size = 0;
    call(getter + "Size", program, &size);
    std::string bytes(size, '\0');
    if (size != 0) call(getter, program, bytes.data());
    return bytes;
  }

  [[nodiscard]] std::string fetch_text(Program program, const std::string& getter) const {
    const std::string bytes = fetch(program, getter);
    return bytes.substr(0, bytes.find('\0'));
  }

  Kind kind_;
  std::string prefix_;
  SharedLibrary library_;
  const char* (*error_string_)(int) = nullptr;
  int (*destroy_)(Program*) = nullptr;
};

class Nvrtc : public LibraryCompiler {
 public:
  explicit Nvrtc(SharedLibrary library)
      : LibraryCompiler(Kind::kCuda, "nvrtc", std::move(library)) {
    int count = 0;
    call("GetNumSupportedArchs", &count);
    capabilities_.resize(static_cast<size_t>(count));
    call("GetSupportedArchs", capabilities_.data());
  }

  [[nodiscard]] bool knows(const std::string& architecture) const override {
    const auto wanted = static_cast<int>(compute_capability(architecture));
    return std::ranges::find(capabilities_, wanted) != capabilities_.end();
  }

 private:
  std::vector<int> capabilities_;
};

std::vector<std::string> hiprtc_names() {
  if (!os::kIsWindows)
    return {"libhiprtc.so.7", "libhiprtc.so.6", "libhiprtc.so.5", "/opt/rocm/lib/libhiprtc.so"};
  return {"hiprtc0702.dll", "hiprtc0701.dll", "hiprtc0700.dll", "hiprtc0604.dll",
          "hiprtc0603.dll", "hiprtc0602.dll", "hiprtc0601.dll", "hiprtc0507.dll"};
}

class Hiprtc : public LibraryCompiler {
 public:
  // Older releases have it in libamdhip64.so.5, which is opened only when named: Debian's shares
  // LLVM with PoCL, and LLVM aborts a process that uses both.
  Hiprtc()
      : LibraryCompiler(Kind::kHip, "hiprtc",
                        SharedLibrary::first_of("TRUENEAR_HIPRTC_LIBRARY", hiprtc_names())) {}

  // It has no list, and fails on a name that it does not know.
  [[nodiscard]] bool knows(const std::string& /*architecture*/) const override { return true; }
};

}  // namespace

// The newest may be too new for the driver, or have dropped the device.
Compilers open_nvrtc() {
  constexpr const char* kVariable = "TRUENEAR_NVRTC_LIBRARY";
  std::vector<std::string> names{"libnvrtc.so.13",
                                 "libnvrtc.so.12",
                                 "libnvrtc.so.11.2",
                                 "libnvrtc.so",
                                 "/usr/local/cuda/lib64/libnvrtc.so",
                                 "/usr/local/cuda-12/lib64/libnvrtc.so.12"};
  if (os::kIsWindows) names = {"nvrtc64_130_0.dll", "nvrtc64_120_0.dll", "nvrtc64_112_0.dll"};
  Compilers found;
  while (!names.empty()) {
    try {
      const SharedLibrary library = SharedLibrary::first_of(kVariable, names);
      const auto opened = std::ranges::find(names, library.file());
      names.erase(names.begin(), opened == names.end() ? opened : opened + 1);
      auto nvrtc = std::make_unique<Nvrtc>(library);
      if (std::ranges::count(found, nvrtc->version(), &Compiler::version) == 0) {
        found.push_back(std::move(nvrtc));
      }
    } catch (const core::Failure&) {
      if (found.empty()) throw;
      break;
    }
  }
  return found;
}

Compilers open_hiprtc() { return only<Hiprtc>(); }

}  // namespace truenear::module
