"""scikit-learn's distances in float64, each as a function of a Euclidean length."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from truenear._errors import InputError

Doubles = NDArray[np.float64]

# In a sum of squares above this, what underflows is far below the last bit.
_SAFE_SQUARE = 2.0**-900
# More than rounding to a denormal takes from a distance.
UNDERFLOW = 2.0**-1072


class Measures(NamedTuple):
    """Of pairs of points. Lengths still differ where distances underflow or overflow alike."""

    distances: Doubles
    lengths: Doubles


class Euclidean:
    """The distance between two points, and the base of the other metrics.

    A pair's length is never less than the distance between its points, but for a share of 2^-30
    and `UNDERFLOW`. That is all that the search for candidates relies on.
    """

    def samples(self, rows: NDArray[Any]) -> NDArray[Any]:
        """The points that stand for fitted rows, in memory of their own."""
        return np.array(rows, order="C")

    def queries(self, rows: NDArray[Any]) -> NDArray[Any]:
        """The points that stand for queries."""
        return rows

    def as_queries(self, samples: NDArray[Any]) -> NDArray[Any]:
        """What `queries` gives for the rows behind these fitted points."""
        return samples

    def are_blank(self, queries: NDArray[Any]) -> NDArray[np.bool_]:
        """Which queries are at the same distance from every sample."""
        return np.zeros(len(queries), bool)

    def measure(self, queries: NDArray[Any], samples: NDArray[Any]) -> Measures:
        """Of each query and the sample beside it."""
        lengths = _separations(queries, samples).lengths
        return Measures(lengths, lengths)

    def length_at(self, distance: float) -> float:
        """The length of a pair at this distance."""
        return distance


class SquaredEuclidean(Euclidean):
    def measure(self, queries: NDArray[Any], samples: NDArray[Any]) -> Measures:
        return _separations(queries, samples)

    def length_at(self, distance: float) -> float:
        return math.sqrt(distance + UNDERFLOW)


class Cosine(Euclidean):
    """Half the squared distance between directions, and 1 where either vector is zero.

    A last dimension, which is 0 in every query, puts zero samples at a right angle to them all.
    """

    def samples(self, rows: NDArray[Any]) -> Doubles:
        points = self.queries(rows)
        points[:, -1] = self.are_blank(points)
        return points

    def queries(self, rows: NDArray[Any]) -> Doubles:
        points = np.zeros((len(rows), rows.shape[1] + 1))
        # Dividing by the largest value first keeps the squares in range, and gives all multiples
        # of a vector the same bits.
        peaks = np.abs(rows).max(axis=1, keepdims=True).astype(np.float64)
        np.divide(rows, np.where(peaks > 0, peaks, 1), out=points[:, :-1])
        points /= np.sqrt(np.maximum(np.square(points).sum(axis=1, keepdims=True), 1))
        return points

    def as_queries(self, samples: NDArray[Any]) -> NDArray[Any]:
        points = samples.copy()
        points[:, -1] = 0
        return points

    def are_blank(self, queries: NDArray[Any]) -> NDArray[np.bool_]:
        return np.asarray(~queries.any(axis=1))

    def measure(self, queries: NDArray[Any], samples: NDArray[Any]) -> Measures:
        distances = np.minimum(1 - (queries * samples).sum(axis=1), 2)
        # Near 1 a cosine has lost the digits of the distance, and the differences have not.
        near = distances < 1 / 16
        squares, near_lengths = _separations(queries[near], samples[near])
        distances[near] = squares / 2
        lengths = np.sqrt(2 * distances)
        lengths[near] = np.where(squares < _SAFE_SQUARE, near_lengths, lengths[near])
        return Measures(distances, lengths)

    def length_at(self, distance: float) -> float:
        return math.sqrt(2 * (distance + UNDERFLOW))


_METRICS = {
    "minkowski": Euclidean,
    "euclidean": Euclidean,
    "l2": Euclidean,
    "sqeuclidean": SquaredEuclidean,
    "cosine": Cosine,
}


def metric_named(name: object) -> Euclidean:
    if not isinstance(name, str) or name not in _METRICS:
        raise InputError(f"metric {name!r} is not supported; use one of {', '.join(_METRICS)}")
    return _METRICS[name]()


def _separations(first: NDArray[Any], second: NDArray[Any]) -> Measures:
    """Squared distances and their roots. Only a result can leave float64's range, not a step."""
    steps = np.subtract(first, second, dtype=np.float64, order="C")
    squares = np.square(steps, out=steps).sum(axis=1)
    lengths = np.sqrt(squares)
    if (extreme := (squares < _SAFE_SQUARE) | np.isinf(squares)).any():
        steps = np.subtract(first[extreme], second[extreme], dtype=np.float64)
        exponents = np.frexp(np.abs(steps).max(axis=1))[1]
        scaled = np.square(np.ldexp(steps, -exponents[:, None])).sum(axis=1)
        squares[extreme] = np.ldexp(scaled, 2 * exponents)
        lengths[extreme] = np.ldexp(np.sqrt(scaled), exponents)
    return Measures(squares, lengths)
