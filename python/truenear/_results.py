"""What searches return."""

import operator
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from truenear import _core
from truenear._keys import KeyArray


@dataclass(frozen=True)
class SearchStats:
    """The work that a search did.

    Attributes:
        rows_scanned: Eligible rows times queries.
        rows_rescored: How many of those needed the exact score.
        threads: How many threads the call was spread over.
        kernel: The scan kernel that ran.
    """

    rows_scanned: int
    rows_rescored: int
    threads: int
    kernel: str


class _Result:
    # Each field is made at first use: a small search takes only tens of microseconds.
    _ids: KeyArray | None = None
    _scores: NDArray[np.float32] | None = None
    _labels: KeyArray | None = None
    _stats: SearchStats | None = None

    def __init__(self, hits: _core.Hits) -> None:
        self._hits = hits

    @property
    def ids(self) -> KeyArray:
        """The ids of the rows found: int64, or an object array of str."""
        if self._ids is None:
            self._ids = self._hits.ids()
        return self._ids

    @property
    def scores(self) -> NDArray[np.float32]:
        """The exact scores, best first for each query."""
        if self._scores is None:
            self._scores = self._hits.scores()
        return self._scores

    @property
    def labels(self) -> KeyArray:
        """The labels: int64 if all are integers, or else objects, with None for no label."""
        if self._labels is None:
            self._labels = self._hits.labels()
        return self._labels

    @property
    def stats(self) -> SearchStats:
        """The work that the search did."""
        if self._stats is None:
            self._stats = SearchStats(*self._hits.stats())
        return self._stats

    def __getstate__(self) -> dict[str, Any]:
        return {f"_{name}": getattr(self, name) for name in ("ids", "scores", "labels", "stats")}


class SearchResult(_Result):
    """The best rows for each query.

    `ids`, `scores` and `labels` have the shape (queries, min(k, eligible rows)), or one dimension
    for a 1-D query. They are never padded.
    """

    def __repr__(self) -> str:
        return f"SearchResult(ids={self.ids!r}, scores={self.scores!r})"


@dataclass(frozen=True, eq=False)
class QueryHits:
    """The hits of one query of a range search, best first."""

    ids: KeyArray
    scores: NDArray[np.float32]
    labels: KeyArray

    def __len__(self) -> int:
        return len(self.ids)


class RangeResult(_Result):
    """The rows that pass a threshold. `result[i]` holds those of query i.

    `ids`, `scores` and `labels` are flat: the hits of all queries, one query after another.
    """

    _offsets: NDArray[np.int64] | None = None

    @property
    def offsets(self) -> NDArray[np.int64]:
        """The hits of query i are entries `offsets[i]` to `offsets[i + 1]`."""
        if self._offsets is None:
            self._offsets = self._hits.offsets()
        return self._offsets

    def __len__(self) -> int:
        """The number of queries."""
        return len(self.offsets) - 1

    def __getitem__(self, query: SupportsIndex) -> QueryHits:
        index = operator.index(query)
        if not -len(self) <= index < len(self):
            raise IndexError(f"there is no query {index} among {len(self)}")
        index %= len(self)
        span = slice(self.offsets[index], self.offsets[index + 1])
        return QueryHits(self.ids[span], self.scores[span], self.labels[span])

    def __iter__(self) -> Iterator[QueryHits]:
        return (self[query] for query in range(len(self)))

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_offsets": self.offsets}

    def __repr__(self) -> str:
        return f"RangeResult(queries={len(self)}, hits={self.offsets[-1]})"
