#pragma once

#include "gallery/gallery.hpp"
#include "storage/file_rows.hpp"
#include "storage/log_reader.hpp"

namespace truenear::storage {

inline FileRows& file_rows(const core::Segment& segment) {
  return static_cast<FileRows&>(segment.memory());
}

inline uint64_t end_of_extents(const core::RowStore& rows) {
  return rows.segment_count() == 0
             ? 0
             : file_rows(rows.segment(rows.segment_count() - 1)).extent().end();
}

// Brings a gallery that shows the file at one commit point up to a later one; all or nothing.
void replay(const NamedFile& file, const Header& header, const Changes& changes,
            const CommitPoint& point, core::Gallery& gallery, core::Progress& progress);

// Throws Malformed unless the changes can follow on from these rows, or from none for null.
void check_fit(const Header& header, const Changes& changes, const CommitPoint& point,
               const core::RowStore* rows);

}  // namespace truenear::storage
