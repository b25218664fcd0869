// Naming queries.
#include <array>

#include "api/boundary.hpp"
#include "api/settings.hpp"
#include "identity/identify.hpp"
#include "identity/tracks.hpp"

using namespace truenear::core;

const char* tn_reason_name(tn_reason reason) {
  constexpr std::array kNames{"match",      "no_references", "threshold", "margin", "taken",
                              "unlabelled", "other_label",   "duplicate", "full"};
  const auto index = static_cast<size_t>(reason);
  return index < kNames.size() ? kNames[index] : nullptr;
}

tn_status tn_gallery_identify(const tn_gallery* gallery, const tn_matrix* queries, float threshold,
                              const tn_identify_options* options, tn_matches** matches) {
  return api_call([&] {
    tn_matches*& output = required(matches, "matches");
    const tn_identify_options known = read_options(options);
    Turn turn = read_turn(gallery, known.progress);
    turn.scan({ScanCall::Kind::kIdentify, query_count(queries)}, [&] {
      const Gallery& contents = turn.gallery();
      gallery->require_model(known.model);
      if (known.uses_own_threshold != 0 && !gallery->threshold())
        fail_input("no threshold was given, and the gallery keeps none; calibrate finds one");
      if (known.uses_own_threshold != 0) threshold = *gallery->threshold();
      output = identify(contents, query_input(contents, queries, known.dtype), threshold, known,
                        turn.progress())
                   .release();
    });
  });
}

void tn_matches_free(tn_matches* matches) { delete static_cast<Matches*>(matches); }

tn_status tn_pool_tracks(const tn_matrix* vectors, tn_metric metric, const size_t* tracks,
                         size_t track_count, float* pooled) {
  return api_call([&] {
    const tn_matrix& matrix = required(vectors, "vectors");
    const RowFormat format = format_from(matrix.dim, metric, TN_DTYPE_FLOAT32);
    if (matrix.rows != 0) required(tracks, "tracks");
    if (track_count != 0) required(pooled, "pooled");
    const std::vector<float> means =
        pool_tracks({matrix, TN_DTYPE_FLOAT32, format, "query"}, matrix.dim, metric,
                    {tracks, matrix.rows}, track_count)
            .means;
    std::copy(means.begin(), means.end(), pooled);
  });
}
