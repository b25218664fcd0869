#ifndef TRUENEAR_TESTS_STAGED_BOUND_CHECK_HPP
#define TRUENEAR_TESTS_STAGED_BOUND_CHECK_HPP

#include <gtest/gtest.h>

#include "cpu/segment.hpp"
#include "support/data.hpp"

namespace truenear::test {

// Whether every bound holds for every pair of a query and a row: that of the row's panel, that
// after each stage, and the final one. The segment holds the problem's rows.
testing::AssertionResult every_bound_holds(const cpu::Session& session, const cpu::Segment& segment,
                                           const Problem& problem);
// The same for the upper and lower bounds of the GPU kernels; every_bound_holds includes it.
testing::AssertionResult device_bounds_hold(const cpu::Session& session,
                                            const cpu::Segment& segment, const Problem& problem);

}  // namespace truenear::test

#endif
