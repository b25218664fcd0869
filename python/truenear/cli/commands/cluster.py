"""`truenear cluster`."""

from typing import Annotated

import typer

from truenear._text import counted
from truenear.cli import options
from truenear.cli.filters import RowFilter, Shown
from truenear.cli.groups import with_groups
from truenear.cli.inputs import GalleryInput
from truenear.cli.progress import reporting
from truenear.cli.tables import TableOutput, key_types
from truenear.cli.text import tell


@with_groups
def cluster(
    gallery_input: GalleryInput,
    output: TableOutput,
    row_filter: RowFilter,
    shown: Shown,
    threshold: options.ThresholdOption,
    min_size: Annotated[
        int,
        typer.Option(
            "--min-size", min=1, help="How many near rows, itself included, make a row a core."
        ),
    ] = 3,
) -> None:
    """Group the rows of GALLERY by DBSCAN. A row that is in no cluster gets -1."""
    output = output.made_from(*gallery_input.paths)
    with gallery_input.open() as gallery, reporting("Clustering") as progress:
        found = gallery.cluster(
            threshold, min_size, **row_filter.keywords(gallery), progress=progress
        )
        id_type, label_type = key_types(gallery)
        columns = shown.columns(
            gallery, {"id": id_type, "cluster": int, "core": bool, "label": label_type}
        )
        cells = shown.cells(gallery, found.ids)
    with output.open(columns) as table:
        table.write(found.ids, found.clusters, found.core, found.labels, *cells)
    noise = counted(len(found.members(-1)), "row")
    tell(f"Found {counted(found.count, 'cluster')}, and {noise} in none.")
