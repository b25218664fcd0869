"""A sharded gallery against itself. Rows pass through the client, a bounded block at a time."""

from collections.abc import Iterator, Sequence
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


class _Block(NamedTuple):
    vectors: NDArray[np.float32]
    ids: KeyArray
    labels: KeyArray


def neighbors(searcher: Searcher, k: int, progress: Progress | None) -> SearchResult:
    whole = searcher.whole
    k = min(k, max(0, whole.rows - 1))
    parts, query_ids = [], [np.empty(0, np.int64)]
    for _, block, report in _blocks(searcher, k + 1, progress):
        # A row need not be its own best hit, nor even among the best k + 1.
        found = searcher.top(block.vectors, k + 1, {}, report)
        others = found.hits.take(found.hits.ids != block.ids[found.hits.queries])
        parts.append(Found(others.first(k), found.stats))
        query_ids.append(block.ids)
    fields = Found.joined(parts).fields(whole, (whole.rows, k))
    return SearchResult(query_ids=typed(np.concatenate(query_ids), whole.id_type), **fields)


def pairs(searcher: Searcher, threshold: float, progress: Progress | None) -> Pairs:
    count = len(searcher.fleet)
    # Of the pairs among equal shards, one in `count` lies within a shard.
    within, between = _split(progress, 1 / count)
    own = searcher.fleet.run(dict.fromkeys(range(count), partial(_own_pairs, threshold)), within)
    parts = list(own.values())
    pair_count = sum(map(len, parts))
    for part in _block_pairs(searcher, threshold, between, with_own=False):
        pair_count += len(part)
        require_room(pair_count, "iter_pairs")
        parts.append(part)
    return _ordered(parts, searcher.whole)


def pages(searcher: Searcher, threshold: float, progress: Progress | None) -> Iterator[Pairs]:
    # A shard's cursor would die with its worker, so its own pairs come by blocks too.
    found = _block_pairs(searcher, threshold, progress, with_own=True)
    return (_ordered([page], searcher.whole) for page in found if len(page))


def _split(progress: Progress | None, at: float) -> tuple[Progress | None, Progress | None]:
    if progress is None:
        return None, None
    return lambda share: progress(share * at), lambda share: progress(at + share * (1 - at))


def _block_pairs(
    searcher: Searcher, threshold: float, progress: Progress | None, *, with_own: bool
) -> Iterator[Pairs]:
    """The pairs, in no order, of each block with the later shards and, if asked, with its own.

    A score is the same whichever of its two vectors is the query.
    """
    skip = 0 if with_own else 1
    for shard, block, report in _blocks(searcher, 1, progress, len(searcher.fleet) - skip):
        hits = searcher.within(block.vectors, threshold, {}, report, shard + skip).hits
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


def _blocks(
    searcher: Searcher, k: int, progress: Progress | None, shards: int | None = None
) -> Iterator[tuple[int, _Block, Progress]]:
    """The rows of the first so many shards, in the gallery's order."""
    steps = [
        (shard, span)
        for shard, contents in enumerate(searcher.fleet.contents[:shards])
        if contents.rows
        for span in searcher.blocks(contents.rows, k)
    ]
    for (shard, span), report in in_steps(steps, progress):
        yield shard, searcher.fleet.run({shard: partial(_read_block, span)})[shard], report


def _read_block(span: slice, resident: Resident) -> _Block:
    ids = resident.ids[span]
    return _Block(resident.gallery.get(ids), ids, resident.labels[span])


def _own_pairs(threshold: float, resident: Resident) -> Pairs:
    return resident.gallery.pairs(threshold)
