#ifndef TRUENEAR_TESTS_CONFORMANCE_FIXTURE_HPP
#define TRUENEAR_TESTS_CONFORMANCE_FIXTURE_HPP

#include <gtest/gtest.h>

#include <truenear/truenear.hpp>

#include "support/assertions.hpp"
#include "support/configurations.hpp"
#include "support/data.hpp"
#include "support/environment.hpp"
#include "support/oracle.hpp"

namespace truenear::test {

// What every back end must do, seen through the public interface.
class Conformance : public testing::TestWithParam<Configuration> {
 protected:
  void SetUp() override;

  static Gallery make_gallery(std::size_t dim, Metric metric, std::size_t threads = 0);
  static Gallery make_gallery(const MatrixView& rows, Metric metric, std::size_t threads = 0);
  // Compares top-k and range searches with the oracle.
  static void expect_exact(const Problem& problem);
};

}  // namespace truenear::test

#endif
