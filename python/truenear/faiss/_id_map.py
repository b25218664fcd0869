"""Indexes with ids of the user's choice."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from truenear._arguments import describe
from truenear._errors import InputError
from truenear._keys import Ids
from truenear.faiss._arrays import Int64Vector, as_int64, as_matrix
from truenear.faiss._errors import RefusedError, UnsupportedError
from truenear.faiss._flat import IndexFlat
from truenear.faiss._index import Index, Integers


class IndexIDMap(Index):
    """Gives an id to each vector of a flat index, which must be empty at first.

    Attributes:
        index: The flat index. It may be read and searched, but changed only through this one.
        id_map: The id at each position; `vector_to_array` copies them out.
    """

    def __init__(self, index: IndexFlat) -> None:
        if not isinstance(index, IndexFlat):
            raise UnsupportedError(
                f"only a flat index of truenear.faiss can be wrapped, not {describe(index)}"
            )
        if index.ntotal:
            raise RefusedError(f"the index to wrap must be empty, but has {index.ntotal} vectors")
        self.index, self._rows, self.id_map = index, index._rows, Int64Vector()

    def add(self, x: ArrayLike) -> None:
        raise RefusedError(
            f"an {type(self).__name__} needs an id for each vector: use add_with_ids"
        )

    def add_with_ids(self, x: ArrayLike, ids: Ids) -> None:
        vectors, new_ids = as_matrix(x, self.d), as_int64(ids, "ids")
        if len(new_ids) != len(vectors):
            raise InputError(f"there are {len(vectors)} vectors but {len(new_ids)} ids")
        self._check_in_step()
        self.id_map.reserve(len(new_ids))
        self._rows.add(vectors)
        self.id_map.extend(new_ids)

    def _ids_at(self, positions: Integers) -> Integers:
        self._check_in_step()
        return self.id_map.values[positions]

    def _positions_of(self, ids: Integers) -> Integers:
        raise RefusedError("an IndexIDMap cannot look vectors up by id: use IndexIDMap2")

    def _remove(self, mask: NDArray[np.bool_]) -> None:
        kept = Int64Vector(self._ids_at(np.flatnonzero(~mask)))
        self._rows.remove(mask)
        self.id_map = kept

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
        # Filled in when a lookup needs it, as many programs never make one.
        self._position_of: dict[int, int] = {}
        self._positions_known = 0

    def _positions_of(self, ids: Integers) -> Integers:
        self._check_in_step()
        known, total = self._positions_known, self.ntotal
        new_ids = self.id_map.values[known:].tolist()
        self._position_of.update(zip(new_ids, range(known, total), strict=True))
        self._positions_known = total
        try:
            return np.array([self._position_of[key] for key in ids.tolist()], np.int64)
        except KeyError as error:
            raise RefusedError(f"id {error.args[0]} is not in the index") from None

    def _remove(self, mask: NDArray[np.bool_]) -> None:
        self._position_of, self._positions_known = {}, 0
        super()._remove(mask)
