"""Float64 neighbours: a gallery of float32 images finds candidates, which are then measured."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from truenear._core import DefaultFloats
from truenear._errors import InputError
from truenear._gallery import Gallery
from truenear.sklearn._metrics import Doubles, Measures, metric_named
from truenear.sklearn._sketch import Sketch

Integers = NDArray[np.int64]

# Candidates that are held at one time, and values that are measured at one time.
_BATCH_HITS, _BLOCK_VALUES = 1 << 20, 1 << 15
# How much longer a list of candidates gets when it proves too short.
_GROWTH = 8
# The limit of a gallery's own range search.
_MOST_HITS = 100_000_000


class _Hits(NamedTuple):
    owners: Integers
    rows: Integers
    distances: Doubles
    lengths: Doubles

    def take(self, chosen: NDArray[Any]) -> "_Hits":
        return _Hits(*(column[chosen] for column in self))

    def joined(self, other: "_Hits") -> "_Hits":
        """The hits of both, with those of each query together."""
        columns: list[NDArray[Any]] = [np.concatenate(two) for two in zip(self, other, strict=True)]
        hits = _Hits(*columns)
        return hits.take(np.argsort(hits.owners, kind="stable"))

    def in_order(self) -> "_Hits":
        """Each query's run of hits, sorted. Most runs are sorted already, and are left alone."""
        same_query = self.owners[1:] == self.owners[:-1]
        doubtful = self.owners[1:][same_query & (self.distances[1:] <= self.distances[:-1])]
        places = np.flatnonzero(np.isin(self.owners, doubtful))
        part, order = self.take(places), np.arange(len(self.rows))
        order[places] = places[np.lexsort((part.rows, part.lengths, part.distances, part.owners))]
        return self.take(order)


