// A gallery against itself.
#include "api/boundary.hpp"
#include "identity/calibration.hpp"
#include "identity/cluster.hpp"
#include "identity/pairs.hpp"
#include "search/search.hpp"

using namespace truenear::core;

namespace {

// Runs work(gallery, arguments..., progress), and hands over what it returns.
template <class Output, class Work, class... Arguments>
tn_status survey(const ScanCall& call, const tn_gallery* gallery, const tn_survey_options* options,
                 Output** output, const char* output_name, Work work, Arguments... arguments) {
  return api_call([&] {
    Output*& destination = required(output, output_name);
    Turn turn = read_turn(gallery, read_options(options).progress);
    const auto scan = [&] {
      destination = work(turn.gallery(), arguments..., turn.progress()).release();
    };
    const bool are_pairs = call.kind == ScanCall::Kind::kPairs;
    if (!are_pairs && call.kind != ScanCall::Kind::kNeighbors) return turn.scan(call, scan);
    with_remedy_for_size(are_pairs ? kOverMostHits : kOverMemory,
                         are_pairs ? "take it in pages, with iter_pairs (in C, a tn_pair_cursor)"
                                   : "lower k, or search for some of the rows at a time",
                         [&] { turn.scan(call, scan); });
  });
}

}  // namespace

tn_status tn_gallery_calibrate(const tn_gallery* gallery, double false_accept_rate,
                               const tn_survey_options* options, tn_calibration** calibration) {
  const auto work = [&](const Gallery& contents, Progress& progress) {
    const tn_survey_options known = read_options(options);
    gallery->require_model(known.model);
    std::optional<VectorInput> strangers;
    if (known.strangers != nullptr)
      strangers.emplace(*known.strangers, contents.rows().dim(), contents.rows().metric(),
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

void tn_pairs_free(tn_pairs* pairs) { delete static_cast<Pairs*>(pairs); }

tn_status tn_gallery_neighbors(const tn_gallery* gallery, size_t k,
                               const tn_survey_options* options, tn_result** result) {
  return survey({.kind = ScanCall::Kind::kNeighbors, .k = k}, gallery, options, result, "result",
                search_neighbors, k);
}

tn_status tn_gallery_cluster(const tn_gallery* gallery, float threshold, size_t min_size,
                             const tn_survey_options* options, tn_clusters** clusters) {
  return survey({ScanCall::Kind::kCluster}, gallery, options, clusters, "clusters", find_clusters,
                threshold, min_size);
}

void tn_clusters_free(tn_clusters* clusters) { delete static_cast<Clusters*>(clusters); }
