"""Turns what users pass as vectors into arrays that the extension can borrow."""

import os
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from truenear._columns import REAL_KINDS, column_vectors, holds_rows, stack_rows
from truenear._core import DefaultFloats
from truenear._errors import InputError, OutOfMemoryError
from truenear._foreign import REFUSALS, is_from, to_numpy, widen
from truenear._foreign import reject_masked as reject_masked

_FLOAT32 = np.dtype(np.float32)


def as_vectors(values: ArrayLike, name: str, dim: int) -> NDArray[np.float32]:
    """An aligned, native float32 array of one or two dimensions, copied only if it must be.

    `dim` only gives an empty list its shape; the library checks the dimension.
    """
    if type(values) is np.ndarray and values.dtype is _FLOAT32 and values.flags.aligned:
        return _shaped(values, name, dim)
    array = as_real_array(values, name, dim)
    try:
        # A value beyond float32 becomes infinite, and the library then names its row.
        with np.errstate(all="ignore"), DefaultFloats():
            return array.astype(_FLOAT32, copy=not array.flags.aligned)
    except MemoryError as error:
        raise OutOfMemoryError(f"out of memory converting {name} to float32") from error


def as_real_array(values: ArrayLike, name: str, width: int) -> NDArray[Any]:
    """The same in whatever type the numbers have."""
    try:
        with np.errstate(all="ignore"), DefaultFloats():
            array = values if type(values) is np.ndarray else _to_array(values, name)
            if not is_real(array.dtype):
                array = stack_rows(array, name) if holds_rows(array) else widen(array)
    except MemoryError as error:
        raise OutOfMemoryError(f"out of memory converting {name} to an array") from error
    if not is_real(array.dtype):
        raise InputError(f"{name} must hold real numbers, not {array.dtype.name} values")
    return _shaped(array, name, width)


def is_real(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in REAL_KINDS or dtype.name == "bfloat16"


def count_vectors(vectors: NDArray[Any]) -> int:
    return 1 if vectors.ndim == 1 else len(vectors)


def _shaped(array: NDArray[Any], name: str, width: int) -> NDArray[Any]:
    if array.ndim == 1:
        return array if array.size else array.reshape(0, width)
    if array.ndim != 2:
        raise InputError(
            f"{name} must be one vector or a 2-D array of them, not of shape {array.shape}"
        )
    return array


def _to_array(values: ArrayLike, name: str) -> NDArray[Any]:
    if isinstance(values, (str, os.PathLike)):
        raise InputError(
            f"{name} must hold real numbers, not text or a path; "
            "for a file, pass truenear.read(path).vectors"
        )
    if is_from(values, "truenear._readers.source", "Rows"):
        raise InputError(f"{name} must hold real numbers, not Rows; pass its .vectors")
    if not isinstance(values, (list, tuple)):
        columns = column_vectors(values, name)
        return to_numpy(values, name) if columns is None else columns
    for row in values:
        reject_masked(row, f"a row of {name}")
    try:
        return np.asarray(values)
    except REFUSALS:
        # One at a time, the rows can be fetched from their library, or the faulty one named.
        return stack_rows(values, name)
