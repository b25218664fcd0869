#ifndef TRUENEAR_CPP_GALLERY_HPP
#define TRUENEAR_CPP_GALLERY_HPP

#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "annex.hpp"
#include "calibration.hpp"
#include "call.hpp"
#include "clusters.hpp"
#include "error.hpp"
#include "key.hpp"
#include "keys.hpp"
#include "matches.hpp"
#include "matrix_view.hpp"
#include "metric.hpp"
#include "native_options.hpp"
#include "neighbor_pages.hpp"
#include "options.hpp"
#include "pairs.hpp"
#include "progress.hpp"
#include "range_pages.hpp"
#include "result.hpp"
#include "rows.hpp"
#include "score_matrix.hpp"
#include "scores.hpp"
#include "tracks.hpp"
#include "transaction.hpp"
#include "value.hpp"

TRUENEAR_NAMESPACE_BEGIN

// Rows of one dimension, each with an id and perhaps a label, for exact search. The constructor
// makes one in memory; truenear::create and truenear::open give one that lives in a file.
//
// Inputs are read during the call and never kept. A call that throws changes nothing. Many threads
// may use one gallery at once, and each call sees it wholly before or wholly after a change; only
// moving and destroying it need it alone. A gallery that was moved from throws InputError.
class Gallery {
 public:
  explicit Gallery(std::size_t dim, Metric metric = Metric::cosine,
                   const GalleryOptions& options = {})
      : handle_(make(dim, metric, options)) {}
  explicit Gallery(detail::GalleryHandle handle) : handle_(std::move(handle)) {}

  // Appends rows and returns their ids. An id that is in the gallery, or twice in the list, is an
  // InputError. So is a value that is not finite or exceeds TN_MAX_MAGNITUDE, or a zero row under
  // cosine.
  Keys add(const MatrixView& vectors, const AddOptions& options = {}) {
    std::int64_t first_id = 0;
    detail::call_with_rows(vectors, options, [&](const tn_write_options* native) {
      return TRUENEAR_CALL(tn_gallery_add)(handle_.get(), vectors.native(),
                                           detail::or_null(options.ids),
                                           detail::or_null(options.labels), native, &first_id);
    });
    return options.ids ? *options.ids : Keys::consecutive(first_id, vectors.rows());
  }

  // Like add, but a row whose id exists replaces it and moves to the end of the gallery's order.
  void upsert(const MatrixView& vectors, const Keys& ids, const UpsertOptions& options = {}) {
    detail::call_with_rows(vectors, options, [&](const tn_write_options* native) {
      return TRUENEAR_CALL(tn_gallery_upsert)(handle_.get(), vectors.native(), ids.native(),
                                              detail::or_null(options.labels), native);
    });
  }

  // An id that is not in the gallery is an InputError, here and in relabel and get. Removed rows
  // are erased from the file as soon as no reader holds them. Returns how many went.
  std::size_t remove(const Keys& ids, const WriteOptions& options = {}) {
    return remove_matching({.ids = ids, .progress = options.progress});
  }
  std::size_t remove_matching(const RemoveOptions& options) {
    std::size_t removed = 0;
    detail::call_with_options(options.progress, [&](const tn_write_options* native) {
      return TRUENEAR_CALL(tn_gallery_remove_matching)(
          handle_.get(), detail::or_null(options.ids), detail::or_null(options.labels),
          options.where.native(), options.missing_ok ? 1 : 0, native, &removed);
    });
    return removed;
  }

  // A list with an object for each id. Its members are set, or taken away where they are null.
  void update_metadata(const Keys& ids, const Value& metadata, const WriteOptions& options = {}) {
    detail::call_with_options(options.progress, [&](const tn_write_options* native) {
      return TRUENEAR_CALL(tn_gallery_update_metadata)(handle_.get(), ids.native(),
                                                       metadata.native(), native);
    });
  }

  // Keeps a threshold for identify with the gallery, and in its file; std::nullopt takes it away.
  void set_threshold(std::optional<float> threshold, const WriteOptions& options = {}) {
    detail::call_with_options(options.progress, [&](const tn_write_options* native) {
      return TRUENEAR_CALL(tn_gallery_set_threshold)(handle_.get(),
                                                     threshold ? &*threshold : nullptr, native);
    });
  }

