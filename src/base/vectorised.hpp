#pragma once

#include "base/inlining.hpp"
#include "base/isa.hpp"

namespace truenear::core {

#ifdef TRUENEAR_AVX2
template <class Body>
TRUENEAR_FLATTEN TRUENEAR_AVX2 auto run_with_avx2(const Body& body) {
  return body();
}
#endif

// Runs plain loops, or code in the compiler's portable vector types, with the vectors that this set
// allows: the body and all that it calls are inlined into a function that has that target.
template <class Body>
auto vectorised([[maybe_unused]] Isa isa, const Body& body) {
#ifdef TRUENEAR_AVX2
  if (includes_avx2(isa)) return run_with_avx2(body);
#endif
  return body();
}

}  // namespace truenear::core
