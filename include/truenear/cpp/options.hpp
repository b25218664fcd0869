#ifndef TRUENEAR_CPP_OPTIONS_HPP
#define TRUENEAR_CPP_OPTIONS_HPP

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "keys.hpp"
#include "matrix_view.hpp"
#include "module.hpp"
#include "progress.hpp"
#include "value.hpp"

// These structs are meant for designated initialisers. Every field has a default, so that leaving
// one out draws no compiler warning.
TRUENEAR_NAMESPACE_BEGIN

struct GalleryOptions {
  // A back end or a device, such as "cuda:1".
  std::string backend = "auto";
  // The most that one call uses. 0: TRUENEAR_THREADS, or else the cores this process may use.
  std::size_t threads = 0;
  // The name of the embedding model.
  std::optional<std::string> model = std::nullopt;
  // Kernels to use in place of the plug-in's own; "auto" then means the module's back end.
  std::optional<Module> module = std::nullopt;
  // Where default ids start in a new gallery.
  std::uint64_t next_id = 0;
  // Of opening a file.
  Progress progress = nullptr;
  // Of a new gallery's rows. The metrics hamming and jaccard imply bits.
  DType dtype = DType::float32;
};

struct AddOptions {
  // Default: consecutive integers above every id that the gallery ever held.
  std::optional<Keys> ids = std::nullopt;
  std::optional<Keys> labels = std::nullopt;
  // The model that made the vectors; an InputError if the gallery names another.
  std::optional<std::string> model = std::nullopt;
  Progress progress = nullptr;
  // A list with an object for each row.
  Value metadata = {};
};

struct UpsertOptions {
  // Default: replaced rows keep their labels.
  std::optional<Keys> labels = std::nullopt;
  // The model that made the vectors; an InputError if the gallery names another.
  std::optional<std::string> model = std::nullopt;
  Progress progress = nullptr;
  // A list with an object for each row. Default: replaced rows keep theirs.
  Value metadata = {};
};

struct WriteOptions {
  Progress progress = nullptr;
};

// A row goes if it has any of the ids or labels, if either is set, and passes `where`, if that is.
struct RemoveOptions {
  std::optional<Keys> ids = std::nullopt;
  // Provisional rows with such a label go too.
  std::optional<Keys> labels = std::nullopt;
  Value where = {};
  // Otherwise an id or label that no row has is an InputError.
  bool missing_ok = false;
  Progress progress = nullptr;
};

// A row is eligible if it passes every filter that is set. An empty Keys{} under only_* passes
// nothing, and ids or labels that the gallery does not hold match nothing.
struct SearchOptions {
  std::optional<Keys> only_ids = std::nullopt;
  // An entry of std::nullopt matches unlabelled rows.
  std::optional<Keys> only_labels = std::nullopt;
  std::optional<Keys> exclude_ids = std::nullopt;
  // Only each label's best row, so that k counts labels. Unlabelled rows are left out, and a
  // gallery that has rows but no label is an InputError.
  bool distinct = false;
  Progress progress = nullptr;
  // The model that made the queries; an InputError if the gallery names another.
  std::optional<std::string> model = std::nullopt;
  std::optional<Keys> exclude_labels = std::nullopt;
  // Conditions on the metadata.
  Value where = {};
};

struct IdentifyOptions {
  // How far the best label must lead the runner-up.
  float margin = 0;
  // No two queries get one label. The assignment has the largest total of how far each score is
  // past the threshold, and a runner-up is then the best label that no query was given.
  bool one_to_one = false;
  // The filters of SearchOptions.
  std::optional<Keys> only_ids = std::nullopt;
  std::optional<Keys> only_labels = std::nullopt;
  std::optional<Keys> exclude_ids = std::nullopt;
  Progress progress = nullptr;
  // If false, labels that miss the threshold by more than the margin are not looked for, which is
  // several times as fast. Labels and reasons are the same.
  bool explain = true;
  // Each query's track, numbered from 0 without a gap. There is then a match for each track, whose
  // score against a row is the mean of its members' scores.
  std::span<const std::size_t> tracks = {};
  // The model that made the queries; an InputError if the gallery names another.
  std::optional<std::string> model = std::nullopt;
  std::optional<Keys> exclude_labels = std::nullopt;
  // Conditions on the metadata.
  Value where = {};
};

// For calibrate, pairs, duplicates, neighbors and cluster.
struct SurveyOptions {
  Progress progress = nullptr;
  // For calibrate: embeddings of people who are not in the gallery, and the model that made them.
  std::optional<MatrixView> strangers = std::nullopt;
  std::optional<std::string> model = std::nullopt;
  // The filters of SearchOptions, for all but calibrate. Rows that fail one take no part.
  std::optional<Keys> only_ids = std::nullopt;
  std::optional<Keys> only_labels = std::nullopt;
  std::optional<Keys> exclude_ids = std::nullopt;
  std::optional<Keys> exclude_labels = std::nullopt;
  // For neighbors: a row's neighbours have other labels than its own, or none.
  bool other_labels = false;
  Value where = {};
};

struct ScoresOptions {
  Progress progress = nullptr;
  // The model that made the queries; an InputError if the gallery names another.
  std::optional<std::string> model = std::nullopt;
};

struct ScoresIntoOptions {
  // Floats from one query's scores to the next's. The buffer may then have spare room, which is
  // left as it is. 0: it must hold exactly queries x rows.
  std::size_t query_stride = 0;
  Progress progress = nullptr;
  // The model that made the queries; an InputError if the gallery names another.
  std::optional<std::string> model = std::nullopt;
};

TRUENEAR_NAMESPACE_END

#endif
