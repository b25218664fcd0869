"""Shards from the chunks of a Dask array."""

import math
from functools import partial
from typing import Any

import dask.array
import numpy as np

from truenear._arguments import describe
from truenear._dtypes import BIT, DType, RowType, ask_about_bytes, metric_and_dtype
from truenear._errors import InputError
from truenear._gallery import Gallery
from truenear._keys import as_ids, as_labels
from truenear._metadata import as_documents
from truenear.dask._fleet import Recipe

_from_array: Any = dask.array.from_array


def array_recipes(
    vectors: Any,
    ids: Any,
    labels: Any,
    metadata: Any,
    metric: str | None,
    dtype: DType | None,
    model: str | None,
    backend: str,
) -> list[Recipe]:
    if not isinstance(vectors, dask.array.Array):
        raise InputError(
            f"vectors must be a Dask array, not {describe(vectors)}; see dask.array.from_array"
        )
    if vectors.ndim != 2:
        raise InputError(f"vectors must have two dimensions, not the shape {vectors.shape}")
    _require_known_chunks(vectors, "vectors")
    if metric is None and vectors.dtype == np.uint8 and dtype != BIT:
        raise ask_about_bytes("vectors", "metric='hamming'", "metric='l2'")
    metric, stored = metric_and_dtype(metric, dtype)
    count, row_type = len(vectors), RowType.of_array(vectors, stored)
    # Refuses bad settings before any work.
    Gallery(row_type.dim, metric, "cpu", model=model, dtype=stored).close()
    sizes = vectors.chunks[0]
    if ids is not None and not isinstance(ids, dask.array.Array):
        ids = as_ids(ids)
    if labels is not None and not isinstance(labels, dask.array.Array):
        labels = as_labels(labels, count)
    if metadata is not None:
        metadata = np.fromiter(as_documents(metadata, count, is_one_row=False), object)
    chunks = zip(
        _row_chunks(vectors),
        _key_chunks(ids, "ids", sizes),
        _key_chunks(labels, "labels", sizes),
        _key_chunks(metadata, "metadata", sizes),
        strict=True,
    )
    recipes, first = [], 0
    for number, inputs in enumerate(chunks):
        name = f"chunk {number} of the array"
        rows = range(first, first + sizes[number])
        opener = partial(_open_chunk, name, rows, row_type, metric, model, backend)
        recipes.append(Recipe(name, opener, inputs))
        first = rows.stop
    return recipes


def _require_known_chunks(array: Any, name: str) -> None:
    if any(map(math.isnan, array.shape)):
        raise InputError(f"{name} has chunks of unknown size; call its compute_chunk_sizes() first")


def _row_chunks(vectors: Any) -> list[Any]:
    return list(vectors.rechunk({1: -1}).to_delayed().ravel())


def _key_chunks(keys: Any, name: str, sizes: tuple[int, ...]) -> list[Any]:
    if keys is None:
        return [None] * len(sizes)
    _require_known_chunks(keys, name)
    if keys.shape != (sum(sizes),):
        raise InputError(f"{name} has the shape {keys.shape}, but there are {sum(sizes)} vectors")
    if isinstance(keys, np.ndarray):
        keys = _from_array(keys, chunks=(sizes,), name=False)
    return list(keys.rechunk((sizes,)).to_delayed())


def _open_chunk(
    name: str,
    rows: range,
    row_type: RowType,
    metric: str,
    model: str | None,
    backend: str,
    vectors: Any,
    ids: Any,
    labels: Any,
    metadata: Any,
    *,
    threads: int,
) -> Gallery:
    gallery = Gallery(row_type.dim, metric, backend, threads, model, dtype=row_type.dtype)
    if len(vectors) != len(rows):
        raise InputError(f"{name} has {len(vectors)} rows, but its chunk sizes say {len(rows)}")
    try:
        gallery.add(
            vectors,
            np.arange(rows.start, rows.stop) if ids is None else ids,
            labels,
            metadata=metadata,
        )
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    return gallery
