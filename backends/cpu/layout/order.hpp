#pragma once

#include <vector>

#include "cpu/layout/fit.hpp"

namespace truenear::cpu {

// The rows, in an order in which each panel's are near one another. Any order is correct.
std::vector<uint16_t> order_by_neighbourhood(const Session& session, const Basis& basis,
                                             const Rows& rows, const Crew& crew);

}  // namespace truenear::cpu
