"""truenear, as a user gets it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from bench.data import Metric, Vectors
from bench.engines.base import Answer, Search, Setting
from bench.errors import require

truenear = require("truenear")


class TruenearGallery:
    """Has nothing to calibrate. A setting holds the filters of a search, if any."""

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

    def add(self, rows: Vectors) -> None:
        self._gallery.add(rows)

    def settings(self, batch: int) -> list[Setting]:
        return [{}]

    @contextmanager
    def searching(self, batch: int, k: int, setting: Setting) -> Iterator[Search]:
        only_ids, only_labels = setting.get("only_ids"), setting.get("only_labels")

        def search(queries: Vectors) -> Answer:
            result = self._gallery.search(queries, k, only_ids, only_labels)
            return Answer(result.ids, result.scores)

        yield search

    def search(self, queries: Vectors, k: int) -> Answer:
        with self.searching(len(queries), k, {}) as search:
            return search(queries)

    def stats(self, queries: Vectors, k: int) -> Any:
        """What the engine says of its own work on these queries."""
        return self._gallery.search(queries, k=k).stats
