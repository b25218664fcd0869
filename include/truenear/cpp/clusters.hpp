#ifndef TRUENEAR_CPP_CLUSTERS_HPP
#define TRUENEAR_CPP_CLUSTERS_HPP

#include <cstddef>
#include <cstdint>
#include <memory>

#include "call.hpp"
#include "keys.hpp"
#include "shared_span.hpp"

TRUENEAR_NAMESPACE_BEGIN

// The cluster of every row. Its copies and parts share memory as a Result's do.
class Clusters {
 public:
  // Takes ownership.
  explicit Clusters(tn_clusters* clusters) : found_(clusters, TRUENEAR_CALL(tn_clusters_free)) {}

  // The number of rows.
  [[nodiscard]] std::size_t size() const { return found_->count; }
  [[nodiscard]] std::size_t cluster_count() const { return found_->cluster_count; }

  // Each has one entry for each row, in the gallery's order.
  [[nodiscard]] Keys ids() const { return {found_, found_->ids}; }
  [[nodiscard]] Keys labels() const { return {found_, found_->labels}; }
  // Numbered from 0 by their lowest core id; -1 for noise.
  [[nodiscard]] SharedSpan<std::int64_t> clusters() const {
    return {found_, found_->clusters, size()};
  }
  // 1 for a core, and 0 for any other row.
  [[nodiscard]] SharedSpan<std::uint8_t> core() const { return {found_, found_->core, size()}; }

 private:
  std::shared_ptr<const tn_clusters> found_;
};

TRUENEAR_NAMESPACE_END

#endif
