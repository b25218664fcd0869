"""Indexes with ids of the user's choice."""

from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from truenear._arguments import describe
from truenear._keys import Ids
from truenear.faiss._arrays import Int64Vector
from truenear.faiss._checks import Floats, Integers, as_new_ids
from truenear.faiss._codec import Codes
from truenear.faiss._errors import RefusedError, UnsupportedError
from truenear.faiss._flat import IndexFlat
from truenear.faiss._index import Index
from truenear.faiss._rows import Rows


class IndexIDMap(Index):
    """Gives an id to each vector of a flat index, which must be empty at first.

    Attributes:
        index: The flat index. It may be read and searched. Whoever changes it directly must change
            `id_map` to match.
        id_map: The id at each position; `vector_to_array` copies them out.
    """

    own_fields = False

    def __init__(self, index: IndexFlat) -> None:
        if not isinstance(index, IndexFlat) or index._holds_bits != self._holds_bits:
            raise UnsupportedError(
                f"only a flat index of truenear.faiss, of the same kind of vectors, can be "
                f"wrapped, not {describe(index)}"
            )
        if index.ntotal:
            raise RefusedError(f"the index to wrap must be empty, but has {index.ntotal} vectors")
        self.index, self.id_map = index, Int64Vector()

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        vars(self).pop("_rows", None)  # which the first release's pickles repeat

    @property
    def metric_type(self) -> int:
        return self.index.metric_type

    @metric_type.setter
    def metric_type(self, metric: int) -> None:
        self.index.metric_type = metric

    def add(self, x: ArrayLike) -> None:
        raise RefusedError(
            f"an {type(self).__name__} needs an id for each vector: use add_with_ids"
        )

    def add_with_ids(self, x: ArrayLike, ids: Ids) -> None:
        vectors = self._matrix(x)
        new_ids = as_new_ids(ids, vectors)
        self._check_in_step()
        try:
            self.id_map.extend(new_ids)
            self._rows.add(vectors)
        except BaseException:
            self.id_map.resize(self.ntotal)
            raise

    def add_sa_codes(self, codes: Codes, ids: Ids) -> None:
        """Appends the vectors with these bytes, under these ids."""
        self.add_with_ids(self.sa_decode(codes), ids)

    def reset(self) -> None:
        self._clear(self._rows.emptied())

    def check_compatible_for_merge(self, other: Index) -> None:
        super().check_compatible_for_merge(other)
        if not isinstance(other, IndexIDMap):
            raise RefusedError("an index without an id map cannot be merged into one that has one")
        self._check_in_step()
        other._check_in_step()

    @property
    def _rows(self) -> Rows:
        return self.index._rows

    def _nearest(
        self, queries: Floats, k: int, mask: NDArray[np.bool_] | None
    ) -> tuple[Floats, Integers]:
        return self.index._nearest(queries, k, mask)

    def _ids_at(self, positions: Integers) -> Integers:
        self._check_in_step()
        return cast(Integers, self.id_map.values[positions])

    def _vectors_of(self, ids: Integers) -> Floats:
        raise RefusedError("an IndexIDMap cannot look vectors up by id: use IndexIDMap2")

    def _append(self, other: Index, add_id: int) -> None:
        ids = other._ids_at(np.arange(other.ntotal))
        if ((ids + add_id < ids) != (add_id < 0)).any():
            raise RefusedError(f"add_id={add_id} takes an id out of the range of int64")
        self.add_with_ids(other._rows.get(slice(None)), ids + add_id)

    def _clear(self, no_rows: Rows) -> None:
        self.index._clear(no_rows)
        self._replace_ids(Int64Vector())

    def _remove(self, mask: NDArray[np.bool_]) -> None:
        kept = Int64Vector(self._ids_at(np.flatnonzero(~mask)))
        try:
            self._rows.remove(mask)
        finally:
            if self.ntotal < len(mask):
                self._replace_ids(kept)

    def _replace_ids(self, ids: Int64Vector) -> None:
        # In place, as a program may hold on to `id_map`.
        self.id_map.swap(ids)

    def _check_in_step(self) -> None:
        if self.id_map.size() != self.ntotal:
            raise RefusedError(
                f"the wrapped index was changed directly: it has {self.ntotal} vectors "
                f"for {self.id_map.size()} ids"
            )


class IndexIDMap2(IndexIDMap):
    """An `IndexIDMap` that can also reconstruct vectors. A repeated id stands for its last one."""

    def __init__(self, index: IndexFlat) -> None:
        super().__init__(index)
        self.construct_rev_map()

    def construct_rev_map(self) -> None:
        """Makes lookups by id follow a direct change of `id_map`."""
        # Filled in when a lookup needs it, as many programs never make one.
        self._position_of: dict[int, int] = {}
        self._positions_known = 0

    def check_consistency(self) -> None:
        """Raises an error unless each vector has an id of its own."""
        self._check_in_step()
        if repeats := self.ntotal - len(np.unique(self.id_map.values)):
            raise RefusedError(f"{repeats} vectors repeat the id of another")

    def _vectors_of(self, ids: Integers) -> Floats:
        self._check_in_step()
        known, total = self._positions_known, self.ntotal
        new_ids = self.id_map.values[known:].tolist()
        self._position_of.update(zip(new_ids, range(known, total), strict=True))
        self._positions_known = total
        try:
            positions = np.array([self._position_of[key] for key in ids.tolist()], np.int64)
        except KeyError as error:
            raise RefusedError(f"id {error.args[0]} is not in the index") from None
        return self._rows.get(positions)

    def _replace_ids(self, ids: Int64Vector) -> None:
        self.construct_rev_map()
        super()._replace_ids(ids)
