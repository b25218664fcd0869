"""`identify` over shards.

Its verdicts depend only on each query's best few labels. So a small gallery of those labels' best
rows gives the same verdicts, and the rules stay in the core.
"""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from truenear._arguments import Progress
from truenear._core import pool_tracks
from truenear._gallery import Gallery
from truenear._identity import Matches
from truenear._keys import KeyArray
from truenear._readers.source import spans
from truenear._results import SearchStats
from truenear.dask._fleet import Fleet
from truenear.dask._hits import Hits, costs, total, typed
from truenear.dask._searching import Searcher, in_steps
from truenear.dask._shelf import Resident

# The small gallery's work grows as the square of this.
_QUERIES_PER_BLOCK = 2048
_DEEPENING = 8
_FIELDS = (
    "reasons",
    "candidate_labels",
    "scores",
    "ids",
    "provisional",
    "runner_up_labels",
    "runner_up_scores",
)


def identify(
    searcher: Searcher,
    queries: NDArray[np.float32],
    tracks: NDArray[np.uintp] | None,
    rules: dict[str, Any],
    filters: dict[str, Any],
    progress: Progress | None,
) -> Matches:
    """`tracks` has each query's, numbered in order of first appearance."""
    subjects = queries
    if tracks is not None and len(tracks):
        # A track's best labels are those of its mean.
        subjects = np.empty((int(tracks.max()) + 1, queries.shape[1]), np.float32)
        pool_tracks(queries, searcher.whole.metric, tracks, subjects)
    count = len(subjects)
    if rules["one_to_one"] and count:
        return _one_to_one(searcher, queries, subjects, tracks, rules, filters, progress)
    blocks = list(spans(count, _QUERIES_PER_BLOCK)) or [slice(0, 0)]
    parts, stats = [], []
    for block, report in in_steps(blocks, progress):
        found = searcher.top(subjects[block], 2, filters, report)
        members = block if tracks is None else (tracks >= block.start) & (tracks < block.stop)
        own_tracks = None if tracks is None else tracks[members]
        with _gather(searcher, found.hits) as candidates:
            parts.append(candidates.identify(queries[members], **rules, tracks=own_tracks))
        stats += found.stats
    return _joined(searcher, parts, stats)


def _one_to_one(
    searcher: Searcher,
    queries: NDArray[np.float32],
    subjects: NDArray[np.float32],
    tracks: NDArray[np.uintp] | None,
    rules: dict[str, Any],
    filters: dict[str, Any],
    progress: Progress | None,
) -> Matches:
    """A query gains nothing from labels below a free one or the threshold, so few are fetched."""
    metric, depth, stats = searcher.whole.metric, 2, list[SearchStats]()
    with np.errstate(over="ignore"):
        worst = costs(np.array([rules["threshold"]], np.float32), metric)
    while True:
        best = searcher.top(subjects, depth, filters, progress)
        hits, stats, progress = best.hits, stats + best.stats, None
        with _gather(searcher, hits) as candidates:
            found = candidates.identify(queries, **rules, tracks=tracks)
        given = set(found.candidate_labels[np.isin(found.reasons, ("match", "margin"))])
        # A track may score worse than its mean, but never better.
        is_given = np.array([label in given for label in hits.labels.tolist()], bool)
        is_open = is_given & (costs(hits.scores, metric) <= worst)
        if depth not in np.bincount(hits.queries[is_open]):
            break
        depth *= _DEEPENING
    # A match's runner-up is the best label that no query got.
    wanted = filters.get("only_labels")
    free = (labels_in_use(searcher.fleet) if wanted is None else set(wanted.tolist())) - given
    others = searcher.top(subjects, 1, filters | {"only_labels": list(free)}, None)
    with _gather(searcher, Hits.joined([hits, others.hits])) as candidates:
        return _joined(
            searcher, [candidates.identify(queries, **rules, tracks=tracks)], stats + others.stats
        )


def labels_in_use(fleet: Fleet) -> set[Any]:
    return set().union(*fleet.run(dict.fromkeys(range(len(fleet)), _labels_of)).values())


def _labels_of(resident: Resident) -> set[Any]:
    return set(resident.gallery.labels.tolist())


def _joined(searcher: Searcher, parts: list[Matches], stats: list[SearchStats]) -> Matches:
    fields = {name: np.concatenate([getattr(part, name) for part in parts]) for name in _FIELDS}
    fields["ids"] = typed(fields["ids"], searcher.whole.id_type)
    return Matches(**fields, stats=total(stats))


def _gather(searcher: Searcher, hits: Hits) -> Gallery:
    rows = hits.take(np.unique(hits.ids, return_index=True)[1])
    by_shard = {shard: rows.take(rows.shards == shard) for shard in np.unique(rows.shards).tolist()}
    jobs = {shard: partial(_vectors_of, own.ids) for shard, own in by_shard.items()}
    gallery = Gallery(searcher.whole.dim, searcher.whole.metric, "cpu", dtype=searcher.whole.dtype)
    for shard, vectors in searcher.fleet.run(jobs).items():
        gallery.add(vectors, by_shard[shard].ids, by_shard[shard].labels)
    return gallery


def _vectors_of(ids: KeyArray, resident: Resident) -> NDArray[Any]:
    return resident.gallery.get(ids)
