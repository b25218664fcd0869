"""A race of plain calls, for rows that the engines of `bench.engines` do not take."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from bench.engines.base import Answer, Search, Setting, merge
from bench.entrant import FEW_ROUNDS, Entrant, race

Rows = NDArray[Any]
ID_BYTES = 20


@dataclass
class Call:
    name: str
    # Takes k, and gives the call to time.
    prepare: Callable[[int], AbstractContextManager[Search]]
    queries_at_once: int | None = None  # Set if a larger batch takes longer in proportion.

    def searching(self, batch: int, k: int, setting: Setting) -> AbstractContextManager[Search]:
        return self.prepare(k)


@dataclass
class Outcome:
    seconds: float
    answer: Answer


def plain(name: str, search: Callable[[Rows, int], Answer], at_once: int | None = None) -> Call:
    return Call(name, lambda k: nullcontext(lambda queries: search(queries, k)), at_once)


def of_gallery(name: str, gallery: Any) -> Call:
    def search(queries: Rows, k: int) -> Answer:
        found = gallery.search(queries, k)
        return Answer(found.ids, found.scores)

    return plain(name, search)


def of_faiss(
    new_index: Callable[[], Any], rows: Rows, threads: int, at_once: int | None = None
) -> list[Call]:
    """One index, and one for each thread, since FAISS gives a single query a single thread."""
    from bench.engines.faiss_shards import build_shards, faiss, spreading

    @contextmanager
    def prepare(shards: list[Any], k: int) -> Iterator[Search]:
        is_product = shards[0].index.metric_type == faiss.METRIC_INNER_PRODUCT
        with spreading(shards, threads, lambda shard, few: shard.search(few, k)) as search:
            yield lambda queries: merge(search(queries), k, highest_first=is_product)

    return [
        Call(f"FAISS/{count}", partial(prepare, build_shards(rows, count, new_index)), at_once)
        for count in sorted({1, threads})
    ]


def time_all(calls: list[Call], pool: Rows, batch: int, k: int) -> dict[str, Outcome]:
    entrants = [
        Entrant(call, {}, pool, min(batch, call.queries_at_once or batch), k) for call in calls
    ]
    race(entrants, FEW_ROUNDS)
    return {
        entrant.engine.name: Outcome(
            entrant.seconds() * batch / entrant.batch, entrant.first_answers()
        )
        for entrant in entrants
    }


def room_without_ids(path: Path, row_count: int) -> int:
    """What a file takes on disk, which its holes do not, less the cells of its integer ids."""
    return path.stat().st_blocks * 512 - row_count * ID_BYTES


def room_when_saved(gallery: Any) -> int:
    with tempfile.TemporaryDirectory() as folder:
        gallery.save(Path(folder, "rows.tn"))
        return room_without_ids(Path(folder, "rows.tn"), len(gallery))
