// The owner of a tn_result. Its arrays are made on demand and keep it alive.
#pragma once

#include <nanobind/nanobind.h>
#include <truenear/truenear.h>

#include <memory>

#include "arrays.h"

namespace truenear::python {

struct Hits {
  struct Free {
    void operator()(tn_result* result) const { tn_result_free(result); }
  };

  std::unique_ptr<tn_result, Free> result;
  Shape shape;  // of ids, scores and labels
};

// Both take ownership of the result.
Hits hits_as_table(tn_result* result);
Hits hits_as_list(tn_result* result);

// The fields of truenear.SearchStats, from a tn_result or tn_matches.
template <typename Result>
nanobind::tuple stats_of(const Result& result) {
  return nanobind::make_tuple(result.rows_scanned, result.rows_rescored, result.threads,
                              result.kernel, result.codes_read, result.round_trips);
}

void bind_result(nanobind::module_& module);

}  // namespace truenear::python
