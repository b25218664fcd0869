"""scikit-learn's distances in terms of truenear's scores."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from truenear._errors import InputError
from truenear._gallery import Gallery
from truenear._vectors import as_vectors

_METRICS = {
    "minkowski": "l2",
    "euclidean": "l2",
    "l2": "l2",
    "sqeuclidean": "l2sq",
    "cosine": "cosine",
}

# scikit-learn puts a zero vector at cosine distance 1 from everything, whereas a gallery refuses
# it. Two more dimensions give zero samples and zero queries a direction of their own each.
_ZERO_SAMPLE, _ZERO_QUERY = -2, -1


class Samples:
    """The fitted rows, searched by distance."""

    def __init__(
        self, rows: NDArray[Any], metric: object, backend: str, threads: int | None
    ) -> None:
        if not isinstance(metric, str) or metric not in _METRICS:
            raise InputError(
                f"metric {metric!r} is not supported; use one of {', '.join(_METRICS)}"
            )
        self._dim, self._is_cosine = rows.shape[1], metric == "cosine"
        vectors = self._vectors(rows, _ZERO_SAMPLE)
        self._gallery = Gallery(vectors.shape[1], _METRICS[metric], backend, threads)
        self._gallery.add(vectors)

    def rows(self) -> NDArray[np.float32]:
        return self._gallery.get(self._gallery.ids)[:, : self._dim]

    def nearest(self, queries: NDArray[Any], k: int) -> tuple[NDArray[np.float64], NDArray[Any]]:
        """Distances and row numbers."""
        found = self._gallery.search(self._vectors(queries, _ZERO_QUERY), k)
        return self._distances(found.scores), found.ids

    def within(
        self, queries: NDArray[Any], radius: float
    ) -> tuple[NDArray[np.float64], NDArray[Any], NDArray[Any]]:
        """Flat distances and row numbers, and the query of each."""
        threshold = 1 - radius - np.finfo(np.float64).eps if self._is_cosine else radius
        found = self._gallery.search_range(self._vectors(queries, _ZERO_QUERY), threshold)
        distances = self._distances(found.scores)
        owners = np.repeat(np.arange(len(queries)), np.diff(found.offsets))
        # Rounding the threshold to float32 may have widened it.
        inside = distances <= radius
        return distances[inside], found.ids[inside], owners[inside]

    def _distances(self, scores: NDArray[np.float32]) -> NDArray[np.float64]:
        wide = scores.astype(np.float64)
        return 1 - wide if self._is_cosine else wide

    def _vectors(self, rows: NDArray[Any], zero_axis: int) -> NDArray[np.float32]:
        vectors = as_vectors(rows, "X", self._dim)
        if not self._is_cosine:
            return vectors
        vectors = np.pad(vectors, ((0, 0), (0, 2)))
        vectors[:, zero_axis] = ~vectors.any(axis=1)
        return vectors
