"""The methods that compare a gallery with itself. They leave the annex out.

All but `calibrate` take the filters of `search`. A row that fails one takes no part at all.
"""

import functools
from collections.abc import Callable, Iterator, Sized
from pathlib import Path
from typing import SupportsFloat, SupportsIndex, TypeVar

from numpy.typing import ArrayLike

from truenear import _core
from truenear._arguments import Progress, as_count, as_flag, as_number, as_progress, as_threshold
from truenear._calibration import Calibration
from truenear._dtypes import RowType
from truenear._errors import InputError
from truenear._filters import as_filters
from truenear._groups import Clusters, Duplicates, Pairs
from truenear._keys import Ids, Labels
from truenear._metadata import Where
from truenear._results import SearchResult
from truenear._setup import as_model

_Page = TypeVar("_Page", bound=Sized)


class Surveys:
    _native: _core.Gallery
    _type: RowType
    _metric: str
    _path: Path | None

    def calibrate(
        self,
        false_accept_rate: SupportsFloat | None = None,
        *,
        strangers: ArrayLike | None = None,
        model: str | None = None,
        progress: Progress | None = None,
    ) -> Calibration:
        """The threshold at which `identify` takes a stranger for anyone at no more than this rate.

        `strangers` are embeddings of people who are not in the gallery. Without them, each labelled
        row stands for a stranger to the other labels. A rate takes 3 / rate strangers, and fewer
        are an error; by default it is the strictest that they support, down to 0.001.

        A larger gallery gives a stranger more chances, so calibrate again after it has grown.
        """
        rate = None
        if false_accept_rate is not None:
            rate = as_number(false_accept_rate, "false_accept_rate")
            if not 0 < rate < 1:
                raise InputError(f"the false_accept_rate is {rate:g}; it must be between 0 and 1")
        held_out = None if strangers is None else self._type.queries(strangers, "strangers")
        native = self._native.calibrate(rate, held_out, as_model(model), as_progress(progress))
        return Calibration._of(native, self._metric, self._path)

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
        """Every pair of rows whose score is as good as `threshold` or better, each once.

        Over 100 million pairs are refused; `iter_pairs` has no limit.
        """
        filters = as_filters(only_ids, only_labels, exclude_ids, exclude_labels, where)
        return self._pairs(as_threshold(threshold), filters, None, as_progress(progress))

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
        """The pairs of `pairs` in pages, each ordered in itself, so that memory stays bounded.

        A page is never empty, and has at most about a million pairs or those of one row. Adding or
        removing rows between pages is an error.
        """
        filters = as_filters(only_ids, only_labels, exclude_ids, exclude_labels, where)
        return _pages(
            functools.partial(self._pairs, as_threshold(threshold), filters), as_progress(progress)
        )

    def _pairs(
        self,
        threshold: float,
        filters: _core.Filters | None,
        cursor: _core.PairCursor | None,
        progress: Progress | None,
    ) -> Pairs:
        return Pairs._around(self._native.pairs(threshold, filters, cursor, progress))

    def duplicates(
        self,
        threshold: SupportsFloat,
        *,
        only_ids: Ids | None = None,
        only_labels: Labels | None = None,
        exclude_ids: Ids | None = None,
        exclude_labels: Labels | None = None,
        where: Where | None = None,
        progress: Progress | None = None,
    ) -> Duplicates:
        """The rows to drop, so that no two rows of one label score `threshold` or better.

        The rows are taken in the order of `ids`. One is dropped if it is that near an earlier row
        of its label that is kept. Rows without a label count as one label. The gallery itself is
        not changed.
        """
        filters = as_filters(only_ids, only_labels, exclude_ids, exclude_labels, where)
        found = self._native.duplicates(as_threshold(threshold), filters, as_progress(progress))
        return Duplicates._of(*found)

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
        """The `k` best other rows for each row. `query_ids` says whose each line of hits is.

        With `other_labels`, a row's own label is left out, which gives its hard negatives. Every
        row gets as many hits as the one that has the fewest to choose from, up to `k`.
        """
        filters = as_filters(only_ids, only_labels, exclude_ids, exclude_labels, where)
        return self._neighbors(k, other_labels, filters)(None, as_progress(progress))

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
        """The hits of `neighbors` in pages of the next rows, so that memory stays bounded.

        Adding or removing rows between pages is an error.
        """
        filters = as_filters(only_ids, only_labels, exclude_ids, exclude_labels, where)
        return _pages(self._neighbors(k, other_labels, filters), as_progress(progress))

    def _neighbors(
        self, k: SupportsIndex, other_labels: bool, filters: _core.Filters | None
    ) -> Callable[[_core.PairCursor | None, Progress | None], SearchResult]:
        count, is_other = as_count(k, "k"), as_flag(other_labels, "other_labels")

        def find(cursor: _core.PairCursor | None, progress: Progress | None) -> SearchResult:
            hits = self._native.neighbors(count, is_other, filters, cursor, progress)
            result = SearchResult._around(hits)
            result.query_ids = hits.query_ids()
            return result

        return find

    def cluster(
        self,
        threshold: SupportsFloat,
        min_size: SupportsIndex = 3,
        *,
        only_ids: Ids | None = None,
        only_labels: Labels | None = None,
        exclude_ids: Ids | None = None,
        exclude_labels: Labels | None = None,
        where: Where | None = None,
        progress: Progress | None = None,
    ) -> Clusters:
        """Groups the rows by DBSCAN, with a result that does not depend on their order.

        Two rows are near if they score `threshold` or better. A row is a core if at least
        `min_size` rows, itself included, are near it, and cores that are near share a cluster. Any
        other row joins the lowest-numbered cluster that has a core near it, or else is noise.
        """
        found = self._native.cluster(
            as_threshold(threshold),
            as_count(min_size, "min_size"),
            as_filters(only_ids, only_labels, exclude_ids, exclude_labels, where),
            as_progress(progress),
        )
        return Clusters(found.ids(), found.labels(), found.clusters(), found.core())


def _pages(
    find: Callable[[_core.PairCursor, Progress | None], _Page], progress: Progress | None
) -> Iterator[_Page]:
    cursor = _core.PairCursor.start()
    while not cursor.done():
        page = find(cursor, progress)
        # A page may be too quick to report anything itself.
        if progress is not None:
            progress(cursor.share_done())
        if len(page):
            yield page