class Samples:
    """The fitted rows, searched by distance. Queries of None stand for these rows themselves."""

    def __init__(
        self, rows: NDArray[Any], metric: object, backend: str, threads: int | None
    ) -> None:
        self._metric = metric_named(metric)
        with _plain_arithmetic():
            self._points = self._metric.samples(rows)
            self._sketch = Sketch(self._points)
            images = self._sketch.images(self._points)
        self._gallery = Gallery(images.shape[1], "l2", backend, threads)
        self._gallery.add(images)

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_points" not in state:
            # The first release's pickles have the rows only in the gallery.
            gallery = state["_gallery"]
            metric = "sqeuclidean" if gallery.metric == "l2sq" else gallery.metric
            rows = gallery.get(gallery.ids)[:, : state["_dim"]]
            state = vars(Samples(rows, metric, "auto", None))
        vars(self).update(state)

    def nearest(self, queries: NDArray[Any] | None, k: int) -> tuple[Doubles, Integers]:
        """Distances and row numbers, of shape (queries, k)."""
        with _plain_arithmetic():
            points = self._query_points(queries)
            distances, rows = np.empty((len(points), k)), np.empty((len(points), k), np.int64)
            for hits in self._nearest_hits(points, k):
                if np.isinf(hits.lengths).any():
                    raise InputError("X has distances too large for float64; scale it down")
                answered = hits.owners[::k]
                distances[answered] = hits.distances.reshape(-1, k)
                rows[answered] = hits.rows.reshape(-1, k)
        return distances, rows

    def within(
        self, queries: NDArray[Any] | None, radius: float
    ) -> tuple[Doubles, Integers, Integers]:
        """Flat distances and row numbers, and the query of each."""
        pages, count = [], 0
        with _plain_arithmetic():
            points = self._query_points(queries)
            for owners, rows in self._candidates_within(points, self._metric.length_at(radius)):
                hits = self._measure(points, owners, rows)
                hits = hits.take(hits.distances <= radius).in_order()
                pages.append((hits.distances, hits.rows, hits.owners))
                if (count := count + len(hits.rows)) > _MOST_HITS:
                    raise InputError(
                        f"over {_MOST_HITS:,} neighbours are within the radius; "
                        "pass fewer queries at a time, or a smaller radius"
                    )
        distances, rows, owners = map(np.concatenate, zip(*pages, strict=True))
        order = np.argsort(owners, kind="stable")
        return distances[order], rows[order], owners[order]

    def _query_points(self, queries: NDArray[Any] | None) -> NDArray[Any]:
        if queries is None:
            return self._metric.as_queries(self._points)
        return self._metric.queries(queries)

    def _nearest_hits(self, points: NDArray[Any], k: int) -> Iterator[_Hits]:
        """The `k` hits of every query, for some queries at a time."""
        is_blank = self._metric.are_blank(points)
        blank, waiting = np.flatnonzero(is_blank), np.flatnonzero(~is_blank)
        yield self._measure(points, np.repeat(blank, k), np.tile(np.arange(k), len(blank)))
        width, surplus = k + 2 + k // 16, None
        while waiting.size:
            is_open = np.ones(len(points), bool)
            step = _BATCH_HITS // width + 1
            for start in range(0, len(waiting), step):
                hits = self._settle(points, waiting[start : start + step], k, width, surplus)
                is_open[hits.owners] = False
                yield hits
            waiting, width = waiting[is_open[waiting]], width * _GROWTH
            if len(waiting) * width > len(self._points):
                # Only the first k copies of a row can win, and by now it pays to find the rest.
                surplus = np.flatnonzero(self._earlier_copies >= k)

    def _settle(
        self, points: NDArray[Any], batch: Integers, k: int, width: int, surplus: Integers | None
    ) -> _Hits:
        """The hits of those queries whose answer is sure to be among `width` candidates."""
        images = self._sketch.images(points[batch])
        found = self._gallery.search(images, width, exclude_ids=surplus)
        leaders = self._measure(points, np.repeat(batch, k), found.ids[:, :k].ravel())
        # No row of the answer is further away than the furthest of any k rows.
        reach = self._sketch.reach(images, leaders.lengths.reshape(-1, k).max(axis=1))
        in_reach = found.scores <= reach[:, None]
        is_whole_gallery = found.ids.shape[1] < width
        is_settled = ~in_reach[:, -1] | is_whole_gallery
        places, ranks = np.nonzero(in_reach[:, k:] & is_settled[:, None])
        others = self._measure(points, batch[places], found.ids[places, k + ranks])
        hits = leaders.take(np.repeat(is_settled, k)).joined(others).in_order()
        starts = np.searchsorted(hits.owners, batch[is_settled])
        return hits.take((starts[:, None] + np.arange(k)).ravel())

    def _candidates_within(
        self, points: NDArray[Any], length: float
    ) -> Iterator[tuple[Integers, Integers]]:
        """Pages of queries and rows, among which is every pair no further apart than `length`."""
        images = self._sketch.images(points)
        reach = self._sketch.reach(images, length)
        # A call has one threshold, so a remote query must not share it with the usual ones.
        octaves = np.floor(np.log2(reach / reach.min())) if reach.min() < np.inf else reach
        for octave in np.unique(octaves):
            group = np.flatnonzero(octaves == octave)
            for page in self._gallery.iter_search_range(images[group], reach[group].max()):
                counts = np.diff(page.offsets)
                owners = np.repeat(group[page.first_query :][: len(counts)], counts)
                in_reach = page.scores <= reach[owners]
                yield owners[in_reach], page.ids[in_reach]

    def _measure(self, points: NDArray[Any], owners: Integers, rows: Integers) -> _Hits:
        measures = Measures(np.empty(len(rows)), np.empty(len(rows)))
        step = _BLOCK_VALUES // points.shape[1] + 1
        for start in range(0, len(rows), step):
            block = slice(start, start + step)
            measures.distances[block], measures.lengths[block] = self._metric.measure(
                points[owners[block]], self._points[rows[block]]
            )
        return _Hits(owners, rows, *measures)

    @cached_property
    def _earlier_copies(self) -> Integers:
        """For each row, how many before it have the same bytes."""
        keys = self._points.view(f"V{self._points[0].nbytes}").ravel()
        order = np.argsort(keys, kind="stable")
        ordered, places = keys[order], np.arange(len(keys))
        is_first = np.concatenate(([True], ordered[1:] != ordered[:-1]))
        counts = np.empty(len(keys), np.int64)
        counts[order] = places - np.maximum.accumulate(places * is_first)
        return counts


@contextmanager
def _plain_arithmetic() -> Iterator[None]:
    """The bound allows for overflow and underflow, and assumes rounding to nearest."""
    with np.errstate(over="ignore", under="ignore"), DefaultFloats():
        yield
