"""What all indexes do, in FAISS's words."""

# ruff: noqa: E741, N803

import copy
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, SupportsFloat, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from truenear._arguments import as_count, as_threshold, describe
from truenear._core import DefaultFloats
from truenear._errors import InputError
from truenear._keys import Ids
from truenear.faiss._arrays import as_int64, as_integer, as_matrix, deliver
from truenear.faiss._errors import RefusedError
from truenear.faiss._index_file import METRICS
from truenear.faiss._rows import Rows
from truenear.faiss._selectors import IDSelector, IDSelectorBatch, SearchParameters, as_selector

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]

_FARTHEST = {"dot": np.finfo(np.float32).min, "l2sq": np.finfo(np.float32).max}


class Index(ABC):
    """The base of the indexes. Threads may search one together, but not while it is changed."""

    is_trained = True
    verbose = False
    _rows: Rows

    @property
    def d(self) -> int:
        """The length of each vector."""
        return self._rows.dim

    @property
    def ntotal(self) -> int:
        """The number of vectors."""
        return len(self._rows)

    @property
    def metric_type(self) -> int:
        """METRIC_INNER_PRODUCT or METRIC_L2."""
        return METRICS.index(self._rows.metric)

    @abstractmethod
    def add(self, x: ArrayLike) -> None:
        """Appends vectors, whose ids are their positions. Not for an index with an id map."""

    @abstractmethod
    def add_with_ids(self, x: ArrayLike, ids: Ids) -> None:
        """Appends vectors under ids, which may repeat. Only for an index with an id map."""

    def train(self, x: ArrayLike) -> None:
        """Checks the shape of `x`; a flat index has nothing to learn."""
        as_matrix(x, self.d)

    def reset(self) -> None:
        """Removes all vectors."""
        self._remove(np.ones(self.ntotal, bool))
        self._rows.reclaim()

    def remove_ids(self, x: IDSelector | Ids) -> int:
        """Removes the vectors with these ids, and returns how many. Later ones shift down."""
        mask = self._mask(x if isinstance(x, IDSelector) else IDSelectorBatch(x))
        self._remove(mask)
        self._rows.reclaim()
        return int(mask.sum())

    def search(
        self,
        x: ArrayLike,
        k: SupportsIndex,
        *,
        params: SearchParameters | None = None,
        D: Floats | None = None,
        I: Integers | None = None,
    ) -> tuple[Floats, Integers]:
        """The scores and ids of the `k` best for each query, padded with the id -1."""
        scores, ids, _ = self._search(x, k, params)
        return deliver(scores, D, "D"), deliver(ids, I, "I")

    def search_and_reconstruct(
        self, x: ArrayLike, k: SupportsIndex, *, params: SearchParameters | None = None
    ) -> tuple[Floats, Integers, Floats]:
        """What `search` returns, and the vectors found, padded with NaN."""
        scores, ids, positions = self._search(x, k, params)
        vectors = np.full((*ids.shape, self.d), np.nan, np.float32)
        found = self._rows.get(positions.ravel())
        vectors[:, : positions.shape[1]] = found.reshape(*positions.shape, self.d)
        return scores, ids, vectors

    def assign(self, x: ArrayLike, k: SupportsIndex, labels: Integers | None = None) -> Integers:
        """The ids that `search` returns."""
        return deliver(self._search(x, k, None)[1], labels, "labels")

    def range_search(
        self, x: ArrayLike, thresh: SupportsFloat, *, params: SearchParameters | None = None
    ) -> tuple[NDArray[np.uint64], Floats, Integers]:
        """Limits, scores and ids of the vectors strictly better than `thresh`, in stored order.

        The hits of query i are the entries `limits[i]` to `limits[i + 1]`.
        """
        with np.errstate(over="ignore", under="ignore"), DefaultFloats():
            # The gallery's threshold is inclusive, so it gets the next better float32.
            better = np.float32(np.inf if self._rows.metric == "dot" else -np.inf)
            threshold = float(np.nextafter(np.float32(as_threshold(thresh)), better))
        offsets, scores, positions = self._rows.search_range(
            as_matrix(x, self.d), threshold, self._filter(params)
        )
        queries = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
        order = np.lexsort((positions, queries))
        return offsets.astype(np.uint64), scores[order], self._ids_at(positions[order])

    def reconstruct(self, key: int, x: Floats | None = None) -> Floats:
        """The vector with this id."""
        return deliver(self.reconstruct_batch([as_integer(key, "key")])[0], x, "x")

    def reconstruct_batch(self, key: Ids, x: Floats | None = None) -> Floats:
        """The vectors with these ids."""
        return deliver(self._rows.get(self._positions_of(as_int64(key, "key"))), x, "x")

    def reconstruct_n(self, n0: int = 0, ni: int = -1, x: Floats | None = None) -> Floats:
        """The `ni` vectors with the ids from `n0` on; by default, up to `ntotal`."""
        first, count = as_integer(n0, "n0"), as_integer(ni, "ni")
        count = self.ntotal - first if count == -1 else count
        if not 0 <= count <= self.ntotal:
            raise RefusedError(f"n0={n0} and ni={ni} do not fit an index of {self.ntotal} vectors")
        return self.reconstruct_batch(first + np.arange(count), x)

    def __copy__(self) -> "Index":
        return copy.deepcopy(self)

    if not TYPE_CHECKING:  # or else type checkers would pass any attribute

        def __getattr__(self, name: str) -> object:
            raise AttributeError(f"truenear's {type(self).__name__} does not support {name!r}")

    @abstractmethod
    def _ids_at(self, positions: Integers) -> Integers: ...

    @abstractmethod
    def _positions_of(self, ids: Integers) -> Integers: ...

    def _remove(self, mask: NDArray[np.bool_]) -> None:
        self._rows.remove(mask)

    def _mask(self, selector: IDSelector) -> NDArray[np.bool_]:
        return selector._mask(self._ids_at(np.arange(self.ntotal, dtype=np.int64)))

    def _filter(self, params: SearchParameters | None) -> NDArray[np.bool_] | None:
        if params is None:
            return None
        if not isinstance(params, SearchParameters):
            raise InputError(
                f"params must be a truenear.faiss.SearchParameters, not {describe(params)}"
            )
        return None if params.sel is None else self._mask(as_selector(params.sel))

    def _search(
        self, x: ArrayLike, k: SupportsIndex, params: SearchParameters | None
    ) -> tuple[Floats, Integers, Integers]:
        """Padded scores and ids, and the positions that were found."""
        count = as_count(k, "k")
        scores, positions = self._rows.search(as_matrix(x, self.d), count, self._filter(params))
        ids = self._ids_at(positions)
        if missing := count - ids.shape[1]:
            padding = ((0, 0), (0, missing))
            scores = np.pad(scores, padding, constant_values=_FARTHEST[self._rows.metric])
            ids = np.pad(ids, padding, constant_values=-1)
        return scores, ids, positions
