#include "rocm/libraries.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <vector>

#include "base/environment.hpp"
#include "base/failure.hpp"
#include "rocm/api.hpp"

namespace truenear::rocm {
namespace {

using std::filesystem::path;

bool is_loaded(const std::string& name) {
  void* handle = dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (handle != nullptr) dlclose(handle);
  return handle != nullptr;
}

path folder_holding(const void* function) {
  Dl_info info{};
  if (dladdr(function, &info) == 0 || info.dli_fname == nullptr) return {};
  return path(info.dli_fname).parent_path();
}

bool is_readable(const path& file) { return access(file.c_str(), R_OK) == 0; }

// Follows rocBLAS's own search, which stops at the first folder that exists.
path find_kernel_folder(const path& library_folder) {
  const std::string_view chosen = core::environment_variable("ROCBLAS_TENSILE_LIBPATH");
  if (!chosen.empty()) return chosen;
  for (const char* place : {"../../Tensile/library", "library", "../rocblas/library",
                            "../Tensile/library", "rocblas/library"}) {
    if (is_readable(library_folder / place)) return library_folder / place;
  }
  // Debian puts the version in between. With several, there is no telling which is in use.
  std::vector<path> versions;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(library_folder / "rocblas", error), end;
       !error && entry != end; entry.increment(error)) {
    versions.push_back(entry->path());
  }
  return (versions.size() == 1 ? versions[0] : library_folder / "rocblas") / "library";
}

// A folder for the device's XNACK mode, such as gfx90a-xnack-, comes before the processor's.
bool has_kernels(path folder, const std::string& processor, const std::string& target) {
  const size_t feature = target.find(":xnack");
  const std::string mode =
      feature == std::string::npos ? "" : core::concat("-", target.substr(feature + 1, 6));
  for (const std::string& name : {processor + mode, processor}) {
    if (!is_readable(folder / name)) continue;
    folder /= name;
    break;
  }
  for (const char* prefix : {"TensileLibrary_lazy_", "TensileLibrary_"}) {
    for (const char* suffix : {".dat", ".yaml"}) {
      if (is_readable(folder / (prefix + processor + suffix))) return true;
    }
  }
  return false;
}

}  // namespace

core::SharedLibrary open_hip() {
  std::vector<std::string> names;
  for (const char* folder : {"", "/opt/rocm/lib/"}) {
    for (const int major : {7, 6, 5})
      names.push_back(core::concat(folder, "libamdhip64.so.", major));
  }
  // PyTorch brings its own HIP, and a process should not hold two.
  std::stable_partition(names.begin(), names.end(), is_loaded);
  return core::SharedLibrary::first_of("TRUENEAR_HIP_LIBRARY", names);
}

cuda_family::Blas open_rocblas(const core::SharedLibrary& hip, const std::string& target) {
  const std::string processor = without_features(target);
  const char* hip_symbol = kDriverCalls.allocate.symbol;
  const void* hip_function = hip.find<void*>(hip_symbol);
  std::vector<std::string> names;
  for (const path& folder : {folder_holding(hip_function), path()}) {
    for (const char* version : {".5", ".4", ".3", ".0", ""}) {
      names.push_back(folder / core::concat("librocblas.so", version));
    }
  }
  const auto library = core::SharedLibrary::first_of("TRUENEAR_ROCBLAS_LIBRARY", names);
  cuda_family::Blas rocblas = kRocblas;
  rocblas.bind(library);

  // Looking up a symbol also searches what the library links to.
  if (library.find<void*>(hip_symbol) != hip_function) {
    core::fail(TN_ERROR_BACKEND, library.file(), " runs on another HIP than ", hip.file());
  }
  // rocBLAS ends the process when it finds no kernels, so look before it does.
  const path folder = find_kernel_folder(folder_holding(library.find<void*>(rocblas.sgemm.symbol)));
  if (!has_kernels(folder, processor, target)) {
    core::fail(TN_ERROR_BACKEND, library.file(), " has no kernels for ", processor, " in ",
               folder.string());
  }
  return rocblas;
}

}  // namespace truenear::rocm
