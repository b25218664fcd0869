"""A gallery whose rows go by position, as those of a FAISS index do."""

import threading
from collections.abc import Iterator
from typing import SupportsIndex

import numpy as np
from numpy.typing import NDArray

from truenear import _core
from truenear._arguments import as_count
from truenear._gallery import Gallery
from truenear.faiss._arrays import Int64Vector

_BLOCK_BYTES = 16 << 20

_threads: int | None = None
# Searches may run side by side, and any of them may be the first to see a new thread count.
_rebuilding = threading.Lock()


def omp_set_num_threads(num_threads: SupportsIndex) -> None:
    """Sets the most threads that a call uses. An existing index is rebuilt at its next use."""
    global _threads
    _threads = as_count(num_threads, "num_threads", _core.MAX_THREADS)


def omp_get_max_threads() -> int:
    """The most threads that a call uses."""
    return _threads or Gallery(1, backend="cpu").threads


def block_slices(rows: int, dim: int) -> Iterator[slice]:
    """Cuts rows into pieces that are small enough to copy."""
    step = _BLOCK_BYTES // (4 * dim) or 1
    return (slice(start, start + step) for start in range(0, rows, step))


class Rows:
    """Removal shifts later rows down without moving them.

    The gallery's own ids rise and are never reused, so a row's position is the rank of its id.
    """

    def __init__(self, dim: SupportsIndex, metric: str) -> None:
        self._gallery = Gallery(dim, metric, threads=_threads)
        self._ids = Int64Vector()
        self.dim, self.metric = self._gallery.dim, metric

    def __len__(self) -> int:
        return self._ids.size()

    def add(self, vectors: NDArray[np.float32]) -> None:
        gallery = self._current()
        try:
            self._ids.extend(gallery.add(vectors))
        except BaseException:
            # Ctrl-C or a lack of memory may strike between the two steps.
            if len(gallery) > len(self):
                gallery.remove(gallery.ids[len(self) :])
            raise

    def remove(self, mask: NDArray[np.bool_]) -> None:
        doomed, kept = self._ids.values[mask], Int64Vector(self._ids.values[~mask])
        try:
            self._gallery.remove(doomed)
        finally:
            # Ctrl-C may strike just after the rows have gone.
            if len(self._gallery) < len(self):
                self._ids = kept

    def emptied(self) -> "Rows":
        return Rows(self.dim, self.metric)

    def rearranged(self, positions: NDArray[np.int64], metric: str) -> "Rows":
        """A copy of the rows at these positions."""
        rows = Rows(self.dim, metric)
        for block in block_slices(len(positions), self.dim):
            rows.add(self.get(positions[block]))
        return rows

    def get(self, positions: NDArray[np.int64] | slice) -> NDArray[np.float32]:
        return self._gallery.get(self._ids.values[positions])

    def search(
        self, queries: NDArray[np.float32], k: int, mask: NDArray[np.bool_] | None
    ) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
        """Scores and positions, not padded."""
        found = self._current().search(queries, k, self._only(mask))
        return found.scores, self._positions(found.ids)

    def search_range(
        self, queries: NDArray[np.float32], threshold: float, mask: NDArray[np.bool_] | None
    ) -> tuple[NDArray[np.int64], NDArray[np.float32], NDArray[np.int64]]:
        """Offsets, scores and positions."""
        found = self._current().search_range(queries, threshold, self._only(mask))
        return found.offsets, found.scores, self._positions(found.ids)

    def scores(self, queries: NDArray[np.float32]) -> NDArray[np.float32]:
        """Each query against each row."""
        return self._current().scores(queries)

    def _only(self, mask: NDArray[np.bool_] | None) -> NDArray[np.int64] | None:
        return None if mask is None else self._ids.values[mask]

    def _positions(self, ids: NDArray[np.int64]) -> NDArray[np.int64]:
        return np.searchsorted(self._ids.values, ids).astype(np.int64, copy=False)

    def _current(self) -> Gallery:
        # A gallery keeps the thread count that it was made with.
        if _threads not in (None, self._gallery.threads):
            with _rebuilding:
                if _threads != self._gallery.threads:
                    self._rebuild()
        return self._gallery

    def _rebuild(self) -> None:
        gallery = Gallery(self.dim, self.metric, threads=_threads)
        for block in block_slices(len(self), self.dim):
            gallery.add(self.get(block), self._ids.values[block])
        self._gallery = gallery
