// Where the documents of rows are kept, and how they are read.
#pragma once

#include <memory>
#include <optional>

#include "metadata/fields.hpp"

namespace truenear::core {

enum class DocumentPart { kShort, kLong };

// Holds some documents, which never change: in the process's memory, or in a file.
class Shelf {
 public:
  // What was read last, so that a run of documents takes few reads.
  struct Window {
    const Shelf* shelf = nullptr;
    size_t start = 0;
    std::string bytes;
  };
  // Only a handle that has outlived its row can find it erased. To any other that is damage.
  enum class IfErased { kFail, kNothing };

  virtual ~Shelf() = default;
  // The bytes last until the window is used again.
  [[nodiscard]] virtual std::optional<std::string_view> read(size_t index, DocumentPart part,
                                                             Window& window,
                                                             IfErased if_erased) const = 0;
};

// A handle, which may outlive its gallery. It has no shelf for a row without metadata.
struct Document {
  // A copy with memory of its own, which goes when its row does.
  static Document resident(const DocumentParts& parts);

  std::shared_ptr<const Shelf> shelf;
  size_t index = 0;
};

// What it returns lasts until it reads the same part of another document.
class DocumentReader {
 public:
  std::string_view read(const Document& document, DocumentPart part) {
    return read(document, part, Shelf::IfErased::kFail).value_or(std::string_view());
  }
  DocumentParts read(const Document& document) {
    return {read(document, DocumentPart::kShort), read(document, DocumentPart::kLong)};
  }
  std::optional<DocumentParts> read_unless_erased(const Document& document);

 private:
  std::optional<std::string_view> read(const Document& document, DocumentPart part,
                                       Shelf::IfErased if_erased) {
    if (!document.shelf) return std::string_view();
    return document.shelf->read(document.index, part,
                                part == DocumentPart::kShort ? short_window_ : long_window_,
                                if_erased);
  }

  Shelf::Window short_window_;
  Shelf::Window long_window_;
};

}  // namespace truenear::core
