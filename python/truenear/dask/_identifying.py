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
from truenear.dask._hits import Hits, total, typed
from truenear.dask._searching import Searcher, in_steps
from truenear.dask._shelf import Resident

# The small gallery's work grows as the square of this.
_QUERIES_PER_BLOCK = 2048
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
    if rules["one_to_one"] or count == 0:
        # With one label more than there are queries, one is sure to be free.
        depth, blocks = count + 1, [slice(0, count)]
    else:
        depth, blocks = 2, list(spans(count, _QUERIES_PER_BLOCK))
    parts, stats = [], []
    for block, report in in_steps(blocks, progress):
        found = searcher.top(subjects[block], depth, filters, report)
        members = block if tracks is None else (tracks >= block.start) & (tracks < block.stop)
        own_tracks = None if tracks is None else tracks[members]
        with _gather(searcher, found.hits) as candidates:
            parts.append(candidates.identify(queries[members], **rules, tracks=own_tracks))
        stats += found.stats
    fields = {name: np.concatenate([getattr(part, name) for part in parts]) for name in _FIELDS}
    fields["ids"] = typed(fields["ids"], searcher.whole.id_type)
    return Matches(**fields, stats=total(stats))


def _gather(searcher: Searcher, hits: Hits) -> Gallery:
    rows = hits.take(np.unique(hits.ids, return_index=True)[1])
    by_shard = {shard: rows.take(rows.shards == shard) for shard in np.unique(rows.shards).tolist()}
    jobs = {shard: partial(_vectors_of, own.ids) for shard, own in by_shard.items()}
    gallery = Gallery(searcher.whole.dim, searcher.whole.metric, "cpu")
    for shard, vectors in searcher.fleet.run(jobs).items():
        gallery.add(vectors, by_shard[shard].ids, by_shard[shard].labels)
    return gallery


def _vectors_of(ids: KeyArray, resident: Resident) -> NDArray[np.float32]:
    return resident.gallery.get(ids)
