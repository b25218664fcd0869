"""A sharded gallery against itself. Rows pass through the client, a bounded block at a time."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from truenear._arguments import Progress
from truenear._groups import Pairs
from truenear._keys import KeyArray
from truenear._results import SearchResult
from truenear.dask._agreement import Whole
from truenear.dask._hits import costs, ranks, typed
from truenear.dask._searching import Found, Searcher, in_steps, require_room
from truenear.dask._shelf import Resident

# A label of up to so many rows is left out by asking for that many more hits, and a larger one by
# a search of its own.
_MOST_SPARE_HITS = 256


class _Block(NamedTuple):
    vectors: NDArray[Any]
    ids: KeyArray
    labels: KeyArray


@dataclass(frozen=True)
class Survey:
    """Among the rows that pass `filters`, which are keywords of `Gallery.search`."""

    searcher: Searcher
    filters: dict[str, Any]

    def neighbors(self, k: int, other_labels: bool, progress: Progress | None) -> SearchResult:
        k, sizes = self._columns(k, other_labels)
        parts = list(self._block_neighbors(k, sizes, progress))
        ids = np.concatenate([np.empty(0, np.int64), *(ids for ids, _ in parts)])
        return self._table(ids, Found.joined([found for _, found in parts]), k)

    def neighbor_pages(
        self, k: int, other_labels: bool, progress: Progress | None
    ) -> Iterator[SearchResult]:
        k, sizes = self._columns(k, other_labels)
        return (self._table(*part, k) for part in self._block_neighbors(k, sizes, progress))

    def _columns(self, k: int, other_labels: bool) -> tuple[int, Counter[Any]]:
        """How many hits each row gets, and the size of each label that is left out."""
        fleet = self.searcher.fleet
        counting = partial(_count_labels, self.filters, other_labels)
        sizes = sum(fleet.run(dict.fromkeys(range(len(fleet)), counting)).values(), Counter[Any]())
        rows = sizes.total()
        del sizes[None]
        return min(k, max(0, rows - max(sizes.values(), default=1))), sizes

    def _table(self, ids: KeyArray, found: Found, k: int) -> SearchResult:
        whole = self.searcher.whole
        return SearchResult(
            query_ids=typed(ids, whole.id_type), **found.fields(self.searcher, (len(ids), k))
        )

    def _block_neighbors(
        self, k: int, sizes: Counter[Any], progress: Progress | None
    ) -> Iterator[tuple[KeyArray, Found]]:
        spare = max((size for size in sizes.values() if size <= _MOST_SPARE_HITS), default=1)
        excluded = list(self.filters.get("exclude_labels", ()))
        for _, block, report in self._blocks(k + spare, progress):
            groups = defaultdict(list)
            for row, label in enumerate(block.labels.tolist()):
                groups[(label,) if sizes[label] > _MOST_SPARE_HITS else ()].append(row)
            parts = []
            for (own, rows), share in in_steps(list(groups.items()), report):
                filters = self.filters | {"exclude_labels": [*excluded, *own]}
                # A row need not be its own best hit, nor even among the best k + 1.
                found = self.searcher.top(block.vectors[rows], k + spare, filters, share)
                hits = found.hits._replace(queries=np.array(rows)[found.hits.queries])
                is_own = hits.ids == block.ids[hits.queries]
                if sizes:
                    is_own |= (hits.labels == block.labels[hits.queries]) & (
                        hits.labels != np.array(None)
                    )
                parts.append(Found(hits.take(~is_own).first(k), found.stats))
            found = Found.joined(parts)
            order = np.argsort(found.hits.queries, kind="stable")
            yield block.ids, Found(found.hits.take(order), found.stats)

    def pairs(self, threshold: float, progress: Progress | None) -> Pairs:
        fleet = self.searcher.fleet
        # Of the pairs among equal shards, one in so many lies within a shard.
        within, between = _split(progress, 1 / len(fleet))
        finding = partial(_own_pairs, threshold, self.filters)
        parts = list(fleet.run(dict.fromkeys(range(len(fleet)), finding), within).values())
        pair_count = sum(map(len, parts))
        for part in self._block_pairs(threshold, between, with_own=False):
            pair_count += len(part)
            require_room(pair_count, "iter_pairs")
            parts.append(part)
        return _ordered(parts, self.searcher.whole)

    def pair_pages(self, threshold: float, progress: Progress | None) -> Iterator[Pairs]:
        # A shard's cursor would die with its worker, so its own pairs come by blocks too.
        found = self._block_pairs(threshold, progress, with_own=True)
        return (_ordered([page], self.searcher.whole) for page in found if len(page))

    def _block_pairs(
        self, threshold: float, progress: Progress | None, *, with_own: bool
    ) -> Iterator[Pairs]:
        """The pairs, in no order, of each block with the later shards and, if asked, with its own.

        A score is the same whichever of its two vectors is the query.
        """
        searcher, skip = self.searcher, 0 if with_own else 1
        for shard, block, report in self._blocks(1, progress, len(searcher.fleet) - skip):
            hits = searcher.within(
                block.vectors, threshold, self.filters, report, shard + skip
            ).hits
            hits = hits.take((hits.shards != shard) | (block.ids[hits.queries] < hits.ids))
            ids, labels = block.ids[hits.queries], block.labels[hits.queries]
            is_left = ids < hits.ids
            yield Pairs(
                left_ids=np.where(is_left, ids, hits.ids),
                right_ids=np.where(is_left, hits.ids, ids),
                scores=hits.scores,
                left_labels=np.where(is_left, labels, hits.labels),
                right_labels=np.where(is_left, hits.labels, labels),
            )

    def _blocks(
        self, k: int, progress: Progress | None, shards: int | None = None
    ) -> Iterator[tuple[int, _Block, Progress]]:
        """The rows of the first so many shards, in the gallery's order."""
        fleet = self.searcher.fleet
        steps = [
            (shard, span)
            for shard, contents in enumerate(fleet.contents[:shards])
            if contents.rows
            for span in self.searcher.blocks(contents.rows, k)
        ]
        for (shard, span), report in in_steps(steps, progress):
            if span.start == 0:
                # Once for each shard, as a filter is evaluated on all of its rows.
                passes = fleet.run({shard: partial(_passing, self.filters)})[shard]
            rows = span.start + np.flatnonzero(passes[span])
            if len(rows):
                yield shard, fleet.run({shard: partial(_read_block, rows)})[shard], report


