"""Indexes whose ids are the positions of their vectors."""

from typing import SupportsIndex

from numpy.typing import ArrayLike

from truenear._keys import Ids
from truenear.faiss._arrays import as_integer, as_matrix
from truenear.faiss._errors import RefusedError, UnsupportedError
from truenear.faiss._index import Floats, Index, Integers
from truenear.faiss._index_file import METRICS
from truenear.faiss._rows import Rows

METRIC_INNER_PRODUCT = METRICS.index("dot")
METRIC_L2 = METRICS.index("l2sq")


class IndexFlat(Index):
    """Exact search by squared distance (METRIC_L2) or inner product (METRIC_INNER_PRODUCT)."""

    def __init__(self, d: SupportsIndex, metric: int = METRIC_L2) -> None:
        if as_integer(metric, "metric") not in (METRIC_INNER_PRODUCT, METRIC_L2):
            raise UnsupportedError(
                f"metric {metric} is not supported; use METRIC_INNER_PRODUCT or METRIC_L2"
            )
        self._rows = Rows(d, METRICS[metric])

    @property
    def code_size(self) -> int:
        """The bytes of one vector."""
        return 4 * self.d

    def add(self, x: ArrayLike) -> None:
        self._rows.add(as_matrix(x, self.d))

    def add_with_ids(self, x: ArrayLike, ids: Ids) -> None:
        raise RefusedError("add_with_ids needs an id map: wrap the empty index in IndexIDMap")

    def _ids_at(self, positions: Integers) -> Integers:
        return positions

    def _positions_of(self, ids: Integers) -> Integers:
        if (outside := ids[(ids < 0) | (ids >= self.ntotal)]).size:
            raise RefusedError(f"id {outside[0]} is not in an index of {self.ntotal} vectors")
        return ids


class IndexFlatIP(IndexFlat):
    """Exact search by inner product, highest first."""

    def __init__(self, d: SupportsIndex) -> None:
        super().__init__(d, METRIC_INNER_PRODUCT)


class IndexFlatL2(IndexFlat):
    """Exact search by squared Euclidean distance, lowest first."""

    def __init__(self, d: SupportsIndex) -> None:
        super().__init__(d, METRIC_L2)


def knn(
    xq: ArrayLike, xb: ArrayLike, k: SupportsIndex, metric: int = METRIC_L2
) -> tuple[Floats, Integers]:
    """The scores and positions of the `k` best of `xb` for each of `xq`, in one shot."""
    vectors = as_matrix(xb, 0, "xb")
    index = IndexFlat(vectors.shape[1], metric)
    index.add(vectors)
    return index.search(as_matrix(xq, index.d, "xq"), k)
