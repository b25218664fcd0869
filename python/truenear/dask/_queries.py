"""The searches of a `ShardedGallery`, each with the arguments of `Gallery`'s."""

import copy
from collections.abc import Iterator
from typing import Any, SupportsFloat, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from truenear._arguments import Progress, as_count, as_flag, as_progress, as_threshold
from truenear._core import MAX_HITS
from truenear._filters import as_where
from truenear._gallery import Gallery
from truenear._groups import Pairs
from truenear._identity import Matches, number_tracks
from truenear._keys import Ids, Labels, _as_key_array
from truenear._metadata import Where
from truenear._readers.source import spans
from truenear._results import RangeResult, SearchResult
from truenear._vectors import count_vectors
from truenear.dask._identifying import identify
from truenear.dask._searching import Found, Searcher, in_steps
from truenear.dask._surveys import Survey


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
        exclude_labels: Labels | None = None,
        where: Where | None = None,
        model: str | None = None,
        progress: Progress | None = None,
    ) -> SearchResult:
        """The `k` best rows for each query, or with `distinct` the `k` best labels."""
        vectors = self._empty._type.queries(queries)
        self._empty.search(vectors, k, model=model)
        filters = _filters(only_ids, only_labels, exclude_ids, exclude_labels, where)
        filters["distinct"] = as_flag(distinct, "distinct")
        # With no query, a stand-in finds how many columns the result has.
        table = np.atleast_2d(vectors) if vectors.size else np.ones((1, self._empty.dim), bool)
        found = self._searcher.top(table, as_count(k, "k"), filters, as_progress(progress))
        shape = (*vectors.shape[:-1], len(found.hits.ids) // len(table))
        found = found if vectors.size else Found.joined([])
        return SearchResult(**found.fields(self._searcher, shape))

    def search_range(
        self,
        queries: ArrayLike,
        threshold: SupportsFloat,
        only_ids: Ids | None = None,
        only_labels: Labels | None = None,
        exclude_ids: Ids | None = None,
        distinct: bool = False,
        *,
        exclude_labels: Labels | None = None,
        where: Where | None = None,
        model: str | None = None,
        progress: Progress | None = None,
    ) -> RangeResult:
        """Every row whose score is as good as `threshold` or better."""
        vectors = np.atleast_2d(self._empty._type.queries(queries))
        self._empty.search_range(vectors, threshold, model=model)
        filters = _filters(only_ids, only_labels, exclude_ids, exclude_labels, where)
        filters["distinct"] = as_flag(distinct, "distinct")
        return self._within(vectors, as_threshold(threshold), filters, as_progress(progress))

    def iter_search_range(
        self,
        queries: ArrayLike,
        threshold: SupportsFloat,
        only_ids: Ids | None = None,
        only_labels: Labels | None = None,
        exclude_ids: Ids | None = None,
        distinct: bool = False,
        *,
        exclude_labels: Labels | None = None,
        where: Where | None = None,
        model: str | None = None,
        progress: Progress | None = None,
    ) -> Iterator[RangeResult]:
        """The hits of `search_range` in pages, each of so few queries that it cannot be refused."""
        vectors = np.atleast_2d(self._empty._type.queries(queries))
        self._empty.search_range(vectors, threshold, model=model)
        filters = _filters(only_ids, only_labels, exclude_ids, exclude_labels, where)
        filters["distinct"] = as_flag(distinct, "distinct")
        limit, report = as_threshold(threshold), as_progress(progress)
        step = max(1, MAX_HITS // 4 // max(1, self._searcher.whole.rows))

        def pages() -> Iterator[RangeResult]:
            for span, share in in_steps(list(spans(len(vectors), step)), report):
                page = self._within(vectors[span], limit, filters, share)
                page.first_query = span.start
                yield page

        return pages()

    def _within(
        self,
        vectors: NDArray[np.float32],
        threshold: float,
        filters: dict[str, Any],
        progress: Progress | None,
    ) -> RangeResult:
        found = self._searcher.within(vectors, threshold, filters, progress)
        offsets = np.searchsorted(found.hits.queries, np.arange(len(vectors) + 1))
        return RangeResult(offsets=offsets, **found.fields(self._searcher, (-1,)))

    def identify(
        self,
        queries: ArrayLike,
        threshold: SupportsFloat | None = None,
        margin: SupportsFloat = 0.0,
        one_to_one: bool = False,
        *,
        tracks: Ids | None = None,
        explain: bool = True,
        only_ids: Ids | None = None,
        only_labels: Labels | None = None,
        exclude_ids: Ids | None = None,
        exclude_labels: Labels | None = None,
        where: Where | None = None,
        model: str | None = None,
        progress: Progress | None = None,
    ) -> Matches:
        """Names each query after the label of its best row, or leaves it unknown and says why.

        It needs a `threshold`, since one that a shard keeps is too loose for all of them together.
        """
        vectors = self._empty._type.queries(queries)
        places = keys = None
        if tracks is not None:
            places, keys = number_tracks(tracks, count_vectors(vectors))
        rules: dict[str, Any] = {"threshold": threshold, "margin": margin, "one_to_one": one_to_one}
        rules["explain"] = explain
        self._empty.identify(vectors, **rules, tracks=places, model=model)
        filters = _filters(only_ids, only_labels, exclude_ids, exclude_labels, where) | {
            "distinct": True
        }
        table = np.atleast_2d(vectors)
        matches = identify(self._searcher, table, places, rules, filters, as_progress(progress))
        matches.tracks = keys
        return matches

    def neighbors(
        self,
        k: SupportsIndex,
        *,
        other_labels: bool = False,
        only_ids: Ids | None = None,
        only_labels: Labels | None = None,
        exclude_ids: Ids | None = None,
        exclude_labels: Labels | None = None,
        where: Where | None = None,
        progress: Progress | None = None,
    ) -> SearchResult:
        """The `k` best other rows for each row. `query_ids` says whose each line of hits is."""
        self._empty.neighbors(k, other_labels=other_labels)
        survey = self._survey(only_ids, only_labels, exclude_ids, exclude_labels, where)
        return survey.neighbors(as_count(k, "k"), other_labels, as_progress(progress))

    def iter_neighbors(
        self,
        k: SupportsIndex,
        *,
        other_labels: bool = False,
        only_ids: Ids | None = None,
        only_labels: Labels | None = None,
        exclude_ids: Ids | None = None,
        exclude_labels: Labels | None = None,
        where: Where | None = None,
        progress: Progress | None = None,
    ) -> Iterator[SearchResult]:
        """The hits of `neighbors` in pages, each of which has one block of rows."""
        self._empty.neighbors(k, other_labels=other_labels)
        survey = self._survey(only_ids, only_labels, exclude_ids, exclude_labels, where)
        return survey.neighbor_pages(as_count(k, "k"), other_labels, as_progress(progress))

    def pairs(
        self,
        threshold: SupportsFloat,
        *,
        only_ids: Ids | None = None,
        only_labels: Labels | None = None,
        exclude_ids: Ids | None = None,
        exclude_labels: Labels | None = None,
        where: Where | None = None,
        progress: Progress | None = None,
    ) -> Pairs:
        """Every pair of rows whose score is as good as `threshold` or better, each once."""
        self._empty.pairs(threshold)
        survey = self._survey(only_ids, only_labels, exclude_ids, exclude_labels, where)
        return survey.pairs(as_threshold(threshold), as_progress(progress))

    def iter_pairs(
        self,
        threshold: SupportsFloat,
        *,
        only_ids: Ids | None = None,
        only_labels: Labels | None = None,
        exclude_ids: Ids | None = None,
        exclude_labels: Labels | None = None,
        where: Where | None = None,
        progress: Progress | None = None,
    ) -> Iterator[Pairs]:
        """The pairs of `pairs` in pages, each ordered in itself and never empty.

        The pages are not those of one gallery: each has the pairs of one block of rows.
        """
        self._empty.pairs(threshold)
        survey = self._survey(only_ids, only_labels, exclude_ids, exclude_labels, where)
        return survey.pair_pages(as_threshold(threshold), as_progress(progress))

    def _survey(self, *filters: Any) -> Survey:
        return Survey(self._searcher, _filters(*filters))


def _filters(
    only_ids: Ids | None,
    only_labels: Labels | None,
    exclude_ids: Ids | None,
    exclude_labels: Labels | None,
    where: Where | None,
) -> dict[str, Any]:
    """As arrays: a generator could be read only once, and a tensor needs its library."""
    given = {
        "only_ids": only_ids,
        "only_labels": only_labels,
        "exclude_ids": exclude_ids,
        "exclude_labels": exclude_labels,
    }
    lists = {
        name: _as_key_array(keys, name, allow_none=name.endswith("labels"))
        for name, keys in given.items()
        if keys is not None
    }
    as_where(where)
    return lists | ({} if where is None else {"where": copy.deepcopy(where)})
