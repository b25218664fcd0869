"""The raw formats of the benchmarks: TEXMEX's .fvecs family and Big ANN's .fbin family."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from truenear._errors import FileError
from truenear._readers.arrays import StoredArray, array_source, refuse_choices
from truenear._readers.settings import Settings
from truenear._readers.source import Source

_VALUE_TYPES = {
    "fvecs": "<f4",
    "bvecs": "u1",
    "ivecs": "<i4",
    "fbin": "<f4",
    "u8bin": "u1",
    "i8bin": "i1",
    "ibin": "<i4",
}
_COUNT_BYTES = 4


def open_source(path: Path, settings: Settings, stack: ExitStack) -> Source:
    refuse_choices(path, settings)
    name = str(settings.format)
    dtype = np.dtype(_VALUE_TYPES[name])
    array = _with_lengths(path, name, dtype) if "vecs" in name else _with_shape(path, name, dtype)
    source = array_source(path, array)
    if name == "ibin" and path.stat().st_size > 2 * _COUNT_BYTES + 4 * source.count * source.dim:
        source = replace(source, left_out=("the distances",))
    # These hold the ids of neighbours, which float32 would round.
    return replace(source, dtype=np.dtype(np.int32)) if dtype == np.dtype("<i4") else source


def _with_lengths(path: Path, name: str, dtype: np.dtype[Any]) -> StoredArray:
    """Each row is its length, and then its values."""
    (dim,) = _leading_counts(path, 1)
    row_bytes = _COUNT_BYTES + dim * dtype.itemsize
    count, left_over = divmod(path.stat().st_size, row_bytes)
    if dim == 0 or left_over:
        raise FileError(
            f"{path}: cut short in row {count}, or not .{name}: "
            f"its size does not fit rows of {dim} values, as the first has"
        )
    record = np.dtype([("dim", "<u4"), ("values", dtype, (dim,))])

    def rows(span: slice) -> NDArray[Any]:
        records = np.fromfile(path, record, span.stop - span.start, offset=span.start * row_bytes)
        if (wrong := np.flatnonzero(records["dim"] != dim)).size:
            found = records["dim"][wrong[0]]
            raise FileError(f"{path}, row {span.start + wrong[0]}: {found} values, not {dim}")
        return records["values"]

    return StoredArray((count, dim), dtype, rows)


def _with_shape(path: Path, name: str, dtype: np.dtype[Any]) -> StoredArray:
    """The number of rows and their length, and then all the values."""
    count, dim = _leading_counts(path, 2)
    start, row_bytes = 2 * _COUNT_BYTES, dim * dtype.itemsize
    size = path.stat().st_size - start
    # In ground truth, as many float32 distances follow the ids.
    if size != count * row_bytes and not (name == "ibin" and size == 2 * count * row_bytes):
        problem = (
            f"cut short in row {size // row_bytes}" if size < count * row_bytes else "too long"
        )
        raise FileError(
            f"{path}: {problem}, or not .{name}: its header promises {count} rows of {dim} values"
        )

    def rows(span: slice) -> NDArray[Any]:
        wanted, offset = (span.stop - span.start) * dim, start + span.start * row_bytes
        values = np.fromfile(path, dtype, wanted, offset=offset)
        if len(values) < wanted:
            raise FileError(f"{path}: the file shrank while it was being read")
        return values.reshape(-1, dim)

    return StoredArray((count, dim), dtype, rows)


def _leading_counts(path: Path, how_many: int) -> list[int]:
    counts = np.fromfile(path, "<u4", how_many)
    if len(counts) < how_many:
        raise FileError(f"{path}: the file is empty or cut short")
    return [int(count) for count in counts]
