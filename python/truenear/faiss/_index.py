"""What all indexes do, in FAISS's words."""

# ruff: noqa: E741, N803

import copy
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, SupportsFloat, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from truenear._arguments import as_threshold, describe
from truenear._core import DefaultFloats
from truenear._errors import InputError
from truenear._keys import Ids
from truenear.faiss._checks import Floats, Integers, as_int64, as_integer, as_k, as_matrix, deliver
from truenear.faiss._codec import Codec
from truenear.faiss._constants import is_similarity_metric
from truenear.faiss._errors import RefusedError, UnsupportedError
from truenear.faiss._ranking import padded
from truenear.faiss._rows import Rows
from truenear.faiss._selectors import IDSelector, IDSelectorBatch, SearchParameters, as_selector
from truenear.faiss._swig import Owned, pointed


class Index(Codec, Owned, ABC):
    """The base of the indexes. Threads may search one together, but not while it is changed.

    A call that fails leaves the index as it was.
    """

    is_trained = True
    verbose = False
    metric_arg = 0.0
    _holds_bits = False

    @property
    def d(self) -> int:
        """The length of each vector."""
        return self._rows.dim

    @property
    def ntotal(self) -> int:
        """The number of vectors."""
        return self._count()

    @ntotal.setter
    def ntotal(self, count: int) -> None:
        # FAISS's programs set it after they have put an index together by hand.
        if count != self._count():
            raise RefusedError(f"ntotal cannot be {count}: the index has {self._count()} vectors")

    @property
    @abstractmethod
    def metric_type(self) -> int:
        """METRIC_INNER_PRODUCT or METRIC_L2."""

    @metric_type.setter
    @abstractmethod
    def metric_type(self, metric: int) -> None: ...

    @abstractmethod
    def add(self, x: ArrayLike) -> None:
        """Appends vectors, whose ids are their positions. Not for an index with an id map."""

    @abstractmethod
    def add_with_ids(self, x: ArrayLike, ids: Ids) -> None:
        """Appends vectors under ids, which may repeat. Only for an index with an id map."""

    def train(self, x: ArrayLike) -> None:
        """Checks the shape of `x`; a flat index has nothing to learn."""
        self._matrix(x)

    @abstractmethod
    def reset(self) -> None:
        """Removes all vectors."""

    def check_compatible_for_merge(self, other: "Index") -> None:
        """Raises what `merge_from` would."""
        check_index(other)
        if other._rows is self._rows:
            raise RefusedError("an index cannot be merged into itself")
        if other._holds_bits != self._holds_bits:
            raise RefusedError("a binary index and one of floats cannot be merged")
        if (other.d, other.metric_type) != (self.d, self.metric_type):
            raise RefusedError(
                f"an index of dimension {other.d} and metric {other.metric_type} cannot be merged "
                f"into one of dimension {self.d} and metric {self.metric_type}"
            )

    def merge_from(self, other: "Index", add_id: int = 0) -> None:
        """Moves all vectors of `other` to the end of this index, with `add_id` added to ids."""
        self.check_compatible_for_merge(other)
        # Made first, so that nothing can fail once the vectors are in.
        no_rows = other._rows.emptied()
        self._append(other, as_integer(add_id, "add_id"))
        other._clear(no_rows)

    def remove_ids(self, x: IDSelector | Ids) -> int:
        """Removes the vectors with these ids, and returns how many. Later ones shift down."""
        mask = self._mask(x if isinstance(x, IDSelector) else IDSelectorBatch(x))
        self._remove(mask)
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
        scores, ids = self._search(self._matrix(x), as_k(k), params)
        return deliver(scores, D, "D"), deliver(ids, I, "I")

    def search_and_reconstruct(
        self,
        x: ArrayLike,
        k: SupportsIndex,
        *,
        params: SearchParameters | None = None,
        D: Floats | None = None,
        I: Integers | None = None,
        R: Floats | None = None,
    ) -> tuple[Floats, Integers, Floats]:
        """What `search` returns, and the vectors found, padded with NaN."""
        count = as_k(k)
        scores, positions = self._nearest(self._matrix(x), count, self._filter(params))
        scores, ids = self._answer(scores, positions, count)
        vectors = np.full((*ids.shape, self.d), np.nan, np.float32)
        found = self._rows.get(positions.ravel())
        vectors[:, : positions.shape[1]] = found.reshape(*positions.shape, self.d)
        return deliver(scores, D, "D"), deliver(ids, I, "I"), deliver(vectors, R, "R")

    def assign(self, x: ArrayLike, k: SupportsIndex, labels: Integers | None = None) -> Integers:
        """The ids that `search` returns."""
        return deliver(self._search(self._matrix(x), as_k(k), None)[1], labels, "labels")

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
            self._matrix(x), threshold, self._filter(params)
        )
        queries = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
        order = np.lexsort((positions, queries))
        return offsets.astype(np.uint64), scores[order], self._ids_at(positions[order])

    def reconstruct(self, key: int, x: Floats | None = None) -> Floats:
        """The vector with this id."""
        return deliver(self._vectors_of(np.array([as_integer(key, "key")]))[0], x, "x")

    def reconstruct_batch(self, key: Ids, x: Floats | None = None) -> Floats:
        """The vectors with these ids."""
        return deliver(self._vectors_of(as_int64(key, "key")), x, "x")

    def reconstruct_n(self, n0: int = 0, ni: int = -1, x: Floats | None = None) -> Floats:
        """The `ni` vectors with the ids from `n0` on; by default, up to `ntotal`."""
        first, count = as_integer(n0, "n0"), as_integer(ni, "ni")
        count = self.ntotal - first if count == -1 else count
        if not 0 <= count <= self.ntotal:
            raise RefusedError(f"n0={n0} and ni={ni} do not fit an index of {self.ntotal} vectors")
        return self.reconstruct_batch(first + np.arange(count), x)

    def compute_residual(self, x: Floats, residual: Floats, key: int) -> None:
        """Stores a vector less the one with this id. Both arrays are pointers."""
        vector = pointed(x, self.d, "x", np.float32)
        stored = self._vectors_of(np.array([as_integer(key, "key")]))[0]
        pointed(residual, self.d, "residual", np.float32, writable=True)[:] = vector - stored

    def __copy__(self) -> "Index":
        return copy.deepcopy(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "this" in state:
            # A pickle that FAISS made, which holds the bytes of an index file.
            from truenear.faiss._files import deserialize_index, deserialize_index_binary

            load = deserialize_index_binary if self._holds_bits else deserialize_index
            state = vars(load(state["this"]))
        vars(self).update(state)

    if not TYPE_CHECKING:  # or else type checkers would pass any attribute

        def __getattr__(self, name: str) -> object:
            raise AttributeError(f"truenear's {type(self).__name__} does not support {name!r}")

    @property
    @abstractmethod
    def _rows(self) -> Rows: ...

    def _matrix(self, x: ArrayLike) -> NDArray[Any]:
        return as_matrix(x, self.d)

    def _count(self) -> int:
        return len(self._rows)

    def _ids_at(self, positions: Integers) -> Integers:
        return positions

    def _vectors_of(self, ids: Integers) -> Floats:
        if (outside := ids[(ids < 0) | (ids >= len(self._rows))]).size:
            raise RefusedError(f"id {outside[0]} is not in an index of {self.ntotal} vectors")
        return self._rows.get(ids)

    def _append(self, other: "Index", add_id: int) -> None:
        raise UnsupportedError(f"an {type(self).__name__} cannot be merged")

    def _clear(self, no_rows: Rows) -> None:
        raise UnsupportedError(f"an {type(self).__name__} cannot be merged")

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

    def _nearest(
        self, queries: Floats, k: int, mask: NDArray[np.bool_] | None
    ) -> tuple[Floats, Integers]:
        """Scores and positions, not padded."""
        return self._rows.search(queries, k, mask)

    def _search(
        self, queries: Floats, k: int, params: SearchParameters | None
    ) -> tuple[Floats, Integers]:
        return self._answer(*self._nearest(queries, k, self._filter(params)), k)

    def _answer(self, scores: Floats, positions: Integers, k: int) -> tuple[Floats, Integers]:
        return padded(scores, self._ids_at(positions), k, is_similarity_metric(self.metric_type))


def check_index(index: object) -> None:
    if not isinstance(index, Index):
        raise RefusedError(f"index must be one of truenear.faiss, not {describe(index)}")
