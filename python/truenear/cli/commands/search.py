"""`truenear search`."""

import functools
import math
from typing import Annotated, Any

import numpy as np
import typer
from numpy.typing import NDArray

from truenear import RangeResult, Rows, SearchResult
from truenear._arguments import Progress
from truenear.cli.failures import blaming
from truenear.cli.filters import RowFilter, Shown
from truenear.cli.groups import with_groups
from truenear.cli.inputs import QueryInput, names_of, span_of
from truenear.cli.scheduler import Searchable, SearchableInput, key_types, require_labels
from truenear.cli.tables import TableOutput

_DEFAULT_K = 10
_QUERIES_PER_BATCH = 1024
_HITS_PER_BATCH = 1 << 23


@with_groups
def search(
    gallery_input: SearchableInput,
    query_input: QueryInput,
    output: TableOutput,
    row_filter: RowFilter,
    shown: Shown,
    k: Annotated[
        int | None,
        typer.Option("-k", min=1, help=f"How many rows for each query. By default, {_DEFAULT_K}."),
    ] = None,
    threshold: Annotated[
        float | None,
        typer.Option("--threshold", help="Only rows that score this or better: without -k, all."),
    ] = None,
    distinct: Annotated[
        bool, typer.Option("--distinct", help="Only each label's best row, so -k counts labels.")
    ] = False,
) -> None:
    """Find the true nearest rows of GALLERY for each of QUERIES."""
    if threshold is not None and math.isnan(threshold):
        raise typer.BadParameter("must be a number, not NaN", param_hint="--threshold")
    output = output.made_from(*gallery_input.paths, *query_input.paths, ranked=threshold is None)
    k = _DEFAULT_K if k is None and threshold is None else k

    with query_input.open() as queries, gallery_input.open(queries) as gallery:
        if distinct:
            require_labels(gallery, gallery_input.local.path)
        id_type, label_type = key_types(gallery)
        columns = {
            "query": queries.name_type,
            "rank": int,
            "id": id_type,
            "score": np.float32,
            "label": label_type,
        }
        most_hits = max(1, min(k or len(gallery), len(gallery)))
        filters = {**row_filter.keywords(gallery), "distinct": distinct}
        with (
            output.open(shown.columns(gallery, columns)) as table,
            queries.progress_bar("Searching") as bar,
        ):
            for batch in queries.batches(min(_QUERIES_PER_BATCH, _HITS_PER_BATCH // most_hits)):
                progress = functools.partial(bar.show, span_of(batch))
                with blaming(queries.path, batch.first_row):
                    hits = _find(gallery, batch, k, threshold, filters, progress)
                with table.clear_of(bar):
                    table.write(*hits, *shown.cells(gallery, hits[2]))
                progress(1.0)


def _find(
    gallery: Searchable,
    batch: Rows,
    k: int | None,
    threshold: float | None,
    filters: dict[str, Any],
    progress: Progress,
) -> list[NDArray[Any]]:
    """The columns for a batch of queries."""
    found: SearchResult | RangeResult
    if k is None and threshold is not None:
        found = gallery.search_range(batch.vectors, threshold, **filters, progress=progress)
    else:
        found = gallery.search(batch.vectors, k or _DEFAULT_K, **filters, progress=progress)
    queries, *hits = found._columns(slice(None)).values()
    columns = [names_of(batch)[queries], *hits]
    if k is None or threshold is None:
        return columns
    with np.errstate(over="ignore"):
        scores, limit = found.scores.ravel(), np.float32(threshold)
    passes = scores >= limit if gallery.metric in ("cosine", "dot") else scores <= limit
    return [column[passes] for column in columns]
