"""Shards from files. Only workers touch them, so the client need not have them mounted."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from truenear import _files
from truenear._arguments import FilePath
from truenear._dtypes import BIT, RowType, ask_about_bytes, metric_and_dtype
from truenear._errors import FileError, InputError, MissingFileError
from truenear._gallery import Gallery
from truenear._readers.columns import common_columns
from truenear._readers.file import naming
from truenear._readers.formats import format_of, open_file
from truenear._readers.opening import require_ids_in_all_or_none
from truenear._readers.paths import expand
from truenear._readers.settings import NONE, Settings
from truenear._reading import as_paths
from truenear.dask._agreement import agreed
from truenear.dask._fleet import Recipe
from truenear.dask._watch import Watch


class _Header(NamedTuple):
    rows: int
    dim: int | None
    metric: str | None
    model: str | None
    has_ids: bool
    is_uint8: bool
    # That of a gallery file.
    dtype: str | None
    bits: int | None
    columns: dict[str, str | None]


def file_recipes(
    watch: Watch,
    paths: FilePath | Iterable[FilePath],
    metric: str | None,
    dtype: str | None,
    model: str | None,
    backend: str,
    settings: Settings,
) -> list[Recipe]:
    patterns = as_paths(paths)
    if not patterns:
        raise InputError("paths must name at least one shard")
    (files,) = _on_workers(watch, [partial(_find_shards, Path.cwd(), patterns, settings)])
    headers = _on_workers(watch, [partial(_read_header, path, settings) for path in files])

    def common(what: str, wanted: Any = None) -> Any:
        values = [
            (str(path), getattr(each, what)) for path, each in zip(files, headers, strict=True)
        ]
        return agreed(f"the {what}", [("the one asked for", wanted), *values])

    dim, metric, model = common("dim"), common("metric", metric), common("model", model)
    if dim is None:
        raise InputError(f"{files[0]}: no shard has a row, so the dimension is unknown")
    shards = zip(files, headers, strict=True)
    require_ids_in_all_or_none({each.has_ids: path for path, each in shards if each.rows}, settings)
    dtype = common("dtype", dtype)
    for path, header in zip(files, headers, strict=True):
        if metric is None and header.is_uint8 and dtype != BIT:
            raise ask_about_bytes(path, *(settings.spell("metric", x) for x in ("hamming", "l2")))
    metric, dtype = metric_and_dtype(metric, dtype)
    row_type = RowType(common("bits") if dtype == BIT else dim, dtype)
    columns = common_columns([each.columns for each in headers])
    recipes, first_id = [], 0
    for path, header in zip(files, headers, strict=True):
        setup = ({name: columns[name] for name in header.columns}, row_type, metric, model, backend)
        opener = partial(_open_file, path, settings, header, first_id, *setup)
        recipes.append(Recipe(str(path), opener, error=FileError))
        first_id += header.rows
    return recipes


def _on_workers(watch: Watch, calls: list[Callable[[], Any]]) -> list[Any]:
    with watch.translating():
        futures = dict(enumerate(watch.client.submit(call, pure=False) for call in calls))
    results: dict[int, Any] = {}
    while left := {number: futures[number] for number in futures.keys() - results.keys()}:
        results |= watch.results(left)
    return [results[number] for number in futures]


def _find_shards(folder: Path, patterns: list[Path], settings: Settings) -> list[Path]:
    try:
        files, others = expand(patterns, settings, folder)
        if unread := [each for each in others if each.startswith("file")]:
            raise InputError(f"{unread[0]} is no shard; name the shards with a glob")
        for path in files:
            with naming(path):
                path.stat()
    except MissingFileError as error:
        raise MissingFileError(f"the workers find no shard: {error}") from error
    return files


def _read_header(path: Path, settings: Settings) -> _Header:
    with open_file(path, settings) as source:
        dtype = source.stored if format_of(path, settings) == "tn" else None
        types = source.stored == "uint8", dtype, source.row_type(BIT).dim or None
        has_ids = source.id_type is not None
        return _Header(
            source.count,
            source.dim or None,
            source.metric,
            source.model,
            has_ids,
            *types,
            dict(source.columns),
        )


def _open_file(
    path: Path,
    settings: Settings,
    header: _Header,
    first_id: int,
    columns: dict[str, str | None],
    row_type: RowType,
    metric: str,
    model: str | None,
    backend: str,
    *,
    threads: int,
) -> Gallery:
    if _read_header(path, settings) != header:
        raise FileError(f"{path} has changed since the gallery was opened")
    changes_keys = settings.text_keys or NONE in (settings.ids_from, settings.labels_from)
    changes_columns = settings.metadata_from is not None
    if format_of(path, settings) == "tn" and not changes_keys and not changes_columns:
        return _files.open(path, backend=backend, threads=threads)
    gallery = Gallery(row_type.dim, metric, backend, threads, model, dtype=row_type.dtype)
    with open_file(path, settings) as source:
        for rows in replace(source, columns=columns).batches():
            numbers = first_id + rows.first_row + np.arange(len(rows))
            try:
                ids = numbers if rows.ids is None else rows.ids
                gallery.add(rows.vectors, ids, rows.labels, metadata=rows.metadata)
            except InputError as error:
                raise InputError(f"{path}, counting from row {rows.first_row}: {error}") from error
    return gallery
