"""Reads what commands are given: galleries, and .npy files, mapped and never unpickled."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tokenize import TokenError
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

import truenear
from truenear import FileError, Gallery, InputError
from truenear._keys import KeyArray, as_ids, as_labels
from truenear.cli.failures import blaming
from truenear.cli.options import Metric
from truenear.cli.progress import ProgressBar

# Bounds the float32 copy that is made of a batch of another type.
_VALUES_PER_BATCH = 1 << 24
_GALLERY_MAGIC = b"\x89TNG"


@dataclass(frozen=True)
class Rows:
    path: Path
    vectors: NDArray[Any]
    ids: KeyArray | None
    labels: KeyArray | None

    @property
    def dim(self) -> int:
        return int(self.vectors.shape[1])


def is_gallery_file(path: Path) -> bool:
    if path.suffix.lower() == ".tn":
        return True
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_GALLERY_MAGIC)) == _GALLERY_MAGIC


def open_gallery(
    path: Path,
    mode: Literal["r", "r+"] = "r",
    metric: Metric | None = None,
    model: str | None = None,
    backend: str = "cpu",
    threads: int | None = None,
) -> Gallery:
    """On `cpu` by default, since only a search gains from copying the rows to a device."""
    gallery = truenear.open(path, mode, model=model, backend=backend, threads=threads)
    if metric is not None and metric.value != gallery.metric:
        gallery.close()
        raise InputError(f"{path} has the metric {gallery.metric}, not {metric.value}")
    return gallery


def require_same_dim(path: Path, dim: int, gallery_path: Path, gallery_dim: int) -> None:
    if dim != gallery_dim:
        raise InputError(
            f"{path} has vectors of dimension {dim}, but {gallery_path} has dimension {gallery_dim}"
        )


def read_rows(path: Path, ids_path: Path | None, labels_path: Path | None) -> Rows:
    vectors = read_vectors(path)
    ids = None if ids_path is None else read_ids(ids_path, len(vectors))
    labels = None if labels_path is None else read_labels(labels_path, len(vectors))
    return Rows(path, vectors, ids, labels)


def read_vectors(path: Path) -> NDArray[Any]:
    """The file as a 2-D array; a 1-D file is one vector."""
    array = _map_array(path)
    if array.dtype.kind not in "biuf":
        raise InputError(f"{path}: vectors must be real numbers, not {array.dtype.name} values")
    if array.ndim not in (1, 2) or array.shape[-1] == 0:
        raise InputError(f"{path}: expected one vector to a row, but the shape is {array.shape}")
    return np.atleast_2d(array)


def read_ids(path: Path, count: int | None = None) -> KeyArray:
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


def batches(shape: tuple[int, ...], most_rows: int) -> Iterator[slice]:
    count, width = shape
    step = max(1, min(most_rows, _VALUES_PER_BATCH // width))
    for start in range(0, count, step):
        yield slice(start, min(start + step, count))


def fill_gallery(gallery: Gallery, rows: Rows, upsert: bool = False) -> None:
    with ProgressBar("Loading", len(rows.vectors)) as bar:
        for batch in batches(rows.vectors.shape, len(rows.vectors)):
            ids = None if rows.ids is None else rows.ids[batch]
            labels = None if rows.labels is None else rows.labels[batch]
            with blaming(rows.path, batch.start):
                if upsert and ids is not None:
                    gallery.upsert(rows.vectors[batch], ids, labels)
                else:
                    gallery.add(rows.vectors[batch], ids, labels)
            bar.show(batch, 1.0)


def _read_column(path: Path, count: int | None) -> NDArray[Any]:
    column = _map_array(path)
    if count is not None and column.shape != (count,):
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
