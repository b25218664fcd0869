"""Searches of vectors or queries that come in blocks. `shard` and `ngpu` have no effect."""

from collections.abc import Iterable, Iterator
from typing import SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from truenear._arguments import as_count
from truenear.faiss._checks import Floats, Integers, as_matrix, as_size
from truenear.faiss._constants import METRIC_L2, is_similarity_metric
from truenear.faiss._errors import ShapeError
from truenear.faiss._flat import IndexFlat
from truenear.faiss._index import Index
from truenear.faiss._one_shot import knn as knn
from truenear.faiss._ranking import ResultHeap


def knn_ground_truth(
    xq: ArrayLike,
    db_iterator: Iterable[ArrayLike],
    k: SupportsIndex,
    metric_type: int = METRIC_L2,
    shard: bool = False,
    ngpu: int = -1,
) -> tuple[Floats, Integers]:
    """What `search` would return on an index of all the blocks."""
    queries = as_matrix(xq, 0, "xq")
    best = ResultHeap(len(queries), k, is_similarity_metric(metric_type))
    for first, index in _indexes(db_iterator, queries.shape[1], metric_type):
        scores, ids = index.search(queries, k)
        best.add_result(scores, np.where(ids < 0, ids, ids + first))
    return best.D, best.I


def range_ground_truth(
    xq: ArrayLike,
    db_iterator: Iterable[ArrayLike],
    threshold: float,
    metric_type: int = METRIC_L2,
    shard: bool = False,
    ngpu: int = -1,
) -> tuple[NDArray[np.uint64], Floats, Integers]:
    """What `range_search` would return on an index of all the blocks."""
    queries = as_matrix(xq, 0, "xq")
    hits = _RangeHits()
    for first, index in _indexes(db_iterator, queries.shape[1], metric_type):
        limits, scores, ids = index.range_search(queries, threshold)
        hits.add(0, limits, scores, ids + first)
    return hits.by_query(len(queries))


def range_search_max_results(
    index: Index,
    query_iterator: Iterable[ArrayLike],
    radius: float,
    max_results: int | None = None,
    min_results: int | None = None,
    shard: bool = False,
    ngpu: int = 0,
    clip_to_min: bool = False,
) -> tuple[float, NDArray[np.uint64], Floats, Integers]:
    """The final radius, and what `range_search` returns for it.

    Whenever the hits exceed `max_results`, the radius is tightened to leave `min_results`.
    """
    if max_results is None:
        if min_results is None:
            raise ShapeError("give max_results, min_results or both")
        max_results = int(min_results * 1.5)
    kept = as_size(int(max_results * 0.8) if min_results is None else min_results, "min_results")
    hits, done, keep_max = _RangeHits(), 0, is_similarity_metric(index.metric_type)
    for queries in query_iterator:
        limits, scores, ids = index.range_search(queries, radius)
        hits.add(done, limits, scores, ids)
        done += len(limits) - 1
        if hits.count > max(max_results, kept):
            radius = hits.tighten(kept, keep_max)
    if clip_to_min and hits.count > kept:
        radius = hits.tighten(kept, keep_max)
    return radius, *hits.by_query(done)


def exponential_query_iterator(
    xq: Floats, start_bs: int = 32, max_bs: int = 20000
) -> Iterator[Floats]:
    """The queries in batches, whose size doubles until it has reached `max_bs`."""
    start, size = 0, as_count(start_bs, "start_bs")
    while start < len(xq):
        yield xq[start : start + size]
        start, size = start + size, size * 2 if size < max_bs else size


class _RangeHits:
    """The hits of several range searches."""

    def __init__(self) -> None:
        self._parts = [(np.empty(0, np.int64), np.empty(0, np.float32), np.empty(0, np.int64))]
        self.count = 0

    def add(self, first: int, limits: NDArray[np.uint64], scores: Floats, ids: Integers) -> None:
        """Takes the result for the queries from number `first` on."""
        queries = first + np.arange(len(limits) - 1, dtype=np.int64)
        self._parts.append((np.repeat(queries, np.diff(limits).astype(np.int64)), scores, ids))
        self.count += len(ids)

    def tighten(self, kept: int, keep_max: bool) -> float:
        """Keeps the hits that beat the one of rank `kept`, whose score it returns."""
        owners, scores, ids = self._columns()
        costs = -scores if keep_max else scores
        edge = np.argpartition(costs, kept)[kept]
        better = costs < costs[edge]
        self._parts, self.count = [(owners[better], scores[better], ids[better])], int(better.sum())
        return float(scores[edge])

    def by_query(self, count: int) -> tuple[NDArray[np.uint64], Floats, Integers]:
        owners, scores, ids = self._columns()
        order = np.argsort(owners, kind="stable")
        limits = np.searchsorted(owners[order], np.arange(count + 1)).astype(np.uint64)
        return limits, scores[order], ids[order]

    def _columns(self) -> tuple[Integers, Floats, Integers]:
        owners, scores, ids = zip(*self._parts, strict=True)
        return np.concatenate(owners), np.concatenate(scores), np.concatenate(ids)


def _indexes(blocks: Iterable[ArrayLike], dim: int, metric: int) -> Iterator[tuple[int, IndexFlat]]:
    """An index of each block, after the number of vectors that came before it."""
    first = 0
    for block in blocks:
        index = IndexFlat(dim, metric)
        index.add(block)
        yield first, index
        first += index.ntotal
