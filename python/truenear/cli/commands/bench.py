"""`truenear bench`."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

import truenear
from truenear import InputError
from truenear._dtypes import BIT_METRICS
from truenear.cli import inputs, options, speed
from truenear.cli.destination import open_destination
from truenear.cli.failures import blaming
from truenear.cli.formats import WRITERS, Record, default_format
from truenear.cli.groups import with_groups
from truenear.cli.loading import VectorFile
from truenear.cli.progress import reporting
from truenear.cli.reader_flags import VectorFlags
from truenear.cli.text import tell

_COLUMNS = ("backend", "kernel", "queries", "ms", "numpy_ms", "ratio", "answers")
_MOST_VALUES = 100_000 * 384
_LEAST_ROWS = 20


@with_groups
def bench(
    flags: VectorFlags,
    gallery_file: Annotated[
        Path | None,
        typer.Argument(metavar="GALLERY", help="A .tn file, or any file of vectors."),
    ] = None,
    metric: options.MetricOption = None,
    backend: Annotated[
        list[str] | None, typer.Option("--backend", help="Only this one; may be repeated.")
    ] = None,
    output_format: options.FormatOption = None,
) -> None:
    """Time each back end and kernel of this machine beside NumPy, and check its answers."""
    engines = speed.engines(backend or [])
    if gallery_file is None:
        _refuse_bits(metric.value if metric else None)
        task = speed.Task.split(speed.generated_vectors(), metric.value if metric else "cosine")
        origin = "generated rows"
    else:
        task, total = _read_task(VectorFile(gallery_file, flags.settings), metric)
        origin = f"of the {total:,} rows of {gallery_file}"
    tell(
        f"truenear {truenear.__version__}: {len(task.rows):,} {origin}, with {task.dim} dimensions,"
        f" {task.metric}, k = {speed.K}. NumPy's time is for the products alone."
    )
    with reporting("Timing") as progress:
        timings = list(speed.time_all(task, engines, progress))
    output_format = output_format or default_format()
    with open_destination(None) as stream:
        WRITERS[output_format](stream, _COLUMNS).write(map(_record, timings))
    if any(timing.answers != speed.EXACT for timing in timings):
        raise typer.Exit(1)


def _read_task(file: VectorFile, metric: options.Metric | None) -> tuple[speed.Task, int]:
    with file.open() as source:
        if source.count < _LEAST_ROWS:
            raise InputError(f"{file.path} has {source.count} rows; timing needs {_LEAST_ROWS}")
        count = min(source.count, _MOST_VALUES // source.dim + speed.MOST_QUERIES)
        vectors = np.empty((count, source.dim), np.float32)
        filled = 0
        for batch in source.batches():
            some = batch.vectors[: count - filled]
            vectors[filled : filled + len(some)] = some
            filled += len(some)
            if filled == count:
                break
        metric_name = inputs.choose_format(metric, None, source)[0]
        _refuse_bits(metric_name)
    # Before the queries are taken out, so that an error names a bad row by its number in the file.
    with truenear.Gallery(source.dim, metric_name, "reference") as gallery, blaming(file.path):
        gallery.add(vectors)
    return speed.Task.split(vectors, metric_name), source.count


def _refuse_bits(metric: str | None) -> None:
    if metric in BIT_METRICS:
        raise InputError(f"bench compares with NumPy's product, which has no metric {metric}")


def _record(timing: speed.Timing) -> Record:
    figures: Record = (None, None, None)
    if timing.seconds:
        ours, theirs = timing.seconds, timing.numpy_seconds
        figures = [float(f"{each:.3g}") for each in (ours * 1e3, theirs * 1e3, theirs / ours)]
    return (timing.backend, timing.kernel, timing.queries, *figures, timing.answers)
