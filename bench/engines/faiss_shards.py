"""FAISS indexes over shares of the rows, for the cases where FAISS alone leaves cores idle."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

import numpy as np

from bench.data import Vectors
from bench.engines.base import Answer, Hits, split_evenly
from bench.errors import require

faiss = require("faiss")

Share = TypeVar("Share")
Part = TypeVar("Part")


class Shard(NamedTuple):
    index: Any
    first_id: int

    def search(self, queries: Vectors, k: int) -> Answer:
        scores, ids = self.index.search(queries, k)
        return Answer(ids + self.first_id, scores)

    def search_range(self, queries: Vectors, threshold: float) -> Hits:
        offsets, scores, ids = self.index.range_search(queries, threshold)
        return Hits(offsets.astype(np.int64), ids + self.first_id, scores)


def build_shards(rows: Vectors, count: int, new_index: Callable[[], Any]) -> list[Shard]:
    shards = []
    for share in split_evenly(len(rows), count):
        shards.append(Shard(new_index(), share.start))
        shards[-1].index.add(rows[share.start : share.stop])
    return shards


@contextmanager
def spreading(
    shares: Sequence[Share], threads: int, search: Callable[[Share, Vectors], Part]
) -> Iterator[Callable[[Vectors], list[Part]]]:
    """Gives a call that searches all the shares at once. A lone share has all the threads."""
    own, *others = shares

    def search_all(queries: Vectors) -> list[Part]:
        pending = [pool.submit(search, share, queries) for share in others]
        return [search(own, queries), *(future.result() for future in pending)]

    # OpenMP keeps a thread count for each calling thread.
    faiss.omp_set_num_threads(1 if others else threads)
    try:
        with ThreadPoolExecutor(
            len(shares), initializer=faiss.omp_set_num_threads, initargs=(1,)
        ) as pool:
            yield search_all
    finally:
        faiss.omp_set_num_threads(threads)
