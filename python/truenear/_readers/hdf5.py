"""HDF5 files, such as those of ann-benchmarks: `train` is the gallery and `test` the queries."""

from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from truenear._extras import require
from truenear._keys import KeyArray
from truenear._readers.arrays import StoredArray, named_keys, named_source
from truenear._readers.settings import Role, Settings
from truenear._readers.source import Source, decoding

_METRIC_OF_DISTANCE = {"angular": "cosine", "euclidean": "l2", "ip": "dot"}


def open_source(path: Path, settings: Settings, stack: ExitStack) -> Source:
    arrays, distance = _open(path, stack)
    if settings.vectors_from is None and {"train", "test"} <= arrays.keys():
        settings = replace(settings, vectors_from="test" if settings.for_queries else "train")
    source = named_source(path, arrays, settings)
    if settings.vectors_from == "neighbors":
        return replace(source, dtype=np.int32)
    return replace(source, metric=distance and _METRIC_OF_DISTANCE.get(distance, distance))


def read_keys(path: Path, role: Role, settings: Settings, stack: ExitStack) -> KeyArray:
    return named_keys(path, _open(path, stack)[0], role, settings)


def _open(path: Path, stack: ExitStack) -> tuple[dict[str, StoredArray], str | None]:
    """Every data set, by its path in the file, and the file's `distance` attribute."""
    h5py = require("h5py", "hdf5", "reading HDF5")
    arrays = {}

    def note(name: str, item: Any) -> None:
        def rows(span: slice) -> NDArray[Any]:
            with _decoding(path):
                return np.asarray(item[span])

        if isinstance(item, h5py.Dataset):
            arrays[name] = StoredArray(item.shape or (), item.dtype, rows)

    # So that a missing permission is not reported as damage.
    path.open("rb").close()
    with _decoding(path):
        file = stack.enter_context(h5py.File(path, "r"))
        file.visititems(note)
        distance = file.attrs.get("distance")
        distance = distance.decode() if isinstance(distance, bytes) else distance
    return arrays, distance if isinstance(distance, str) else None


def _decoding(path: Path) -> AbstractContextManager[None]:
    return decoding(path, "HDF5", OSError, KeyError, RuntimeError, ValueError, TypeError)
