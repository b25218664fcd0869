// What a module is, apart from any device: the data that is made, saved, inspected and loaded.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace truenear::module {

// Raised whenever the arguments or data layouts of backends/gpu/kernels change.
inline constexpr uint32_t kKernelInterface = 2;

enum class Kind : uint8_t { kCuda, kHip, kOpenCl };
enum class Format : uint8_t { kSource, kPtx, kCubin, kFatbin, kHsaco };
enum class ArgumentType : uint8_t { kBuffer, kUint32 };

// A kernel runs on a one-dimensional grid, each group of threads on one tile of rows by queries.
struct Function {
  std::string name;
  std::vector<ArgumentType> arguments;
  uint32_t threads = 0;  // in a group
  uint32_t tile_rows = 0;
  uint32_t tile_queries = 0;
  uint32_t least_architecture = 0;  // CUDA's compute capability times 10; 0 for any

  bool operator==(const Function&) const = default;
};

struct Source {
  std::string name;
  std::string text;

  bool operator==(const Source&) const = default;
};

struct Image {
  Kind kind = Kind::kCuda;
  Format format = Format::kSource;
  uint32_t kernel_interface = kKernelInterface;
  uint32_t dim = 0;                  // the one dimension that it serves; 0 for any
  std::vector<std::string> targets;  // such as "sm_90", "compute_80" or "gfx90a"
  std::vector<Function> functions;
  // As the driver takes it. For Format::kSource, the sources joined into one unit, which defines
  // TN_CUDA, TN_HIP or TN_OPENCL and, for one dimension, TN_DIM.
  std::string code;
  std::vector<Source> sources;

  bool operator==(const Image&) const = default;
};

const char* kind_name(Kind kind);
const char* format_name(Format format);

// The bytes of a module file; docs/file-format.md specifies them.
std::string serialise(const Image& image);
// Throws a core::Failure that names the cause if the bytes are cut, altered or of another version.
Image parse(std::string_view bytes);

}  // namespace truenear::module
