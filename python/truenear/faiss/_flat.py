"""Indexes whose ids are the positions of their vectors."""

from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from truenear._keys import Ids
from truenear.faiss._arrays import UInt8Vector
from truenear.faiss._checks import Floats, Integers, as_int64, as_integer, as_size
from truenear.faiss._codec import Codes
from truenear.faiss._constants import METRIC_INNER_PRODUCT, METRIC_L2
from truenear.faiss._errors import RefusedError, ShapeError, UnsupportedError
from truenear.faiss._index import Index
from truenear.faiss._index_file import METRICS
from truenear.faiss._rows import Rows
from truenear.faiss._swig import pointed


class IndexFlat(Index):
    """Exact search by squared distance (METRIC_L2) or inner product (METRIC_INNER_PRODUCT)."""

    def __init__(self, d: SupportsIndex, metric: int = METRIC_L2) -> None:
        self._store = Rows(d, _metric_name(metric))

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_rows" in state:  # its name in the first release's pickles
            self._store = vars(self).pop("_rows")

    @property
    def metric_type(self) -> int:
        return METRICS.index(self._store.metric)

    @metric_type.setter
    def metric_type(self, metric: int) -> None:
        if (name := _metric_name(metric)) != self._store.metric:
            self._store = self._store.rearranged(np.arange(self.ntotal), name)

    @property
    def code_size(self) -> int:
        """The bytes of one vector."""
        return self.sa_code_size()

    @property
    def codes(self) -> UInt8Vector:
        """A read-only copy of the bytes of all vectors."""
        return UInt8Vector._frozen(self.get_xb().view(np.uint8))

    def get_xb(self) -> Floats:
        """A pointer to a read-only copy of all vectors, for `rev_swig_ptr`."""
        values = self._store.get(slice(None)).reshape(-1)
        values.flags.writeable = False
        return values

    def add(self, x: ArrayLike) -> None:
        self._store.add(self._matrix(x))

    def add_with_ids(self, x: ArrayLike, ids: Ids) -> None:
        raise RefusedError("add_with_ids needs an id map: wrap the empty index in IndexIDMap")

    def add_sa_codes(self, codes: Codes, ids: Ids | None = None) -> None:
        """Appends the vectors with these bytes. As in FAISS, `ids` are ignored."""
        self.add(self.sa_decode(codes))

    def reset(self) -> None:
        self._clear(self._store.emptied())

    def permute_entries(self, perm: Ids) -> None:
        """Puts the vector that was at `perm[i]` at position i."""
        positions = as_int64(perm, "perm")
        if not np.array_equal(np.sort(positions), np.arange(self.ntotal)):
            raise ShapeError(f"perm must name each of the {self.ntotal} positions once")
        self._store = self._store.rearranged(positions, self._store.metric)

    def compute_distance_subset(
        self, n: int, x: Floats, k: int, distances: Floats, labels: Integers
    ) -> None:
        """Scores each of `n` queries against `k` ids of its own. The arrays are pointers."""
        count, width = as_size(n, "n"), as_size(k, "k")
        queries = pointed(x, count * self.d, "x", np.float32).reshape(count, self.d)
        ids = pointed(labels, count * width, "labels", np.int64).reshape(count, width)
        out = pointed(distances, count * width, "distances", np.float32, writable=True)
        is_product = self.metric_type == METRIC_INNER_PRODUCT
        scores = np.full(ids.shape, -np.inf if is_product else np.inf, np.float32)
        for query, wanted, line in zip(queries, ids, scores, strict=True):
            vectors = self._vectors_of(wanted[wanted >= 0]).astype(np.float64)
            terms = vectors * query if is_product else np.square(vectors - query)
            line[wanted >= 0] = terms.sum(axis=1)
        out[:] = scores.ravel()

    def sync_l2norms(self) -> None:
        """Has nothing to do: no norms are cached that could go out of date."""

    clear_l2norms = sync_l2norms

    def check_compatible_for_merge(self, other: Index) -> None:
        super().check_compatible_for_merge(other)
        if not isinstance(other, IndexFlat):
            raise RefusedError("an index with an id map cannot be merged into one without")

    @property
    def _rows(self) -> Rows:
        return self._store

    def _append(self, other: Index, add_id: int) -> None:
        if add_id:
            raise RefusedError("add_id needs an id map; without one, ids are positions")
        self._store.add(other._rows.get(slice(None)))

    def _clear(self, no_rows: Rows) -> None:
        self._store = no_rows


class IndexFlatIP(IndexFlat):
    """Exact search by inner product, highest first."""

    def __init__(self, d: SupportsIndex) -> None:
        super().__init__(d, METRIC_INNER_PRODUCT)


class IndexFlatL2(IndexFlat):
    """Exact search by squared Euclidean distance, lowest first."""

    def __init__(self, d: SupportsIndex) -> None:
        super().__init__(d, METRIC_L2)


class IndexFlat1D(IndexFlatL2):
    """An index of single numbers, whose `search` gives distances that are not squared."""

    def __init__(self, continuous_update: bool = True) -> None:
        super().__init__(1)
        self.continuous_update = continuous_update

    def update_permutation(self) -> None:
        """Has nothing to do: the index can be searched after any change."""

    def _nearest(
        self, queries: Floats, k: int, mask: NDArray[np.bool_] | None
    ) -> tuple[Floats, Integers]:
        _, positions = super()._nearest(queries, k, mask)
        values = self._store.get(positions.ravel()).reshape(positions.shape)
        return np.abs(values - queries), positions


def _metric_name(metric: int) -> str:
    if as_integer(metric, "metric") not in (METRIC_INNER_PRODUCT, METRIC_L2):
        raise UnsupportedError(
            f"metric {metric} is not supported; use METRIC_INNER_PRODUCT or METRIC_L2"
        )
    return METRICS[metric]
