"""truenear, as a user gets it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from bench.data import Dataset, Metric, Vectors
from bench.engines.base import Answer, Hits, Names, Pairs, Setting
from bench.errors import require

truenear = require("truenear")

# For each call of a gallery, the arrays that a caller would read. Results make them on demand, so
# reading them is part of the time.
READERS: dict[str, Callable[[Any], tuple]] = {
    "search": lambda result: Answer(result.ids, result.scores),
    "search_range": lambda result: Hits(result.offsets, result.ids, result.scores),
    "identify": lambda result: Names(result.labels, result.scores),
    "pairs": lambda result: Pairs(result.left_ids, result.right_ids, result.scores),
}


class TruenearGallery:
    """Has nothing to calibrate.

    A setting holds the filters of a search, if any, or another `call` and its `threshold`.
    """

    name = "truenear"
    queries_at_once = None

    def __init__(
        self,
        rows: Vectors,
        metric: Metric,
        threads: int,
        backend: str = "cpu",
        labels: list[str] | None = None,
    ) -> None:
        self._gallery = truenear.Gallery(
            rows.shape[1], metric=metric, backend=backend, threads=threads
        )
        self._gallery.add(rows, labels=labels)

    @classmethod
    def of(cls, data: Dataset, threads: int, labels: list[str] | None = None) -> "TruenearGallery":
        """Labels go with rows that come in one batch."""
        first, *others = np.array_split(data.rows, data.batches)
        gallery = cls(first, data.metric, threads, labels=labels)
        for rows in others:
            gallery.add(rows)
        return gallery

    def add(self, rows: Vectors) -> None:
        self._gallery.add(rows)

    def optimize(self) -> None:
        self._gallery.optimize()

    def close(self) -> None:
        self._gallery.close()

    def settings(self, batch: int) -> list[Setting]:
        return [{}]

    @contextmanager
    def searching(self, batch: int, k: int, setting: Setting) -> Iterator[Callable[[Vectors], Any]]:
        call, read = self._bind(k, setting), READERS[setting.get("call", "search")]
        yield lambda queries: read(call(queries))

    def search(self, queries: Vectors, k: int) -> Answer:
        with self.searching(len(queries), k, {}) as search:
            return search(queries)

    def stats(self, queries: Vectors, k: int, setting: Setting) -> Any:
        """What the engine says of its own work on these queries."""
        return self._bind(k, setting)(queries).stats

    def _bind(self, k: int, setting: Setting) -> Callable[[Vectors], Any]:
        if "call" not in setting:
            only_ids, only_labels = setting.get("only_ids"), setting.get("only_labels")
            return lambda queries: self._gallery.search(queries, k, only_ids, only_labels)
        method, threshold = getattr(self._gallery, setting["call"]), setting["threshold"]
        if setting["call"] == "pairs":
            return lambda _: method(threshold)
        if "explain" in setting:
            return lambda queries: method(queries, threshold, explain=setting["explain"])
        return lambda queries: method(queries, threshold)
