"""HDF5 files, such as those of ann-benchmarks: `train` is the gallery and `test` the queries."""

import functools
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from truenear._errors import FileError
from truenear._extras import require
from truenear._readers.arrays import StoredArray, key_file, named_source
from truenear._readers.keys import KeyFile
from truenear._readers.settings import Settings
from truenear._readers.source import Source, decoding

_METRIC_OF_DISTANCE = {"angular": "cosine", "euclidean": "l2", "ip": "dot"}


def open_source(path: Path, settings: Settings, stack: ExitStack) -> Source:
    arrays, distance = _open(path, stack)
    if settings.vectors_from is None and {"train", "test"} <= arrays.keys():
        settings = replace(settings, vectors_from="test" if settings.for_queries else "train")
    source = named_source(path, arrays, settings)
    if settings.vectors_from == "neighbors":
        return replace(source, dtype=np.dtype(np.int32))
    return replace(source, metric=distance and _METRIC_OF_DISTANCE.get(distance, distance))


def open_keys(path: Path, name: str, settings: Settings, stack: ExitStack) -> KeyFile:
    return key_file(path, _open(path, stack)[0], settings)


def _open(path: Path, stack: ExitStack) -> tuple[dict[str, StoredArray], str | None]:
    """Every data set, by its path in the file, and the file's `distance` attribute."""
    h5py = require("h5py", "hdf5", "reading HDF5")
    arrays = {}

    def note(group: Any, prefix: str, above: list[Any]) -> None:
        """h5py's own visit passes over links."""
        for name in group:
            item = group.get(name)
            if item is None:
                raise FileError(
                    f"{path}: {prefix + name!r} links to a file or item that is missing"
                )
            if isinstance(item, h5py.Group) and item not in above:
                note(item, f"{prefix}{name}/", [*above, item])
            elif isinstance(item, h5py.Dataset):
                rows = functools.partial(_rows, path, item)
                arrays[prefix + name] = StoredArray(item.shape or (), item.dtype, rows)

    # So that a missing permission is not reported as damage.
    path.open("rb").close()
    with _decoding(path):
        file = stack.enter_context(h5py.File(path, "r"))
        note(file, "", [file])
        distance = file.attrs.get("distance")
        distance = distance.decode() if isinstance(distance, bytes) else distance
    return arrays, distance if isinstance(distance, str) else None


def _rows(path: Path, item: Any, span: slice) -> NDArray[Any]:
    with _decoding(path):
        return np.asarray(item[span])


def _decoding(path: Path) -> AbstractContextManager[None]:
    return decoding(path, "HDF5", OSError, KeyError, RuntimeError, ValueError, TypeError)
