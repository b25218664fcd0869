#include "module/image.hpp"

#include <array>

#include "base/crc32c.hpp"
#include "base/failure.hpp"

namespace truenear::module {
namespace {

constexpr std::string_view kMagic = "TNMODULE";
constexpr uint32_t kFileVersion = 1;
constexpr size_t kChecksumBytes = 4;
constexpr size_t kHeaderBytes = 28;
constexpr uint32_t kLargestLaunchParameter = 1U << 16U;

template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  core::fail(TN_ERROR_FILE, "the module ", parts...);
}

uint32_t checksum(std::string_view bytes) { return core::crc32c(0, bytes.data(), bytes.size()); }

struct Writer {
  std::string bytes;

  void number(uint64_t value, size_t width = 4) {
    for (size_t at = 0; at < width; ++at) bytes += static_cast<char>(value >> 8 * at);
  }
  void blob(std::string_view value) {
    number(value.size());
    bytes += value;
  }
  void seal() { number(checksum(bytes)); }
};

// Everything that it hands out lies within the bytes, whatever their lengths and counts claim.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  [[nodiscard]] bool at_end() const { return rest_.empty(); }

  template <class Number = uint32_t>
  Number number() {
    Number value = 0;
    const std::string_view bytes = take(sizeof(Number));
    for (size_t at = 0; at < bytes.size(); ++at) {
      value |= Number{static_cast<uint8_t>(bytes[at])} << 8 * at;
    }
    return value;
  }

  uint32_t number_in(uint32_t least, uint32_t most, const char* what) {
    const uint32_t value = number();
    if (value < least || value > most) refuse("is malformed: ", what, " is ", value);
    return value;
  }

  template <class Enum>
  Enum choice(Enum last, const char* what) {
    return static_cast<Enum>(number_in(0, static_cast<uint32_t>(last), what));
  }

  std::string blob() { return std::string(take(number())); }

  std::string text() {
    std::string value = blob();
    if (value.empty() || value.find('\0') != std::string::npos) {
      refuse("is malformed: a text is empty or holds a NUL");
    }
    return value;
  }

  template <class Read>
  auto list(const Read& read) {
    std::vector<decltype(read())> items;
    for (uint32_t count = number(); count > 0; --count) items.push_back(read());
    return items;
  }

 private:
  std::string_view take(size_t size) {
    if (size > rest_.size()) refuse("is malformed: a field runs past its end");
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  std::string_view rest_;
};

std::string_view unseal(std::string_view sealed, const char* part) {
  const std::string_view bytes = sealed.substr(0, sealed.size() - kChecksumBytes);
  if (Reader(sealed.substr(bytes.size())).number() != checksum(bytes)) {
    refuse("is damaged: the checksum of its ", part, " does not match; copy or compile it again");
  }
  return bytes;
}

// The header has a checksum of its own, so that damage is not taken for a cut or another version.
std::string_view checked_body(std::string_view bytes, uint32_t& interface) {
  if (!kMagic.starts_with(bytes.substr(0, kMagic.size()))) {
    core::fail(TN_ERROR_FILE, "this is not a truenear module: it lacks the magic ", kMagic);
  }
  if (bytes.size() < kHeaderBytes) refuse("is cut short: it ends within its header");
  Reader header(unseal(bytes.substr(0, kHeaderBytes), "header").substr(kMagic.size()));
  if (const uint32_t version = header.number(); version != kFileVersion) {
    refuse("has file version ", version, ", and this truenear reads version ", kFileVersion,
           "; upgrade truenear, or compile the module again");
  }
  interface = header.number();
  if (interface == 0 || interface > kKernelInterface) {
    refuse("has kernel interface ", interface, ", and this truenear knows those up to ",
           kKernelInterface, "; upgrade truenear, or compile the module again");
  }
  const auto size = header.number<uint64_t>();
  if (size < kHeaderBytes + kChecksumBytes) refuse("is malformed: its size is ", size);
  if (bytes.size() < size) refuse("is cut short: it has ", bytes.size(), " of ", size, " bytes");
  if (bytes.size() > size) refuse("is damaged: ", bytes.size() - size, " bytes follow its end");
  return unseal(bytes.substr(kHeaderBytes), "contents");
}

Function read_function(Reader& in) {
  return {
      .name = in.text(),
      .arguments = in.list([&] { return in.choice(ArgumentType::kUint32, "an argument type"); }),
      .threads = in.number_in(1, kLargestLaunchParameter, "a group's size"),
      .tile_rows = in.number_in(1, kLargestLaunchParameter, "a tile's rows"),
      .tile_queries = in.number_in(1, kLargestLaunchParameter, "a tile's queries"),
      .least_architecture = in.number()};
}

bool belongs_to(Format format, Kind kind) {
  return format == Format::kSource || kind == (format == Format::kHsaco ? Kind::kHip : Kind::kCuda);
}

}  // namespace

const char* kind_name(Kind kind) {
  return std::array{"cuda", "hip", "opencl"}.at(static_cast<size_t>(kind));
}

const char* format_name(Format format) {
  return std::array{"source", "ptx", "cubin", "fatbin", "hsaco"}.at(static_cast<size_t>(format));
}

std::string serialise(const Image& image) {
  Writer body;
  body.number(static_cast<uint32_t>(image.kind));
  body.number(static_cast<uint32_t>(image.format));
  body.number(image.dim);
  body.number(image.targets.size());
  for (const std::string& target : image.targets) body.blob(target);
  body.number(image.functions.size());
  for (const Function& function : image.functions) {
    body.blob(function.name);
    body.number(function.arguments.size());
    for (const ArgumentType type : function.arguments) body.number(static_cast<uint32_t>(type));
    body.number(function.threads);
    body.number(function.tile_rows);
    body.number(function.tile_queries);
    body.number(function.least_architecture);
  }
  body.blob(image.code);
  body.number(image.sources.size());
  for (const Source& source : image.sources) {
    body.blob(source.name);
    body.blob(source.text);
  }
  body.seal();

  Writer header{std::string(kMagic)};
  header.number(kFileVersion);
  header.number(image.kernel_interface);
  header.number(kHeaderBytes + body.bytes.size(), 8);
  header.seal();
  return header.bytes + body.bytes;
}

Image parse(std::string_view bytes) {
  uint32_t interface = 0;
  Reader in(checked_body(bytes, interface));
  Image image{.kind = in.choice(Kind::kOpenCl, "its kind"),
              .format = in.choice(Format::kHsaco, "its format"),
              .kernel_interface = interface,
              .dim = in.number_in(0, TN_MAX_DIM, "its dimension"),
              .targets = in.list([&] { return in.text(); }),
              .functions = in.list([&] { return read_function(in); }),
              .code = in.blob(),
              .sources = in.list([&] {
                return Source{in.text(), in.text()};
              })};
  if (!in.at_end()) refuse("is malformed: bytes follow its last field");
  if (image.code.empty()) refuse("is malformed: it has no code");
  if (!belongs_to(image.format, image.kind)) {
    refuse("is malformed: ", format_name(image.format), " is no format of ", kind_name(image.kind));
  }
  return image;
}

}  // namespace truenear::module
