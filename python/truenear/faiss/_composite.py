"""Indexes that spread their work over several others."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from truenear._keys import Ids
from truenear.faiss._checks import Floats, Integers, as_matrix, as_new_ids, as_size
from truenear.faiss._constants import METRIC_L2, is_similarity_metric
from truenear.faiss._errors import RefusedError, UnsupportedError
from truenear.faiss._flat import IndexFlat
from truenear.faiss._id_map import IndexIDMap
from truenear.faiss._index import Index, check_index
from truenear.faiss._ranking import merge_knn_results
from truenear.faiss._rows import Rows
from truenear.faiss._selectors import SearchParameters


class _Composite(Index):
    """`threaded` has no effect, since each member uses all the threads."""

    own_indices = False

    def __init__(self, d: SupportsIndex) -> None:
        self._dim = as_size(d, "d")
        self._members: list[Index] = []

    @property
    def d(self) -> int:
        return self._dim

    @property
    def metric_type(self) -> int:
        return self._members[0].metric_type if self._members else METRIC_L2

    @metric_type.setter
    def metric_type(self, metric: int) -> None:
        if self._members and metric != self.metric_type:
            raise RefusedError(f"an {type(self).__name__} has the metric of its members")

    def count(self) -> int:
        """The number of members."""
        return len(self._members)

    def at(self, i: SupportsIndex) -> Index:
        """One of the members."""
        if (place := as_size(i, "i")) >= self.count():
            raise RefusedError(f"there is no member {place} among {self.count()}")
        return self._members[place]

    def addIndex(self, index: Index) -> None:  # noqa: N802
        """Adds a flat index, with or without an id map, as a member."""
        check_index(index)
        if not isinstance(index, (IndexFlat, IndexIDMap)) or index._holds_bits:
            raise UnsupportedError(
                "a member must be a flat index of floats, with or without an id map"
            )
        if any(member._rows is index._rows for member in self._members):
            raise RefusedError("the index is a member already")
        if self._dim not in (0, index.d):
            raise RefusedError(f"the index has dimension {index.d}, not {self._dim}")
        if self._members and index.metric_type != self.metric_type:
            raise RefusedError("the index has another metric than the members")
        self._members.append(index)
        self._dim = index.d

    def removeIndex(self, index: Index) -> None:  # noqa: N802
        if index not in self._members:
            raise RefusedError("the index is not a member")
        self._members.remove(index)

    def syncWithSubIndexes(self) -> None:  # noqa: N802
        """Has nothing to do, as `ntotal` always follows the members."""

    def reset(self) -> None:
        for member in self._members:
            member.reset()

    @property
    def _rows(self) -> Rows:
        raise UnsupportedError(f"an {type(self).__name__} cannot do this; ask its members")

    def _some_members(self) -> list[Index]:
        if not self._members:
            raise RefusedError(f"the {type(self).__name__} has no members yet")
        return self._members

    @contextmanager
    def _adding(self) -> Iterator[list[Index]]:
        """The members, which all lose their new vectors again if the block fails."""
        sizes = [member.ntotal for member in self._some_members()]
        try:
            yield self._members
        except BaseException:
            for member, size in zip(self._members, sizes, strict=True):
                if member.ntotal > size:
                    member._remove(np.arange(member.ntotal) >= size)
            raise


class IndexShards(_Composite):
    """Searches several indexes as one. With `successive_ids`, each one's ids follow the last's."""

    add_shard, remove_shard = _Composite.addIndex, _Composite.removeIndex

    def __init__(
        self, d: SupportsIndex = 0, threaded: bool | None = None, successive_ids: bool = True
    ) -> None:
        if isinstance(d, bool):  # FAISS's other form: (threaded, successive_ids)
            d, successive_ids = 0, successive_ids if threaded is None else threaded
        super().__init__(d)
        self.successive_ids = successive_ids

    def add(self, x: ArrayLike) -> None:
        vectors = as_matrix(x, self.d)
        if not self.successive_ids:
            self.add_with_ids(vectors, self.ntotal + np.arange(len(vectors)))
            return
        if self.ntotal:
            raise RefusedError("shards with successive_ids take all their vectors in one add")
        with self._adding() as shards:
            for shard, share in zip(shards, self._shares(len(vectors)), strict=True):
                shard.add(vectors[share])

    def add_with_ids(self, x: ArrayLike, ids: Ids) -> None:
        if self.successive_ids:
            raise RefusedError("add_with_ids needs shards with successive_ids=False")
        vectors = as_matrix(x, self.d)
        new_ids = as_new_ids(ids, vectors)
        with self._adding() as shards:
            for shard, share in zip(shards, self._shares(len(vectors)), strict=True):
                shard.add_with_ids(vectors[share], new_ids[share])

    def _count(self) -> int:
        return sum(shard.ntotal for shard in self._members)

    def _shares(self, total: int) -> list[slice]:
        parts = self.count()
        return [slice(total * i // parts, total * (i + 1) // parts) for i in range(parts)]

    def _search(
        self, queries: Floats, k: int, params: SearchParameters | None
    ) -> tuple[Floats, Integers]:
        all_scores, all_ids, first = [], [], 0
        for shard in self._some_members():
            scores, ids = shard._search(queries, k, params)
            all_scores.append(scores)
            all_ids.append(np.where(ids < 0, ids, ids + first))
            first += shard.ntotal if self.successive_ids else 0
        return merge_knn_results(all_scores, all_ids, is_similarity_metric(self.metric_type))


class IndexReplicas(_Composite):
    """Keeps the same vectors in several indexes, of which the first answers."""

    def __init__(self, d: SupportsIndex = 0, threaded: bool = True) -> None:
        super().__init__(0 if isinstance(d, bool) else d)  # FAISS's other form: (threaded)

    def addIndex(self, index: Index) -> None:  # noqa: N802
        check_index(index)
        if self._members and index.ntotal != self.ntotal:
            raise RefusedError(f"the index has {index.ntotal} vectors, not {self.ntotal}")
        super().addIndex(index)

    add_replica, remove_replica = addIndex, _Composite.removeIndex

    def add(self, x: ArrayLike) -> None:
        with self._adding() as replicas:
            for replica in replicas:
                replica.add(x)

    def add_with_ids(self, x: ArrayLike, ids: Ids) -> None:
        with self._adding() as replicas:
            for replica in replicas:
                replica.add_with_ids(x, ids)

    def _count(self) -> int:
        return self._members[0].ntotal if self._members else 0

    def _vectors_of(self, ids: Integers) -> Floats:
        return self._some_members()[0]._vectors_of(ids)

    def _search(
        self, queries: Floats, k: int, params: SearchParameters | None
    ) -> tuple[Floats, Integers]:
        return self._some_members()[0]._search(queries, k, params)
