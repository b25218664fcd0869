"""FAISS's flat index files. FAISS itself is not used, since it would load the whole index."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from truenear._readers.arrays import StoredArray, array_source, refuse_choices
from truenear._readers.settings import Settings
from truenear._readers.source import Source
from truenear.faiss._index_file import read_flat_index


def open_source(path: Path, settings: Settings, stack: ExitStack) -> Source:
    refuse_choices(path, settings)
    index = read_flat_index(path)
    mapped, ids = index.vectors, index.ids
    vectors = StoredArray(mapped.shape, mapped.dtype, lambda span: np.array(mapped[span]))
    stored_ids = None if ids is None else StoredArray(ids.shape, ids.dtype, ids.__getitem__)
    return replace(array_source(path, vectors, stored_ids), metric=index.metric)
