"""`truenear dedup`."""

from collections.abc import Iterator
from typing import Annotated, Any

import numpy as np
import typer
from numpy.typing import NDArray

from truenear import Gallery
from truenear._arguments import Progress
from truenear._readers.source import spans
from truenear.cli import options
from truenear.cli.groups import with_groups
from truenear.cli.progress import ProgressBar
from truenear.cli.scheduler import Searchable, SearchableInput, key_types
from truenear.cli.tables import TableOutput

_ROWS_PER_BATCH = 1024
_KEPT = -1
_Batch = list[NDArray[Any]]


@with_groups
def dedup(
    gallery_input: SearchableInput,
    output: TableOutput,
    threshold: options.ThresholdOption,
    drops: Annotated[
        bool,
        typer.Option(
            "--drops", help="Instead: the ids to drop, each with an earlier row that is kept."
        ),
    ] = False,
) -> None:
    """List every pair of GALLERY's rows that are near-duplicates. GALLERY is not changed."""
    if drops and gallery_input.scheduler is not None:
        raise typer.BadParameter(
            "--drops holds the kept rows in one process; leave out --scheduler"
        )
    output.check(*gallery_input.paths)
    with gallery_input.open() as gallery, ProgressBar("Comparing", 1) as bar:

        def progress(share_done: float) -> None:
            bar.show(slice(0, 1), share_done)

        id_type, label_type = key_types(gallery)
        one, other = ("", "kept_") if drops else ("left_", "right_")
        columns = {
            f"{one}id": id_type,
            f"{other}id": id_type,
            "score": np.float32,
            f"{one}label": label_type,
            f"{other}label": label_type,
        }
        if drops and isinstance(gallery, Gallery):
            batches = _drops(gallery, threshold, progress)
        else:
            batches = _pairs(gallery, threshold, progress)
        with output.open(columns) as table:
            for batch in batches:
                with table.clear_of(bar):
                    table.write(*batch)


def _pairs(gallery: Searchable, threshold: float, progress: Progress) -> Iterator[_Batch]:
    for page in gallery.iter_pairs(threshold, progress=progress):
        yield [page.left_ids, page.right_ids, page.scores, page.left_labels, page.right_labels]


def _drops(gallery: Gallery, threshold: float, progress: Progress) -> Iterator[_Batch]:
    """A row is dropped if it duplicates an earlier one that is kept.

    Rows are compared with the kept ones only, so a million copies of one row take a million
    comparisons, where they would make half a trillion pairs.
    """
    ids, labels = gallery.ids, gallery.labels
    # Here a row's id is its place in `gallery`.
    kept = Gallery(gallery.dim, gallery.metric, gallery.backend, gallery.threads)
    for span in spans(len(ids), _ROWS_PER_BATCH):
        vectors = gallery.get(ids[span])
        places = span.start + np.arange(len(vectors))
        originals, scores = _find_originals(kept, vectors, places, threshold)
        is_kept = originals == _KEPT
        kept.add(vectors[is_kept], places[is_kept])
        progress((span.stop / len(ids)) ** 2)
        copies, originals = places[~is_kept], originals[~is_kept]
        yield [ids[copies], ids[originals], scores[~is_kept], labels[copies], labels[originals]]


def _find_originals(
    kept: Gallery, vectors: NDArray[np.float32], places: NDArray[Any], threshold: float
) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """For each row of a batch, the place of a kept row that it duplicates, and their score."""
    originals = np.full(len(vectors), _KEPT, np.int64)
    scores = np.zeros(len(vectors), np.float32)
    hits = kept.search_range(vectors, threshold)
    has_hit = np.diff(hits.offsets) > 0
    best = hits.offsets[:-1][has_hit]
    originals[has_hit], scores[has_hit] = hits.ids[best], hits.scores[best]

    rest = Gallery(kept.dim, kept.metric, "cpu", kept.threads)
    rest.add(vectors[~has_hit], np.flatnonzero(~has_hit))
    pairs = rest.pairs(threshold)
    # In this order, a row's fate is settled before it can decide another's.
    for left in np.unique(pairs.left_ids):
        if originals[left] == _KEPT:
            own = np.flatnonzero(pairs.left_ids == left)
            own = own[originals[pairs.right_ids[own]] == _KEPT]
            originals[pairs.right_ids[own]] = places[left]
            scores[pairs.right_ids[own]] = pairs.scores[own]
    return originals, scores
