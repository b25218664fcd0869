"""Sends queries to every shard, and merges what comes back."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from truenear._arguments import Progress
from truenear._core import MAX_HITS
from truenear._errors import InputError, OutOfMemoryError
from truenear._keys import KeyArray
from truenear._metadata import Document
from truenear._readers.source import spans
from truenear._results import SearchStats
from truenear.dask._agreement import Whole
from truenear.dask._fleet import Fleet
from truenear.dask._hits import Hits, total, typed
from truenear.dask._shelf import Resident

# These bound a message to a worker, and the hits that the client holds before merging them.
_VALUES_PER_BLOCK = 1 << 20
_HITS_PER_BLOCK = 1 << 22


@dataclass(frozen=True)
class Found:
    hits: Hits
    stats: list[SearchStats]

    @staticmethod
    def joined(parts: list["Found"]) -> "Found":
        hits = Hits.joined([part.hits for part in parts])
        return Found(hits, [stats for part in parts for stats in part.stats])

    def fields(self, searcher: "Searcher", shape: tuple[int, ...]) -> dict[str, Any]:
        """What a `SearchResult` or a `RangeResult` is made of."""
        whole, ids = searcher.whole, self.hits.ids

        def fetch(first: int, count: int) -> list[Any]:
            return searcher.metadata(ids[first : first + count])

        return {
            "fetch_metadata": fetch if whole.columns else None,
            "ids": typed(self.hits.ids, whole.id_type).reshape(shape),
            "scores": self.hits.scores.reshape(shape),
            "labels": typed(self.hits.labels, whole.label_type).reshape(shape),
            "stats": total(self.stats),
        }


@dataclass(frozen=True)
class Searcher:
    """`filters` are keywords of `Gallery.search`, which may include `distinct`."""

    fleet: Fleet
    whole: Whole

    def top(
        self,
        queries: NDArray[np.float32],
        k: int,
        filters: dict[str, Any],
        progress: Progress | None,
    ) -> Found:
        return self._sweep(queries, {**filters, "k": k}, range(len(self.fleet)), progress)

    def within(
        self,
        queries: NDArray[np.float32],
        threshold: float,
        filters: dict[str, Any],
        progress: Progress | None,
        first_shard: int = 0,
    ) -> Found:
        shards = range(first_shard, len(self.fleet))
        return self._sweep(queries, {**filters, "threshold": threshold}, shards, progress)

    def metadata(self, ids: KeyArray) -> list[Document]:
        own = {
            n: _narrowed({"only_ids": ids}, each.id_range)["only_ids"]
            for n, each in enumerate(self.fleet.contents)
        }
        answers = self.fleet.run(
            {n: partial(_metadata_of, some) for n, some in own.items() if len(some)}
        )
        found = {key: each for answer in answers.values() for key, each in answer.items()}
        if missing := [key for key in ids.tolist() if key not in found]:
            raise InputError(f"id {missing[0]!r} is not in the gallery")
        return [dict(found[key]) for key in ids.tolist()]

    def blocks(self, count: int, k: int = 1) -> list[slice]:
        """Spans of queries. There is one even for none, so that shards check the filters."""
        hits_per_query = max(1, sum(min(k, each.rows) for each in self.fleet.contents))
        step = min(_VALUES_PER_BLOCK // self.whole.dim, _HITS_PER_BLOCK // hits_per_query)
        return list(spans(count, max(1, step))) or [slice(0, 0)]

    def _sweep(
        self,
        queries: NDArray[np.float32],
        options: dict[str, Any],
        shards: Sequence[int],
        progress: Progress | None,
    ) -> Found:
        k, distinct = options.get("k"), options.get("distinct")
        if distinct:
            # A shard without labels would refuse. If all are so, one gallery would refuse too.
            shards = [n for n in shards if self.fleet.contents[n].has_labels] or shards
        own = {n: _narrowed(options, self.fleet.contents[n].id_range) for n in shards}
        parts, hit_count = [], 0
        for block, report in in_steps(self.blocks(len(queries), k or 1), progress):
            ask = partial(_ask, np.ascontiguousarray(queries[block]), block.start)
            answers = self.fleet.run({n: partial(ask, own[n], n) for n in shards}, report)
            hit_count += sum(len(answer.hits.ids) for answer in answers.values())
            if k is None and len(queries) > 1:
                require_room(hit_count, "iter_search_range")
            found = Found.joined(list(answers.values()))
            hits = found.hits.ranked(self.whole.metric)
            if distinct:
                hits = hits.best_of_each_label()
            parts.append(Found(hits if k is None else hits.first(k), found.stats))
        return Found.joined(parts)


def require_room(hit_count: int, streaming_call: str) -> None:
    if hit_count > MAX_HITS:
        raise OutOfMemoryError(
            f"the result would have more than the limit of {MAX_HITS:,} hits; "
            f"take it in pages, with {streaming_call}"
        )


def in_steps(steps: list[Any], progress: Progress | None) -> Iterator[tuple[Any, Progress]]:
    """Each step, with a callback that reports the share of it as a share of them all."""

    def report(done: int, share: float) -> None:
        if progress is not None:
            progress((done + share) / len(steps))

    return ((step, partial(report, done)) for done, step in enumerate(steps))


def _narrowed(options: dict[str, Any], id_range: tuple[Any, Any] | None) -> dict[str, Any]:
    """Without the ids that a shard cannot have, so that a long filter is not sent whole to each."""
    narrowed = dict(options)
    for name in options.keys() & {"only_ids", "exclude_ids"}:
        ids = options[name]
        # Ids of the wrong type stay, for the shard to refuse.
        if id_range is not None and (ids.dtype == object) == isinstance(id_range[0], str):
            narrowed[name] = ids[(ids >= id_range[0]) & (ids <= id_range[1])]
    return narrowed


def _metadata_of(ids: KeyArray, resident: Resident) -> dict[Any, Document]:
    found = resident.gallery.find({"$id": {"$in": ids}})
    return dict(zip(found.tolist(), resident.gallery.get_metadata(found), strict=True))


def _ask(
    queries: NDArray[np.float32],
    first_query: int,
    options: dict[str, Any],
    shard: int,
    resident: Resident,
) -> Found:
    search = resident.gallery.search if "k" in options else resident.gallery.search_range
    result = search(queries, **options)
    return Found(Hits.of(result, shard, first_query), [result.stats])
