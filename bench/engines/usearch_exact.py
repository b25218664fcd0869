"""USearch's exact search, which needs no index."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from bench.data import Metric, Vectors
from bench.engines.base import Answer, Search, Setting
from bench.errors import require

usearch = require("usearch.index")

# It holds every distance of a call at once, so a large batch has to go in parts.
MAX_DISTANCES = 2**25


class UsearchExact:
    """Tries one thread as well as all, since threads may cost a small call more than they save."""

    name = "USearch"
    queries_at_once = 32

    def __init__(self, rows: Vectors, metric: Metric, threads: int) -> None:
        self._rows = rows
        self._threads = threads
        self._metric = usearch.MetricKind.IP if metric == "cosine" else usearch.MetricKind.L2sq

    def settings(self, batch: int) -> list[Setting]:
        counts = {1, self._threads} if batch <= 8 else {self._threads}
        part = min(batch, self.queries_at_once)
        return [{"threads": count, "queries_per_part": part} for count in sorted(counts)]

    @contextmanager
    def searching(self, batch: int, k: int, setting: Setting) -> Iterator[Search]:
        step = max(1, min(setting["queries_per_part"], MAX_DISTANCES // len(self._rows)))

        def search_part(queries: Vectors) -> Answer:
            found = usearch.search(
                self._rows, queries, k, self._metric, exact=True, threads=setting["threads"]
            )
            return Answer(found.keys.view(np.int64).reshape(-1, k), found.distances.reshape(-1, k))

        def search(queries: Vectors) -> Answer:
            parts = [search_part(queries[at : at + step]) for at in range(0, len(queries), step)]
            return Answer(*map(np.concatenate, zip(*parts, strict=True)))

        yield search_part if batch <= step else search
