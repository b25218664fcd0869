"""`truenear search`."""

import functools
import math
import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer
from numpy.typing import NDArray

from truenear import Gallery, QueryHits
from truenear._arguments import Progress
from truenear.cli import inputs, options
from truenear.cli.destination import open_destination
from truenear.cli.failures import blaming
from truenear.cli.formats import WRITERS, Record, default_format
from truenear.cli.progress import ProgressBar

_COLUMNS = ("query", "rank", "id", "score", "label")
_DEFAULT_K = 10
_QUERIES_PER_BATCH = 1024
_HITS_PER_BATCH = 1 << 23


def search(
    gallery_file: Annotated[
        Path, typer.Argument(metavar="GALLERY", help="A .tn file, or a .npy file of vectors.")
    ],
    query_file: Annotated[
        Path, typer.Argument(metavar="QUERIES", help="A .npy file of one query or many.")
    ],
    k: Annotated[
        int | None,
        typer.Option("-k", min=1, help=f"How many rows for each query. By default, {_DEFAULT_K}."),
    ] = None,
    threshold: Annotated[
        float | None,
        typer.Option("--threshold", help="Instead of -k: every row that scores this or better."),
    ] = None,
    metric: options.MetricOption = None,
    model: options.ModelOption = None,
    ids_file: options.IdsOption = None,
    labels_file: options.LabelsOption = None,
    backend: options.BackendOption = "auto",
    threads: options.ThreadsOption = None,
    output: options.OutputOption = None,
    output_format: options.FormatOption = None,
) -> None:
    """Find the true nearest rows of GALLERY for each of QUERIES."""
    if threshold is not None and k is not None:
        raise typer.BadParameter("give -k or --threshold, not both")
    if threshold is not None and math.isnan(threshold):
        raise typer.BadParameter("must be a number, not NaN", param_hint="--threshold")
    output_format = output_format or default_format(output, sys.stdout.isatty())
    options.refuse_overwriting(output, gallery_file, query_file, ids_file, labels_file)

    if inputs.is_gallery_file(gallery_file):
        if ids_file or labels_file:
            raise typer.BadParameter("a .tn file has its own; leave out --ids and --labels")
        rows = None
        gallery = inputs.open_gallery(gallery_file, "r", metric, model, backend, threads)
    else:
        rows = inputs.read_rows(gallery_file, ids_file, labels_file)
        gallery = Gallery(rows.dim, (metric or options.Metric.COSINE).value, backend, threads)
    queries = inputs.read_vectors(query_file)
    inputs.require_same_dim(query_file, queries.shape[1], gallery_file, gallery.dim)

    row_count = len(gallery) if rows is None else len(rows.vectors)
    k = k or _DEFAULT_K
    most_hits = max(1, min(k, row_count) if threshold is None else row_count)
    batch_size = min(_QUERIES_PER_BATCH, _HITS_PER_BATCH // most_hits)

    with gallery, open_destination(output) as stream:
        if rows is not None:
            inputs.fill_gallery(gallery, rows)
        writer = WRITERS[output_format](stream, _COLUMNS)
        with ProgressBar("Searching", len(queries)) as bar:
            for batch in inputs.batches(queries.shape, batch_size):
                progress = functools.partial(bar.show, batch)
                with blaming(query_file, batch.start):
                    hits = _find(gallery, queries[batch], k, threshold, progress)
                with bar.hidden() if stream.isatty() else nullcontext():
                    writer.write(_records(hits, batch.start))
                bar.show(batch, 1.0)
        # Without queries, CSV still gets its header.
        writer.write([])


def _find(
    gallery: Gallery, queries: NDArray[Any], k: int, threshold: float | None, progress: Progress
) -> Iterable[QueryHits]:
    if threshold is not None:
        return gallery.search_range(queries, threshold, progress=progress)
    result = gallery.search(queries, k, progress=progress)
    return map(QueryHits, result.ids, result.scores, result.labels)


def _records(hits_by_query: Iterable[QueryHits], first_query: int) -> Iterator[Record]:
    for query, hits in enumerate(hits_by_query, first_query):
        # By way of text, for the fewest digits that identify the float32.
        scores = (float(str(score)) for score in hits.scores)
        found = zip(hits.ids.tolist(), scores, hits.labels.tolist(), strict=True)
        for rank, hit in enumerate(found, 1):
            yield (query, rank, *hit)
