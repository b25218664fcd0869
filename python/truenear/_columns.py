"""Vectors, ids and labels from the columns of pandas and Arrow, where values can be missing."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from truenear._arguments import describe
from truenear._errors import InputError
from truenear._foreign import is_from, to_numpy

REAL_KINDS = "biuf"


def column_vectors(values: Any, name: str) -> NDArray[Any] | None:
    """The numbers in a column or table; None if `values` is neither."""
    if is_from(values, "pandas", "DataFrame"):
        return _frame_vectors(values, name)
    if is_from(values, "pyarrow", "Table", "RecordBatch"):
        return _table_vectors(values.column_names, values.columns, name)
    if is_from(values, "pyarrow", "Array", "ChunkedArray"):
        return _arrow_vectors(values, name)
    if is_from(values, "pyarrow", "ListScalar"):
        if not values.is_valid:
            raise InputError(f"{name} is null")
        return _arrow_vectors(values.values, name)
    series = _as_series(values)
    if series is None:
        return None
    if hasattr(series.dtype, "pyarrow_dtype"):
        return _arrow_vectors(series.array.__arrow_array__(), name)
    _reject_nulls(series.isna(), name)
    array: NDArray[Any] = series.to_numpy(getattr(series.dtype, "numpy_dtype", None))
    return stack_rows(array, name) if holds_rows(array) else array


def column_keys(keys: Any) -> NDArray[Any] | None:
    """A column's ids or labels, with None for missing ones; None if `keys` is no column."""
    # Left to themselves, both libraries turn integers beside a gap into floats, which lose digits.
    array: NDArray[Any]
    if is_from(keys, "pyarrow", "Array", "ChunkedArray"):
        array = (
            np.array(keys.to_pylist(), object)
            if keys.null_count or "uuid" in str(keys.type)
            else np.asarray(keys)
        )
    elif (series := _as_series(keys)) is None:
        return None
    elif (missing := series.isna().to_numpy()).any():
        array = np.full(len(series), None, object)
        array[~missing] = series[~missing].to_numpy(object)
    else:
        array = series.to_numpy()
    return array


def holds_rows(array: NDArray[Any]) -> bool:
    """Whether this is an array of arrays, as a column of embeddings becomes in NumPy."""
    return (
        array.dtype == object and array.ndim == 1 and (not array.size or any(map(_is_row, array)))
    )


def stack_rows(rows: Sequence[Any] | NDArray[Any], name: str) -> NDArray[np.float32]:
    """One array from rows that may each be of any library."""
    stacked: NDArray[np.float32] = np.empty(0, np.float32)
    for index, row in enumerate(rows):
        vector = to_numpy(row, f"row {index} of {name}")
        if vector.ndim != 1 or vector.dtype.kind not in REAL_KINDS:
            raise InputError(
                f"row {index} of {name} must be a vector of real numbers, not {describe(row)}"
            )
        if index == 0:
            stacked = np.empty((len(rows), len(vector)), np.float32)
        elif len(vector) != stacked.shape[1]:
            raise _ragged(name, index, len(vector), stacked.shape[1])
        stacked[index] = vector
    return stacked


def _is_row(item: object) -> bool:
    return isinstance(item, (list, tuple)) or hasattr(item, "__dlpack__")


def _as_series(values: Any) -> Any:
    if is_from(values, "pandas", "MultiIndex"):
        return None
    if is_from(values, "pandas", "Series", "Index") or is_from(
        values, "pandas.api.extensions", "ExtensionArray"
    ):
        return sys.modules["pandas"].Series(values, copy=False)
    return None


def _frame_vectors(frame: Any, name: str) -> NDArray[Any]:
    if all(isinstance(dtype, np.dtype) and dtype.kind in REAL_KINDS for dtype in frame.dtypes):
        return np.asarray(frame.to_numpy(np.float32))
    return _table_vectors(frame.columns, [column for _, column in frame.items()], name)


def _table_vectors(titles: Sequence[Any], columns: Sequence[Any], name: str) -> NDArray[Any]:
    """A table is a column for each dimension, or a single column of vectors."""
    vectors = np.empty((len(columns[0]) if columns else 0, len(columns)), np.float32, order="F")
    for index, (title, column) in enumerate(zip(titles, columns, strict=True)):
        where = f"column {title!r} of {name}"
        array = np.asarray(column_vectors(column, where))
        if len(columns) == 1 and (array.ndim == 2 or not array.size):
            return array
        if array.ndim != 1 or array.dtype.kind not in REAL_KINDS:
            raise InputError(
                f"{where} does not hold one real number in each row; "
                "pass only the columns of numbers, or only the column of vectors"
            )
        vectors[:, index] = array
    return vectors


def _arrow_vectors(column: Any, name: str) -> NDArray[Any]:
    if column.null_count:
        _reject_nulls(column.is_null(), name)
    # A tensor column is an extension of a fixed-size list.
    chunks = [getattr(chunk, "storage", chunk) for chunk in getattr(column, "chunks", [column])]
    if not chunks or not _is_list(chunks[0]):
        return np.asarray(column)
    if len(getattr(column.type, "shape", ())) > 1:
        raise InputError(f"{name} must hold vectors, not tensors of shape {column.type.shape}")
    lengths = np.concatenate([np.asarray(chunk.value_lengths()) for chunk in chunks])
    if not lengths.size:
        return np.empty(0, np.float32)
    dim = int(lengths[0])
    if (odd := np.flatnonzero(lengths != dim)).size:
        raise _ragged(name, odd[0], lengths[odd[0]], dim)
    blocks, first_row = [], 0
    for chunk in chunks:
        # Unlike `values`, this leaves out what a slice has cut off.
        numbers = chunk.flatten()
        if numbers.null_count:
            row, position = divmod(int(np.argmax(np.asarray(numbers.is_null()))), dim)
            raise InputError(f"row {first_row + row} of {name} has a null at position {position}")
        blocks.append(np.asarray(numbers).reshape(len(chunk), dim))
        first_row += len(chunk)
    if len(blocks) == 1 or blocks[0].dtype.kind not in REAL_KINDS:
        return blocks[0]
    return np.concatenate(blocks, dtype=np.float32)


def _is_list(chunk: object) -> bool:
    return hasattr(chunk, "value_lengths") and not is_from(chunk, "pyarrow", "MapArray")


def _reject_nulls(is_null: Any, name: str) -> None:
    if (nulls := np.flatnonzero(np.asarray(is_null))).size:
        raise InputError(f"row {nulls[0]} of {name} is null; fill or drop the missing values first")


def _ragged(name: str, row: int, length: int, dim: int) -> InputError:
    return InputError(
        f"the rows of {name} must all be of one length, "
        f"but row 0 has {dim} values and row {row} has {length}"
    )
