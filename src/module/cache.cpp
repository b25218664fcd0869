#include "module/cache.hpp"

#include <filesystem>
#include <utility>

#include "base/failure.hpp"
#include "base/os/paths.hpp"
#include "base/os/process.hpp"
#include "base/strings.hpp"
#include "base/whole_file.hpp"
#include "module/compiler.hpp"

namespace truenear::module {
namespace {

// Relative paths are passed over, since code is never loaded by way of the working directory.
std::string cache_folder() {
  constexpr std::pair kUsersOwn = os::kIsWindows ? std::pair{"LOCALAPPDATA", "/truenear/cache"}
                                                 : std::pair{"HOME", "/.cache/truenear"};
  for (const auto& [variable, suffix] :
       {std::pair{"TRUENEAR_CACHE_DIR", ""}, {"XDG_CACHE_HOME", "/truenear"}, kUsersOwn}) {
    const std::string base = os::environment_variable(variable);
    if (os::is_absolute(base)) return base + suffix;
  }
  return "";
}

uint64_t fnv1a(std::string_view text) {
  uint64_t hash = 0xCBF29CE484222325;
  for (const char letter : text) hash = (hash ^ static_cast<uint8_t>(letter)) * 0x100000001B3;
  return hash;
}

std::string key_text(const Image& source, const std::string& architecture) {
  std::string text =
      core::concat(architecture, " ", core::join(compiler_options(source.kind), " "), "\n");
  for (const Function& function : source.functions) {
    text += core::concat(function.name, " ", function.arguments.size(), " ", function.threads, " ",
                         function.tile_rows, " ", function.tile_queries, " ",
                         function.least_architecture, "\n");
  }
  return text + source.code;
}

// What the file names of all compilers' entries begin with.
std::string common_stem(const std::string& architecture, const std::string& key) {
  return core::concat(architecture, "-", std::hex, fnv1a(key), "-");
}

}  // namespace

CacheEntry::CacheEntry(const Image& source, const std::string& architecture,
                       const std::string& compiler)
    : source_(source),
      key_{{"key", key_text(source, architecture)}, {"compiler", compiler}},
      folder_(cache_folder()),
      path_(core::concat(folder_, "/", common_stem(architecture, key_.front().text), std::hex,
                         fnv1a(compiler), ".tnm")) {}

std::vector<CacheEntry> CacheEntry::all(const Image& source, const std::string& architecture) {
  const std::string stem = common_stem(architecture, key_text(source, architecture));
  std::vector<CacheEntry> entries;
  const std::string folder = cache_folder();
  for (const std::string& name : os::names_in(folder)) {
    if (!name.starts_with(stem) || !name.ends_with(".tnm")) continue;
    try {
      const std::vector<Source> key =
          parse(core::read_whole_file(core::concat(folder, "/", name))).sources;
      if (!key.empty()) entries.emplace_back(source, architecture, key.back().text);
    } catch (const core::Failure&) {
      continue;  // damaged
    }
  }
  return entries;
}

// An entry holds its whole key in place of the sources, so two keys with one hash are told apart.
std::optional<Image> CacheEntry::load() const {
  if (folder_.empty()) return std::nullopt;
  try {
    Image image = parse(core::read_whole_file(path_));
    if (image.sources != key_) return std::nullopt;
    image.sources = source_.sources;
    return image;
  } catch (const core::Failure&) {
    return std::nullopt;
  }
}

void CacheEntry::store(Image compiled) const {
  if (folder_.empty()) core::fail(TN_ERROR_FILE, "there is no folder; set TRUENEAR_CACHE_DIR");
  os::make_private_folders(folder_);
  compiled.sources = key_;
  core::write_whole_file(path_, serialise(compiled));
}

void CacheEntry::remove() const {
  std::error_code ignored;
  std::filesystem::remove(os::native_path(path_), ignored);
}

}  // namespace truenear::module
