#ifndef TRUENEAR_TESTS_SUPPORT_UNEVEN_HPP
#define TRUENEAR_TESTS_SUPPORT_UNEVEN_HPP

#include "support/data.hpp"

namespace truenear::test {

// Rows that repay a layout: off the origin, with most of their variance in a few of the last
// columns, where codes in the order of the columns meet it too late.
Table uneven(std::size_t rows, std::size_t dim, std::uint64_t seed);
Problem uneven_problem(Metric metric, Shape shape);

}  // namespace truenear::test

#endif
