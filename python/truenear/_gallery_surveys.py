"""The methods that compare a gallery with itself. They leave the annex out."""

from collections.abc import Iterator
from pathlib import Path
from typing import SupportsFloat, SupportsIndex

from numpy.typing import ArrayLike

from truenear import _core
from truenear._arguments import Progress, as_count, as_number, as_progress, as_threshold
from truenear._calibration import Calibration
from truenear._errors import InputError
from truenear._groups import Clusters, Pairs
from truenear._results import SearchResult
from truenear._setup import as_model
from truenear._vectors import as_vectors


class Surveys:
    _native: _core.Gallery
    _dim: int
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
        held_out = None if strangers is None else as_vectors(strangers, "strangers", self._dim)
        native = self._native.calibrate(rate, held_out, as_model(model), as_progress(progress))
        return Calibration._of(native, self._metric, self._path)

    def pairs(self, threshold: SupportsFloat, *, progress: Progress | None = None) -> Pairs:
        """Every pair of rows whose score is as good as `threshold` or better, each once.

        Over 100 million pairs are refused; `iter_pairs` has no limit.
        """
        return Pairs._around(
            self._native.pairs(as_threshold(threshold), None, as_progress(progress))
        )

    def iter_pairs(
        self, threshold: SupportsFloat, *, progress: Progress | None = None
    ) -> Iterator[Pairs]:
        """The pairs of `pairs` in pages, each ordered in itself, so that memory stays bounded.

        A page is never empty, and has at most about a million pairs or those of one row. Adding or
        removing rows between pages is an error.
        """
        return _pages(self._native, as_threshold(threshold), as_progress(progress))

    def neighbors(self, k: SupportsIndex, *, progress: Progress | None = None) -> SearchResult:
        """The `k` best other rows for each row. `query_ids` says whose each line of hits is."""
        hits = self._native.neighbors(as_count(k, "k"), as_progress(progress))
        result = SearchResult._around(hits)
        result.query_ids = hits.query_ids()
        return result

    def cluster(
        self,
        threshold: SupportsFloat,
        min_size: SupportsIndex = 3,
        *,
        progress: Progress | None = None,
    ) -> Clusters:
        """DBSCAN, with a result that does not depend on the order of the rows.

        A row is a core if at least `min_size` rows, itself included, are as good as `threshold`
        against it. Any other row joins the lowest-numbered cluster that has a core so near.
        """
        found = self._native.cluster(
            as_threshold(threshold), as_count(min_size, "min_size"), as_progress(progress)
        )
        return Clusters(found.ids(), found.labels(), found.clusters(), found.core())


def _pages(gallery: _core.Gallery, threshold: float, progress: Progress | None) -> Iterator[Pairs]:
    cursor = _core.PairCursor.start()
    while not cursor.done():
        page = Pairs._around(gallery.pairs(threshold, cursor, progress))
        # A page may be too quick to report anything itself.
        if progress is not None:
            progress(cursor.share_done())
        if len(page):
            yield page
