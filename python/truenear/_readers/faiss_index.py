"""FAISS's flat index files. FAISS itself is not used, since it would load the whole index."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from truenear._readers.arrays import mapped_array, named_source, refuse_choices
from truenear._readers.settings import Settings
from truenear._readers.source import Source
from truenear.faiss._index_file import BITS, FLOATS, read_flat_index


def open_source(path: Path, settings: Settings, stack: ExitStack) -> Source:
    refuse_choices(path, settings)
    index = read_flat_index(path, FLOATS + BITS)
    arrays = {"vectors": index.vectors} | ({} if index.ids is None else {"ids": index.ids})
    mapped = {name: mapped_array(array) for name, array in arrays.items()}
    bits = index.dim if index.metric == "hamming" else None
    return replace(named_source(path, mapped, settings), metric=index.metric, bits=bits, origins={})
