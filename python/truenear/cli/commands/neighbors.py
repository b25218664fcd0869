"""`truenear neighbors`."""

from typing import Annotated

import numpy as np
import typer

from truenear.cli.filters import RowFilter, Shown
from truenear.cli.groups import with_groups
from truenear.cli.progress import ProgressBar
from truenear.cli.scheduler import SearchableInput, key_types, require_labels
from truenear.cli.tables import TableOutput


@with_groups
def neighbors(
    gallery_input: SearchableInput,
    output: TableOutput,
    row_filter: RowFilter,
    shown: Shown,
    k: Annotated[int, typer.Option("-k", min=1, help="How many neighbours for each row.")] = 10,
    other_labels: Annotated[
        bool, typer.Option("--other-labels", help="Leave out the rows of a row's own label.")
    ] = False,
) -> None:
    """Find the nearest other rows for each row of GALLERY."""
    output = output.made_from(*gallery_input.paths, ranked=True)
    with gallery_input.open() as gallery, ProgressBar("Searching", 1) as bar:
        if other_labels:
            require_labels(gallery, gallery_input.local.path)
        id_type, label_type = key_types(gallery)
        columns = {
            "query": id_type,
            "rank": int,
            "id": id_type,
            "score": np.float32,
            "label": label_type,
        }
        pages = gallery.iter_neighbors(
            k,
            other_labels=other_labels,
            **row_filter.keywords(gallery),
            progress=lambda share_done: bar.show(slice(0, 1), share_done),
        )
        with output.open(shown.columns(gallery, columns)) as table:
            for page in pages:
                with table.clear_of(bar):
                    table.write(
                        *page._columns(slice(None)).values(), *shown.cells(gallery, page.ids)
                    )
