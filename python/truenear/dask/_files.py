"""Shards from files. Only workers touch them, so the client need not have them mounted."""

import glob
import os
import re
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from truenear import _files
from truenear._arguments import FilePath, as_path
from truenear._errors import FileError, InputError
from truenear._gallery import Gallery
from truenear._readers.formats import format_of, open_source
from truenear._readers.settings import NONE, Settings
from truenear._readers.source import naming
from truenear.dask._agreement import agreed
from truenear.dask._fleet import Recipe
from truenear.dask._watch import Watch


class _Header(NamedTuple):
    rows: int
    dim: int | None
    metric: str | None
    model: str | None
    has_ids: bool


def file_recipes(
    watch: Watch,
    paths: FilePath | Iterable[FilePath],
    metric: str | None,
    model: str | None,
    backend: str,
    settings: Settings,
) -> list[Recipe]:
    is_one = isinstance(paths, (str, bytes, os.PathLike)) or not isinstance(paths, Iterable)
    given: Any = [paths] if is_one else paths
    patterns = [os.fsdecode(as_path(path)) for path in given]
    (files,) = _on_workers(watch, [partial(_expand, Path.cwd(), patterns)])
    headers = _on_workers(watch, [partial(_read_header, path, settings) for path in files])

    def common(what: str, wanted: Any = None) -> Any:
        values = [
            (str(path), getattr(each, what)) for path, each in zip(files, headers, strict=True)
        ]
        return agreed(f"the {what}", [("the one asked for", wanted), *values])

    dim, metric, model = common("dim"), common("metric", metric), common("model", model)
    if dim is None:
        raise InputError(f"{files[0]}: no shard has a row, so the dimension is unknown")
    _require_ids_in_all_or_none(files, headers, settings)
    recipes, first_id = [], 0
    for path, header in zip(files, headers, strict=True):
        setup = (dim, metric or "cosine", model, backend)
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


def _expand(folder: Path, patterns: list[str]) -> list[Path]:
    files = []
    for pattern in patterns:
        path = folder / pattern
        with naming(path):
            if path.is_dir():
                # Spark and Dask leave such names beside their parts.
                found = [each for each in path.iterdir() if not each.name.startswith((".", "_"))]
            elif path.exists():
                found = [path]
            else:
                found = [folder / name for name in glob.glob(pattern, root_dir=folder)]  # noqa: PTH207
        if not found:
            raise FileError(f"{path}: the workers find no shard there")
        files += sorted(found, key=_natural_order)
    if not files:
        raise InputError("paths must name at least one shard")
    return files


def _natural_order(path: Path) -> tuple[list[int | str], Path]:
    """Puts part.2 before part.10."""
    pieces = enumerate(re.split(r"([0-9]+)", str(path)))
    return [int(piece) if place % 2 else piece for place, piece in pieces], path


def _read_header(path: Path, settings: Settings) -> _Header:
    with open_source(path, settings) as source:
        has_ids = source.id_type is not None
        return _Header(source.count, source.dim or None, source.metric, source.model, has_ids)


def _require_ids_in_all_or_none(
    files: list[Path], headers: list[_Header], settings: Settings
) -> None:
    examples = {each.has_ids: path for path, each in zip(files, headers, strict=True) if each.rows}
    if len(examples) > 1:
        raise InputError(
            f"{examples[True]} has ids, but {examples[False]} has none; "
            f"give {settings.spell('ids_from', NONE)} to number all rows instead"
        )


def _open_file(
    path: Path,
    settings: Settings,
    header: _Header,
    first_id: int,
    dim: int,
    metric: str,
    model: str | None,
    backend: str,
    *,
    threads: int,
) -> Gallery:
    if _read_header(path, settings) != header:
        raise FileError(f"{path} has changed since the gallery was opened")
    changes_keys = settings.text_keys or NONE in (settings.ids_from, settings.labels_from)
    if format_of(path, settings) == "tn" and not changes_keys:
        return _files.open(path, backend=backend, threads=threads)
    gallery = Gallery(dim, metric, backend, threads, model)
    with open_source(path, settings) as source:
        for rows in source.batches():
            numbers = first_id + rows.first_row + np.arange(len(rows))
            try:
                gallery.add(rows.vectors, numbers if rows.ids is None else rows.ids, rows.labels)
            except InputError as error:
                raise InputError(f"{path}, counting from row {rows.first_row}: {error}") from error
    return gallery
