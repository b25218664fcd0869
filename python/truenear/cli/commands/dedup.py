"""`truenear dedup`."""

from collections.abc import Iterator
from typing import Annotated, Any

import numpy as np
import typer
from numpy.typing import NDArray

from truenear import Gallery
from truenear._arguments import Progress
from truenear._keys import KeyArray
from truenear._readers.source import spans
from truenear._text import counted
from truenear.cli import options
from truenear.cli.groups import with_groups
from truenear.cli.keys import LabelFilter, has_label
from truenear.cli.progress import ProgressBar
from truenear.cli.scheduler import Searchable, SearchableInput, key_types
from truenear.cli.tables import TableOutput
from truenear.cli.text import tell

_ROWS_PER_BATCH = 1024
_KEPT = -1
_MOST_CLASHES_SHOWN = 10
_Batch = list[NDArray[Any]]


@with_groups
def dedup(
    gallery_input: SearchableInput,
    output: TableOutput,
    label_filter: LabelFilter,
    threshold: options.ThresholdOption,
    drops: Annotated[
        bool,
        typer.Option(
            "--drops",
            help="Instead: the ids to drop, each with an earlier row of its label that is kept.",
        ),
    ] = False,
) -> None:
    """List every pair of GALLERY's rows that are near-duplicates. GALLERY is not changed."""
    if drops and gallery_input.scheduler is not None:
        raise typer.BadParameter(
            "--drops holds the kept rows in one process; leave out --scheduler"
        )
    output = output.made_from(*gallery_input.paths)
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
        wanted = label_filter.labels(gallery)
        if drops and isinstance(gallery, Gallery):
            batches = _drops(gallery, threshold, wanted, progress)
        else:
            batches = _pairs(gallery, threshold, wanted, progress)
        with output.open(columns) as table:
            for batch in batches:
                with table.clear_of(bar):
                    table.write(*batch)


def _pairs(
    gallery: Searchable, threshold: float, wanted: list[Any] | None, progress: Progress
) -> Iterator[_Batch]:
    for page in gallery.iter_pairs(threshold, progress=progress):
        kept = has_label(page.left_labels, wanted) & has_label(page.right_labels, wanted)
        columns = page.left_ids, page.right_ids, page.scores, page.left_labels, page.right_labels
        yield [column[kept] for column in columns]


def _drops(
    gallery: Gallery, threshold: float, wanted: list[Any] | None, progress: Progress
) -> Iterator[_Batch]:
    """A row is dropped if it duplicates an earlier one of its own label that is kept.

    Rows are compared with the kept ones only, so a million copies of one row take a million
    comparisons, where they would make half a trillion pairs.
    """
    is_wanted = has_label(labels := gallery.labels, wanted)
    ids, labels = gallery.ids[is_wanted], labels[is_wanted]
    # Here a row's id is its place in `ids`.
    kept = Gallery(gallery.dim, gallery.metric, gallery.backend, gallery.threads)
    clashes: list[tuple[int, int]] = []
    for span in spans(len(ids), _ROWS_PER_BATCH):
        vectors = gallery.get(ids[span])
        places = span.start + np.arange(len(vectors))
        originals, scores = _find_originals(kept, vectors, places, labels, threshold)
        is_kept = (originals == _KEPT) | (labels[originals] != labels[places])
        kept.add(vectors[is_kept], places[is_kept])
        clashing = is_kept & (originals != _KEPT)
        clashes += zip(places[clashing].tolist(), originals[clashing].tolist(), strict=True)
        progress((span.stop / len(ids)) ** 2)
        copies, originals = places[~is_kept], originals[~is_kept]
        yield [ids[copies], ids[originals], scores[~is_kept], labels[copies], labels[originals]]
    if clashes:
        count = counted(len(clashes), "near-duplicate")
        tell(f"Kept {count} of rows with another label; without --drops, all pairs are listed.")
    for pair in clashes[:_MOST_CLASHES_SHOWN]:
        tell(" is near ".join(f"{ids.item(at)!r} ({labels.item(at)!r})" for at in pair))


def _find_originals(
    kept: Gallery,
    vectors: NDArray[np.float32],
    places: NDArray[Any],
    labels: KeyArray,
    threshold: float,
) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """For each row of a batch, the place of a kept row that it duplicates, and their score.

    That is one of its own label, if any is.
    """
    originals = np.full(len(vectors), _KEPT, np.int64)
    scores = np.zeros(len(vectors), np.float32)
    is_copy = np.zeros(len(vectors), bool)

    def note(rows: NDArray[Any], others: NDArray[Any], values: NDArray[np.float32]) -> None:
        """Of the entries for one row, the first that has its label counts, or else the first."""
        is_same = labels[others] == labels[places[rows]]
        for wanted in (is_same & ~is_copy[rows], originals[rows] == _KEPT):
            found, first = np.unique(rows[wanted], return_index=True)
            is_new = ~is_copy[found]
            found, chosen = found[is_new], np.flatnonzero(wanted)[first[is_new]]
            originals[found], scores[found], is_copy[found] = (
                others[chosen],
                values[chosen],
                is_same[chosen],
            )

    for page in kept.iter_search_range(vectors, threshold):
        rows = page.first_query + np.arange(len(page)).repeat(np.diff(page.offsets))
        note(rows, page.ids, page.scores)

    rest = Gallery(kept.dim, kept.metric, "cpu", kept.threads)
    rest.add(vectors[~is_copy], np.flatnonzero(~is_copy))
    pairs = rest.pairs(threshold)
    # In this order, a row's fate is settled before it can decide another's.
    for left in np.unique(pairs.left_ids):
        if not is_copy[left]:
            own = np.flatnonzero(pairs.left_ids == left)
            note(pairs.right_ids[own], np.full(len(own), places[left]), pairs.scores[own])
    return originals, scores
