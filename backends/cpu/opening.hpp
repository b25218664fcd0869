#pragma once

#include "cpu/piece.hpp"
#include "cpu/query_group.hpp"
#include "cpu/reporter.hpp"

namespace truenear::cpu {

// How many panels an opening should get.
size_t opening_panels(size_t query_count);

// Scans the first rows of a search, while there are no cutoffs. Taken as they come, most of those
// would be reported; here all their margins are worked out first, and the best few go ahead of the
// rest to set the cutoff.
void scan_opening(const Kernel& kernel, const Panels& panels, Piece piece, QueryGroup& group,
                  Reporter& reporter);

}  // namespace truenear::cpu
