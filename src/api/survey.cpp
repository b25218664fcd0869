// A gallery against itself.
#include "api/boundary.hpp"
#include "identity/calibration.hpp"
#include "identity/cluster.hpp"
#include "identity/pairs.hpp"
#include "search/neighbors.hpp"

using namespace truenear::core;

namespace {

// Runs work(gallery, options, arguments..., progress), and hands over what it returns.
template <class Output, class Work, class... Arguments>
tn_status survey(ScanCall call, const tn_gallery* gallery, const tn_survey_options* options,
                 Output** output, const char* output_name, Work work, Arguments... arguments) {
  return api_call([&] {
    Output*& destination = required(output, output_name);
    const tn_survey_options known = read_options(options);
    call.is_filtered = Filters::of(known).are_selective();
    Turn turn = read_turn(gallery, known.progress);
    const auto scan = [&] {
      destination = work(turn.gallery(), known, arguments..., turn.progress()).release();
    };
    const bool are_pairs = call.kind == ScanCall::Kind::kPairs;
    if (!are_pairs && call.kind != ScanCall::Kind::kNeighbors) return turn.scan(call, scan);
    with_remedy_for_size(
        are_pairs ? kOverMostHits : kOverMemory,
        are_pairs
            ? "take it in pages, with iter_pairs (in C, a tn_pair_cursor)"
            : "lower k, or take it in pages, with iter_neighbors (in C, tn_gallery_neighbors_page)",
        [&] { turn.scan(call, scan); });
  });
}

}  // namespace

tn_status tn_gallery_calibrate(const tn_gallery* gallery, double false_accept_rate,
                               const tn_survey_options* options, tn_calibration** calibration) {
  const auto work = [&](const Gallery& contents, const tn_survey_options& known,
                        Progress& progress) {
    if (Filters::of(known).has_any())
      fail_input("calibrate takes no filters, as the rate depends on all the rows");
    gallery->require_model(known.model);
    std::optional<VectorInput> strangers;
    if (known.strangers != nullptr)
      strangers.emplace(*known.strangers, known.dtype, query_format(contents.rows().format()),
                        "stranger");
    return calibrate(contents, false_accept_rate, strangers ? &*strangers : nullptr, progress);
  };
  return survey({ScanCall::Kind::kCalibrate}, gallery, options, calibration, "calibration", work);
}

void tn_calibration_free(tn_calibration* calibration) {
  delete static_cast<Calibration*>(calibration);
}

tn_status tn_gallery_pairs(const tn_gallery* gallery, float threshold, tn_pair_cursor* cursor,
                           const tn_survey_options* options, tn_pairs** pairs) {
  const ScanCall call{.kind = ScanCall::Kind::kPairs,
                      .share_done = cursor != nullptr ? &cursor->share_done : nullptr};
  return survey(call, gallery, options, pairs, "pairs", find_pairs, threshold, cursor);
}

tn_status tn_gallery_duplicates(const tn_gallery* gallery, float threshold,
                                const tn_survey_options* options, tn_pairs** drops,
                                tn_pairs** clashes) {
  const auto work = [&](const Gallery& contents, const tn_survey_options& known,
                        Progress& progress) {
    Duplicates found = find_duplicates(contents, known, threshold, progress);
    if (clashes != nullptr) *clashes = found.clashes.release();
    return std::move(found.drops);
  };
  return survey({ScanCall::Kind::kCluster}, gallery, options, drops, "drops", work);
}

void tn_pairs_free(tn_pairs* pairs) { delete static_cast<Pairs*>(pairs); }

tn_status tn_gallery_neighbors(const tn_gallery* gallery, size_t k,
                               const tn_survey_options* options, tn_result** result) {
  return survey({.kind = ScanCall::Kind::kNeighbors, .k = k}, gallery, options, result, "result",
                search_neighbors, k, nullptr);
}

tn_status tn_gallery_neighbors_page(const tn_gallery* gallery, size_t k, tn_pair_cursor* cursor,
                                    const tn_survey_options* options, tn_result** result) {
  if (cursor == nullptr) return api_call([&] { required(cursor, "cursor"); });
  return survey({.kind = ScanCall::Kind::kNeighbors, .k = k, .share_done = &cursor->share_done},
                gallery, options, result, "result", search_neighbors, k, cursor);
}

tn_status tn_gallery_cluster(const tn_gallery* gallery, float threshold, size_t min_size,
                             const tn_survey_options* options, tn_clusters** clusters) {
  return survey({ScanCall::Kind::kCluster}, gallery, options, clusters, "clusters", find_clusters,
                threshold, min_size);
}

void tn_clusters_free(tn_clusters* clusters) { delete static_cast<Clusters*>(clusters); }
