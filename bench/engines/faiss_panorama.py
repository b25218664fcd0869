"""FAISS's Panorama index, which is exact, and drops a row once the rest of it cannot matter."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial

import numpy as np

from bench.data import Metric, Vectors
from bench.engines.base import Answer, Hits, Setting, merge, merge_hits
from bench.engines.faiss_shards import Shard, build_shards, faiss, spreading
from bench.errors import require

threadpoolctl = require("threadpoolctl")

LEVELS = (4, 8, 16, 32)
PCA_ROWS = 20_000


class FaissPanorama:
    """Holds the rows after a PCA, as Panorama needs. Rotating the queries is part of a search.

    A setting with a `threshold` makes it a range search.
    """

    name = "Panorama"
    queries_at_once = 128  # It takes queries one by one, so any part of a batch tells the time.

    def __init__(self, rows: Vectors, metric: Metric, threads: int) -> None:
        self._rows = rows
        self._threads = threads
        self._cosine = metric == "cosine"
        self._blas = threadpoolctl.ThreadpoolController().select(user_api="blas")
        self._latest: dict[tuple[int, int], list[Shard]] = {}
        # Not centred, since only a pure rotation keeps inner products.
        sample = rows[:: max(1, len(rows) // PCA_ROWS)].astype(np.float64)
        self._rotation = np.linalg.eigh(sample.T @ sample)[1][:, ::-1].astype(np.float32, "C")

    def settings(self, batch: int) -> list[Setting]:
        # FAISS gives each thread whole queries, so too few of them need the rows split.
        return [{"levels": levels, "split": batch < self._threads} for levels in LEVELS]

    @contextmanager
    def searching(
        self, batch: int, k: int, setting: Setting
    ) -> Iterator[Callable[[Vectors], Answer | Hits]]:
        shards = self._shards(setting["levels"], self._threads if setting["split"] else 1)
        if "threshold" in setting:
            search = partial(Shard.search_range, threshold=setting["threshold"])
            join = merge_hits
        else:
            search = partial(Shard.search, k=k)
            join = partial(merge, k=k, highest_first=self._cosine)
        # After a rotation on several threads, BLAS's would spin on the cores that FAISS needs.
        with self._blas.limit(limits=1), spreading(shards, self._threads, search) as search_all:
            yield lambda queries: join(search_all(queries @ self._rotation))

    @cached_property
    def _rotated(self) -> Vectors:
        return self._rows @ self._rotation

    def _shards(self, levels: int, count: int) -> list[Shard]:
        if (levels, count) not in self._latest:
            self._latest.clear()  # Each is a copy of the rows.
            kind = faiss.IndexFlatIPPanorama if self._cosine else faiss.IndexFlatL2Panorama
            new_index = partial(kind, self._rows.shape[1], levels)
            self._latest[levels, count] = build_shards(self._rotated, count, new_index)
        return self._latest[levels, count]
