"""The best k of scores that are already known. Equal scores go to the earlier one."""

# ruff: noqa: E741, N803

from typing import SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from truenear.faiss._checks import Floats, Integers, as_k, as_matrix, as_size
from truenear.faiss._errors import ShapeError


def padded(scores: Floats, ids: Integers, k: int, keep_max: bool) -> tuple[Floats, Integers]:
    """Lines of `k` hits, filled up with the id -1 and the worst finite score."""
    if ids.shape[1] == k:
        return scores, ids
    padding = ((0, 0), (0, k - ids.shape[1]))
    worst = np.finfo(np.float32).min if keep_max else np.finfo(np.float32).max
    return np.pad(scores, padding, constant_values=worst), np.pad(ids, padding, constant_values=-1)


def kmin(array: ArrayLike, k: SupportsIndex) -> tuple[Floats, Integers]:
    """The `k` lowest values of each row, and their columns."""
    return _best_columns(array, k, keep_max=False)


def kmax(array: ArrayLike, k: SupportsIndex) -> tuple[Floats, Integers]:
    """The `k` highest values of each row, and their columns."""
    return _best_columns(array, k, keep_max=True)


def merge_knn_results(
    Dall: ArrayLike, Iall: ArrayLike, keep_max: bool = False
) -> tuple[Floats, Integers]:
    """One result from those of several shards, which have the shape (shards, queries, k)."""
    scores, ids = _as_hits(Dall, Iall, 3)
    return _best(np.hstack(list(scores)), np.hstack(list(ids)), ids.shape[2], keep_max)


class ResultHeap:
    """Gathers the `k` best for `nq` queries in `D` and `I`, from searches of parts of the data."""

    def __init__(self, nq: SupportsIndex, k: SupportsIndex, keep_max: bool = False) -> None:
        self.nq, self.k, self._keep_max = as_size(nq, "nq"), as_k(k), keep_max
        nothing = np.empty((self.nq, 0), np.int64)
        self.D, self.I = padded(nothing.astype(np.float32), nothing, self.k, keep_max)

    def add_result(self, D: ArrayLike, I: ArrayLike) -> None:
        """Takes a line of hits for each query."""
        self.add_result_subset(np.arange(self.nq), D, I)

    def add_result_subset(self, subset: ArrayLike, D: ArrayLike, I: ArrayLike) -> None:
        """Takes a line of hits for each of these queries. A 1-D `I` serves every line."""
        queries = np.asarray(subset, np.int64)
        scores, ids = _as_hits(D, np.tile(I, (len(queries), 1)) if np.ndim(I) == 1 else I, 2)
        if queries.shape != ids.shape[:1]:
            raise ShapeError(f"there are {queries.size} queries but {len(ids)} lines of hits")
        scores, ids = np.hstack((self.D[queries], scores)), np.hstack((self.I[queries], ids))
        self.D[queries], self.I[queries] = _best(scores, ids, self.k, self._keep_max)

    def finalize(self) -> None:
        """Has nothing left to do, as `D` and `I` are always in order."""


def _as_hits(D: ArrayLike, I: ArrayLike, ndim: int) -> tuple[Floats, Integers]:
    scores, ids = np.asarray(D, np.float32), np.asarray(I, np.int64)
    if scores.ndim != ndim or scores.shape != ids.shape:
        raise ShapeError(
            f"scores and ids must have one {ndim}-D shape, not {scores.shape} and {ids.shape}"
        )
    return scores, ids


def _best_columns(array: ArrayLike, k: SupportsIndex, keep_max: bool) -> tuple[Floats, Integers]:
    scores = as_matrix(array, 0, "array")
    columns = np.broadcast_to(np.arange(scores.shape[1], dtype=np.int64), scores.shape)
    return _best(scores, columns, as_k(k), keep_max)


def _best(scores: Floats, ids: Integers, k: int, keep_max: bool) -> tuple[Floats, Integers]:
    order = np.argsort(-scores if keep_max else scores, axis=1, kind="stable")[:, :k]
    return padded(
        np.take_along_axis(scores, order, 1), np.take_along_axis(ids, order, 1), k, keep_max
    )
