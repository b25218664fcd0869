"""What searches return."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from truenear import _core
from truenear._keys import KeyArray
from truenear._lazy import Lazy, LazyResult
from truenear._metadata import Fetch, Metadata
from truenear._tabular import Columns, Indexed, Lines, cut
from truenear._text import counted


@dataclass(frozen=True)
class SearchStats:
    """The work that a search did.

    Attributes:
        rows_scanned: Eligible rows times queries.
        rows_rescored: How many of those needed the exact score.
        threads: How many threads the call was spread over.
        kernel: The scan kernel that ran.
        codes_read: The share of the gallery's 8-bit codes that a query read on average, 0 to 1.
        round_trips: How often the host waited for a device; 0 on the CPU.
    """

    rows_scanned: int
    rows_rescored: int
    threads: int
    kernel: str
    # The first release's pickles lack these.
    codes_read: float = 1.0
    round_trips: int = 0


@dataclass(frozen=True, eq=False, repr=False)
class QueryHits(Lines):
    """The hits of one query, best first.

    It has `ids`, `scores`, `labels`, `provisional` and `metadata`, as a `SearchResult` does.
    """

    ids: KeyArray
    scores: NDArray[np.float32]
    labels: KeyArray
    provisional: NDArray[np.bool_]
    metadata: Metadata = field(default_factory=lambda: Metadata(None, (0,)))

    def __len__(self) -> int:
        return len(self.ids)

    def _documents(self, lines: slice) -> list[Any]:
        return self.metadata._read(lines) if self.metadata._fetch else []

    def _title(self) -> str:
        return f"QueryHits: {counted(len(self), 'hit')}"

    def _columns(self, lines: slice) -> Columns:
        ranks = np.arange(*lines.indices(len(self))) + 1
        marks = self.provisional if self.provisional.any() else None
        found = cut(lines, id=self.ids, score=self.scores, label=self.labels, provisional=marks)
        return {"rank": ranks, **found}


class _Result(LazyResult, Indexed[QueryHits]):
    """`result[i]` holds the hits of query i, and the table has a line for each hit."""

    _native: _core.Hits

    def __init__(
        self,
        *,
        ids: KeyArray,
        scores: NDArray[np.float32],
        labels: KeyArray,
        stats: SearchStats,
        provisional: NDArray[np.bool_] | None = None,
        fetch_metadata: Fetch | None = None,
    ) -> None:
        self.ids, self.scores, self.labels, self.stats = ids, scores, labels, stats
        self.provisional = self._or_permanent(provisional)
        self.metadata = Metadata(fetch_metadata, scores.shape)

    @Lazy
    def ids(self) -> KeyArray:
        """The ids of the rows found: int64, or an object array of str."""
        return self._native.ids()

    @Lazy
    def scores(self) -> NDArray[np.float32]:
        """The exact scores, best first for each query."""
        return self._native.scores()

    @Lazy
    def labels(self) -> KeyArray:
        """The labels: int64 if all are integers, or else objects, with None for no label."""
        return self._native.labels()

    @Lazy
    def provisional(self) -> NDArray[np.bool_]:
        """Whether each row is in the annex."""
        return self._or_permanent(self._native.provisional())

    @Lazy
    def metadata(self) -> Metadata:
        """A dict for each hit, in the shape of `ids`, which is read when it is asked for."""
        # The first release's pickles have neither.
        has_any = hasattr(self, "_native") and self._native.has_metadata()
        return Metadata(self._native.metadata if has_any else None, self.scores.shape)

    @Lazy
    def stats(self) -> SearchStats:
        """The work that the search did."""
        return SearchStats(*self._native.stats())

    def _or_permanent(self, provisional: NDArray[np.bool_] | None) -> NDArray[np.bool_]:
        return np.zeros(self.scores.shape, bool) if provisional is None else provisional

    def _offsets(self) -> NDArray[np.int64]:
        raise NotImplementedError

    def _query_names(self, numbers: NDArray[np.intp]) -> KeyArray:
        raise NotImplementedError

    def _hits(self, span: slice) -> QueryHits:
        arrays: list[NDArray[Any]] = [self.ids, self.scores, self.labels, self.provisional]
        ids, scores, labels, provisional = (array.reshape(-1)[span] for array in arrays)
        return QueryHits(ids, scores, labels, provisional, self.metadata._flat(span))

    def _documents(self, lines: slice) -> list[Any]:
        return self._hits(lines)._documents(slice(None))

    def _title(self) -> str:
        hits, queries = counted(self.scores.size, "hit"), counted(len(self), "query")
        return f"{type(self).__name__}: {hits} for {queries}"

    def _columns(self, lines: slice) -> Columns:
        places, offsets = np.arange(*lines.indices(self.scores.size)), self._offsets()
        queries = np.searchsorted(offsets, places, "right") - 1
        columns = {"query": self._query_names(queries), **self._hits(lines)._columns(slice(None))}
        return columns | {"rank": places - offsets[queries] + 1}


class SearchResult(_Result):
    """The best rows for each query. `result[i]` holds those of query i.

    The arrays have the shape (queries, min(k, eligible rows)), or one dimension for a 1-D query.
    They are never padded. The table has a line for each hit, with the columns `query`, `rank`,
    `id`, `score` and `label`. `query` is the query's number, or under `neighbors` the row's id.

    Attributes:
        query_ids: From `neighbors`, the row that each line of hits belongs to; otherwise None.
    """

    query_ids: KeyArray | None = None

    def __init__(self, *, query_ids: KeyArray | None = None, **hits: Any) -> None:
        """From plain `ids`, `scores`, `labels`, `stats` and, if any row is, `provisional`."""
        super().__init__(**hits)
        self.query_ids = query_ids

    def __len__(self) -> int:
        """The number of queries."""
        return len(self.scores) if self.scores.ndim == 2 else 1

    def _item(self, index: int) -> QueryHits:
        k = self.scores.shape[-1]
        return self._hits(slice(index * k, (index + 1) * k))

    def _offsets(self) -> NDArray[np.int64]:
        return np.arange(len(self) + 1, dtype=np.int64) * int(self.scores.shape[-1])

    def _query_names(self, numbers: NDArray[np.intp]) -> KeyArray:
        return numbers if self.query_ids is None else self.query_ids[numbers]


class RangeResult(_Result):
    """The rows that pass a threshold. `result[i]` holds those of query i.

    The arrays are flat: the hits of all queries, one query after another. The table is that of a
    `SearchResult`.

    Attributes:
        first_query: In a page of `iter_search_range`, the number of its first query among all.
    """

    first_query: int = 0

    def __init__(self, *, offsets: NDArray[np.int64], **hits: Any) -> None:
        """From plain `offsets`, and the arrays that `SearchResult` takes."""
        super().__init__(**hits)
        self.offsets = offsets

    @Lazy
    def offsets(self) -> NDArray[np.int64]:
        """The hits of query i are entries `offsets[i]` to `offsets[i + 1]`."""
        return self._native.offsets()

    def __len__(self) -> int:
        """The number of queries."""
        return len(self.offsets) - 1

    def _item(self, index: int) -> QueryHits:
        return self._hits(slice(self.offsets[index], self.offsets[index + 1]))

    def _offsets(self) -> NDArray[np.int64]:
        return self.offsets

    def _query_names(self, numbers: NDArray[np.intp]) -> KeyArray:
        return self.first_query + numbers