def _split(progress: Progress | None, at: float) -> tuple[Progress | None, Progress | None]:
    if progress is None:
        return None, None
    return lambda share: progress(share * at), lambda share: progress(at + share * (1 - at))


def _ordered(parts: Sequence[Pairs], whole: Whole) -> Pairs:
    """Best first, then by ids."""

    def joined(name: str) -> NDArray[Any]:
        return np.concatenate([getattr(part, name) for part in parts])

    left_ids, right_ids, scores = joined("left_ids"), joined("right_ids"), joined("scores")
    order = np.lexsort((ranks(right_ids), ranks(left_ids), costs(scores, whole.metric)))
    return Pairs(
        left_ids=typed(left_ids[order], whole.id_type),
        right_ids=typed(right_ids[order], whole.id_type),
        scores=scores[order],
        left_labels=typed(joined("left_labels")[order], whole.label_type),
        right_labels=typed(joined("right_labels")[order], whole.label_type),
    )


def _passing(filters: dict[str, Any], resident: Resident) -> NDArray[np.bool_]:
    # With no query, this only refuses keys of the wrong kind. `find` checks the conditions.
    resident.gallery.search([], **{name: filters[name] for name in filters.keys() - {"where"}})
    keys = {"ids": resident.ids, "labels": resident.labels}
    passes = np.ones(len(keys["ids"]), bool)
    for name, listed in filters.items():
        if name == "where":
            name, listed = "only_ids", resident.gallery.find(listed)
        rule, role = name.split("_")
        is_listed = map(set(listed.tolist()).__contains__, keys[role].tolist())
        passes &= np.fromiter(is_listed, bool, len(passes)) == (rule == "only")
    return passes


def _count_labels(filters: dict[str, Any], by_label: bool, resident: Resident) -> Counter[Any]:
    labels = resident.labels[_passing(filters, resident)]
    return Counter(labels.tolist()) if by_label else Counter({None: len(labels)})


def _read_block(rows: NDArray[np.intp], resident: Resident) -> _Block:
    ids = resident.ids[rows]
    return _Block(resident.gallery.get(ids), ids, resident.labels[rows])


def _own_pairs(threshold: float, filters: dict[str, Any], resident: Resident) -> Pairs:
    return resident.gallery.pairs(threshold, **filters)
