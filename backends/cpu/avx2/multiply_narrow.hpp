#pragma once

#include "cpu/kernel.hpp"

namespace truenear::cpu {

// The product for the queries from `first_query` on, when they are too few to fill vectors.
void multiply_narrow(const Product& product, size_t first_query);

}  // namespace truenear::cpu
