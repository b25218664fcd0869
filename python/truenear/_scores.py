"""The array that a dense score matrix goes into: the caller's, or a new one."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from truenear import _core
from truenear._arguments import Progress
from truenear._errors import InputError, OutOfMemoryError
from truenear._vectors import reject_masked


def new_scores(
    gallery: _core.Gallery,
    queries: NDArray[Any],
    model: str | None,
    progress: Progress | None,
) -> NDArray[np.float32]:
    columns = gallery.size()
    while True:
        scores = _allocate(queries, columns)
        row_count = gallery.scores(queries, scores, True, model, progress)
        if row_count <= columns:
            break
        # Another thread is adding rows. Spare room keeps it from winning the race for ever.
        columns = row_count + max(row_count - columns, row_count // 8)
    if row_count == columns:
        return scores
    trimmed = _allocate(queries, row_count)
    trimmed[...] = scores[..., :row_count]
    return trimmed


def check_out(out: object, queries: NDArray[Any], row_count: int) -> None:
    if not isinstance(out, np.ndarray):
        raise InputError(f"out must be a NumPy array, not a {type(out).__name__}")
    reject_masked(out, "out")
    if out.dtype != np.float32:
        raise InputError(f"out must have dtype float32, not {out.dtype}")
    shape = (*queries.shape[:-1], row_count)
    if out.shape != shape:
        raise InputError(
            f"out must have shape {shape}, a score for each query and row, not {out.shape}"
        )
    flags = out.flags
    if not flags.writeable:
        raise InputError("out must be writable, but it is read-only")
    if not flags.aligned:
        raise InputError("out must be aligned to 4 bytes")
    if not flags.c_contiguous:
        _check_strides(out)
    if np.shares_memory(out, queries):
        raise InputError("out must not overlap the queries")


def _check_strides(out: NDArray[np.float32]) -> None:
    columns = out.shape[-1]
    if columns > 1 and out.strides[-1] != out.itemsize:
        raise InputError(f"out must be contiguous along its last axis, not strided {out.strides}")
    if out.strides[0] < columns * out.itemsize:
        raise InputError(f"out must have each row after the one before, not strided {out.strides}")


def _allocate(queries: NDArray[Any], columns: int) -> NDArray[np.float32]:
    shape = (*queries.shape[:-1], columns)
    try:
        return np.empty(shape, np.float32)
    except (MemoryError, ValueError) as error:  # the latter, if the size overflows
        raise OutOfMemoryError(f"out of memory for scores of shape {shape}") from error
