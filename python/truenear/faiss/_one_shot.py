"""Comparisons of two arrays, with no index to keep."""

from typing import SupportsIndex

from numpy.typing import ArrayLike

from truenear.faiss._checks import Floats, Integers, as_matrix
from truenear.faiss._constants import METRIC_L2
from truenear.faiss._flat import IndexFlat


def knn(
    xq: ArrayLike, xb: ArrayLike, k: SupportsIndex, metric: int = METRIC_L2, metric_arg: float = 0.0
) -> tuple[Floats, Integers]:
    """The scores and positions of the `k` best of `xb` for each of `xq`."""
    index = _index_of(xb, metric)
    return index.search(as_matrix(xq, index.d, "xq"), k)


def pairwise_distances(
    xq: ArrayLike, xb: ArrayLike, metric: int = METRIC_L2, metric_arg: float = 0.0
) -> Floats:
    """The score of each of `xq` against each of `xb`, as accurate as a float32 matrix product."""
    index = _index_of(xb, metric)
    return index._rows.scores(as_matrix(xq, index.d, "xq"))


def _index_of(xb: ArrayLike, metric: int) -> IndexFlat:
    vectors = as_matrix(xb, 0, "xb")
    index = IndexFlat(vectors.shape[1], metric)
    index.add(vectors)
    return index
