"""HDF5 files, such as those of ann-benchmarks: `train` is the gallery and `test` the queries."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from truenear._extras import require
from truenear._readers.arrays import StoredArray, array_table
from truenear._readers.file import File
from truenear._readers.table import Table

_METRIC_OF_DISTANCE = {"angular": "cosine", "euclidean": "l2", "ip": "dot"}
_FAULTS = (OSError, KeyError, RuntimeError, ValueError, TypeError)


def open_table(file: File) -> Table:
    h5py = require("h5py", "hdf5", "reading HDF5")

    def data_sets(groups: list[Any], prefix: str) -> Iterator[tuple[str, StoredArray]]:
        """Those below the last group, by their paths. h5py's own visit passes over links."""
        for name, item in groups[-1].items():
            if item is None:
                raise file.fault(f"{prefix + name!r} links to a file or item that is missing")
            if isinstance(item, h5py.Group) and item not in groups:
                yield from data_sets([*groups, item], f"{prefix}{name}/")
            elif isinstance(item, h5py.Dataset):
                yield prefix + name, StoredArray(item.shape or (), item.dtype, partial(rows, item))

    def rows(item: Any, span: slice) -> NDArray[Any]:
        with file.decoding("HDF5", *_FAULTS):
            return np.asarray(item[span])

    # So that a missing permission is not reported as damage.
    file.open().close()
    with file.decoding("HDF5", *_FAULTS):
        root = file.stack.enter_context(h5py.File(file.path, "r"))
        arrays, distance = dict(data_sets([root], "")), root.attrs.get("distance")
        distance = distance.decode() if isinstance(distance, bytes) else distance
    if file.settings.vectors_from is None and {"train", "test"} <= arrays.keys():
        file = file.with_settings(vectors_from="test" if file.settings.for_queries else "train")
    if file.settings.vectors_from == "neighbors":
        return array_table(file, arrays, dtype=np.dtype(np.int32))
    metric = _METRIC_OF_DISTANCE.get(distance, distance) if isinstance(distance, str) else None
    return array_table(file, arrays, metric=metric)
