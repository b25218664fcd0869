"""`truenear add`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

import truenear
from truenear.cli import inputs, options
from truenear.cli.options import Metric
from truenear.cli.text import counted, tell


def add(
    gallery_file: options.GalleryArgument,
    vector_file: Annotated[
        Path, typer.Argument(metavar="VECTORS", help="A .npy file of one vector or many.")
    ],
    ids_file: Annotated[
        Path | None,
        typer.Option("--ids", help="A .npy file with an id for each row. By default, new numbers."),
    ] = None,
    labels_file: options.LabelsOption = None,
    upsert: Annotated[bool, typer.Option("--upsert", help="Replace rows whose ids exist.")] = False,
    metric: options.MetricOption = None,
    model: options.ModelOption = None,
    threads: options.ThreadsOption = None,
) -> None:
    """Add all of VECTORS to GALLERY, or none. GALLERY is created if it is missing."""
    if upsert and ids_file is None:
        raise typer.BadParameter("it needs --ids", param_hint="--upsert")
    rows = inputs.read_rows(vector_file, ids_file, labels_file)
    with _writer(gallery_file, rows.dim, metric, model, threads) as gallery:
        inputs.require_same_dim(vector_file, rows.dim, gallery_file, gallery.dim)
        before = len(gallery)
        with gallery.transaction():
            inputs.fill_gallery(gallery, rows, upsert=upsert)
        added = len(gallery) - before
        replaced = f" and replaced {len(rows.vectors) - added:,}" if upsert else ""
        tell(f"Added {counted(added, 'row')}{replaced}; {gallery_file} has {len(gallery):,}.")


@contextmanager
def _writer(
    path: Path, dim: int, metric: Metric | None, model: str | None, threads: int | None
) -> Iterator[truenear.Gallery]:
    if path.exists():
        with inputs.open_gallery(path, "r+", metric, model, threads=threads) as gallery:
            yield gallery
        return
    with truenear.create(path, dim, (metric or Metric.COSINE).value, "cpu", threads, model) as new:
        try:
            yield new
        except BaseException:
            # Left behind, it would hold the next attempt to this dimension and metric.
            if len(new) == 0 and new.path is not None:
                new.path.unlink(missing_ok=True)
            raise
