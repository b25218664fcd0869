// The C++20 front end of truenear: exact similarity search over a gallery of float32 rows.
//
//   truenear::Gallery gallery(512, truenear::Metric::cosine);
//   gallery.add({vectors, 512});
//   const truenear::Hits hits = gallery.search(query, 10)[0];
//
// It is header-only and uses nothing but the C ABI of truenear.h. Failures are thrown as
// truenear::Error. Whatever a call returns owns its memory and may outlive the gallery.
#ifndef TRUENEAR_TRUENEAR_HPP
#define TRUENEAR_TRUENEAR_HPP

#include "cpp/annex.hpp"
#include "cpp/backends.hpp"
#include "cpp/calibration.hpp"
#include "cpp/clusters.hpp"
#include "cpp/dtype.hpp"
#include "cpp/error.hpp"
#include "cpp/files.hpp"
#include "cpp/gallery.hpp"
#include "cpp/key.hpp"
#include "cpp/keys.hpp"
#include "cpp/logging.hpp"
#include "cpp/matches.hpp"
#include "cpp/matrix_view.hpp"
#include "cpp/metric.hpp"
#include "cpp/module.hpp"
#include "cpp/neighbor_pages.hpp"
#include "cpp/options.hpp"
#include "cpp/pairs.hpp"
#include "cpp/range_pages.hpp"
#include "cpp/reason.hpp"
#include "cpp/result.hpp"
#include "cpp/rows.hpp"
#include "cpp/score_matrix.hpp"
#include "cpp/search.hpp"
#include "cpp/tracks.hpp"
#include "cpp/transaction.hpp"
#include "cpp/value.hpp"
#include "cpp/version.hpp"

#endif
