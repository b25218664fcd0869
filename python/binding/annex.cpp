// Changing the provisional rows.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/tuple.h>

#include <cstddef>
#include <optional>
#include <string>
#include <tuple>

#include "arrays.h"
#include "call.h"
#include "floats.h"
#include "gallery.h"
#include "keys.h"
#include "owned.h"
#include "text.h"

namespace nb = nanobind;

namespace truenear::python {
namespace {

using Promotions = Owned<tn_promotions, tn_promotions_free>;
// The fields of truenear.PromotionPolicy, and whether the vectors have met it already.
using Policy = std::tuple<double, double, std::optional<double>, size_t, bool>;

tn_promotion_policy to_native(const Policy& policy) {
  const auto& [threshold, margin, duplicate_threshold, most_per_label, is_met] = policy;
  // The library takes 0 for its default, and -0 for a score of zero.
  const float duplicate = rounded(duplicate_threshold.value_or(0));
  return {.struct_size = sizeof(tn_promotion_policy),
          .threshold = rounded(threshold),
          .margin = rounded(margin),
          .duplicate_threshold = duplicate_threshold && duplicate == 0 ? -0.0F : duplicate,
          .most_per_label = most_per_label,
          .is_already_met = is_met ? 1 : 0};
}

Promotions promote(Gallery& gallery, nb::handle vectors, const Keys* ids, const Keys& labels,
                   const std::optional<Policy>& policy, const std::optional<std::string>& model,
                   nb::handle on_progress) {
  const BorrowedMatrix matrix(vectors, gallery.rows);
  const tn_keys label_keys = labels.view();
  const tn_promotion_policy rules = policy ? to_native(*policy) : tn_promotion_policy{};
  tn_promotions* promotions = nullptr;
  const auto write = [&](const tn_write_options* options) {
    return tn_annex_promote(gallery.handle.get(), matrix.get(), OptionalKeys(ids).get(),
                            &label_keys, policy ? &rules : nullptr, options, &promotions);
  };
  run_with_options(on_progress, write, text_or_null(model), matrix.dtype());
  return Promotions(promotions);
}

template <tn_status (*change)(tn_gallery*, const tn_write_options*)>
void change_all(Gallery& gallery, nb::handle on_progress) {
  run_with_options(on_progress, [&](const tn_write_options* options) {
    return change(gallery.handle.get(), options);
  });
}

}  // namespace

void bind_annex(nb::module_& module, nb::class_<Gallery>& gallery) {
  const auto required = nb::arg();
  const auto nullable = nb::arg().none();
  nb::class_<Promotions>(module, "Promotions")
      .def("reasons", Promotions::values(&tn_promotions::reasons))
      .def("ids", Promotions::keys(&tn_promotions::ids));
  gallery.def("promote", &promote, required, nullable, required, nullable, nullable, nullable)
      .def("commit_annex", &change_all<tn_annex_commit>, nullable)
      .def("clear_annex", &change_all<tn_annex_clear>, nullable);
}

}  // namespace truenear::python
