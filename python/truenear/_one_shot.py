"""Search without keeping a gallery."""

from typing import SupportsIndex

from numpy.typing import ArrayLike

from truenear._arguments import as_count
from truenear._gallery import Gallery
from truenear._results import SearchResult
from truenear._vectors import as_vectors


def search(
    vectors: ArrayLike,
    queries: ArrayLike,
    k: SupportsIndex = 10,
    metric: str = "cosine",
    *,
    backend: str = "auto",
    threads: SupportsIndex | None = None,
) -> SearchResult:
    """The `k` best of `vectors` for each query; the ids are row numbers.

    This builds a gallery and drops it. To search the same vectors again, keep a `Gallery`.
    """
    count = as_count(k, "k")
    # An empty list has no dimension of its own, and takes that of the other argument.
    rows = as_vectors(vectors, "vectors", 0)
    queries = as_vectors(queries, "queries", rows.shape[-1] or 1)
    dim = rows.shape[-1] or queries.shape[-1]
    gallery = Gallery(dim, metric, backend, threads)
    if len(rows):
        gallery.add(rows)
    return gallery.search(queries, count)