  // One label for each id; std::nullopt takes the label away.
  void relabel(const Keys& ids, const Keys& labels, const WriteOptions& options = {}) {
    detail::call_with_options(options.progress, [&](const tn_write_options* native) {
      return TRUENEAR_CALL(tn_gallery_relabel)(handle_.get(), ids.native(), labels.native(),
                                               native);
    });
  }

  // The progress callback can cancel the wait for other threads.
  Transaction transaction(const WriteOptions& options = {}) {
    return {handle_.get(), options.progress};
  }
  // Commits when `body` returns, and rolls back if it throws.
  template <std::invocable Body>
  void transaction(Body&& body) {
    Transaction scope = transaction();
    std::forward<Body>(body)();
    scope.commit();
  }

  // Writes a snapshot, which replaces the file atomically. It is a FileError if that has another
  // writer, or is a reader's own and has changed since. A writer's own file is compacted.
  void save(const std::filesystem::path& path, const WriteOptions& options = {}) const {
    detail::call_with_options(options.progress, [&](const tn_write_options* native) {
      return TRUENEAR_CALL(tn_gallery_save)(handle_.get(), detail::native_path(path).c_str(),
                                            native);
    });
  }

  // Builds now the layouts that speed up searches, which are otherwise built in the background. No
  // answer changes. A writer stores them in its file.
  void optimize(const WriteOptions& options = {}) {
    detail::call_with_options(options.progress, [&](const tn_write_options* native) {
      return TRUENEAR_CALL(tn_gallery_optimize)(handle_.get(), native);
    });
  }

  // Atomically replaces the file by one with no byte of any removed row, id or label. In memory it
  // frees their room.
  void compact(const WriteOptions& options = {}) {
    detail::call_with_options(options.progress, [&](const tn_write_options* native) {
      return TRUENEAR_CALL(tn_gallery_compact)(handle_.get(), native);
    });
  }

  // Brings a reader to the newest state at its path. Does nothing to other galleries.
  void refresh(const WriteOptions& options = {}) {
    detail::call_with_options(options.progress, [&](const tn_write_options* native) {
      return TRUENEAR_CALL(tn_gallery_refresh)(handle_.get(), native);
    });
  }

  // Lets go of the file and the rows, as the destructor does. Any other call then throws
  // InputError.
  void close() { detail::check(TRUENEAR_CALL(tn_gallery_close)(handle_.get())); }

  // The rows with these ids, in the order asked for.
  [[nodiscard]] Rows get(const Keys& ids) const {
    return copy_out(ids.native(), detail::all_fields());
  }
  // The same with Rows::elements() in place of the vectors as float32.
  [[nodiscard]] Rows get_stored(const Keys& ids) const {
    return copy_out(ids.native(), TN_GET_ELEMENTS | TN_GET_IDS | TN_GET_LABELS);
  }
  // Every row, in the gallery's order.
  [[nodiscard]] Rows rows() const { return copy_out(nullptr, detail::all_fields()); }
  [[nodiscard]] Keys ids() const { return copy_out(nullptr, TN_GET_IDS).ids(); }
  // A list with an object for each id.
  [[nodiscard]] Value get_metadata(const Keys& ids) const {
    return copy_out(ids.native(), TN_GET_METADATA).metadata();
  }
  // The ids of the rows that pass, in the gallery's order, and their number.
  [[nodiscard]] Keys find(const Value& where) const { return passing(where, TN_GET_IDS).ids(); }
  [[nodiscard]] std::size_t count(const Value& where = {}) const {
    return passing(where, 0).size();
  }
  // An object with the name of each column's type.
  [[nodiscard]] Value columns() const {
    return detail::take_value(
        [&](tn_value** found) { return TRUENEAR_CALL(tn_gallery_columns)(handle_.get(), found); });
  }

  [[nodiscard]] bool contains(const Key& id) const {
    if (!id.has_value()) return false;
    const Keys ids{id};
    std::uint8_t found = 0;
    detail::check(TRUENEAR_CALL(tn_gallery_contains)(handle_.get(), ids.native(), &found));
    return found != 0;
  }

