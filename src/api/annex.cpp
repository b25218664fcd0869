// Changing the provisional rows.
#include "api/boundary.hpp"
#include "identity/promotion.hpp"

using namespace truenear::core;

tn_status tn_annex_promote(tn_gallery* gallery, const tn_matrix* vectors, const tn_keys* ids,
                           const tn_keys* labels, const tn_promotion_policy* policy,
                           const tn_write_options* options, tn_promotions** promotions) {
  return api_call([&] {
    const tn_write_options known = read_options(options);
    const tn_promotion_policy known_policy = read_options(policy);
    Turn turn = write_turn(gallery, known.progress);
    if (known.metadata != nullptr)
      fail_input("provisional rows have no metadata; commit the annex, and then update them");
    std::optional<KeyList> given_ids;
    if (ids != nullptr) given_ids = id_list(ids);
    const auto run = [&] {
      auto result = promote(turn.gallery(), row_input(turn.gallery(), vectors, known.dtype),
                            given_ids ? &*given_ids : nullptr, label_list(labels),
                            policy != nullptr ? &known_policy : nullptr, turn.progress());
      if (promotions != nullptr) *promotions = result.release();
    };
    gallery->promote(known.model,
                     [&] { turn.gallery().auto_placement().run_or_retreat(turn.progress(), run); });
  });
}

void tn_promotions_free(tn_promotions* promotions) { delete static_cast<Promotions*>(promotions); }

tn_status tn_annex_commit(tn_gallery* gallery, const tn_write_options* options) {
  return api_call([&] {
    const tn_write_options known = read_options(options);
    Turn turn = write_turn(gallery, known.progress);
    gallery->commit_annex(known.model, turn.progress());
  });
}

tn_status tn_annex_clear(tn_gallery* gallery, const tn_write_options* options) {
  return api_call(
      [&] { write_turn(gallery, read_options(options).progress).gallery().clear_annex(); });
}
