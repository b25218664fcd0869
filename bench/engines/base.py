"""What the harness asks of an engine."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from bench.data import Ids, Metric, Vectors


class Answer(NamedTuple):
    """A row per query, best first. Scores are in the engine's own convention."""

    ids: Ids
    scores: Vectors


class Hits(NamedTuple):
    """The rows that pass a threshold. Query i has the entries `offsets[i]` to `offsets[i + 1]`."""

    offsets: Ids
    ids: Ids
    scores: Vectors


class Names(NamedTuple):
    """A label for each query, or None where no row passes."""

    labels: NDArray[np.object_]
    scores: Vectors


class Pairs(NamedTuple):
    left: Ids
    right: Ids
    scores: Vectors


Search = Callable[[Vectors], Answer]
Setting = dict[str, Any]


class Engine(Protocol):
    name: str
    queries_at_once: int | None  # Set if a larger batch is only answered in parts of this size.

    def __init__(self, rows: Vectors, metric: Metric, threads: int) -> None:
        """Does all the work that does not depend on the queries."""

    def settings(self, batch: int) -> list[Setting]:
        """The ways worth trying to answer `batch` queries per call."""

    def searching(self, batch: int, k: int, setting: Setting) -> AbstractContextManager[Search]:
        """Applies a setting, outside the timed region, and gives the call to time."""


def split_evenly(count: int, parts: int) -> list[range]:
    return [range(count * part // parts, count * (part + 1) // parts) for part in range(parts)]


def merge(answers: list[Answer], k: int, *, highest_first: bool) -> Answer:
    """The best `k`, in order, of answers from disjoint rows."""
    ids = np.concatenate([answer.ids for answer in answers], axis=1)
    scores = np.concatenate([answer.scores for answer in answers], axis=1)
    order = np.argsort(-scores if highest_first else scores, axis=1)[:, :k]
    queries = np.arange(len(ids))[:, None]
    return Answer(ids[queries, order], scores[queries, order])


def merge_hits(parts: list[Hits]) -> Hits:
    """All the hits in answers from disjoint rows."""
    if len(parts) == 1:
        return parts[0]
    offsets, ids, scores = zip(*parts, strict=True)
    queries = [np.repeat(np.arange(len(each) - 1), np.diff(each)) for each in offsets]
    order = np.argsort(np.concatenate(queries), kind="stable")
    return Hits(sum(offsets), np.concatenate(ids)[order], np.concatenate(scores)[order])
