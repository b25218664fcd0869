"""`truenear dedup`."""

from typing import Annotated

import numpy as np
import typer

from truenear import Duplicates, Gallery, Pairs
from truenear._text import counted
from truenear.cli import options
from truenear.cli.filters import RowFilter, Shown
from truenear.cli.groups import with_groups
from truenear.cli.progress import ProgressBar
from truenear.cli.scheduler import SearchableInput, key_types
from truenear.cli.tables import TableOutput
from truenear.cli.text import tell

_MOST_CLASHES_SHOWN = 10


@with_groups
def dedup(
    gallery_input: SearchableInput,
    output: TableOutput,
    row_filter: RowFilter,
    shown: Shown,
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
            "--drops goes through the rows in one process; leave out --scheduler"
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
        filters = row_filter.keywords(gallery)
        shown_columns = shown.columns(gallery, shown.columns(gallery, columns, one), other)
        with output.open(shown_columns) as table:

            def write(found: Duplicates | Pairs) -> None:
                cells = list(found._columns(slice(None)).values())
                cells += [*shown.cells(gallery, cells[0]), *shown.cells(gallery, cells[1])]
                with table.clear_of(bar):
                    table.write(*cells)

            if drops and isinstance(gallery, Gallery):
                found = gallery.duplicates(threshold, **filters, progress=progress)
                write(found)
                _tell_clashes(found.clashes)
                return
            for page in gallery.iter_pairs(threshold, **filters, progress=progress):
                write(page)


def _tell_clashes(clashes: Duplicates | None) -> None:
    if not clashes:
        return
    count = counted(len(clashes), "near-duplicate")
    tell(f"Kept {count} of rows with another label; without --drops, all pairs are listed.")
    for at in range(min(len(clashes), _MOST_CLASHES_SHOWN)):
        own = f"{clashes.ids.item(at)!r} ({clashes.labels.item(at)!r})"
        tell(f"{own} is near {clashes.kept_ids.item(at)!r} ({clashes.kept_labels.item(at)!r})")