  // The k best eligible rows for each query, or all of them if there are fewer. k is at least 1.
  [[nodiscard]] Result search(const MatrixView& queries, std::size_t k = 10,
                              const SearchOptions& options = {}) const {
    return detail::find(queries, options, [&](const tn_search_options* native, tn_result** result) {
      return TRUENEAR_CALL(tn_gallery_search)(handle_.get(), queries.native(), k, native, result);
    });
  }

  // Every eligible row whose score is as good as the threshold or better: whole, up to TN_MAX_HITS,
  // or page by page.
  [[nodiscard]] Result search_range(const MatrixView& queries, float threshold,
                                    const SearchOptions& options = {}) const {
    return detail::find(queries, options, [&](const tn_search_options* native, tn_result** result) {
      return TRUENEAR_CALL(tn_gallery_search_range)(handle_.get(), queries.native(), threshold,
                                                    native, result);
    });
  }
  RangePages iter_search_range(const MatrixView& queries, float threshold,
                               const SearchOptions& options = {}) const {
    return {handle_.get(), queries, threshold, options};
  }

  // Names each query after the label of its best row, or leaves it unknown. Unlabelled rows are
  // left out, and a gallery that has rows but no label is an InputError. Here and below, the
  // threshold is an inclusive score that the metric can give.
  [[nodiscard]] Matches identify(const MatrixView& queries, float threshold,
                                 const IdentifyOptions& options = {}) const {
    return name_queries(queries, threshold, options);
  }
  // The same at the gallery's own threshold.
  [[nodiscard]] Matches identify(const MatrixView& queries,
                                 const IdentifyOptions& options = {}) const {
    return name_queries(queries, std::nullopt, options);
  }

  // The provisional rows, which size() does not count.
  [[nodiscard]] Annex annex() { return Annex(handle_.get()); }
  [[nodiscard]] ConstAnnex annex() const { return ConstAnnex(handle_.get()); }

  // Finds the loosest threshold at which a stranger is accepted, as anyone, at no more than this
  // rate, which lies strictly between 0 and 1. A rate takes 3 / rate strangers; by default it is
  // the strictest that they support, down to 0.001. Without held-out strangers, it takes at least
  // two labels.
  [[nodiscard]] Calibration calibrate(std::optional<double> false_accept_rate = std::nullopt,
                                      const SurveyOptions& options = {}) const {
    return Calibration(
        detail::survey<tn_calibration>(TRUENEAR_CALL(tn_gallery_calibrate), options, handle_.get(),
                                       false_accept_rate.value_or(TN_STRICTEST_RATE)));
  }

  // Every pair of rows whose score is as good as the threshold, once: whole, or page by page.
  [[nodiscard]] Pairs pairs(float threshold, const SurveyOptions& options = {}) const {
    return detail::find_pairs(handle_.get(), threshold, nullptr, options);
  }
  PairPages iter_pairs(float threshold, const SurveyOptions& options = {}) const {
    return {handle_.get(), threshold, options};
  }

  // The rows to drop so that no two of one label are as good as the threshold against each other.
  [[nodiscard]] Duplicates duplicates(float threshold, const SurveyOptions& options = {}) const {
    return detail::find_duplicates(handle_.get(), threshold, options);
  }

  // A search for each row, in the gallery's order, among the others: whole, or page by page.
  [[nodiscard]] Result neighbors(std::size_t k, const SurveyOptions& options = {}) const {
    return Result(
        detail::survey<tn_result>(TRUENEAR_CALL(tn_gallery_neighbors), options, handle_.get(), k));
  }
  NeighborPages iter_neighbors(std::size_t k, const SurveyOptions& options = {}) const {
    return {handle_.get(), k, options};
  }

  // DBSCAN. A row is a core if at least min_size rows, itself included, are as good as the
  // threshold against it. Any other row joins the lowest-numbered cluster that has a core so near.
  [[nodiscard]] Clusters cluster(float threshold, std::size_t min_size = 3,
                                 const SurveyOptions& options = {}) const {
    return Clusters(detail::survey<tn_clusters>(TRUENEAR_CALL(tn_gallery_cluster), options,
                                                handle_.get(), threshold, min_size));
  }

  // Every query against every row, in the order of ids(). The scores have the accuracy of a float32
  // matrix product, not the defined bits of a search.
  [[nodiscard]] ScoreMatrix scores(const MatrixView& queries,
                                   const ScoresOptions& options = {}) const {
    return detail::new_scores(handle_.get(), queries, size(), options);
  }

