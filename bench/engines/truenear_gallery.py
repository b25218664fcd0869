"""truenear, as a user gets it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from bench.data import Metric, Vectors
from bench.engines.base import Answer, Search, Setting
from bench.errors import require

truenear = require("truenear")


class TruenearGallery:
    """Has nothing to calibrate."""

    name = "truenear"

    def __init__(self, rows: Vectors, metric: Metric, threads: int, backend: str = "cpu") -> None:
        self._gallery = truenear.Gallery(
            rows.shape[1], metric=metric, backend=backend, threads=threads
        )
        self._gallery.add(rows)

    def settings(self, batch: int) -> list[Setting]:
        return [{}]

    @contextmanager
    def searching(self, batch: int, k: int, setting: Setting) -> Iterator[Search]:
        yield lambda queries: self.search(queries, k)

    def search(self, queries: Vectors, k: int) -> Answer:
        result = self._gallery.search(queries, k=k)
        return Answer(result.ids, result.scores)

    def stats(self, queries: Vectors, k: int) -> Any:
        """What the engine says of its own work on these queries."""
        return self._gallery.search(queries, k=k).stats
