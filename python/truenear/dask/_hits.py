"""Hits from several shards, and putting them in the order that one gallery gives."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from truenear._keys import KeyArray
from truenear._readers.keys import KeyType
from truenear._results import RangeResult, SearchResult, SearchStats


class Hits(NamedTuple):
    """Flat lists with an entry for each hit."""

    queries: NDArray[np.int64]
    scores: NDArray[np.float32]
    ids: KeyArray
    labels: KeyArray
    shards: NDArray[np.int64]

    @staticmethod
    def of(result: SearchResult | RangeResult, shard: int = 0, first_query: int = 0) -> "Hits":
        if isinstance(result, RangeResult):
            counts = np.diff(result.offsets)
        else:
            counts = np.full(len(result.ids), result.ids.shape[1])
        queries = np.arange(first_query, first_query + len(counts)).repeat(counts)
        found = (result.scores.ravel(), result.ids.ravel(), result.labels.ravel())
        return Hits(queries, *found, np.full(len(queries), shard))

    @staticmethod
    def joined(parts: Sequence["Hits"]) -> "Hits":
        numbers = np.empty(0, np.int64)
        none = Hits(numbers, np.empty(0, np.float32), numbers, numbers, numbers)
        return Hits(*map(np.concatenate, zip(none, *parts, strict=True)))

    def take(self, chosen: NDArray[Any]) -> "Hits":
        return Hits(*(column[chosen] for column in self))

    def ranked(self, metric: str) -> "Hits":
        """By query, then best first, then by id."""
        return self.take(np.lexsort((ranks(self.ids), costs(self.scores, metric), self.queries)))

    def best_of_each_label(self) -> "Hits":
        """Of ranked hits that all have a label."""
        pairs = self.queries * len(self.labels) + np.unique(self.labels, return_inverse=True)[1]
        return self.take(np.sort(np.unique(pairs, return_index=True)[1]))

    def first(self, k: int) -> "Hits":
        """Of ranked hits, the first k for each query."""
        places = np.arange(len(self.queries)) - np.searchsorted(self.queries, self.queries)
        return self.take(places < k)


def costs(scores: NDArray[np.float32], metric: str) -> NDArray[np.float32]:
    """Lower is better."""
    return -scores if metric in ("cosine", "dot") else scores


def ranks(ids: KeyArray) -> NDArray[np.int64]:
    """Integers in the order of the ids. Python orders strings as their UTF-8 bytes are ordered."""
    return np.unique(ids, return_inverse=True)[1] if ids.dtype == object else ids


def typed(keys: KeyArray, key_type: KeyType | None) -> KeyArray:
    """The keys in the dtype that one gallery gives them, whatever each shard gave."""
    if key_type is str or (keys.dtype == object and None in keys.tolist()):
        return keys.astype(object, copy=False)
    return keys.astype(np.int64, copy=False)


def total(stats: Sequence[SearchStats]) -> SearchStats:
    """The work of all shards, with the threads of the one that had the most."""
    scanned = sum(each.rows_scanned for each in stats)
    return SearchStats(
        scanned,
        sum(each.rows_rescored for each in stats),
        max((each.threads for each in stats), default=0),
        ", ".join(sorted({each.kernel for each in stats if each.kernel})),
        sum(each.codes_read * each.rows_scanned for each in stats) / max(scanned, 1),
        sum(each.round_trips for each in stats),
    )
