"""The methods that compare queries with a gallery."""

import functools
import sys
from collections.abc import Callable, Iterator
from typing import Any, SupportsFloat, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from truenear import _core
from truenear._arguments import Progress, as_count, as_flag, as_number, as_progress, as_threshold
from truenear._dtypes import RowType
from truenear._filters import as_filters
from truenear._identity import Matches, number_tracks
from truenear._keys import Ids, Labels
from truenear._metadata import Where
from truenear._results import RangeResult, SearchResult
from truenear._scores import check_out, new_scores
from truenear._setup import as_model
from truenear._vectors import count_vectors

# Takes the first query of a page, or None for all.
_FindRange = Callable[[int | None, Progress | None], _core.Hits]


class Queries:
    # The usual values are recognised inline, as each function call shows in a small search.
    _native: _core.Gallery
    _type: RowType
    _metric: str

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
        """The `k` best rows for each query, best first and equal scores by rising id.

        Only rows that pass every given filter are eligible, and `k` may exceed their number.
        `where` has conditions on their metadata, as in `{"year": {"$gte": 2020}}`.

        With `distinct`, each label has only its best row, so `k` counts labels, however many rows
        one of them owns. Rows without a label are then left out.
        """
        hits = self._native.search(
            self._type.queries(queries),
            k if type(k) is int and 0 < k <= sys.maxsize else as_count(k, "k"),
            as_filters(only_ids, only_labels, exclude_ids, exclude_labels, where),
            distinct if type(distinct) is bool else as_flag(distinct, "distinct"),
            None if model is None else as_model(model),
            None if progress is None else as_progress(progress),
        )
        return SearchResult._around(hits)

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
        """Every row whose score is as good as `threshold` or better, with the filters of `search`.

        An infinite threshold passes all rows or none, and NaN is an error. Over 100 million hits
        for several queries raise `OutOfMemoryError`; `iter_search_range` has no limit.
        """
        vectors = self._type.queries(queries)
        filters = as_filters(only_ids, only_labels, exclude_ids, exclude_labels, where)
        find = self._range(vectors, threshold, filters, distinct, model)
        return RangeResult._around(find(None, as_progress(progress)))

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
        """The hits of `search_range` in pages, so that memory stays bounded.

        A page answers the queries from its `first_query` on, as far as some millions of hits.
        """
        vectors = self._type.queries(queries)
        filters = as_filters(only_ids, only_labels, exclude_ids, exclude_labels, where)
        find = self._range(vectors, threshold, filters, distinct, model)
        return _pages(find, count_vectors(vectors), as_progress(progress))

    def _range(
        self,
        vectors: NDArray[Any],
        threshold: SupportsFloat,
        filters: _core.Filters | None,
        distinct: bool,
        model: str | None,
    ) -> _FindRange:
        return functools.partial(
            self._native.search_range,
            vectors,
            as_threshold(threshold),
            filters,
            as_flag(distinct, "distinct"),
            as_model(model),
        )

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

        Args:
            threshold: The worst score that is accepted. By default, the gallery's own `threshold`.
            margin: The least by which the best label must lead the next one.
            one_to_one: Whether the queries must get different labels. The assignment then has the
                largest total of how far each score is past the threshold.
            tracks: An integer or string for each query, or one for all. Queries with the same key
                are one subject, whose score against a row is the mean of theirs. There is then a
                result for each track.
            explain: If false, labels that miss the threshold by more than the margin are not
                looked for, which is several times as fast. Labels and reasons are the same, but
                such a candidate or runner-up is None.
        """
        vectors = self._type.queries(queries)
        places = keys = None
        if tracks is not None:
            places, keys = number_tracks(tracks, count_vectors(vectors))
        native = self._native.identify(
            vectors,
            threshold if threshold is None or type(threshold) is float else as_threshold(threshold),
            margin if type(margin) is float else as_number(margin, "margin"),
            one_to_one if type(one_to_one) is bool else as_flag(one_to_one, "one_to_one"),
            explain if type(explain) is bool else as_flag(explain, "explain"),
            places,
            0 if keys is None else len(keys),
            as_filters(only_ids, only_labels, exclude_ids, exclude_labels, where),
            None if model is None else as_model(model),
            None if progress is None else as_progress(progress),
        )
        matches = Matches._around(native)
        matches.tracks = keys
        return matches

    def scores(
        self,
        queries: ArrayLike,
        out: NDArray[np.float32] | None = None,
        *,
        model: str | None = None,
        progress: Progress | None = None,
    ) -> NDArray[np.float32]:
        """Every query's score against every row: (queries, rows), or 1-D for a 1-D query.

        The columns are in the order of `ids`. The accuracy is that of a float32 matrix product, so
        the last bits may differ from those of `search`, and between back ends. Cosines stay within
        [-1, 1], and a row's distance to itself is exactly 0.

        With `out`, the call fills and returns that array, and allocates none if the rows and the
        queries are float32. It must be a writable float32 array of the result's shape that does
        not overlap the queries, and be contiguous along its last axis, as a column slice of a wider
        buffer is. If another thread changes the number of rows first, the shape no longer fits and
        the call raises `InputError`. A cancelled or failed call may leave `out` partly written.
        """
        vectors = self._type.queries(queries)
        if out is None:
            return new_scores(self._native, vectors, as_model(model), as_progress(progress))
        check_out(out, vectors, self._native.size())
        self._native.scores(vectors, out, False, as_model(model), as_progress(progress))
        return out


def _pages(find: _FindRange, count: int, progress: Progress | None) -> Iterator[RangeResult]:
    done = 0
    while done < count:
        # A page does not know how far it will get, so it reports no more than is done.
        page = RangeResult._around(find(done, progress and _at(progress, done / count)))
        page.first_query, done = done, done + len(page)
        if progress is not None:
            progress(done / count)
        yield page


def _at(progress: Progress, share: float) -> Progress:
    return lambda _: progress(share)
