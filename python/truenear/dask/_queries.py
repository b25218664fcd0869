"""The searches of a `ShardedGallery`, each with the arguments of `Gallery`'s."""

from collections.abc import Iterator
from typing import Any, SupportsFloat, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from truenear._arguments import Progress, as_count, as_flag, as_progress, as_threshold
from truenear._gallery import Gallery
from truenear._groups import Pairs
from truenear._identity import Matches, pool_tracks
from truenear._keys import Ids, Labels, _as_key_array
from truenear._results import RangeResult, SearchResult
from truenear._vectors import as_vectors
from truenear.dask import _surveys
from truenear.dask._identifying import identify
from truenear.dask._searching import Found, Searcher


class Queries:
    _searcher: Searcher
    # Refuses bad arguments before they travel, and in the words that any gallery uses.
    _empty: Gallery

    def search(
        self,
        queries: ArrayLike,
        k: SupportsIndex = 10,
        only_ids: Ids | None = None,
        only_labels: Labels | None = None,
        exclude_ids: Ids | None = None,
        distinct: bool = False,
        *,
        progress: Progress | None = None,
    ) -> SearchResult:
        """The `k` best rows for each query, or with `distinct` the `k` best labels."""
        vectors = as_vectors(queries, "queries", self._empty.dim)
        self._empty.search(vectors, k)
        filters = _filters(only_ids, only_labels, exclude_ids, distinct)
        # With no query, a stand-in finds how many columns the result has.
        table = np.atleast_2d(vectors) if vectors.size else np.ones((1, self._empty.dim), "float32")
        found = self._searcher.top(table, as_count(k, "k"), filters, as_progress(progress))
        shape = (*vectors.shape[:-1], len(found.hits.ids) // len(table))
        found = found if vectors.size else Found.joined([])
        return SearchResult(**found.fields(self._searcher.whole, shape))

    def search_range(
        self,
        queries: ArrayLike,
        threshold: SupportsFloat,
        only_ids: Ids | None = None,
        only_labels: Labels | None = None,
        exclude_ids: Ids | None = None,
        distinct: bool = False,
        *,
        progress: Progress | None = None,
    ) -> RangeResult:
        """Every row whose score is as good as `threshold` or better."""
        vectors = np.atleast_2d(as_vectors(queries, "queries", self._empty.dim))
        self._empty.search_range(vectors, threshold)
        filters = _filters(only_ids, only_labels, exclude_ids, distinct)
        limit = as_threshold(threshold)
        found = self._searcher.within(vectors, limit, filters, as_progress(progress))
        offsets = np.searchsorted(found.hits.queries, np.arange(len(vectors) + 1))
        return RangeResult(offsets=offsets, **found.fields(self._searcher.whole, (-1,)))

    def identify(
        self,
        queries: ArrayLike,
        threshold: SupportsFloat,
        margin: SupportsFloat = 0.0,
        one_to_one: bool = False,
        *,
        tracks: Ids | None = None,
        explain: bool = True,
        only_ids: Ids | None = None,
        only_labels: Labels | None = None,
        exclude_ids: Ids | None = None,
        progress: Progress | None = None,
    ) -> Matches:
        """Names each query after the label of its best row, or leaves it unknown and says why."""
        vectors, keys = as_vectors(queries, "queries", self._empty.dim), None
        if tracks is not None:
            vectors, keys = pool_tracks(vectors, tracks, self._empty.metric)
        rules: dict[str, Any] = {"threshold": threshold, "margin": margin, "one_to_one": one_to_one}
        rules["explain"] = explain
        self._empty.identify(vectors, **rules)
        filters = _filters(only_ids, only_labels, exclude_ids, distinct=True)
        table = np.atleast_2d(vectors)
        matches = identify(self._searcher, table, rules, filters, as_progress(progress))
        matches.tracks = keys
        return matches

    def neighbors(self, k: SupportsIndex, *, progress: Progress | None = None) -> SearchResult:
        """The `k` best other rows for each row. `query_ids` says whose each line of hits is."""
        self._empty.neighbors(k)
        return _surveys.neighbors(self._searcher, as_count(k, "k"), as_progress(progress))

    def pairs(self, threshold: SupportsFloat, *, progress: Progress | None = None) -> Pairs:
        """Every pair of rows whose score is as good as `threshold` or better, each once."""
        self._empty.pairs(threshold)
        return _surveys.pairs(self._searcher, as_threshold(threshold), as_progress(progress))

    def iter_pairs(
        self, threshold: SupportsFloat, *, progress: Progress | None = None
    ) -> Iterator[Pairs]:
        """The pairs of `pairs` in pages, each ordered in itself and never empty.

        The pages are not those of one gallery: each has the pairs of one block of rows.
        """
        self._empty.pairs(threshold)
        return _surveys.pages(self._searcher, as_threshold(threshold), as_progress(progress))


def _filters(
    only_ids: Ids | None, only_labels: Labels | None, exclude_ids: Ids | None, distinct: bool
) -> dict[str, Any]:
    """As arrays: a generator could be read only once, and a tensor needs its library."""
    given = {"only_ids": only_ids, "only_labels": only_labels, "exclude_ids": exclude_ids}
    arrays = {
        name: _as_key_array(keys, name, allow_none=name == "only_labels")
        for name, keys in given.items()
        if keys is not None
    }
    return {**arrays, "distinct": as_flag(distinct, "distinct")}
