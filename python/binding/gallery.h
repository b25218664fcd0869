// The owner of a tn_gallery. truenear.Gallery checks and converts the arguments.
#pragma once

#include <nanobind/nanobind.h>
#include <truenear/truenear.h>

#include <memory>

#include "arrays.h"

namespace truenear::python {

struct Gallery {
  struct Free {
    void operator()(tn_gallery* gallery) const;
  };

  // Before a call that would become part of this thread's open transaction.
  void require_own_transaction() const {
    if (claim.is_valid()) nanobind::object(claim).attr("require_caller")();
  }

  std::unique_ptr<tn_gallery, Free> handle;
  RowType rows;
  nanobind::object claim = {};  // a truenear._claim.Claim, while a transaction is open
};

nanobind::class_<Gallery> bind_gallery(nanobind::module_& module);
void bind_writes(nanobind::class_<Gallery>& gallery);
void bind_search(nanobind::class_<Gallery>& gallery);
void bind_scores(nanobind::class_<Gallery>& gallery);
void bind_identity(nanobind::module_& module, nanobind::class_<Gallery>& gallery);
void bind_annex(nanobind::module_& module, nanobind::class_<Gallery>& gallery);
void bind_survey(nanobind::module_& module, nanobind::class_<Gallery>& gallery);

}  // namespace truenear::python
