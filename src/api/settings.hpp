// Checks the arguments with which a gallery is made or opened.
#pragma once

#include <optional>

#include "storage/open_gallery.hpp"

namespace truenear::core {

RowFormat format_from(size_t dim, tn_metric metric, tn_dtype dtype);
// The dimension is not known yet when a file is opened.
Settings settings_from(const tn_gallery_options& options, std::optional<size_t> dim);
uint64_t first_id_from(const tn_gallery_options& options);

}  // namespace truenear::core
