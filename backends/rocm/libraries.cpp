#include "rocm/libraries.hpp"

#include <algorithm>
#include <filesystem>
#include <vector>

#include "base/failure.hpp"
#include "base/os/libraries.hpp"
#include "base/os/paths.hpp"
#include "base/os/process.hpp"
#include "rocm/api.hpp"

namespace truenear::rocm {
namespace {

using std::filesystem::path;

path folder_holding(const void* function) {
  return os::native_path(os::file_holding(function)).parent_path();
}

bool is_there(const path& file) { return os::exists(os::text_of(file)); }

// Follows rocBLAS's own search, which stops at the first folder that exists.
path find_kernel_folder(const path& library_folder) {
  const std::string chosen = os::environment_variable("ROCBLAS_TENSILE_LIBPATH");
  if (!chosen.empty()) return os::native_path(chosen);
  for (const char* place : {"../../Tensile/library", "library", "../rocblas/library",
                            "../Tensile/library", "rocblas/library"}) {
    if (is_there(library_folder / place)) return library_folder / place;
  }
  // Debian puts the version in between. With several, there is no telling which is in use.
  const path folder = library_folder / "rocblas";
  const std::vector<std::string> versions = os::names_in(os::text_of(folder));
  return (versions.size() == 1 ? folder / os::native_path(versions[0]) : folder) / "library";
}

// A folder for the device's XNACK mode, such as gfx90a-xnack-, comes before the processor's.
bool has_kernels(path folder, const std::string& processor, const std::string& target) {
  const size_t feature = target.find(":xnack");
  const std::string mode =
      feature == std::string::npos ? "" : core::concat("-", target.substr(feature + 1, 6));
  for (const std::string& name : {processor + mode, processor}) {
    if (!is_there(folder / name)) continue;
    folder /= name;
    break;
  }
  for (const char* prefix : {"TensileLibrary_lazy_", "TensileLibrary_"}) {
    for (const char* suffix : {".dat", ".yaml"}) {
      if (is_there(folder / (prefix + processor + suffix))) return true;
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
  if (os::kIsWindows) names = {"amdhip64_7.dll", "amdhip64_6.dll", "amdhip64.dll"};
  // PyTorch brings its own HIP, and a process should not hold two.
  std::stable_partition(names.begin(), names.end(), os::is_loaded);
  return core::SharedLibrary::first_of("TRUENEAR_HIP_LIBRARY", names);
}

cuda_family::Blas open_rocblas(const core::SharedLibrary& hip, const std::string& target) {
  const std::string processor = without_features(target);
  const char* hip_symbol = kDriverCalls.allocate.symbol;
  const void* hip_function = hip.find<void*>(hip_symbol);
  std::vector<std::string> names;
  for (const path& folder : {folder_holding(hip_function), path()}) {
    for (const char* version : {".5", ".4", ".3", ".0", ""}) {
      names.push_back(os::text_of(folder / core::concat("librocblas.so", version)));
    }
  }
  if (os::kIsWindows) names = {"rocblas.dll"};
  const auto library = core::SharedLibrary::first_of("TRUENEAR_ROCBLAS_LIBRARY", names);
  cuda_family::Blas rocblas = kRocblas;
  rocblas.bind(library);

  // Looking up a symbol also searches what the library links to, except on Windows.
  if (!os::kIsWindows && library.find<void*>(hip_symbol) != hip_function) {
    core::fail(TN_ERROR_BACKEND, library.file(), " runs on another HIP than ", hip.file());
  }
  // rocBLAS ends the process when it finds no kernels, so look before it does.
  const path folder = find_kernel_folder(folder_holding(library.find<void*>(rocblas.sgemm.symbol)));
  if (!has_kernels(folder, processor, target)) {
    core::fail(TN_ERROR_BACKEND, library.file(), " has no kernels for ", processor, " in ",
               os::text_of(folder));
  }
  return rocblas;
}

}  // namespace truenear::rocm
