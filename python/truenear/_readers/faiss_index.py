"""FAISS's flat index files. FAISS itself is not used, since it would load the whole index."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from truenear._readers.arrays import array_source, mapped_array, refuse_choices
from truenear._readers.settings import Settings
from truenear._readers.source import Source
from truenear.faiss._index_file import read_flat_index


def open_source(path: Path, settings: Settings, stack: ExitStack) -> Source:
    refuse_choices(path, settings)
    index = read_flat_index(path)
    ids = None if index.ids is None else mapped_array(index.ids)
    return replace(array_source(path, mapped_array(index.vectors), ids), metric=index.metric)
