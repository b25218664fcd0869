"""Search without keeping a gallery."""

from typing import SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from truenear._arguments import as_count
from truenear._dtypes import RowType, ask_about_bytes, metric_and_dtype
from truenear._gallery import Gallery
from truenear._results import SearchResult
from truenear._vectors import as_real_array


def search(
    vectors: ArrayLike,
    queries: ArrayLike,
    k: SupportsIndex = 10,
    metric: str | None = None,
    *,
    backend: str = "auto",
    threads: SupportsIndex | None = None,
) -> SearchResult:
    """The `k` best of `vectors` for each query; the ids are row numbers.

    This builds a gallery and drops it. To search the same vectors again, keep a `Gallery`. The
    metric is by default "cosine", but uint8 vectors need one named, as they may be packed bits.
    """
    count = as_count(k, "k")
    # An empty list has no dimension of its own, and takes that of the other argument.
    rows = as_real_array(vectors, "vectors", 0)
    queries = as_real_array(queries, "queries", rows.shape[-1] or 1)
    if metric is None and rows.dtype == np.uint8:
        raise ask_about_bytes("vectors", "metric='hamming'", "metric='l2'")
    metric, dtype = metric_and_dtype(metric, None)
    row_type = RowType.of_array(rows if rows.shape[-1] else queries, dtype)
    gallery = Gallery(row_type.dim, metric, backend, threads)
    if len(rows):
        gallery.add(rows)
    return gallery.search(queries, count)
