"""Turns what users pass as vectors into arrays that the extension can borrow."""

import sys
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from truenear._errors import InputError, OutOfMemoryError

_FLOAT32 = np.dtype(np.float32)


def as_vectors(values: ArrayLike, name: str, dim: int) -> NDArray[np.float32]:
    """An aligned, native float32 array of one or two dimensions, copied only if it must be.

    `dim` only gives an empty list its shape; the library checks the dimension.
    """
    if type(values) is np.ndarray and values.dtype is _FLOAT32 and values.flags.aligned:
        array = values
    else:
        try:
            array = _to_float32(values, name)
        except MemoryError as error:
            raise OutOfMemoryError(f"out of memory converting {name} to float32") from error
    if array.ndim == 1:
        return array if array.size else array.reshape(0, dim)
    if array.ndim != 2:
        raise InputError(
            f"{name} must be one vector or a 2-D array of them, not of shape {array.shape}"
        )
    return array


def count_vectors(vectors: NDArray[np.float32]) -> int:
    return 1 if vectors.ndim == 1 else len(vectors)


def reject_masked(values: object, name: str) -> None:
    # np.asarray would drop the mask and expose whatever lies under it.
    # NumPy loads that module on first use, which takes longer than opening a gallery.
    if "numpy.ma" in sys.modules and isinstance(values, np.ma.MaskedArray):
        raise InputError(f"{name} cannot be a masked array; fill or drop the masked values first")


def _to_float32(values: ArrayLike, name: str) -> NDArray[np.float32]:
    reject_masked(values, name)
    if isinstance(values, (list, tuple)):
        for row in values:
            reject_masked(row, f"a row of {name}")
    try:
        array: NDArray[Any] = np.asarray(values)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be rows of numbers, all of one length: {error}") from error
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold real numbers, not {array.dtype.name} values")
    # A value beyond float32 becomes infinite, and the library then names its row.
    with np.errstate(all="ignore"):
        return array.astype(_FLOAT32, copy=not array.flags.aligned)
