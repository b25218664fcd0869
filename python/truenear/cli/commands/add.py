"""`truenear add`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

import truenear
from truenear._dtypes import DTYPES, FLOAT32
from truenear._readers.formats import format_of
from truenear._readers.settings import Settings
from truenear._readers.source import Source
from truenear._text import counted, listed
from truenear._whole_file import allowed_mode
from truenear.cli import inputs, options
from truenear.cli.groups import with_groups
from truenear.cli.loading import VectorFile, fill_gallery, left_out_of
from truenear.cli.options import DType, Metric
from truenear.cli.reader_flags import VectorFlags
from truenear.cli.text import tell


@with_groups
def add(
    gallery_file: options.GalleryArgument,
    sources: Annotated[
        list[Path],
        typer.Argument(metavar="SOURCE", help="Files, folders or globs of vectors, or -."),
    ],
    flags: VectorFlags,
    ids_file: options.IdsOption = None,
    labels_file: options.LabelsOption = None,
    upsert: Annotated[bool, typer.Option("--upsert", help="Replace rows whose ids exist.")] = False,
    metric: options.MetricOption = None,
    dtype: options.DTypeOption = None,
    model: options.ModelOption = None,
    threads: options.ThreadsOption = None,
) -> None:
    """Add all the rows of each SOURCE to GALLERY, or none. GALLERY is created if it is missing."""
    if format_of(gallery_file, Settings()) not in (None, "tn"):
        raise truenear.InputError(
            f"{gallery_file} is not a truenear gallery; name a .tn file first, and then the vectors"
        )
    file = VectorFile(sources[0], flags.settings, ids_file, labels_file, tuple(sources[1:]))
    with file.open(tells_left_out=False) as source:
        if upsert and source.id_type is None:
            raise typer.BadParameter("it needs ids, in SOURCE or --ids", param_hint="--upsert")
        model = inputs.choose_model(model, source)
        with _writer(gallery_file, source, metric, dtype, model, threads) as gallery:
            inputs.require_fit(source, gallery_file, gallery._type, gallery.model)
            if metric is None and source.metric not in (None, gallery.metric):
                raise truenear.InputError(
                    f"{source.path} is meant for the metric {source.metric}, but {gallery_file} "
                    f"has {gallery.metric}; give --metric {gallery.metric} to add it all the same"
                )
            before = len(gallery)
            with gallery.transaction():
                fill_gallery(gallery, source, flags.settings, upsert)
            added, types = len(gallery) - before, gallery.columns
            replaced = f" and replaced {source.count - added:,}" if upsert else ""
            tell(f"Added {counted(added, 'row')}{replaced}; {gallery_file} has {len(gallery):,}.")
        if dtype is None and gallery.dtype == FLOAT32 and source.stored in DTYPES[1:]:
            tell(
                f"These {source.stored} values are stored as float32. A gallery that is made with "
                f"--dtype {source.stored} gives the same answers in less room."
            )
        tell(_summary(source, types))


def _summary(source: Source, types: dict[str, str]) -> str:
    def origin(role: str) -> str:
        return f"{role} from {source.origins.get(role, source.path)}"

    ids = origin("ids") if source.id_type else "no ids (the rows are numbered)"
    labels = origin("labels") if source.label_type else "no labels"
    # With the types, which show where one odd cell has made a column of numbers text.
    columns = [f"{name!r} ({types.get(name, 'empty')})" for name in source.columns]
    metadata = f", metadata from {listed(columns)}" if columns else ""
    left_out = f"; {left_out_of(source)}" if source.left_out else ""
    vectors = f"{origin('vectors')} ({counted(source.dim, 'value')})"
    return f"Read {vectors}, {ids}, {labels}{metadata}{left_out}."


@contextmanager
def _writer(
    path: Path,
    source: Source,
    metric: Metric | None,
    dtype: DType | None,
    model: str | None,
    threads: int | None,
) -> Iterator[truenear.Gallery]:
    if path.exists():
        with inputs.open_gallery(
            path, "r+", metric, model, threads=threads, dtype=dtype
        ) as gallery:
            yield gallery
        return
    new_metric, rows = inputs.choose_format(metric, dtype, source)
    # The source's permissions must hold from the start, as a descriptor outlasts a chmod.
    usual = os.umask(0o077)
    os.umask(usual | 0o777 & ~allowed_mode(path, source.files))
    try:
        new = truenear.create(path, rows.dim, new_metric, "cpu", threads, model, dtype=rows.dtype)
    finally:
        os.umask(usual)
    with new:
        try:
            yield new
        except BaseException:
            # Left behind, it would hold the next attempt to this dimension and metric.
            if len(new) == 0 and new.path is not None:
                _discard(new, new.path)
            raise


def _discard(gallery: truenear.Gallery, path: Path) -> None:
    """While it is still locked if the system allows, so that no other writer's rows go with it."""
    try:
        path.unlink(missing_ok=True)
    except PermissionError:  # Windows deletes no file that is in use.
        gallery.close()
        path.unlink(missing_ok=True)
