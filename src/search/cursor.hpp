// Where a call that gives its result in pages has got to, among the rows that take turns as
// queries.
#pragma once

#include <optional>

#include "gallery/row_store.hpp"

namespace truenear::core {

struct Position {
  Slot next = {};         // the first row that has not had its turn
  size_t batch_size = 0;  // 0: as large as the scan likes
};

// The start for null. Fails if rows have come or gone since the cursor was saved.
Position resume(const tn_pair_cursor* cursor, const RowStore& rows);
// There is no position after the last page.
void save(const std::optional<Position>& position, double share_done, const RowStore& rows,
          tn_pair_cursor& cursor);

}  // namespace truenear::core
