#include "metadata/document.hpp"

namespace truenear::core {
namespace {

class ResidentDocument final : public Shelf {
 public:
  explicit ResidentDocument(const DocumentParts& parts) : short_bytes_(parts.short_part.size()) {
    bytes_.reserve(short_bytes_ + parts.long_part.size());
    bytes_.append(parts.short_part).append(parts.long_part);
  }

  [[nodiscard]] std::optional<std::string_view> read(size_t /*index*/, DocumentPart part,
                                                     Window& /*window*/,
                                                     IfErased /*if_erased*/) const override {
    const std::string_view all = bytes_;
    return part == DocumentPart::kShort ? all.substr(0, short_bytes_) : all.substr(short_bytes_);
  }

 private:
  size_t short_bytes_;
  std::string bytes_;
};

}  // namespace

Document Document::resident(const DocumentParts& parts) {
  return {parts.short_part.empty() ? nullptr : std::make_shared<ResidentDocument>(parts)};
}

std::optional<DocumentParts> DocumentReader::read_unless_erased(const Document& document) {
  const auto short_part = read(document, DocumentPart::kShort, Shelf::IfErased::kNothing);
  const auto long_part = read(document, DocumentPart::kLong, Shelf::IfErased::kNothing);
  if (!short_part || !long_part) return std::nullopt;
  return DocumentParts{*short_part, *long_part};
}

}  // namespace truenear::core
