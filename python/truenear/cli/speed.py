"""Times searches on every back end and kernel, within a budget that they share."""

import functools
import os
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

import truenear
from truenear import Gallery, _core

K = 10
MOST_QUERIES = 256
EXACT = "exact"

_CHECKED_QUERIES = 32
_BUDGET_SECONDS = 30.0
_TIMING_SECONDS = 0.4
# The threads of BLAS and of truenear spin for a while after a call.
_PAUSE_SECONDS = 0.15
_NUMPY_BLOCK_VALUES = 1 << 20

Vectors = NDArray[np.float32]


@dataclass(frozen=True)
class Task:
    rows: Vectors
    queries: Vectors
    metric: str

    @staticmethod
    def split(vectors: Vectors, metric: str) -> "Task":
        """Holds some out as queries, since a query that is also a row is unusually easy."""
        is_query = np.zeros(len(vectors), bool)
        count = min(MOST_QUERIES, len(vectors) // 5)
        is_query[np.random.default_rng(0).choice(len(vectors), count, replace=False)] = True
        return Task(vectors[~is_query], vectors[is_query], metric)

    @property
    def dim(self) -> int:
        return int(self.rows.shape[1])


class Engine(NamedTuple):
    backend: str
    instruction_set: str = ""


class Timing(NamedTuple):
    backend: str
    kernel: str | None
    queries: int | None
    answers: str  # EXACT, or what went wrong
    seconds: float = 0
    numpy_seconds: float = 0


def generated_vectors(count: int = 100_000 + MOST_QUERIES, dim: int = 384) -> Vectors:
    """Like embeddings: a few directions hold much of the variance, and rows come in topics."""
    random = np.random.default_rng(0)
    vectors = random.standard_normal((count, dim), np.float32)
    vectors += random.standard_normal((count // 50, dim), np.float32)[
        random.integers(count // 50, size=count)
    ]
    vectors *= random.permutation(np.arange(8, dim + 8, dtype=np.float32) ** -0.5)
    return vectors


def engines(names: list[str]) -> list[Engine]:
    """Those of the named back ends or devices, or else all that can be used."""
    names = names or [
        device.name
        for backend in truenear.backends()
        for device in backend.devices
        if backend.name != "reference" and device.reason is None
    ]
    return [
        Engine(name, instruction_set)
        for name in names
        for instruction_set in (_core.instruction_sets() if name.split(":")[0] == "cpu" else [""])
    ]


def time_all(task: Task, some: list[Engine], progress: Callable[[float], None]) -> Iterator[Timing]:
    with Gallery(task.dim, task.metric, "reference") as reference:
        reference.add(task.rows)
        wanted = reference.search(task.queries[:_CHECKED_QUERIES], K)
    time_numpy = functools.cache(functools.partial(_time_products, task))
    deadline = time.perf_counter() + _BUDGET_SECONDS
    for done, engine in enumerate(some):
        share = (deadline - time.perf_counter()) / (len(some) - done)
        try:
            for timing in _time_engine(task, engine, wanted, share):
                yield timing._replace(numpy_seconds=time_numpy(timing.queries))
        except (truenear.Error, MemoryError) as error:
            yield Timing(engine.backend, None, None, f"failed: {error}")
        progress((done + 1) / len(some))


def _time_engine(
    task: Task, engine: Engine, wanted: truenear.SearchResult, allowance: float
) -> Iterator[Timing]:
    """One query, and as large a batch as there is time for."""
    from unittest import mock  # Here, since it would slow the start of every command.

    with mock.patch.dict(os.environ, TRUENEAR_ISA=engine.instruction_set):
        gallery = Gallery(task.dim, task.metric, engine.backend)

    def search(queries: Vectors) -> truenear.SearchResult:
        return gallery.search(queries, K)

    with gallery:
        gallery.add(task.rows)
        gallery.optimize()
        alone = _median_seconds(search, task.queries, 1)
        batch = int(min(len(task.queries), max(2, allowance / 4 / alone)))
        for count, seconds in ((1, alone), (batch, _median_seconds(search, task.queries, batch))):
            found = search(task.queries[:count])
            checked = slice(min(count, _CHECKED_QUERIES))
            is_exact = np.array_equal(found.ids[checked], wanted.ids[checked]) and np.array_equal(
                found.scores[checked], wanted.scores[checked]
            )
            answers = EXACT if is_exact else "WRONG"
            yield Timing(gallery.backend, found.stats.kernel, count, answers, seconds)


def _time_products(task: Task, count: int) -> float:
    """At the better of two block sizes. Choosing the best rows would only add to it."""

    def multiply(block_rows: int, queries: Vectors) -> None:
        for first in range(0, len(task.rows), block_rows):
            np.matmul(task.rows[first : first + block_rows], queries.T)

    sizes = (len(task.rows), _NUMPY_BLOCK_VALUES // max(task.dim, count))
    return min(
        _median_seconds(functools.partial(multiply, size), task.queries, count) for size in sizes
    )


def _median_seconds(call: Callable[[Vectors], object], pool: Vectors, count: int) -> float:
    """After one call to warm up, and with other queries each time where there are enough."""
    time.sleep(_PAUSE_SECONDS)
    call(pool[:count])
    times: list[float] = []
    while sum(times) < _TIMING_SECONDS:
        queries = pool[(np.arange(count) + len(times) + 1) % len(pool)]
        start = time.perf_counter()
        call(queries)
        times.append(time.perf_counter() - start)
    return statistics.median(times)
