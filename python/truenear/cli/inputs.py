"""Reads .npy files, mapped and never unpickled, and builds a gallery from them."""

from collections.abc import Iterator
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from truenear import FileError, Gallery, InputError
from truenear._keys import KeyArray, as_ids, as_labels
from truenear.cli.failures import blaming
from truenear.cli.progress import ProgressBar

# Bounds the float32 copy that is made of a batch of another type.
_VALUES_PER_BATCH = 1 << 24


def read_vectors(path: Path) -> NDArray[Any]:
    """The file as a 2-D array; a 1-D file is one vector."""
    array = _map_array(path)
    if array.dtype.kind not in "biuf":
        raise InputError(f"{path}: vectors must be real numbers, not {array.dtype.name} values")
    if array.ndim not in (1, 2) or array.shape[-1] == 0:
        raise InputError(f"{path}: expected one vector to a row, but the shape is {array.shape}")
    return np.atleast_2d(array)


def read_ids(path: Path, count: int) -> KeyArray:
    with blaming(path):
        ids = as_ids(_read_column(path, count))
    order = np.argsort(ids, kind="stable")
    repeats = np.flatnonzero(ids[order[1:]] == ids[order[:-1]])
    if repeats.size:
        first, second = order[repeats[0] : repeats[0] + 2]
        raise InputError(f"{path}: rows {first} and {second} have the same id, {ids.item(first)!r}")
    return ids


def read_labels(path: Path, count: int) -> KeyArray:
    with blaming(path):
        return as_labels(_read_column(path, count), count)


def batches(vectors: NDArray[Any], most_rows: int) -> Iterator[slice]:
    step = max(1, min(most_rows, _VALUES_PER_BATCH // vectors.shape[1]))
    for start in range(0, len(vectors), step):
        yield slice(start, min(start + step, len(vectors)))


def fill_gallery(
    gallery: Gallery,
    path: Path,
    vectors: NDArray[Any],
    ids: KeyArray | None,
    labels: KeyArray | None,
) -> None:
    with ProgressBar("Loading", len(vectors)) as bar:
        for batch in batches(vectors, len(vectors)):
            with blaming(path, batch.start):
                gallery.add(
                    vectors[batch],
                    None if ids is None else ids[batch],
                    None if labels is None else labels[batch],
                )
            bar.show(batch, 1.0)


def _read_column(path: Path, count: int) -> NDArray[Any]:
    column = _map_array(path)
    if column.shape != (count,):
        raise InputError(f"expected one entry for each of {count} rows, not shape {column.shape}")
    return column


def _map_array(path: Path) -> NDArray[Any]:
    try:
        if path.exists() and not path.is_file():
            raise OSError("not a regular file")
        with path.open("rb") as file:
            if file.read(len(np.lib.format.MAGIC_PREFIX)) != np.lib.format.MAGIC_PREFIX:
                raise OSError("not a .npy file; write one with numpy.save")
        return np.asarray(np.load(path, mmap_mode="r", allow_pickle=False))
    except OSError as error:
        raise FileError(f"{path}: {error.strerror or error}") from error
    except (ValueError, TypeError, OverflowError, EOFError, SyntaxError, TokenError) as error:
        if "Python objects" in str(error):
            raise FileError(
                f"{path}: holds pickled Python objects, which are never loaded; "
                "save it with a numeric or str dtype"
            ) from error
        raise FileError(f"{path}: the .npy file is damaged or cut short ({error})") from error