  // The same into a buffer that does not overlap the queries; returns the number of rows. On cpu it
  // allocates nothing, once the pool's threads have started and provided that each query's values
  // lie one after another. After a failure the buffer holds anything.
  std::size_t scores(const MatrixView& queries, std::span<float> out,
                     const ScoresIntoOptions& options = {}) const {
    return detail::scores_into(handle_.get(), queries, out, options);
  }

  [[nodiscard]] std::size_t size() const { return describe().size; }
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] std::size_t dim() const { return describe().dim; }
  [[nodiscard]] Metric metric() const { return static_cast<Metric>(describe().metric); }
  [[nodiscard]] DType dtype() const { return static_cast<DType>(describe().dtype); }
  // The most that one call uses.
  [[nodiscard]] std::size_t threads() const { return describe().threads; }
  // The one in use now; never "auto", under which it may change as the gallery grows.
  [[nodiscard]] std::string backend() const { return describe().backend; }
  [[nodiscard]] std::optional<std::string> model() const {
    const char* name = describe().model;
    return name != nullptr ? std::optional<std::string>(name) : std::nullopt;
  }
  [[nodiscard]] std::optional<float> threshold() const {
    const float kept = describe().threshold;
    return std::isnan(kept) ? std::nullopt : std::optional(kept);
  }
  // The id that the next row gets by default.
  [[nodiscard]] std::uint64_t next_id() const { return describe().next_id; }
  // Rows that are removed but still take up room.
  [[nodiscard]] std::size_t removed() const { return describe().removed; }
  // False if its file is open for reading only.
  [[nodiscard]] bool writable() const { return describe().writable != 0; }
  // Of its file, absolute; nothing in memory.
  [[nodiscard]] std::optional<std::filesystem::path> path() const {
    const char* name = describe().path;
    return name != nullptr ? std::optional(detail::path_from(name)) : std::nullopt;
  }

  // For the C ABI. The gallery stays the owner.
  [[nodiscard]] tn_gallery* native() { return handle_.get(); }
  [[nodiscard]] const tn_gallery* native() const { return handle_.get(); }

 private:
  static detail::GalleryHandle make(std::size_t dim, Metric metric, const GalleryOptions& options) {
    return detail::make_gallery(options, [&](const tn_gallery_options* native, tn_gallery** made) {
      return TRUENEAR_CALL(tn_gallery_new)(dim, static_cast<tn_metric>(metric), native, made);
    });
  }

  [[nodiscard]] Matches name_queries(const MatrixView& queries, std::optional<float> threshold,
                                     const IdentifyOptions& options) const {
    detail::ProgressBridge bridge(options.progress);
    auto native = detail::with_filters<tn_identify_options>(options, bridge);
    native.dtype = detail::native_dtype(queries);
    native.margin = options.margin;
    native.one_to_one = options.one_to_one ? 1 : 0;
    native.decide_only = options.explain ? 0 : 1;
    native.uses_own_threshold = threshold ? 0 : 1;
    if (!options.tracks.empty()) {
      native.tracks = options.tracks.data();
      native.track_count = detail::count_tracks(queries, options.tracks);
    }
    tn_matches* matches = nullptr;
    bridge.finish(TRUENEAR_CALL(tn_gallery_identify)(handle_.get(), queries.native(),
                                                     threshold.value_or(0), &native, &matches));
    return Matches(matches);
  }

  [[nodiscard]] Rows copy_out(const tn_keys* ids, std::uint32_t fields) const {
    tn_rows* rows = nullptr;
    detail::check(TRUENEAR_CALL(tn_gallery_get)(handle_.get(), ids, fields, &rows));
    return Rows(rows);
  }

  [[nodiscard]] Rows passing(const Value& where, std::uint32_t fields) const {
    tn_rows* rows = nullptr;
    detail::check(TRUENEAR_CALL(tn_gallery_find)(handle_.get(), where.native(), fields, &rows));
    return Rows(rows);
  }

  [[nodiscard]] tn_gallery_info describe() const { return detail::describe(handle_.get()); }

  detail::GalleryHandle handle_;
};

TRUENEAR_NAMESPACE_END

#endif
